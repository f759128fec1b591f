//! The `[agents.NAME]` tables.

use super::{
    section::Section,
    sections::Frames,
    values::{DAY, headers, plain_name, web_url},
};
use crate::{
    agents::relay,
    protocol::Unwanted,
    question::{Approval, Timeout},
    run::Access,
};

const BUILT_IN: [&str; 3] = ["capture", "brainstorm", "panel"];
/// An agent of this name would give a second `handoff_to_classifier`.
const CLASSIFIER: &str = "classifier";

pub fn read(mut agents: Section, frames: Frames, access: &mut Access) -> Vec<relay::Settings> {
    let mut all = Vec::new();
    for (name, mut agent) in agents.named_sections() {
        if let Err(problem) = plain_name(&name) {
            agents.complain(&name, problem);
        } else if BUILT_IN.iter().chain([&CLASSIFIER]).any(|taken| name.eq_ignore_ascii_case(taken))
        {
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
    let (forward_headers, question_timeout) =
        (agent.each_parsed("forward_headers", relay::check_forwardable), timeout(&mut agent));
    Some(relay::Settings {
        name,
        description: agent.text("description").unwrap_or_default(),
        headers: headers(&mut agent),
        forward_headers,
        ask_tools: agent.texts("ask_tools"),
        keep_thread_ids: agent.flag("keep_thread_ids", false),
        question_timeout,
        approval: approval(&mut agent),
        unwanted: Unwanted {
            speakers: agent.texts("mute"),
            steps: agent.texts("drop_steps"),
            events,
        },
        partial_resume: agent.flag("partial_resume", false),
        silence: agent.seconds("silence_seconds", 300.0, 0.05..=DAY),
        max_event_bytes: frames.max_agent_event_bytes,
        max_json_depth: frames.max_json_depth,
        // The `?` comes last, so that the other keys are checked even if the URL is wrong.
        url: url?,
    })
}

fn timeout(agent: &mut Section) -> Option<Timeout> {
    let is_set = agent.has("answer_within_seconds");
    let after = agent.seconds("answer_within_seconds", DAY, 0.05..=3650.0 * DAY);
    let payload = agent.anything("on_timeout");
    if payload.is_some() && !is_set {
        agent.complain("on_timeout", "needs answer_within_seconds");
    }
    is_set.then_some(Timeout { after, payload })
}

fn approval(agent: &mut Section) -> Option<Approval> {
    match (agent.anything("on_approve"), agent.anything("on_decline")) {
        (Some(yes), Some(no)) => return Some(Approval { yes, no }),
        (Some(_), None) => agent.complain("on_approve", "needs on_decline"),
        (None, Some(_)) => agent.complain("on_decline", "needs on_approve"),
        (None, None) => {}
    }
    None
}

/// The agents that `/api/info` leaves out.
pub fn hidden(root: &mut Section, remote: &[relay::Settings]) -> Vec<String> {
    root.each_parsed("hide_agents", |name| {
        let is_known = BUILT_IN.contains(&name) || remote.iter().any(|agent| agent.name == name);
        is_known.then(|| name.to_owned()).ok_or(format!(
            "names {name:?}, which is neither in [agents] nor one of {}",
            BUILT_IN.join(", ")
        ))
    })
}
