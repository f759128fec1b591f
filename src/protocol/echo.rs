//! The echo filter: drops a muted speaker's text and keeps its tool calls. It drops unwanted
//! events and steps too.

use std::collections::BTreeSet;

use super::{Envelope, Event, Message, Role};

/// Events that depend on one another, and so are dropped together.
const FAMILIES: [&str; 7] =
    ["TEXT_MESSAGE", "TOOL_CALL", "REASONING", "ACTIVITY", "STATE", "STEP", "SUBAGENT"];
/// Members that nothing else depends on, which can be dropped alone.
const LEAVES: [&str; 4] =
    ["TOOL_CALL_RESULT", "REASONING_ENCRYPTED_VALUE", "ACTIVITY_DELTA", "STATE_DELTA"];

/// Names ignore case, and a last `*` stands for anything.
#[derive(Clone, Debug, Default)]
pub struct Unwanted {
    pub speakers: Vec<String>,
    pub steps: Vec<String>,
    /// Types, in capitals.
    pub events: Vec<String>,
}

impl Unwanted {
    fn covers_event(&self, kind: &str) -> bool {
        let family = |kind: &str| FAMILIES.into_iter().find(|family| kind.starts_with(family));
        let covers = |named: &String| {
            named == kind
                || (!LEAVES.contains(&&**named)
                    && family(named).is_some_and(|named| family(kind) == Some(named)))
        };
        !kind.starts_with("RUN_") && self.events.iter().any(covers)
    }
}

fn is_among(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        }
        None => name.eq_ignore_ascii_case(pattern),
    })
}

/// Goes by author, never by comparing text. A message's author is its `name`, or else the
/// innermost step that it began in. Takes events that have passed the [`Guard`](super::Guard).
#[derive(Clone, Default)]
pub struct EchoFilter {
    /// May be changed while nothing but steps is open.
    pub unwanted: Unwanted,
    /// Kept from run to run, since a later snapshot may repeat a message that has no name.
    pub muted_messages: BTreeSet<String>,
    open_steps: Vec<Step>,
}

#[derive(Clone)]
struct Step {
    name: String,
    owner: Option<String>,
    is_shown: bool,
}

impl EchoFilter {
    pub fn new(unwanted: Unwanted, muted_messages: BTreeSet<String>) -> Self {
        Self { unwanted, muted_messages, open_steps: Vec::new() }
    }

    pub fn pass(&mut self, mut envelope: Envelope) -> Option<Envelope> {
        let is_wanted =
            self.unwanted.events.is_empty() || !self.unwanted.covers_event(envelope.kind());
        let passes = match envelope.event() {
            Event::StepStarted { step_name } => {
                let is_shown = is_wanted && !is_among(&self.unwanted.steps, step_name);
                self.open_steps.push(Step {
                    name: step_name.clone(),
                    owner: envelope.owner().map(str::to_owned),
                    is_shown,
                });
                is_shown
            }
            Event::StepFinished { step_name } => {
                let position = self.open_steps.iter().position(|step| {
                    step.name == *step_name && step.owner.as_deref() == envelope.owner()
                });
                position.is_some_and(|position| self.open_steps.remove(position).is_shown)
            }
            Event::TextMessageStart { message_id, .. }
                if envelope.reopens && self.muted_messages.contains(message_id) =>
            {
                false
            }
            Event::TextMessageStart { message_id, name, .. } => {
                let is_muted =
                    self.mutes(name.as_ref().or(self.open_steps.last().map(|step| &step.name)));
                if is_muted {
                    self.muted_messages.insert(message_id.clone());
                } else {
                    self.muted_messages.remove(message_id);
                }
                is_wanted && !is_muted
            }
            Event::TextMessageContent { message_id, .. } | Event::TextMessageEnd { message_id } => {
                is_wanted && !self.muted_messages.contains(message_id)
            }
            Event::MessagesSnapshot { messages }
                if messages.iter().any(|message| self.is_muted(message)) =>
            {
                if let Event::MessagesSnapshot { messages } = envelope.change() {
                    self.strip(messages);
                }
                is_wanted
            }
            _ => is_wanted,
        };
        passes.then_some(envelope)
    }

    /// Takes the muted speakers' text out of `messages`, and with it any that holds nothing else.
    pub fn strip(&self, messages: &mut Vec<Message>) {
        messages.retain_mut(|message| {
            if !self.is_muted(message) {
                return true;
            }
            message.content = None;
            message.tool_calls.as_ref().is_some_and(|calls| !calls.is_empty())
        });
    }

    fn is_muted(&self, message: &Message) -> bool {
        message.role == Role::Assistant
            && (self.mutes(message.name.as_ref()) || self.muted_messages.contains(&message.id))
    }

    fn mutes(&self, author: Option<&String>) -> bool {
        author.is_some_and(|author| is_among(&self.unwanted.speakers, author))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn filtered(events: impl IntoIterator<Item = Event>) -> Vec<Event> {
        let unwanted = Unwanted {
            speakers: vec!["orchestrator".into()],
            steps: vec!["superstep:*".into()],
            events: vec!["REASONING_START".into()],
        };
        let mut filter = EchoFilter::new(unwanted, ["from-an-earlier-run".into()].into());
        events
            .into_iter()
            .filter_map(|event| filter.pass(event.into()))
            .map(Envelope::into_event)
            .collect()
    }

    #[test]
    fn the_same_words_are_dropped_from_one_author_and_kept_from_another() {
        let call = Event::tool_call("c", "1", "handoff", "{}");
        let kept = Event::text("2", "Classifier", "buy milk");
        let all = [&Event::text("1", "Orchestrator", "buy milk")[..], &call, &kept].concat();
        assert_eq!(filtered(all), [call, kept].concat());
    }

    #[test]
    fn a_nameless_message_belongs_to_the_step_that_it_began_in() {
        let (start, finish) =
            (Event::step_started("Orchestrator"), Event::step_finished("Orchestrator"));
        let opening = Event::TextMessageStart { message_id: "1".into(), role: None, name: None };
        let late = Event::TextMessageContent { message_id: "1".into(), delta: "echo".into() };
        assert_eq!(filtered([start.clone(), opening, finish.clone(), late]), [start, finish]);
    }

    #[test]
    fn snapshots_lose_the_text_and_keep_the_tool_calls() {
        let snapshot = json!({"type": "MESSAGES_SNAPSHOT", "messages": [
            {"id": "from-an-earlier-run", "role": "assistant", "content": "echo"},
            {"id": "2", "role": "assistant", "name": "Orchestrator", "content": "echo", "toolCalls": [{"id": "c"}]},
        ]});
        assert_eq!(
            json!(filtered([serde_json::from_value(snapshot).unwrap()]))[0]["messages"],
            json!([{"id": "2", "role": "assistant", "name": "Orchestrator", "toolCalls": [{"id": "c"}]}])
        );
    }

    #[test]
    fn a_dropped_step_keeps_its_content_and_a_dropped_event_takes_its_family() {
        let text = Event::text("1", "Writer", "hello");
        let all = [
            &[Event::step_started("Superstep:1")][..],
            &Event::reasoning("r", "hm"),
            &text,
            &[Event::step_finished("Superstep:1")],
        ];
        assert_eq!(filtered(all.concat()), text);
    }
}
