//! A question's life, and that a decision reaches its agent once and never answers another.

mod by_call;
mod by_event;
mod deadlines;
mod failures;
mod listing;
mod pauses;
mod retries;

use crate::support::{agent::*, *};

/// A turn that says something and pauses on these interrupts.
fn asks(ids: &[&str]) -> Turn {
    let interrupt = |id| json!({"id": id, "reason": "approval", "message": "Pay?"});
    Turn::of(says(&unique(), "Pay?")).pause(ids.iter().map(interrupt).collect())
}

fn fails() -> Turn {
    Turn::of([json!({"type": "RUN_ERROR", "message": "That will not do.", "code": "theirs"})])
}

/// A gateway whose thread `t` has had the first of these turns.
async fn after_first_of(turns: impl IntoIterator<Item = Turn>) -> (Gateway, MockAgent, Stream) {
    let (gateway, agent) = start_relay("").await;
    agent.script(turns);
    let parked = gateway.remote(&input("t", "hi")).await;
    (gateway, agent, parked)
}

fn on_thread(response: &str) -> Value {
    json!({"thread_id": "t", "response": response})
}

fn to_interrupt(id: &str, response: &str) -> Value {
    json!({"thread_id": "t", "interrupt_id": id, "response": response})
}
