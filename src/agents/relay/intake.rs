//! A remote agent's events on their way into a run.

use std::collections::HashSet;

use memchr::memmem::Finder;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::json;

use super::{forwarding::credentials_in, request::Request, terminal::TerminalFinder};
use crate::{
    offload::{self, Lane},
    protocol::{Envelope, Event, Message, Repairs, Role, Thinking, json, pause::PauseFinder},
    run::Run,
};

/// An event of fewer bytes cannot be heavy, and is not weighed.
const LIGHT_BYTES: usize = 1024;
/// A batch of this many events yields to other tasks before it is read.
const BURST: usize = 32;
const REDACTED: &str = "[redacted]";

/// An event would take more memory to parse than a run may have.
pub struct TooHeavy;

pub struct Intake<'a> {
    run: &'a Run,
    max_depth: usize,
    /// What must not reach the client or the store, with what is to stand in its place.
    substitutions: Vec<(Finder<'static>, String)>,
    thinking: Thinking,
    pub pause: PauseFinder,
    pub terminal: TerminalFinder,
}

impl<'a> Intake<'a> {
    pub fn new(run: &'a Run, request: &Request, forwarded: &HeaderMap, max_depth: usize) -> Self {
        let finder = |text: &str| Finder::new(text).into_owned();
        let alias = (finder(&json!(request.alias).to_string()), json!(run.thread_id).to_string());
        let secrets = credentials_in(forwarded).map(|secret| (finder(secret), REDACTED.to_owned()));
        Self {
            run,
            max_depth,
            substitutions: [alias].into_iter().chain(secrets).collect(),
            pause: PauseFinder::default(),
            thinking: Thinking::new(run.new_id()),
            terminal: TerminalFinder::new(&request.run_id),
        }
    }

    /// Takes the data of events that arrived together, and emits them together.
    pub async fn take(&mut self, data: Vec<String>) -> Result<(), TooHeavy> {
        if data.len() < BURST {
            return self.take_each(data).await;
        }
        // An agent that sends as fast as it can would otherwise keep its thread to itself.
        tokio::task::yield_now().await;
        let (user, bytes) = (&self.run.user, data.len() * LIGHT_BYTES);
        offload::steps(|| Lane::of(user, bytes), self.take_each(data)).await
    }

    async fn take_each(&mut self, data: Vec<String>) -> Result<(), TooHeavy> {
        let (run, mut events, mut repairs) =
            (self.run, Vec::with_capacity(data.len()), Repairs::new());
        let mut result = Ok(());
        for data in data.into_iter().filter(|data| data.trim() != "[DONE]") {
            let weight = match data.len() {
                ..LIGHT_BYTES => 0,
                bytes => offload::run(&run.user, bytes, || json::weight(&data)).await,
            };
            if weight > run.settings.memory.heaviest() {
                result = Err(TooHeavy);
                break;
            }
            let read = || {
                events.extend(self.read(data, &mut repairs));
                let echoed = events.last().map(input_of).unwrap_or_default();
                if weight > 0 || !echoed.is_empty() {
                    run.emit(events.drain(..));
                }
                echoed
            };
            let echoed = offload::run(&run.user, weight, read).await;
            // A subtask's messages are the gateway's own doing, and no part of the client's thread.
            if !echoed.is_empty() && !run.is_visited() {
                offload::run(&run.user, weight + run.weight(), || add_unknown(run, echoed)).await;
            }
        }
        run.add_repairs(repairs);
        run.emit(events);
        result
    }

    fn read(&mut self, mut data: String, repairs: &mut Repairs) -> Option<Envelope> {
        for (finder, stand_in) in &self.substitutions {
            if finder.find(data.as_bytes()).is_some() {
                data = data.replace(&*String::from_utf8_lossy(finder.needle()), stand_in);
            }
        }
        let envelope = Envelope::read(data, self.max_depth, repairs)?;
        self.terminal
            .sift(self.thinking.translate(envelope))
            .inspect(|event| self.pause.watch(event))
    }
}

/// The messages with which a `RUN_STARTED` says that the run began.
fn input_of(envelope: &Envelope) -> Vec<Message> {
    let input =
        envelope.value("input").filter(|_| matches!(envelope.event(), Event::RunStarted { .. }));
    let messages = input.and_then(|input| input["messages"].as_array()).into_iter().flatten();
    messages.filter_map(|message| Message::deserialize(message).ok()?.well_formed()).collect()
}

/// Passes on the messages in the agent's `RUN_STARTED` that the thread lacks. The client never sees
/// that event, so plain ones are streamed as text, and otherwise all go in a snapshot.
fn add_unknown(run: &Run, echoed: Vec<Message>) {
    let held = run.transcript().messages;
    let mut ids: HashSet<_> = held.iter().map(|message| message.id.clone()).collect();
    let unknown: Vec<_> =
        echoed.into_iter().filter(|message| ids.insert(message.id.clone())).collect();
    match unknown.iter().map(as_text).collect::<Option<Vec<_>>>() {
        Some(events) => run.emit(events.concat()),
        None => run.emit([Event::snapshot([held, unknown].concat())]),
    }
}

fn as_text(message: &Message) -> Option<[Event; 3]> {
    let Message { id, role, name, content, tool_calls, other, .. } = message;
    let is_spoken = matches!(role, Role::User | Role::Assistant | Role::System | Role::Developer);
    let text = content
        .as_ref()?
        .as_str()
        .filter(|_| is_spoken && tool_calls.is_none() && other.is_empty())?;
    let [_, content, end] = Event::text(id, "", text);
    Some([
        Event::TextMessageStart { message_id: id.clone(), role: Some(*role), name: name.clone() },
        content,
        end,
    ])
}
