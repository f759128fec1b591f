//! Running the scripted agent through a server, and checking that all it said came through.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    client::{Client, Events, message, new_id, run_input},
    seed,
    upstream::{
        agent::{self, Script},
        work::TOOL_CALLS,
    },
};

/// About 50 KB, as JSON.
pub const LONG_HISTORY: usize = 160;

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

    /// Takes a turn in which the agent calls tools, and goes on from its snapshot. Returns how many
    /// events came.
    pub async fn working_turn(&mut self, client: &Client, script: Script) -> Result<usize> {
        let mut run = self.begin_turn(client, script.working()).await?.finish().await?;
        let of_kind = |kind: &str| run.others.iter().filter(|event| event["type"] == kind).count();
        let counts = ["TOOL_CALL_RESULT", "STATE_DELTA", "STATE_SNAPSHOT"].map(of_kind);
        ensure!(counts == [TOOL_CALLS, TOOL_CALLS, 2], "{} lost events", client.name);
        let snapshot =
            run.others.iter_mut().find_map(|event| event.get_mut("messages")?.as_array_mut());
        let held =
            std::mem::replace(&mut self.messages, snapshot.map(std::mem::take).unwrap_or_default());
        let is_whole = self.messages.starts_with(&held)
            && self.messages.len() == held.len() + 2 * TOOL_CALLS + 1;
        ensure!(is_whole, "{} changed a snapshot", client.name);
        Ok(run.others.len() + run.delays.len())
    }

    /// Takes a turn, and returns how long its first delta took to come.
    pub async fn time_to_first_token(&mut self, client: &Client) -> Result<Duration> {
        let began = Instant::now();
        let mut run = self.begin_turn(client, Script::at_once(1)).await?;
        run.advance().await?;
        let waited = run.events.arrived - began;
        self.note_reply(&run.finish().await?);
        Ok(waited)
    }

    /// Returns the bytes sent and received.
    pub async fn turn(&mut self, client: &Client, script: Script) -> Result<usize> {
        let run = self.begin_turn(client, script).await?.finish().await?;
        self.note_reply(&run);
        Ok(run.events.bytes)
    }

    fn note_reply(&mut self, run: &Run) {
        self.messages.push(json!({"id": run.message_id, "role": "assistant", "content": run.text}));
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
    /// The events so far that are not deltas of its text.
    others: Vec<Value>,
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
        Self {
            delays: Vec::new(),
            others: Vec::new(),
            events,
            script,
            message_id: Value::Null,
            text: String::new(),
        }
    }

    /// Reads up to the next delta. False at the end of the stream.
    pub async fn advance(&mut self) -> Result<bool> {
        while let Some(mut event) = self.events.next().await? {
            if event["type"] != "TEXT_MESSAGE_CONTENT" {
                self.others.push(event);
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
