//! An event together with whatever else its sender put on it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Event, json, repair};

pub(super) const SUBAGENT: &str = "subagentRunId";

/// How often each kind of fault was repaired.
pub type Repairs = BTreeMap<String, u32>;

pub fn count(repairs: &mut Repairs, fault: &str) {
    *repairs.entry(fault.to_owned()).or_default() += 1;
}

/// What came from another server is sent on as it came, unless it had to be changed. Even then
/// the fields that this version does not know are kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    event: Event,
    fields: Map<String, Value>,
    verbatim: Option<String>,
    /// It is a start that the guard made, so that a message which had ended can go on.
    pub(super) reopens: bool,
}

impl From<Event> for Envelope {
    fn from(event: Event) -> Self {
        Self { event, fields: Map::new(), verbatim: None, reopens: false }
    }
}

impl Envelope {
    /// Reads one event's data, repairing what would upset a client. Nothing if it is past repair.
    pub fn read(mut data: String, max_depth: usize, repairs: &mut Repairs) -> Option<Self> {
        if let Some(event) = plain_delta(&data) {
            return Some(Self { verbatim: Some(json::on_one_line(data)), ..event.into() });
        }
        let mut parsed = json::parse(data.as_bytes(), max_depth);
        if parsed.is_err() {
            data = json::with_finite_numbers(&data);
            parsed =
                json::parse(data.as_bytes(), max_depth).inspect(|_| count(repairs, "bad_field"));
        }
        let read = parsed.ok().and_then(|json| Self::from_json(json, repairs));
        let Some((mut envelope, is_sound)) = read else {
            count(repairs, "malformed_event");
            if repair::seems_meaningful(&data) {
                count(repairs, repair::LOST_CONTENT);
            }
            return None;
        };
        if is_sound {
            data.drain(..data.len() - data.trim_start_matches('\u{feff}').len());
            envelope.verbatim = Some(json::on_one_line(data));
        }
        Some(envelope)
    }

    /// Reads an event from a journal, whose nesting was bounded when it came in.
    pub fn read_own(json: &str) -> Option<Self> {
        Self::of_own(json::parse_own(json)?)
    }

    pub fn of_own(json: Value) -> Option<Self> {
        Some(Self::from_json(json, &mut Repairs::new())?.0)
    }

    /// The event, and whether it needed no repair.
    fn from_json(json: Value, repairs: &mut Repairs) -> Option<(Self, bool)> {
        let Value::Object(mut fields) = json else { return None };
        let faults = repair::repair(&mut fields);
        faults.iter().for_each(|fault| count(repairs, fault));
        let event = Event::deserialize(&fields).ok();
        let event = event.filter(|event| repair::is_usable(event) && fields["type"] != "")?;
        Some((Self { fields, ..event.into() }, faults.is_empty()))
    }

    pub fn event(&self) -> &Event {
        &self.event
    }

    pub fn into_event(self) -> Event {
        self.event
    }

    pub fn change(&mut self) -> &mut Event {
        self.verbatim = None;
        &mut self.event
    }

    /// Whether its event is all that there is to it.
    pub(super) fn is_bare(&self) -> bool {
        self.fields.is_empty()
    }

    /// Its `type`, known or not.
    pub fn kind(&self) -> &str {
        self.field("type")
            .filter(|_| self.event == Event::Unknown)
            .unwrap_or_else(|| (&self.event).into())
    }

    /// The subagent that it is attributed to.
    pub fn owner(&self) -> Option<&str> {
        self.field(SUBAGENT)
    }

    pub fn metadata(&self) -> Option<&Map<String, Value>> {
        self.value("metadata")?.as_object()
    }

    /// A field that the event's type leaves open.
    pub fn value(&self, name: &str) -> Option<&Value> {
        self.fields.get(name)
    }

    pub fn owned_by(mut self, owner: Option<&str>) -> Self {
        self.set(SUBAGENT, owner);
        self
    }

