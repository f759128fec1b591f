//! Fails, or loses the reply to, the Nth write of a capture's whole life, for every N.

use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::*;
use crate::{
    config::Overrides,
    outbound::over_http,
    store::{Backend, Commit, Hints, Location, Query, Record, SYSTEM, Scan, ScanPage, StoreError},
    testing::validity,
};

#[derive(Clone, Copy, Default)]
struct Fault {
    /// The write is applied, and only its reply is lost.
    is_applied: bool,
    /// Every later call fails too, until the client has had its answer.
    is_outage: bool,
}

#[derive(Default)]
struct Plan {
    fault: Fault,
    writes_until_fault: Option<usize>,
    is_down: bool,
}

struct Faulty {
    inner: Arc<dyn Backend>,
    plan: Mutex<Plan>,
}

impl Faulty {
    fn check(&self) -> Result<(), StoreError> {
        if self.plan.lock().is_down { Err(StoreError::Unavailable("down".into())) } else { Ok(()) }
    }

    fn strike(&self) -> Option<Fault> {
        let mut plan = self.plan.lock();
        plan.writes_until_fault = plan.writes_until_fault?.checked_sub(1);
        plan.writes_until_fault.is_none().then_some(plan.fault)
    }
}

#[async_trait]
impl Backend for Faulty {
    async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        self.check()?;
        let strike = if commit.partition == SYSTEM { None } else { self.strike() };
        let Some(fault) = strike else { return self.inner.commit(commit).await };
        if fault.is_applied {
            let _ = self.inner.commit(commit).await;
        }
        self.plan.lock().is_down = fault.is_outage;
        Err(StoreError::Unavailable("struck".into()))
    }

    async fn get(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError> {
        self.check()?;
        self.inner.get(partition, kind, id).await
    }

    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        self.check()?;
        self.inner.page(partition, kind, query).await
    }

    async fn scan(&self, scan: &Scan) -> Result<ScanPage, StoreError> {
        self.check()?;
        self.inner.scan(scan).await
    }

    fn hints(&self) -> &Hints {
        self.inner.hints()
    }
}

struct Trial {
    url: String,
    http: reqwest::Client,
    store: Arc<Faulty>,
}

impl Trial {
    /// Sends until it works, and returns the value of the stream's custom event.
    async fn insist(&self, path: &str, body: Value) -> Value {
        loop {
            let response =
                self.http.post(format!("{}{path}", self.url)).json(&body).send().await.unwrap();
            let (status, text) = (response.status(), response.text().await.unwrap());
            self.store.plan.lock().is_down = false;
            // Whatever the client was told, nothing needs its help to get decided.
            self.until(async || {
                self.items().await.iter().all(|item| item["status"] != "processing")
            })
            .await;
            if status == 503 {
                continue;
            }
            let events: Vec<Value> =
                text.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect();
            assert_eq!(validity::check(&events), Ok(()), "{status} {text}");
            match events.iter().find(|event| event["type"] == "CUSTOM") {
                Some(custom) => return custom["value"].clone(),
                None => assert_eq!(events.last().unwrap()["code"], "store_unavailable", "{text}"),
            }
        }
    }

    async fn until(&self, mut is_done: impl AsyncFnMut() -> bool) {
        let waiting = async {
            while !is_done().await {
                tokio::time::sleep(Duration::from_millis(10)).await;
                self.store.plan.lock().is_down = false;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), waiting).await.unwrap();
    }

    /// Read behind the fault's back.
    async fn documents(&self, kind: &str) -> Vec<Value> {
        let records = self.store.inner.page("default", kind, &Query::first(99)).await.unwrap();
        records.iter().map(|record| record.body.parse().unwrap()).collect()
    }

    async fn items(&self) -> Vec<Value> {
        self.documents("item").await
    }

    /// One item, with this status and these answers, and an open question only if it is pending.
    async fn expect(&self, status: &str, answers: Value) {
        let [item] = &self.items().await[..] else { panic!("not exactly one item") };
        let given: Vec<_> = item["exchanges"]
            .as_array()
            .unwrap()
            .iter()
            .map(|exchange| &exchange["answer"])
            .collect();
        assert_eq!((&item["status"], json!(given)), (&json!(status), answers));
        let open = self
            .documents("question")
            .await
            .into_iter()
            .filter(|question| question["settled_at"].is_null());
        assert_eq!(open.count(), usize::from(status == "pending"));
    }

    async fn delete(&self, id: &Value) {
        let url = format!("{}/api/inbox/{}", self.url, id.as_str().unwrap());
        self.until(async || self.http.delete(&url).send().await.unwrap().status() != 503).await;
        for kind in ["item", "question", "run", "journal"] {
            self.until(async || self.documents(kind).await.is_empty()).await;
        }
    }

    async fn live_two_captures(&self, round: usize) {
        let capture = |text: &str| json!({"text": text, "runId": round, "protocolVersion": "1.0"});
        let id =
            self.insist("/api/capture", capture("pay the electricity bill")).await["inboxItemId"]
                .clone();
        self.expect("classified", json!([])).await;
        self.delete(&id).await;

        let id = self.insist("/api/capture", capture("Lisbon thing")).await["inboxItemId"].clone();
        self.expect("pending", json!([null])).await;
        self.insist("/api/ag-ui/respond", json!({"inboxItemId": id, "response": "not sure"})).await;
        self.expect("pending", json!(["not sure", null])).await;
        self.insist("/api/ag-ui/respond", json!({"inboxItemId": id, "response": "Ideas"})).await;
        self.expect("classified", json!(["not sure", "Ideas"])).await;
        self.delete(&id).await;
    }
}

async fn survives_at_every_write(fault: Fault) {
    let folder = tempfile::tempdir().unwrap();
    let inner = Location::Sqlite(folder.path().join("store.db"))
        .open(crate::store::Purpose::Writing)
        .await
        .unwrap();
    let store = Arc::new(Faulty { inner, plan: Mutex::default() });
    let file = "runs.lease_seconds = 0.2\nlimits.requests_per_second = 0\ncapture.embedded_threshold = 0.9\nencoder.enabled = false";
    let config = Config::parse(file, Overrides::default(), &|_| None).unwrap();
    let gateway =
        Gateway::assemble(config, Store::new(store.clone()), &Default::default(), &over_http)
            .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(gateway.serve(listener, None, std::future::pending()));

    let trial = Trial { url, http: reqwest::Client::builder().no_proxy().build().unwrap(), store };
    for nth in 0.. {
        *trial.store.plan.lock() = Plan { fault, writes_until_fault: Some(nth), is_down: false };
        trial.live_two_captures(nth).await;
        if trial.store.plan.lock().writes_until_fault.is_some() {
            return assert!(nth >= 8, "only {nth} writes were tried");
        }
    }
}

#[tokio::test]
async fn a_write_fails() {
    survives_at_every_write(Fault { is_applied: false, is_outage: false }).await;
}

#[tokio::test]
async fn a_reply_is_lost() {
    survives_at_every_write(Fault { is_applied: true, is_outage: false }).await;
}

#[tokio::test]
async fn the_store_goes_down_before_a_write() {
    survives_at_every_write(Fault { is_applied: false, is_outage: true }).await;
}

#[tokio::test]
async fn the_store_goes_down_after_a_write() {
    survives_at_every_write(Fault { is_applied: true, is_outage: true }).await;
}
