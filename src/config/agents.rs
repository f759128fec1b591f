//! The `[agents.NAME]` tables.

use super::{
    section::Section,
    sections::Frames,
    values::{DAY, headers, plain_name, web_url},
};
use crate::{agents::relay, protocol::Unwanted, run::Access};

/// `classifier` would give a second `handoff_to_classifier`.
const RESERVED: [&str; 4] = ["capture", "classifier", "brainstorm", "panel"];

pub fn read(mut agents: Section, frames: Frames, access: &mut Access) -> Vec<relay::Settings> {
    let mut all = Vec::new();
    for (name, mut agent) in agents.named_sections() {
        if let Err(problem) = plain_name(&name) {
            agents.complain(&name, problem);
        } else if RESERVED.contains(&&*name.to_lowercase()) {
            agents.complain(&name, "is the name of a built-in agent");
        }
        access.limit(&name, agent.optional_texts("users"));
        all.extend(read_one(name, agent, frames));
    }
    all
}

fn read_one(name: String, mut agent: Section, frames: Frames) -> Option<relay::Settings> {
    agent.require(&["url"]);
    let url = agent.parsed("url", web_url);
    let events: Vec<String> =
        agent.texts("drop_events").iter().map(|kind| kind.to_uppercase()).collect();
    if events.iter().any(|kind| kind.starts_with("RUN_")) {
        agent.complain("drop_events", "names a RUN_ event, which every stream needs");
    }
    let partial_resume = agent.flag("partial_resume", false);
    let settings = (
        agent.text("description").unwrap_or_default(),
        headers(&mut agent),
        Unwanted { speakers: agent.texts("mute"), steps: agent.texts("drop_steps"), events },
        agent.seconds("silence_seconds", 300.0, 0.05..=DAY),
    );
    let (
        (description, headers, unwanted, silence),
        Frames { max_agent_event_bytes: max_event_bytes, max_json_depth, .. },
    ) = (settings, frames);
    Some(relay::Settings {
        name,
        description,
        url: url?,
        headers,
        unwanted,
        partial_resume,
        silence,
        max_event_bytes,
        max_json_depth,
    })
}