    /// Adds fields that the event's type leaves open.
    pub(super) fn with(mut self, fields: Map<String, Value>) -> Self {
        self.verbatim = None;
        self.fields.extend(fields);
        self
    }

    /// Adds to its `metadata`.
    pub(super) fn annotate(&mut self, key: &str, value: Value) {
        let (kind, mut metadata) =
            (self.kind().into(), self.metadata().cloned().unwrap_or_default());
        metadata.insert(key.to_owned(), value);
        self.fields.extend([("type".to_owned(), kind), ("metadata".to_owned(), metadata.into())]);
        self.verbatim = None;
    }

    /// What a chunk passes on to the events that are made from it.
    pub(super) fn attachments(&self) -> Map<String, Value> {
        let attached = |name: &str| Some((name.to_owned(), self.fields.get(name)?.clone()));
        ["metadata", "rawEvent"].into_iter().filter_map(attached).collect()
    }

    /// Gives a time to an event that the gateway made. Another server's is left as it came.
    pub fn stamp_if_own(&mut self, milliseconds: i64) {
        if self.is_bare() {
            let kind = self.kind().into();
            self.fields
                .extend([("type".to_owned(), kind), ("timestamp".to_owned(), milliseconds.into())]);
        }
    }

    pub(super) fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name)?.as_str()
    }

    pub(super) fn set(&mut self, name: &str, value: Option<&str>) {
        if self.field(name) != value {
            self.verbatim = None;
            match value {
                Some(value) => self.fields.insert(name.to_owned(), value.into()),
                None => self.fields.shift_remove(name),
            };
        }
    }

    pub fn into_line(mut self) -> String {
        match self.verbatim {
            Some(line) => line,
            None if self.fields.is_empty() => json::to_line(&self.event),
            None => {
                if let (Ok(Value::Object(known)), false) =
                    (serde_json::to_value(&self.event), self.event == Event::Unknown)
                {
                    self.fields.extend(known);
                }
                json::to_line(&self.fields)
            }
        }
    }
}

