//! Each key, with its default and its range.

use std::num::NonZeroU32;

use super::{
    access,
    section::{Environment, Section},
    values::{DAY, KIB, MIB, web_url},
};
use crate::{
    agents::{capture, relay},
    auth::{Auth, DEFAULT_USER},
    budget::Budget,
    classify, http,
    inbox::{Bucket, Buckets},
    jobs::LONGEST_POLL,
    notify, run,
};

const MAX_BUCKETS: usize = 50;

/// The limits on JSON that comes in, from clients and from servers alike.
#[derive(Clone, Copy)]
pub struct Frames {
    pub max_event_bytes: usize,
    /// A remote agent's event gets more room, since it may repeat a thread and its photos.
    pub max_agent_event_bytes: usize,
    pub max_json_depth: usize,
}

/// Reads a size limit, and the wider limit for JSON that may hold photos. If only the first is set,
/// it applies to both.
fn sizes(
    limits: &mut Section,
    key: &'static str,
    wider_key: &'static str,
    wider: usize,
) -> (usize, usize) {
    let is_set = limits.has(key);
    let bytes = limits.number(key, 4 * MIB, KIB..=64 * MIB);
    (bytes, limits.number(wider_key, if is_set { bytes } else { wider }, KIB..=1024 * MIB))
}

pub fn frames(limits: &mut Section) -> Frames {
    let (max_event_bytes, max_agent_event_bytes) =
        sizes(limits, "event_bytes", "agent_event_bytes", 96 * MIB);
    Frames {
        max_event_bytes,
        max_agent_event_bytes,
        // Deeper than this could overflow the stack.
        max_json_depth: limits.number("json_depth", 128, 8..=256),
    }
}

pub fn encoder(mut encoder: Section, environment: Environment) -> classify::EncoderSettings {
    encoder.replace("folder", environment("AGUI_ENCODER_FOLDER"));
    encoder.replace("enabled", environment("AGUI_ENCODER_ENABLED"));
    encoder.replace("model", environment("AGUI_ENCODER_MODEL"));
    let choice = |text: &str| text.parse().map_err(|_| "must be \"english\" or \"multilingual\"");
    classify::EncoderSettings {
        is_enabled: encoder.flag("enabled", true),
        choice: encoder.parsed("model", choice).unwrap_or_default(),
        folder: encoder.text("folder").map(Into::into),
        mirror: encoder.parsed("mirror", web_url).map_or(classify::HUB.to_owned(), Into::into),
    }
}

pub fn buckets(root: &mut Section) -> Buckets {
    let entries = root.sections("buckets");
    match entries.len() {
        0 => return Buckets::default(),
        2..=MAX_BUCKETS => {}
        _ => root.complain(
            "buckets",
            format!("replaces the default buckets, so it must list from 2 to {MAX_BUCKETS}"),
        ),
    }
    let mut buckets = Buckets::none();
    for mut entry in entries {
        entry.require(&["name"]);
        let name = entry.text("name");
        let default = name.as_deref().and_then(Bucket::default_named);
        if default.is_none() {
            entry.require(&["description"]);
        }
        let description = entry
            .text("description")
            .or(default.map(|bucket| bucket.description))
            .unwrap_or_default();
        let examples = entry.texts("examples");
        if let Some(Err(problem)) =
            name.map(|name| buckets.add(Bucket { name, description, examples }))
        {
            entry.complain("name", problem);
        }
    }
    buckets
}

pub fn capture(
    mut capture: Section,
    limits: &mut Section,
    agents: &[relay::Settings],
    has_model: bool,
) -> capture::Settings {
    let routing = |text: &str| match text {
        "auto" => Ok(capture::Routing::Auto),
        "model" => Ok(capture::Routing::Model),
        "direct" => Ok(capture::Routing::Direct),
        _ => Err("must be \"auto\", \"model\" or \"direct\""),
    };
    let routing = capture.parsed("orchestrator", routing).unwrap_or(capture::Routing::Auto);
    let is_embedded = |text: &str| match text {
        "ask" => Ok(false),
        "embedded" => Ok(true),
        _ => Err("must be \"ask\" or \"embedded\""),
    };
    let mut handoffs = capture.texts("handoffs");
    handoffs.sort();
    handoffs.dedup();
    for name in &handoffs {
        match agents.iter().find(|agent| agent.name == *name) {
            None => capture.complain(
                "handoffs",
                format!("names {name:?}, and there is no such [agents.NAME]"),
            ),
            Some(_) if routing == capture::Routing::Direct || !has_model => capture.complain(
                "handoffs",
                "needs a [model], and an orchestrator that is not \"direct\", to pick by",
            ),
            Some(_) => {}
        }
    }
    capture::Settings {
        handoffs,
        threshold: capture.number("threshold", 0.6, 0.0..=1.0),
        embedded_threshold: capture.number("embedded_threshold", 0.75, 0.0..=1.0),
        routing,
        falls_back: capture.parsed("fallback", is_embedded).unwrap_or(false) && has_model,
        deadline: capture.seconds("deadline_seconds", 30.0, 0.05..=DAY),
        typed_replies: capture.flag("typed_replies", false),
        split: capture.flag("split", false),
        retry_window: capture.seconds("retry_window_seconds", 120.0, 0.0..=DAY),
        max_text_bytes: limits.number("text_bytes", 64 * KIB, 1..=4 * MIB),
    }
}

