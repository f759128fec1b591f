//! A phone behind an ntfy server that sometimes fails, and somebody who sets reminders for it.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    client::Call,
    random_time,
    world::{Reply, World},
};
use crate::{clock, store::new_id};

#[derive(Default)]
pub struct Phone {
    pub received: Mutex<Vec<Value>>,
}

impl Phone {
    pub fn receive(&self, message: Value) -> Reply {
        if fastrand::u8(..8) == 0 {
            return Reply::Status(503);
        }
        self.received.lock().push(message);
        Reply::Status(200)
    }

    /// A second copy takes the place of the first.
    fn shown(&self) -> Vec<Value> {
        let by_id = |message: &Value| (message["sequence_id"].to_string(), message.clone());
        self.received.lock().iter().map(by_id).collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

pub async fn subscribe(world: &World) {
    world.insist(&Call::patch("/api/me", json!({"ntfyTopic": "phone"}))).await;
}

/// Captures an item that is due `within` this many milliseconds.
pub async fn set_reminder(world: &World, within: u64) {
    let capture =
        json!({"text": "A chore", "bucket": "Admin", "runId": new_id(), "protocolVersion": "1.0"});
    let heard = world.insist(&Call::post("/api/capture", capture)).await;
    let events = world.insist(&Call::get(&format!("/api/runs/{}/events", heard.run))).await.events;
    let Some(id) = events.iter().find_map(|event| event["value"]["inboxItemId"].as_str()) else {
        return;
    };
    let due = json!({"due": clock::now() + random_time(0..within)});
    world.insist(&Call::patch(&format!("/api/inbox/{id}"), due)).await;
}

pub async fn keep_setting_reminders(world: &World) {
    while !world.closing_time.is_cancelled() {
        set_reminder(world, 8000).await;
        sleep(random_time(0..6000)).await;
    }
}

/// Each reminder is shown once, alone or in a summary, and its button works however often it is pressed.
pub async fn audit(world: &World) {
    let set = world.documents("item").iter().filter(|item| !item["reminder"].is_null()).count();
    let mut shown = 0;
    for message in world.phone.shown() {
        let words: Vec<_> = message["title"].as_str().unwrap().split(' ').collect();
        let counted = words.windows(2).find(|pair| pair[1].starts_with("reminder"));
        shown +=
            counted.map_or(usize::from(words == ["Reminder"]), |pair| pair[0].parse().unwrap());
        if words.last() == Some(&"waiting") {
            world.ledger.count("summaries");
        } else if words == ["Reminder"] {
            let done = &message["actions"][0];
            let press =
                Call::to_link(&done["url"], done["body"].as_str().unwrap().parse().unwrap());
            for heard in
                <[_; 2]>::from(futures_util::join!(world.insist(&press), world.insist(&press)))
            {
                world.ledger.expect(heard.json["done"] == true, || format!("Done got {heard:?}"));
            }
        }
    }
    (0..set).for_each(|_| world.ledger.count("reminders"));
    world.ledger.expect(shown == set, || format!("{shown} reminders were shown, of {set}"));
}
