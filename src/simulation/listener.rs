//! A client that keeps a copy of everything by the change feed alone, from whichever replica answers.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio::time::sleep;

use super::{client::Call, random_time, world::World};

const LISTS: [(&str, &str, &str); 5] = [
    ("item", "id", "/api/inbox?"),
    ("question", "questionId", "/api/questions?"),
    ("thread", "threadId", "/api/agent/capture/threads?"),
    ("thread", "threadId", "/api/agent/payer/threads?"),
    ("thread", "threadId", "/api/agent/brainstorm/threads?"),
];

pub struct Listener<'a> {
    world: &'a World,
    cursor: String,
    /// By kind and id.
    copy: BTreeMap<String, Value>,
}

impl<'a> Listener<'a> {
    pub async fn begin(world: &'a World) -> Self {
        let mut listener = Self { world, cursor: String::new(), copy: BTreeMap::new() };
        listener.catch_up().await;
        listener
    }

    pub async fn listen(&mut self) {
        while !self.world.closing_time.is_cancelled() {
            self.catch_up().await;
            sleep(random_time(0..3000)).await;
        }
    }

    /// For when nothing changes any more.
    pub async fn audit(mut self) {
        self.catch_up().await;
        let mut held = BTreeMap::new();
        for (kind, id, path) in LISTS {
            let listed = self.world.list(path).await;
            held.extend(listed.into_iter().map(|one| (format!("{kind:?} {}", one[id]), one)));
        }
        for key in held.keys().chain(self.copy.keys()) {
            let (ours, theirs) = (self.copy.get(key), held.get(key));
            self.world
                .ledger
                .expect(ours == theirs, || format!("the feed left {ours:?} for {theirs:?}"));
        }
    }

    async fn catch_up(&mut self) {
        loop {
            let page = self
                .world
                .insist(&Call::get(&format!("/api/changes?since={}", self.cursor)))
                .await
                .json;
            for change in page["changes"].as_array().unwrap() {
                let key = format!("{} {}", change["kind"], change["id"]);
                match change.get("item") {
                    Some(item) => self.copy.insert(key, item.clone()),
                    None => self.copy.remove(&key),
                };
            }
            self.cursor = page["cursor"].as_str().unwrap().to_owned();
            if page["more"] == false {
                return;
            }
        }
    }
}
