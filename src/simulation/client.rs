//! Requests to a replica's router, with no socket between.

use axum::{body::Body, http::Request};
use futures_util::StreamExt;
use serde_json::Value;
use tokio::time::sleep;
use tower::ServiceExt;

use super::{
    random_time, trace,
    world::{HOME, REPLICAS, Replica, World},
};
use crate::testing::validity;

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub path: String,
    /// Null for a GET.
    pub body: Value,
    pub key: Option<String>,
    pub is_patch: bool,
}

impl Call {
    pub fn get(path: &str) -> Self {
        Self::post(path, Value::Null)
    }

    pub fn post(path: &str, body: Value) -> Self {
        Self { path: path.to_owned(), body, ..Self::default() }
    }

    pub fn patch(path: &str, body: Value) -> Self {
        Self { is_patch: true, ..Self::post(path, body) }
    }

    /// To a link, as its address is given out.
    pub fn to_link(url: &Value, body: Value) -> Self {
        Self::post(url.as_str().unwrap().trim_start_matches(HOME), body)
    }
}

#[derive(Debug, Default)]
pub struct Heard {
    pub status: u16,
    pub run: String,
    pub json: Value,
    pub events: Vec<Value>,
}

impl Heard {
    /// The type of the outcome or the code of the error. Nothing if the stream was cut.
    pub fn end(&self) -> Option<&str> {
        let last = self.events.last()?;
        last["outcome"]["type"].as_str().or(last["code"].as_str())
    }
}

impl World {
    /// Tries any replica, again and again, until one answers for good.
    pub async fn insist(&self, call: &Call) -> Heard {
        loop {
            match self.send(fastrand::usize(..REPLICAS), call).await {
                Some(heard) if heard.status != 503 && heard.json["code"] != "thread_busy" => {
                    return heard;
                }
                _ => sleep(random_time(20..400)).await,
            }
        }
    }

    /// Nothing if the replica is down, or goes down before it has answered. Every stream is checked.
    pub async fn send(&self, replica: usize, call: &Call) -> Option<Heard> {
        let Replica { gateway, crashed } = self.replica(replica)?;
        let (method, body) = if call.body.is_null() {
            ("GET", String::new())
        } else {
            (if call.is_patch { "PATCH" } else { "POST" }, call.body.to_string())
        };
        let request = Request::builder().method(method).uri(&call.path);
        let request =
            call.key.iter().fold(request, |request, key| request.header("idempotency-key", key));
        trace(|| format!("to replica {replica}: {} {} {:?}", call.path, call.body, call.key));
        let reply = gateway.service.clone().oneshot(request.body(Body::from(body)).unwrap());
        let (parts, body) = crashed.run_until_cancelled(reply).await?.unwrap().into_parts();

        let (mut chunks, mut text) = (body.into_data_stream(), String::new());
        while let Some(Some(chunk)) = crashed.run_until_cancelled(chunks.next()).await
            && !crashed.is_cancelled()
        {
            text += str::from_utf8(&chunk.unwrap()).unwrap();
        }
        let mut heard = Heard { status: parts.status.as_u16(), ..Heard::default() };
        self.ledger.expect(heard.status != 500, || format!("{call:?} got {text}"));
        let Some(location) = parts.headers.get("location").filter(|_| heard.status != 201) else {
            return Some(Heard { json: text.parse().ok()?, ..heard });
        };
        heard.run = location.to_str().unwrap().split('/').nth(3).unwrap().to_owned();
        for (id, data) in text
            .split("\n\n")
            .filter_map(|frame| frame.strip_prefix("id: ")?.split_once("\ndata: "))
        {
            heard.events.push(data.parse().unwrap());
            self.ledger.note_event(&heard.run, id, heard.events.last().unwrap());
        }
        if crashed.is_cancelled() && heard.end().is_none() {
            self.ledger.count("cut streams");
        } else {
            let checked = validity::check(&heard.events);
            self.ledger.expect(checked.is_ok(), || format!("{checked:?} in {text}"));
            self.ledger.count("whole streams");
        }
        Some(heard)
    }

    /// The items of a listing.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page =
                self.insist(&Call::get(&format!("{path}&limit=100&cursor={cursor}"))).await.json;
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(next) = page["nextCursor"].as_str() else { return items };
            cursor = next.to_owned();
        }
    }
}
