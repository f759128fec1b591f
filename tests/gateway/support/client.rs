//! Calls to the gateway's API.

use reqwest::{Method, RequestBuilder, header::HeaderMap};

use super::*;

#[derive(Clone)]
pub struct Client {
    pub url: String,
    http: reqwest::Client,
    headers: Vec<(String, String)>,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.json().await.unwrap_or_default() }
    }

    /// Asserts the refusal, and returns its sentence.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> &str {
        assert_eq!(
            (self.status, self.body["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.body
        );
        self.body["detail"].as_str().unwrap()
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }
}

impl Client {
    pub fn new(url: &str) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(PATIENCE)
            .build()
            .unwrap();
        Self { url: url.into(), http, headers: Vec::new() }
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        Self {
            headers: [&self.headers[..], &[(header.into(), value.into())]].concat(),
            ..self.clone()
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        self.call(Method::POST, path, body).await
    }

    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Reply {
        Reply::to(self.request(method, path).json(body)).await
    }

    pub async fn open(&self, path: &str, body: &Value) -> Live {
        Live::open(self.request(Method::POST, path).json(body)).await
    }

    pub async fn run(&self, body: &Value) -> Stream {
        self.open("/api/ag-ui", body).await.finish().await
    }

    pub async fn capture(&self, text: &str) -> Stream {
        self.run(&input(&unique(), text)).await
    }

    pub async fn respond(&self, item: &str, response: &str) -> Stream {
        self.answer(json!({"inbox_item_id": item, "response": response})).await
    }

    pub async fn answer(&self, body: Value) -> Stream {
        self.open(RESPOND, &body).await.finish().await
    }

    pub async fn rejoin(&self, run: &str) -> Live {
        Live::open(self.request(Method::GET, &format!("/api/runs/{run}/events"))).await
    }

    pub async fn cancel(&self, run: &str) -> Reply {
        self.post(&format!("/api/runs/{run}/cancel"), &Value::Null).await
    }

    pub async fn item(&self, id: &str) -> Value {
        self.get(&format!("/api/inbox/{id}")).await.ok()
    }

    pub async fn recategorize(&self, id: &str, bucket: &str) -> Reply {
        let request = self.request(Method::PATCH, &format!("/api/inbox/{id}/recategorize"));
        Reply::to(request.json(&json!({"new_bucket": bucket}))).await
    }

    pub async fn edit(&self, id: &str, edit: Value) -> Reply {
        self.call(Method::PATCH, &format!("/api/inbox/{id}"), &edit).await
    }

    /// The texts that a search finds, best first. `query` may hold more parameters.
    pub async fn search(&self, query: &str) -> Vec<Value> {
        sessions::each(&self.get(&format!("/api/search?q={query}")).await.ok()["items"], "rawText")
    }

    pub async fn delete(&self, id: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, &format!("/api/inbox/{id}"))).await
    }

    pub async fn items(&self) -> Vec<Value> {
        self.walk("/api/inbox?limit=100").await
    }

    pub async fn pending(&self) -> Vec<Value> {
        self.walk("/api/pending?limit=100").await
    }

    pub async fn questions(&self, query: &str) -> Vec<Value> {
        self.walk(&format!("/api/questions?{query}")).await
    }

    /// The status of each question that matches, newest first.
    pub async fn statuses(&self, query: &str) -> Vec<Value> {
        self.questions(query).await.iter().map(|question| question["status"].clone()).collect()
    }

    /// The id of the newest open question.
    pub async fn question_id(&self) -> Value {
        self.pending().await[0]["questionId"].clone()
    }

    /// Every page of a listing, by cursor.
    pub async fn walk(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{path}&cursor={cursor}")).await.ok();
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(next) = page["nextCursor"].as_str() else { return items };
            cursor = next.into();
        }
    }

    /// What `/health` says of the classifier, once it is not starting or downloading.
    pub async fn settled_features(&self) -> Value {
        let is_settled = |said: &Value| {
            !["starting", "being downloaded"].iter().any(|word| said.to_string().contains(word))
        };
        eventually("the classifier", async || {
            Some(self.get("/health").await.ok()["classifier"].clone()).filter(is_settled)
        })
        .await
    }

    /// The whole inbox, once nothing in it is `processing`.
    pub async fn settled_items(&self) -> Vec<Value> {
        eventually("every item to be decided", async || {
            Some(self.items().await)
                .filter(|items| items.iter().all(|item| item["status"] != "processing"))
        })
        .await
    }
}
