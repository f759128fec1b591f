//! The gateway's protocol core, which has no I/O and so can be built on its own.

#[path = "../../../src/protocol/mod.rs"]
pub mod protocol;
#[path = "../../../src/text.rs"]
pub mod text;
#[path = "../../gateway/support/validity.rs"]
mod validity;

use protocol::{Backlog, EchoFilter, Envelope, Guard, Repairs, Transcript, Unwanted};
use serde_json::Value;

/// Relays these events as a run does, and panics unless a client could take the result.
pub fn check_relayed(events: Vec<String>) -> Vec<String> {
    let lines = relay(events);
    let parse = |line: &String| protocol::json::parse(line.as_bytes(), 256).unwrap();
    assert_eq!(validity::check(&lines.iter().map(parse).collect::<Vec<Value>>()), Ok(()));
    assert!(!lines.concat().contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']));
    lines
}

fn relay(mut events: Vec<String>) -> Vec<String> {
    events.push(r#"{"type": "RUN_FINISHED"}"#.to_owned());
    let (mut guard, mut ordered) = (Guard::new("t", "r"), Vec::new());
    for envelope in
        events.into_iter().filter_map(|data| Envelope::read(data, 32, &mut Repairs::new()))
    {
        guard.admit(envelope, &mut ordered);
    }
    let unwanted = Unwanted { speakers: vec!["a".into()], steps: vec!["b".into()], events: vec![] };
    let mut echo = EchoFilter::new(unwanted, Default::default());
    let mut backlog = Backlog::default();
    let shown = ordered.into_iter().filter_map(|envelope| echo.pass(envelope));
    let lines = shown.map(|envelope| backlog.push(envelope).to_string()).collect();
    Transcript::fold(Vec::new(), || None, backlog.events());
    lines
}