pub fn runs(
    runs: &mut Section,
    limits: &mut Section,
    access: run::Access,
    agents: &[relay::Settings],
    notify: notify::Rules,
) -> run::Settings {
    let timeout =
        |agent: &relay::Settings| Some((agent.name.clone(), agent.question_timeout.clone()?));
    run::Settings {
        access,
        question_timeouts: agents.iter().filter_map(timeout).collect(),
        notify,
        max_runs: limits.number("runs", 20_000, 1..=10_000_000),
        lease: runs.seconds("lease_seconds", 15.0, 0.1..=LONGEST_POLL.as_secs_f64()),
        timeout: runs.seconds("timeout_seconds", 1800.0, 0.05..=DAY),
        drain: runs.seconds("drain_seconds", 5.0, 0.0..=3600.0),
        retention: runs.seconds("retention_seconds", 7.0 * DAY, 1.0..=3650.0 * DAY),
        max_run_bytes: limits.number("run_bytes", 64 * MIB, KIB..=1024 * MIB),
        memory: Budget::memory(limits.number("memory_bytes", 1024 * MIB, 16 * MIB..=usize::MAX)),
        legacy_reasoning: runs.flag("legacy_reasoning", false),
        runs_per_user: limits.number("runs_per_user", 100, 0..=1_000_000),
    }
}

pub fn http(
    auth: Auth,
    frames: Frames,
    agents: &[relay::Settings],
    root: &mut Section,
    metrics: &mut Section,
    runs: &mut Section,
    limits: &mut Section,
) -> http::Settings {
    let key_holders =
        auth.keys.users().chain(auth.is_open().then_some(DEFAULT_USER)).map(str::to_owned);
    let (max_body_bytes, max_input_bytes) = sizes(limits, "body_bytes", "input_bytes", 64 * MIB);
    // A user's share of `waiting_bytes` must hold the largest body.
    let max_waiting_bytes = limits.number(
        "waiting_bytes",
        (5 * max_input_bytes).max(256 * MIB),
        (5 * max_body_bytes).max(128 * KIB)..=usize::MAX,
    );
    http::Settings {
        origins: access::origins(root.section("cors"), auth.is_open()),
        forwarded_headers: agents.iter().flat_map(|agent| agent.forward_headers.clone()).collect(),
        hidden_agents: super::agents::hidden(root, agents),
        metrics_users: metrics.optional_texts("users").unwrap_or_else(|| key_holders.collect()),
        auth,
        timeouts: http::Timeouts {
            headers: limits.seconds("header_seconds", 30.0, 0.05..=3600.0),
            write: limits.seconds("write_seconds", 30.0, 0.05..=3600.0),
        },
        body_time: limits.seconds("body_seconds", 60.0, 0.05..=3600.0),
        max_waiting_bytes,
        heartbeat: runs.seconds("heartbeat_seconds", 15.0, 0.05..=3600.0),
        max_body_bytes,
        max_input_bytes: max_input_bytes.min(max_waiting_bytes / 5),
        max_audio_bytes: limits.number("audio_bytes", 25 * MIB, KIB..=1024 * MIB),
        max_audio_time: limits.seconds("audio_seconds", 600.0, 1.0..=DAY),
        max_json_depth: frames.max_json_depth,
        max_id_bytes: limits.number("id_bytes", 256, 64..=4 * KIB),
        requests_per_second: NonZeroU32::new(limits.number(
            "requests_per_second",
            50,
            0..=1_000_000,
        )),
    }
}
