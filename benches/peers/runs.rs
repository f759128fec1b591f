//! Running the scripted agent through a server, and checking that all it said came through.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    client::{Client, Events, message, new_id, run_input},
    seed,
    upstream::agent::{self, Script},
};

/// The client's side of a conversation. Each turn sends all of it, as AG-UI's clients do.
pub struct Thread {
    id: String,
    messages: Vec<Value>,
}

impl Thread {
    pub fn with_history(length: usize) -> Self {
        let past = |index| message(["user", "assistant"][index % 2], &seed::words(index, 40));
        Self { id: new_id(), messages: (0..length).map(past).collect() }
    }

    pub async fn begin_turn(&mut self, client: &Client, script: Script) -> Result<Run> {
        self.messages.push(message("user", &seed::words(fastrand::usize(..), 10)));
        Ok(Run::new(
            client.post(agent::PATH, &scripted_input(&self.id, &self.messages, script)).await?,
            script,
        ))
    }

    /// Returns the bytes sent and received.
    pub async fn turn(&mut self, client: &Client, script: Script) -> Result<usize> {
        let run = self.begin_turn(client, script).await?.finish().await?;
        self.messages.push(json!({"id": run.message_id, "role": "assistant", "content": run.text}));
        Ok(run.events.bytes)
    }
}

pub fn scripted_input(thread_id: &str, messages: &[Value], script: Script) -> Value {
    let mut input = run_input(thread_id, messages);
    (input["protocolVersion"], input["forwardedProps"]) = (json!("1.0"), json!(script));
    input
}

pub struct Run {
    /// From the agent to the client, for each delta so far.
    pub delays: Vec<Duration>,
    events: Events,
    script: Script,
    message_id: Value,
    text: String,
}

impl Run {
    /// On a thread of its own.
    pub async fn begin(client: &Client, script: Script) -> Result<Self> {
        Thread::with_history(0).begin_turn(client, script).await
    }

    pub fn new(events: Events, script: Script) -> Self {
        Self { delays: Vec::new(), events, script, message_id: Value::Null, text: String::new() }
    }

    /// Reads up to the next delta. False at the end of the stream.
    pub async fn advance(&mut self) -> Result<bool> {
        while let Some(mut event) = self.events.next().await? {
            if event["type"] != "TEXT_MESSAGE_CONTENT" {
                continue;
            }
            let delta = event["delta"].as_str().unwrap_or_default();
            let sent = agent::read_delta(delta, self.delays.len());
            let sent = sent.with_context(|| format!("{} misplaced {event}", self.events.server))?;
            self.delays.push(self.events.arrived - sent);
            self.text.push_str(delta);
            self.message_id = event["messageId"].take();
            return Ok(true);
        }
        Ok(false)
    }

    pub async fn rejoin(self, client: &Client) -> Result<Self> {
        Ok(Self::new(client.rejoin(self.events).await?, self.script))
    }

    pub async fn finish(mut self) -> Result<Self> {
        while self.advance().await? {}
        let (received, sent) = (self.delays.len(), self.script.deltas);
        ensure!(received == sent, "{} passed on {received} of {sent} deltas", self.events.server);
        Ok(self)
    }
}
