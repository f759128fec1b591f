//! The Cosmos DB SDK's own emulator, served on loopback so that the production client talks to it.

#[path = "cosmos_rules.rs"]
mod rules;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, Method, Response, Uri},
};
use azure_core::http::Request;
use azure_data_cosmos_driver::in_memory_emulator::{
    InMemoryEmulatorHttpClient, VirtualAccountConfig, VirtualRegion,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// What a throttled operation in a batch asks for.
pub const BATCH_WAIT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    Throttled,
    /// The request is answered, and its first operation is throttled.
    ThrottledInBatch,
    #[allow(dead_code, reason = "only the tests of the whole binary use it")]
    Down,
    /// The request is carried out, and the reply says that the service was unavailable.
    LostReply,
}

type Disturbance = Box<dyn FnMut(bool) -> Option<Trouble> + Send>;

#[derive(Clone)]
pub struct Emulator {
    endpoint: String,
    service: Arc<InMemoryEmulatorHttpClient>,
    disturbance: Arc<Mutex<Disturbance>>,
    /// Reads, writes and troubles.
    counts: Arc<[AtomicUsize; 3]>,
    pub indexes: Arc<Mutex<rules::Indexes>>,
    query_time: Arc<Mutex<Duration>>,
    /// Where the account says that Gateway V2 is. Nothing is served there.
    gateway_v2: Arc<std::net::TcpListener>,
}

impl Emulator {
    pub async fn start() -> Self {
        assert!(
            std::env::var_os("COSMOS_DISABLE_IMDS").is_some(),
            "without it the SDK would call beyond loopback"
        );
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let gateway_v2 = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let offered = format!("http://{}", gateway_v2.local_addr().unwrap()).parse().unwrap();
        let region =
            VirtualRegion::new("East US", endpoint.parse().unwrap()).with_gateway_v2_url(offered);
        let account = VirtualAccountConfig::new(vec![region]).unwrap();
        let service = Arc::new(InMemoryEmulatorHttpClient::new(account));
        let emulator = Self {
            endpoint,
            service,
            disturbance: Arc::new(Mutex::new(Box::new(|_| None))),
            counts: Arc::default(),
            indexes: Arc::default(),
            query_time: Arc::default(),
            gateway_v2: Arc::new(gateway_v2),
        };
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(serve).with_state(emulator.clone()))
                .into_future(),
        );
        emulator
    }

    pub fn url(&self, container: &str) -> String {
        format!("cosmos:{}/db/{container}", self.endpoint)
    }

    /// `choose` is asked about each request for items, and told whether it is a write.
    pub fn disturb(&self, choose: impl FnMut(bool) -> Option<Trouble> + Send + 'static) {
        *self.disturbance.lock() = Box::new(choose);
    }

    pub fn troubles(&self) -> usize {
        self.counts[2].load(Ordering::Relaxed)
    }
}

/// What only the tests of the whole binary use.
#[allow(dead_code)]
impl Emulator {
    pub fn slow_queries_by(&self, time: Duration) {
        *self.query_time.lock() = time;
    }

    pub fn was_called_by_gateway_v2(&self) -> bool {
        self.gateway_v2.set_nonblocking(true).unwrap();
        self.gateway_v2.accept().is_ok()
    }

    pub fn reads_and_writes(&self) -> [usize; 2] {
        [0, 1].map(|index| self.counts[index].load(Ordering::Relaxed))
    }

