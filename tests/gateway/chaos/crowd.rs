//! Clients that capture, answer, retry and delete, and the audit of what they were told.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use reqwest::Method;
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::support::*;

pub const USERS: usize = 6;

/// What the clients were told.
#[derive(Default)]
struct Ledger {
    /// Each acknowledged capture, by its text.
    captures: HashMap<String, Fate>,
    /// Each event that was seen, by run and id.
    events: HashMap<(String, String), Value>,
    cut_streams: usize,
}

#[derive(Default)]
struct Fate {
    runs: HashSet<String>,
    announced: Option<String>,
    answered: bool,
    deleted: bool,
}

/// Clients that keep working until they are stopped.
pub struct Crowd {
    pub target: watch::Sender<Client>,
    ledger: Arc<Mutex<Ledger>>,
    stop: CancellationToken,
    users: JoinSet<()>,
}

impl Crowd {
    pub fn gather(client: &Client, seed: u64) -> Self {
        let mut crowd = Self {
            target: watch::Sender::new(client.clone()),
            ledger: Arc::default(),
            stop: CancellationToken::new(),
            users: JoinSet::new(),
        };
        for number in 0..USERS as u64 {
            let mut user = User {
                target: crowd.target.subscribe(),
                ledger: crowd.ledger.clone(),
                random: fastrand::Rng::with_seed(seed + number),
            };
            let stop = crowd.stop.clone();
            crowd.users.spawn(async move {
                while !stop.is_cancelled() {
                    user.live_one_capture().await;
                }
            });
        }
        crowd
    }

    /// Waits until some more captures have been acknowledged.
    pub async fn progress(&self) {
        let before = self.ledger.lock().captures.len();
        eventually("more captures", async || {
            (self.ledger.lock().captures.len() > before + 1).then_some(())
        })
        .await;
    }

    /// Stops the clients, and checks the promise against what they were told.
    pub async fn audit(self, gateway: &Client) -> String {
        self.stop.cancel();
        tokio::time::timeout(PATIENCE, self.users.join_all()).await.unwrap();
        let items = gateway.settled_items().await;
        let by_text: HashMap<_, _> =
            items.iter().map(|item| (item["rawText"].as_str().unwrap(), item)).collect();
        assert_eq!(by_text.len(), items.len(), "a capture was doubled");
        let asked: HashSet<_> = gateway
            .questions("status=open&agent=capture&limit=100")
            .await
            .iter()
            .map(|question| question["inboxItemId"].clone())
            .collect();
        let parked: HashSet<_> = items
            .iter()
            .filter(|item| item["status"] == "pending")
            .map(|item| item["id"].clone())
            .collect();
        assert_eq!(asked, parked, "the open questions and the pending items differ");

        let ledger = std::mem::take(&mut *self.ledger.lock());
        let (mut replayed, mut adopted) = (0, 0);
        for (text, fate) in &ledger.captures {
            assert_eq!(
                by_text.contains_key(&**text),
                !fate.deleted,
                "{text} was lost, or came back"
            );
            let Some(item) = by_text.get(&**text) else { continue };
            assert!(
                ["classified", "pending", "unclassified"]
                    .contains(&item["status"].as_str().unwrap()),
                "{item}"
            );
            assert!(
                !fate.answered || item["status"] == "classified",
                "an answer was not carried out: {item}"
            );
            assert!(
                item["clarifications"].as_array().unwrap().len() <= 1,
                "it asked twice: {item}"
            );
            assert!(
                fate.announced
                    .as_ref()
                    .is_none_or(|bucket| item["classificationMeta"]["bucket"] == **bucket),
                "{item}"
            );
            for run in &fate.runs {
                let replay = gateway.rejoin(run).await.finish().await;
                assert_eq!(replay.last()["type"], "RUN_FINISHED", "{:?}", replay.last());
                for (id, event) in replay.ids.iter().zip(&replay.events) {
                    assert!(
                        ledger
                            .events
                            .get(&(run.clone(), id.clone()))
                            .is_none_or(|seen| seen == event),
                        "{id} names two events"
                    );
                }
                replayed += 1;
                adopted += usize::from(!replay.ids[0].starts_with("1-"));
            }
        }
        let count = |counts: fn(&Fate) -> bool| {
            ledger.captures.values().filter(|fate| counts(fate)).count()
        };
        format!(
            "{} captures, {} answers, {} deletes, {} cut streams; {replayed} journals replayed, {adopted} of adopted runs",
            ledger.captures.len(),
            count(|fate| fate.answered),
            count(|fate| fate.deleted),
            ledger.cut_streams
        )
    }
}

