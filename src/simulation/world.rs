//! The replicas, and what lies between and around them.

use std::{convert::Infallible, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::{Response, header::HeaderMap};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{
    agent::Payer,
    ledger::{Ledger, Tally},
    model,
    phone::Phone,
    random_time,
    store::{Link, SharedStore},
};
use crate::{
    clock,
    config::{Config, Overrides},
    gateway::Gateway,
    outbound::{Endpoint, NoReply},
    store::{Store, time_key},
};

pub const REPLICAS: usize = 3;
pub const LEASE: Duration = Duration::from_secs(2);

pub const HOME: &str = "http://gateway.invalid";

/// No name in it is ever looked up.
const CONFIG: &str = "
    limits.requests_per_second = 0
    limits.runs_per_user = 0
    runs.drain_seconds = 0.2
    capture.handoffs = ['payer']
    model = { url = 'http://model.invalid/v1', name = 'scripted', retries = 0 }
    public_url = 'http://gateway.invalid'
    time_zone = 'UTC'
    notify.ntfy_url = 'http://ntfy.invalid'
    agents.payer.url = 'http://payer.invalid'
";

pub struct World {
    pub store: Arc<SharedStore>,
    pub ledger: Arc<Ledger>,
    pub payer: Arc<Payer>,
    pub phone: Arc<Phone>,
    /// Tells people to begin nothing new.
    pub closing_time: CancellationToken,
    config: String,
    replicas: Mutex<[Option<Replica>; REPLICAS]>,
}

#[derive(Clone)]
pub struct Replica {
    pub gateway: Arc<Gateway>,
    /// From then on it reaches nobody, which is all that others can see of a crash.
    pub crashed: CancellationToken,
}

/// Runs `story` in a world of its own, whose replicas have `config` added to theirs.
pub fn simulate<T>(seed: u64, config: &str, story: impl AsyncFnOnce(&World) -> T) -> T {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(async {
        // The gateway's jitter draws from this too.
        fastrand::seed(seed);
        clock::simulated::begin();
        let (store, ledger) = (Arc::<SharedStore>::default(), Arc::<Ledger>::default());
        let usual = [("runs.lease_seconds", LEASE.as_secs()), ("notify.delay_seconds", 1)];
        let usual = usual.iter().filter(|(key, _)| !config.contains(key));
        let usual: String = usual.map(|(key, seconds)| format!("{key} = {seconds}\n")).collect();
        let world = World {
            payer: Arc::new(Payer::new(store.clone(), ledger.clone())),
            phone: Arc::default(),
            store,
            ledger,
            closing_time: CancellationToken::new(),
            config: [CONFIG, &usual, config].join("\n"),
            replicas: Mutex::default(),
        };
        (0..REPLICAS).for_each(|replica| world.start_if_down(replica));
        let ended = timeout(Duration::from_secs(7200), story(&world)).await;
        ended.unwrap_or_else(|_| panic!("seed {seed} never came to rest"))
    })
}

impl World {
    pub fn start_if_down(&self, replica: usize) {
        self.replicas.lock()[replica].get_or_insert_with(|| {
            let crashed = CancellationToken::new();
            let link = Link {
                store: self.store.clone(),
                crashed: crashed.clone(),
                hints: Default::default(),
            };
            let connect = |url: Url| {
                let (payer, phone) = (self.payer.clone(), self.phone.clone());
                Ok(Box::new(Wire { url, payer, phone, crashed: crashed.clone() })
                    as Box<dyn Endpoint>)
            };
            let config = Config::parse(&self.config, Overrides::default(), &|_| None).unwrap();
            let gateway = Gateway::assemble(
                config,
                Store::new(Arc::new(link)),
                &Default::default(),
                &connect,
            )
            .unwrap();
            Replica { gateway: Arc::new(gateway), crashed }
        });
    }

    pub fn replica(&self, replica: usize) -> Option<Replica> {
        self.replicas.lock()[replica].clone()
    }

    pub fn crash(&self, replica: usize) {
        if let Some(Replica { gateway, crashed }) = self.replicas.lock()[replica].take() {
            self.ledger.count("crashes");
            crashed.cancel();
            // Only so that what is left of it stops using up real time.
            tokio::spawn(async move { gateway.drain().await });
        }
    }

    pub async fn shut_down(&self, replica: usize) {
        if let Some(Replica { gateway, crashed }) = self.replica(replica) {
            self.ledger.count("shutdowns");
            gateway.drain().await;
            // Its clients get a moment to read their last events.
            sleep(Duration::from_millis(50)).await;
            crashed.cancel();
            self.replicas.lock()[replica] = None;
        }
    }

    /// Every stored document of a kind, read behind the replicas' backs.
    pub fn documents(&self, kind: &str) -> Vec<Value> {
        self.store.memory.all(kind).iter().filter_map(|record| record.body.parse().ok()).collect()
    }

    pub async fn until_no_run_is_live(&self) {
        self.until_nothing_is_due(&["run"]).await;
    }

    /// Or not for minutes, since a deadline tries an agent that keeps refusing for ever.
    pub async fn until_nothing_is_due(&self, kinds: &[&str]) {
        let all = || kinds.iter().flat_map(|kind| self.store.memory.all(kind));
        let is_due = |key: String| {
            key.starts_with("live/") || key < time_key(clock::now() + Duration::from_secs(120))
        };
        while all().filter_map(|record| record.index.sweep).any(is_due) {
            sleep(Duration::from_millis(100)).await;
        }
    }

    pub fn verdict(&self) -> Result<Tally, Vec<String>> {
        self.ledger.verdict(self.store.history())
    }
}

/// What a made-up server sends back.
pub enum Reply {
    Unreachable,
    Status(u16),
    /// Each after its pause. The stream is closed after the last.
    Events(Vec<(Duration, Value)>),
}

/// One replica's way to the remote agent, to ntfy or to the model.
struct Wire {
    url: Url,
    payer: Arc<Payer>,
    phone: Arc<Phone>,
    crashed: CancellationToken,
}

#[async_trait]
impl Endpoint for Wire {
    async fn post(&self, _: HeaderMap, json: Bytes) -> Result<Response, NoReply> {
        sleep(random_time(1..20)).await;
        let request = serde_json::from_slice(&json).unwrap();
        let reply = match self.url.host_str() {
            _ if self.crashed.is_cancelled() => Reply::Unreachable,
            Some("payer.invalid") => self.payer.reply(&request),
            Some("ntfy.invalid") => self.phone.receive(request),
            _ => model::reply(&request),
        };
        let (status, events) = match reply {
            Reply::Unreachable => {
                return Err(NoReply { cause: "simulated".into(), may_have_arrived: false });
            }
            Reply::Status(status) => (status, Vec::new()),
            Reply::Events(events) => (200, events),
        };
        let body = async_stream::stream! {
            for (pause, event) in events {
                sleep(pause).await;
                yield Ok::<_, Infallible>(format!("data: {event}\n\n"));
            }
        };
        let response =
            axum::http::Response::builder().status(status).body(reqwest::Body::wrap_stream(body));
        Ok(response.unwrap().into())
    }
}