    /// Every item of one partition, without the fields that the service adds.
    pub async fn items(&self, container: &str, partition: &str) -> Vec<serde_json::Value> {
        let url = format!("{}/dbs/db/colls/{container}/docs", self.endpoint);
        let mut request = Request::new(url.parse().unwrap(), azure_core::http::Method::Post);
        request.insert_header("x-ms-documentdb-partitionkey", format!("[{partition:?}]"));
        request.insert_header("x-ms-documentdb-isquery", "True");
        request.insert_header("x-ms-max-item-count", "10000");
        request.insert_header("content-type", "application/query+json");
        request.set_body(r#"{"query": "SELECT * FROM c", "parameters": []}"#);
        let reply = self.service.execute_request(&request).await.unwrap().into_body();
        let page: serde_json::Value =
            serde_json::from_slice(&reply.collect().await.unwrap()).unwrap();
        let mut items = page["Documents"].as_array().unwrap().clone();
        for item in &mut items {
            item.as_object_mut().unwrap().retain(|name, _| !name.starts_with('_'));
        }
        items
    }

    /// Makes a container as another program would have.
    pub async fn fill(&self, container: &str, items: &[serde_json::Value]) {
        self.service.store().create_database("db");
        self.service.store().create_container("db", container, "/userId".into());
        for item in items {
            let url = format!("{}/dbs/db/colls/{container}/docs", self.endpoint);
            let mut request = Request::new(url.parse().unwrap(), azure_core::http::Method::Post);
            request.insert_header("x-ms-documentdb-partitionkey", format!("[{}]", item["userId"]));
            request.set_body(item.to_string());
            assert!(self.service.execute_request(&request).await.unwrap().status().is_success());
        }
    }
}

async fn serve(
    State(emulator): State<Emulator>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response<Body> {
    let is_query = headers.get("content-type").is_some_and(|kind| kind == "application/query+json");
    let is_write = method != Method::GET && !is_query;
    let mut trouble = None;
    if uri.path().contains("/docs") {
        emulator.counts[usize::from(is_write)].fetch_add(1, Ordering::Relaxed);
        trouble = emulator.disturbance.lock()(is_write);
        emulator.counts[2].fetch_add(trouble.is_some().into(), Ordering::Relaxed);
    }
    let failure = |status: u16| {
        Response::builder()
            .status(status)
            .header("x-ms-retry-after-ms", "5")
            .body("{}".into())
            .unwrap()
    };
    let sent: Value = serde_json::from_slice(&body).unwrap_or_default();
    match trouble {
        Some(Trouble::Throttled) => return failure(429),
        Some(Trouble::Down) => return failure(503),
        Some(Trouble::ThrottledInBatch) if let Some(operations) = sent.as_array() => {
            let mut results = vec![json!({"statusCode": 424}); operations.len()];
            results[0] =
                json!({"statusCode": 429, "retryAfterMilliseconds": BATCH_WAIT.as_millis()});
            return Response::builder()
                .status(207)
                .body(json!(results).to_string().into())
                .unwrap();
        }
        _ => {}
    }
    let named = uri.path().split("/colls/").nth(1).and_then(|rest| rest.split('/').next());
    let container = named.or(sent["id"].as_str()).unwrap_or_default();
    if is_query {
        if !emulator.indexes.lock().serves(container, sent["query"].as_str().unwrap()) {
            return failure(400);
        }
        let time = *emulator.query_time.lock();
        if !time.is_zero() {
            tokio::time::sleep(time).await;
        }
    }

    let mut request = Request::new(
        format!("{}{}", emulator.endpoint, uri.path()).parse().unwrap(),
        method.as_str().parse().unwrap(),
    );
    for (name, value) in &headers {
        request.insert_header(name.to_string(), value.to_str().unwrap().to_owned());
    }
    request.set_body(body);
    // In a task, so that a client who is killed cannot leave a batch half applied.
    let service = emulator.service.clone();
    let reply = tokio::spawn(async move { service.execute_request(&request).await })
        .await
        .unwrap()
        .unwrap();
    if trouble == Some(Trouble::LostReply) {
        return failure(503);
    }
    let (status, headers, body) = reply.deconstruct();
    if let Some(policy) = sent.get("indexingPolicy").filter(|_| status.is_success()) {
        emulator.indexes.lock().policies.insert(container.to_owned(), policy.clone());
    }
    let response = headers.iter().fold(Response::builder(), |response, (name, value)| {
        response.header(name.as_str(), value.as_str())
    });
    response.status(u16::from(status)).body(body.collect().await.unwrap().into()).unwrap()
}