struct User {
    target: watch::Receiver<Client>,
    ledger: Arc<Mutex<Ledger>>,
    random: fastrand::Rng,
}

impl User {
    async fn live_one_capture(&mut self) {
        let text = format!(
            "{} {}",
            self.random.choice(["milk", "unsure", "unsure", "junk"]).unwrap(),
            self.random.u64(..)
        );
        let request = if self.random.bool() {
            input(&unique(), &text)
        } else {
            mobile(self.random.u32(..3), &text)
        };
        let Some(stream) = self
            .submit(&text, "/api/ag-ui", &request)
            .await
            .filter(|stream| !stream.all("CUSTOM").is_empty())
        else {
            return;
        };
        if stream.end() == "interrupt" && self.random.u8(..4) > 0 {
            let answer = json!({"inbox_item_id": stream.item_id(), "response": self.random.choice(["Ideas", "a chore"])});
            self.submit(&text, "/api/ag-ui/respond", &answer).await;
        }
        // A run that was adopted is kept, since the audit counts those.
        if self.random.u8(..5) == 0 && stream.ids[0].starts_with("1-") {
            insist(
                &self.target,
                Method::DELETE,
                &format!("/api/inbox/{}", stream.item_id()),
                &Value::Null,
            )
            .await;
            self.ledger.lock().captures.get_mut(&text).unwrap().deleted = true;
        }
    }

    /// Posts until it is acknowledged. If the stream is cut it may try again, or walk away.
    async fn submit(&mut self, text: &str, path: &str, body: &Value) -> Option<Stream> {
        let retry = self.random.u8(..4) == 0;
        loop {
            let response = insist(&self.target, Method::POST, path, body).await;
            assert_eq!(response.status(), 200, "{:?}", response.text().await);
            let stream = Live::of(response).rest().await;
            let ended = stream.events.last().is_some_and(|event| event["type"] == "RUN_FINISHED");

            let mut ledger = self.ledger.lock();
            for (id, event) in stream.ids.iter().zip(&stream.events) {
                let earlier = ledger.events.insert((stream.run.clone(), id.clone()), event.clone());
                assert!(earlier.is_none_or(|earlier| earlier == *event), "{id} names two events");
            }
            ledger.cut_streams += usize::from(!ended);
            let fate = ledger.captures.entry(text.to_owned()).or_default();
            fate.runs.insert(stream.run.clone());
            fate.answered |= path.ends_with("respond");
            if stream.mentions("CLASSIFIED") {
                fate.announced = stream.custom("CLASSIFIED")["bucket"].as_str().map(Into::into);
            }
            if ended {
                stream.assert_valid();
                return Some(stream);
            } else if !retry {
                return None;
            }
        }
    }
}

/// Sends to whichever gateway is up, until one answers with anything but 503.
pub async fn insist(
    target: &watch::Receiver<Client>,
    method: Method,
    path: &str,
    body: &Value,
) -> reqwest::Response {
    loop {
        let request = target.borrow().request(method.clone(), path).json(body);
        match request.send().await {
            Ok(response) if response.status() != 503 => return response,
            _ => tokio::time::sleep(Duration::from_millis(25)).await,
        }
    }
}
