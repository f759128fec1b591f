//! An AG-UI agent that streams one message. Each delta holds its place and when it was sent.

use std::{
    convert::Infallible,
    sync::LazyLock,
    time::{Duration, Instant},
};

use axum::{Json, body::Body, extract::State, response::Response};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};
use tokio::time::sleep_until;

use super::{Upstream, event_stream, frame, work::Work};
use crate::client::new_id;

/// The gateway's and CopilotKit's too, so one request suits every server.
pub const PATH: &str = "/api/agent/scripted/run";

/// The agent and its clients are one process, so they share this clock.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Travels as a request's `forwardedProps`.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Script {
    pub deltas: usize,
    /// When the first delta is due, and the gap to each next one.
    pace: Option<(Duration, Duration)>,
    is_held: bool,
    is_canned: bool,
    does_work: bool,
}

impl Script {
    pub fn at_once(deltas: usize) -> Self {
        Self { deltas, ..Self::default() }
    }

    pub fn paced(deltas: usize, first: Instant, gap: Duration) -> Self {
        Self { pace: Some((first - *EPOCH, gap)), ..Self::at_once(deltas) }
    }

    /// With [`Work`] around its reply, whose events keep the same pace.
    pub fn working(self) -> Self {
        Self { does_work: true, ..self }
    }

    /// One delta, and then silence until [`Upstream::release`].
    pub fn held() -> Self {
        Self { is_held: true, ..Self::at_once(1) }
    }

    /// Whatever the agent was last [given](Upstream::can).
    pub fn canned() -> Self {
        Self { is_canned: true, ..Self::default() }
    }

    async fn wait_for(&self, place: usize) {
        if let Some((first, gap)) = self.pace {
            sleep_until((*EPOCH + first + gap * place as u32).into()).await;
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    thread_id: String,
    run_id: String,
    messages: Box<RawValue>,
    forwarded_props: Script,
}

pub async fn run(State(upstream): State<Upstream>, Json(input): Json<Input>) -> Response {
    let Input { thread_id, run_id, messages, forwarded_props: script } = input;
    if script.is_canned {
        let edge =
            |kind| frame(json!({"type": kind, "threadId": thread_id, "runId": run_id})).into();
        let parts = [edge("RUN_STARTED"), upstream.canned.lock().clone(), edge("RUN_FINISHED")];
        return event_stream(Body::from_stream(stream::iter(parts).map(Ok::<_, Infallible>)));
    }
    let read = || Work::on(serde_json::from_str(messages.get()).unwrap_or_default());
    let mut work = script.does_work.then(read);
    let events = async_stream::stream! {
        let (id, released) = (new_id(), upstream.release.notified());
        yield json!({"type": "RUN_STARTED", "threadId": thread_id, "runId": run_id});
        let (mut turn, mut reply) = (0, String::new());
        for event in work.as_mut().map(Work::before_reply).unwrap_or_default() {
            script.wait_for(turn).await;
            turn += 1;
            yield event;
        }
        yield json!({"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"});
        for place in 0..script.deltas {
            script.wait_for(turn + place).await;
            let delta = format!("{place:06}@{:010} ", EPOCH.elapsed().as_micros());
            reply.push_str(&delta);
            yield json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": delta});
        }
        // A pause, so that ending this run does not delay the last deltas of the others.
        script.wait_for(turn + script.deltas + 5).await;
        if script.is_held {
            released.await;
        }
        yield json!({"type": "TEXT_MESSAGE_END", "messageId": id});
        for event in work.into_iter().flat_map(|work| work.after_reply(&id, &reply)) {
            yield event;
        }
        yield json!({"type": "RUN_FINISHED", "threadId": thread_id, "runId": run_id});
    };
    event_stream(Body::from_stream(events.map(frame).map(Ok::<_, Infallible>)))
}

/// When a delta was sent, if it is the one that belongs in this place.
pub fn read_delta(delta: &str, place: usize) -> Option<Instant> {
    let (its_place, sent) = delta.strip_suffix(' ')?.split_once('@')?;
    (its_place.parse() == Ok(place)).then_some(*EPOCH + Duration::from_micros(sent.parse().ok()?))
}
