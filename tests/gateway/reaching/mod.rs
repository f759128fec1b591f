//! How a question or a reminder reaches its person, and how they answer with no app.

mod asking;
mod events;
mod links;
mod notifying;
mod reminders;

use reqwest::Method;

use crate::support::{agent::*, *};

struct Page {
    status: u16,
    headers: reqwest::header::HeaderMap,
    html: String,
}

impl Page {
    /// Fetches a link or, with a `form`, posts that to it as a browser does.
    async fn at(url: &Value, form: Option<&str>) -> Self {
        let method = if form.is_some() { Method::POST } else { Method::GET };
        let request =
            Client::new(url.as_str().unwrap()).request(method, "").header("accept", "text/html");
        let response = request.body(form.unwrap_or_default().to_owned()).send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, html: response.text().await.unwrap() }
    }

    #[track_caller]
    fn says(&self, status: u16, words: &[&str]) {
        let shown = self.html.split_once("<main>").unwrap().1;
        assert!(
            self.status == status && words.iter().all(|it| shown.contains(it)),
            "{} {shown}",
            self.status
        );
    }
}

async fn post(url: &Value, response: Value) -> Reply {
    Client::new(url.as_str().unwrap()).post("", &json!({"response": response})).await
}

async fn ask(gateway: &Client, body: Value) -> Value {
    let reply = gateway.post("/api/ask", &body).await;
    assert_eq!(reply.status, 201, "{}", reply.body);
    reply.body
}

async fn edit_me(gateway: &Client, settings: Value) -> Reply {
    gateway.call(Method::PATCH, "/api/me", &settings).await
}

/// A gateway whose user has a topic on the receiver.
async fn with_ntfy(setup: Setup, delay_seconds: u32) -> (Gateway, Receiver) {
    let ntfy = Receiver::start(200, Value::Null).await;
    let config = format!(
        "[notify]\nntfy_url = '{}'\nntfy_token = 'tk_1'\ndelay_seconds = {delay_seconds}",
        ntfy.url
    );
    let gateway = setup.and(&config).with_model(&MockModel::start().await).start().await;
    edit_me(&gateway, json!({"ntfyTopic": "phone"})).await.ok();
    (gateway, ntfy)
}

async fn messages(receiver: &Receiver, count: usize) -> Vec<Value> {
    receiver
        .until(count)
        .await
        .iter()
        .map(|(_, body)| serde_json::from_slice(body).unwrap())
        .collect()
}

/// As ntfy's apps do.
async fn press(message: &Value, label: &str) -> Reply {
    let action =
        message["actions"].as_array().unwrap().iter().find(|it| it["label"] == label).unwrap();
    let request = Client::new(action["url"].as_str().unwrap()).request(Method::POST, "");
    Reply::to(request.body(action["body"].as_str().unwrap().to_owned())).await
}

async fn until_sent(setup: &Setup) {
    eventually("the outboxes to empty", async || {
        let export = setup.succeed(&["export"]).await;
        let holds = |kind| export.contains(&format!(r#""kind":"{kind}""#));
        (!["alert", "notification", "notice"].map(holds).contains(&true)).then_some(())
    })
    .await;
}

fn in_seconds(seconds: i64) -> jiff::Timestamp {
    let now = jiff::Timestamp::try_from(std::time::SystemTime::now()).unwrap();
    now + jiff::SignedDuration::from_secs(seconds)
}

/// Returns the id of a new item that is due then.
async fn chore(gateway: &Client, text: &str, due: impl ToString) -> String {
    let id = gateway.capture(&format!("Admin: {text}")).await.item_id().to_owned();
    gateway.edit(&id, json!({"due": due.to_string()})).await.ok();
    id
}
