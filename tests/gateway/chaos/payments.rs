//! People who approve one payment after another at a remote agent, and send each "yes" again and again.

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use axum::{Json, Router, body::Body, extract::State, response::IntoResponse};
use parking_lot::Mutex;
use reqwest::Method;
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::crowd::insist;
use crate::support::{agent::says, *};

/// An agent that asks under one id for ever, and takes any `resume` for a yes.
#[derive(Clone)]
pub struct Bank {
    pub config: String,
    /// By the first message of each thread.
    payments: Arc<Mutex<HashMap<String, usize>>>,
    /// While true, its replies stop short of their end.
    held: watch::Sender<bool>,
    holding: Arc<tokio::sync::Notify>,
}

impl Bank {
    pub async fn open() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = format!("[agents.bank]\nurl = 'http://{}'", listener.local_addr().unwrap());
        let bank = Self {
            config,
            payments: Arc::default(),
            held: watch::Sender::new(false),
            holding: Arc::default(),
        };
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(reply).with_state(bank.clone()))
                .into_future(),
        );
        bank
    }

    /// Returns once a reply is being held.
    pub async fn hold(&self) {
        self.held.send_replace(true);
        tokio::time::timeout(PATIENCE, self.holding.notified()).await.unwrap();
    }

    pub fn release(&self) {
        self.held.send_replace(false);
    }

    pub async fn progress(&self) {
        let paid = || self.payments.lock().values().sum::<usize>();
        let before = paid();
        eventually("more payments", async || (paid() > before).then_some(())).await;
    }
}

async fn reply(State(bank): State<Bank>, Json(request): Json<Value>) -> impl IntoResponse {
    let name = request["messages"][0]["content"].as_str().unwrap().to_owned();
    *bank.payments.lock().entry(name).or_default() += usize::from(request["resume"].is_array());
    let edge =
        |kind| json!({"type": kind, "threadId": request["threadId"], "runId": request["runId"]});
    let (started, mut finished) = (edge("RUN_STARTED"), edge("RUN_FINISHED"));
    finished["outcome"] =
        json!({"type": "interrupt", "interrupts": [{"id": "approve", "reason": "approval"}]});
    let body = async_stream::stream! {
        for event in [started].into_iter().chain(says(&unique(), "And the next?")) {
            yield Ok::<_, Infallible>(format!("data: {event}\n\n"));
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        if *bank.held.borrow() {
            bank.holding.notify_one();
            let _ = bank.held.subscribe().wait_for(|held| !held).await.map(drop);
        }
        yield Ok(format!("data: {finished}\n\n"));
    };
    ([("content-type", "text/event-stream")], Body::from_stream(body))
}

/// How many payments a thread's person approved, and how many of those they saw go through.
struct Account {
    thread: String,
    approved: usize,
    confirmed: usize,
}

pub struct Payers {
    bank: Bank,
    stop: CancellationToken,
    people: JoinSet<Vec<Account>>,
}

impl Payers {
    pub fn gather(bank: &Bank, target: &watch::Sender<Client>, seed: u64) -> Self {
        let mut payers =
            Self { bank: bank.clone(), stop: CancellationToken::new(), people: JoinSet::new() };
        for number in 0..4 {
            let (target, stop) = (target.subscribe(), payers.stop.clone());
            payers.people.spawn(async move {
                let (mut random, mut accounts) =
                    (fastrand::Rng::with_seed(seed + number), Vec::new());
                while !stop.is_cancelled() {
                    accounts.push(pay(&target, &mut random).await);
                }
                accounts
            });
        }
        payers
    }

    pub async fn audit(self, gateway: &Client) -> String {
        self.stop.cancel();
        let accounts = tokio::time::timeout(PATIENCE, self.people.join_all()).await.unwrap();
        let (mut approvals, mut in_doubt) = (0, 0);
        for Account { thread, approved, confirmed } in accounts.into_iter().flatten() {
            let paid = self.bank.payments.lock().get(&thread).copied().unwrap_or_default();
            assert!(
                (confirmed..=approved).contains(&paid),
                "{paid} paid, {approved} approved, {confirmed} confirmed"
            );
            let open = gateway.questions(&format!("status=open&threadId={thread}")).await;
            assert_eq!(open.len(), usize::from(approved > 0), "the agent waits on {thread}");
            (approvals, in_doubt) = (approvals + approved, in_doubt + approved - confirmed);
        }
        format!("{approvals} approvals, {in_doubt} of them cut off")
    }
}

/// Approves a few payments on a new thread, or until one is in doubt.
async fn pay(target: &watch::Receiver<Client>, random: &mut fastrand::Rng) -> Account {
    let mut account = Account { thread: unique(), approved: 0, confirmed: 0 };
    let thread = &account.thread;
    if whole_stream(target, "/api/agent/bank/run", &input(thread, thread)).await.end()
        != "interrupt"
    {
        return account;
    }
    while account.approved == account.confirmed && account.approved < 4 {
        let bare = json!({"thread_id": thread, "response": "yes"});
        let mut yes = bare.clone();
        if account.approved > 0 {
            // Only this sets it apart from a retry.
            (yes["interrupt_id"], yes["runId"]) = (json!("approve"), json!(unique()));
        }
        account.approved += 1;
        let first = whole_stream(target, RESPOND, &yes).await;
        account.confirmed += usize::from(first.end() == "interrupt");
        for _ in 0..random.u8(1..3) {
            let again =
                whole_stream(target, RESPOND, if random.bool() { &yes } else { &bare }).await;
            assert_eq!((&again.run, again.end()), (&first.run, first.end()));
        }
    }
    account
}

/// Posts again whenever the stream is cut.
async fn whole_stream(target: &watch::Receiver<Client>, path: &str, body: &Value) -> Stream {
    loop {
        let response = insist(target, Method::POST, path, body).await;
        assert_eq!(response.status(), 200, "{:?}", response.text().await);
        let stream = Live::of(response).rest().await;
        if stream
            .events
            .last()
            .is_some_and(|last| last["type"] == "RUN_FINISHED" || last["type"] == "RUN_ERROR")
        {
            stream.assert_valid();
            return stream;
        }
    }
}