/// Nearly every event is a delta with nothing to repair, which is read without building a tree.
fn plain_delta(data: &str) -> Option<Event> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Delta<'a> {
        r#type: &'a str,
        #[serde(default)]
        message_id: String,
        #[serde(default)]
        tool_call_id: String,
        delta: String,
        #[serde(default)]
        timestamp: u64,
    }
    let is_object = data.starts_with('{');
    let Delta { r#type, message_id, tool_call_id, delta, timestamp } =
        serde_json::from_str(data).ok().filter(|_| is_object)?;
    match (r#type, message_id.is_empty(), tool_call_id.is_empty()) {
        _ if timestamp > repair::LARGEST_SAFE_INTEGER => None,
        ("TEXT_MESSAGE_CONTENT", false, _) => Some(Event::TextMessageContent { message_id, delta }),
        ("REASONING_MESSAGE_CONTENT", false, _) => {
            Some(Event::ReasoningMessageContent { message_id, delta })
        }
        ("TOOL_CALL_ARGS", _, false) => Some(Event::ToolCallArgs { tool_call_id, delta }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relayed(data: &str) -> (Option<String>, Vec<String>) {
        let mut repairs = Repairs::new();
        (
            Envelope::read(data.into(), 16, &mut repairs).map(Envelope::into_line),
            repairs.into_keys().collect(),
        )
    }

    #[test]
    fn a_sound_event_keeps_its_bytes() {
        for data in [
            r#"{"value":  1.50, "type": "CUSTOM", "name": "\ud83d", "later": 1}"#,
            r#"{"type":"FROM_THE_FUTURE"}"#,
        ] {
            assert_eq!(relayed(data), (Some(data.into()), vec![]));
        }
    }

    #[test]
    fn a_repaired_event_keeps_its_other_fields() {
        let (line, repairs) = relayed(
            r#"{"type":"STEP_STARTED","stepName":"s","rawEvent":null,"timestamp":"now","later":[null]}"#,
        );
        assert_eq!(line.unwrap(), r#"{"type":"STEP_STARTED","stepName":"s","later":[null]}"#);
        assert_eq!(repairs, ["bad_field", "null_field"]);
    }

    #[test]
    fn nulls_inside_parts_and_outcomes_are_dropped_and_later_parts_are_kept() {
        let result = r#"{"type":"TOOL_CALL_RESULT","messageId":"m","toolCallId":"c","content":"#;
        for data in [
            &format!(
                r#"{result}[{{"type":"text","text":"x","metadata":null}},{{"type":"chart"}}]}}"#
            ),
            r#"{"type":"SUBAGENT_FINISHED","subagentRunId":"s","outcome":{"type":"suspended","interruptIds":null}}"#,
        ] {
            let repaired =
                data.replace(r#","metadata":null"#, "").replace(r#","interruptIds":null"#, "");
            assert_eq!(relayed(data).0.unwrap(), repaired);
        }
    }

    #[test]
    fn a_delta_with_anything_to_repair_is_not_taken_for_a_plain_one() {
        let plain = r#"{"type":"TOOL_CALL_ARGS","toolCallId":"c","delta":"a"}"#;
        for extra in
            [r#""timestamp":null"#, r#""timestamp":9007199254740992"#, r#""messageId":null"#]
        {
            assert_eq!(relayed(&plain.replace('}', &format!(",{extra}}}"))).0.unwrap(), plain);
        }
    }

    #[test]
    fn a_repair_keeps_the_meaning() {
        let pause = r#"{"type":"RUN_FINISHED","outcome":{"type":"interrupt","interrupts":[{"id":"i","reason":"r"}]},"threadId":"","runId":""}"#;
        for (sent, repaired) in [
            (
                r#"{"type":"STATE_SNAPSHOT","snapshot":{"a":NaN,"b":"NaN"}}"#,
                r#"{"type":"STATE_SNAPSHOT","snapshot":{"a":null,"b":"NaN"}}"#,
            ),
            (
                r#"{"type":"STATE_DELTA","delta":[{"op":"merge"},{"op":"remove","path":"/a"}]}"#,
                r#"{"type":"STATE_DELTA","delta":[{"op":"remove","path":"/a"}]}"#,
            ),
            (
                r#"{"type":"RUN_FINISHED","outcome":[{"id":"i","reason":"r","message":null}]}"#,
                pause,
            ),
            (
                r#"{"type":"RUN_FINISHED","outcome":[{"type":"interrupt","interrupts":[{"id":"i","reason":"r"}]}]}"#,
                pause,
            ),
        ] {
            let (line, repairs) = relayed(sent);
            assert_eq!((line.as_deref(), repairs), (Some(repaired), vec!["bad_field".into()]));
        }
    }

    #[test]
    fn an_outcome_that_cannot_be_read_is_no_success() {
        for outcome in
            ["[]", "7", r#""interrupt""#, r#"{"type":"interrupt"}"#, r#"[{"type":"interrupt"}]"#]
        {
            let (line, _) = relayed(&format!(r#"{{"type":"RUN_FINISHED","outcome":{outcome}}}"#));
            assert!(line.unwrap().contains("RUN_ERROR"), "{outcome}");
        }
    }

    #[test]
    fn content_that_is_past_repair_counts_as_lost() {
        for data in [
            r#"{"type":"STATE_DELTA","delta":[{"op":"add"}]}"#,
            r#"{"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"cut"#,
            r#"{"type":"MESSAGES_SNAPSHOT","messages":[{"id":"r","role":"tool","content":"of no call"}]}"#,
        ] {
            assert!(relayed(data).1.contains(&repair::LOST_CONTENT.into()), "{data}");
        }
    }

    #[test]
    fn what_is_past_repair_is_dropped() {
        for data in ["[1]", "{", r#"{"type":"STEP_STARTED"}"#, r#"{"type":7}"#, r#"{"type":""}"#] {
            assert_eq!(relayed(data), (None, vec!["malformed_event".into()]), "{data}");
        }
    }
}
