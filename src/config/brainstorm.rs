//! The `[brainstorm]` and `[panel]` tables.

use std::path::Path;

use super::section::Section;
use crate::{
    agents::{
        brainstorm::{AGENT, PANEL, Prompts, Settings},
        relay,
    },
    run::Access,
};

pub fn read(
    root: &mut Section,
    agents: &[relay::Settings],
    max_text_bytes: usize,
    access: &mut Access,
) -> Settings {
    let (mut brainstorm, mut panel) = (root.section("brainstorm"), root.section("panel"));
    access.limit(AGENT, brainstorm.optional_texts("users"));
    access.limit(PANEL, panel.optional_texts("users"));
    let remote = |name: &str| {
        agents
            .iter()
            .any(|agent| agent.name == name)
            .then(|| name.to_owned())
            .ok_or("must name one of the [agents.NAME]")
    };
    let prompts = brainstorm.parsed("prompts", |folder| Prompts::load(Some(Path::new(folder))));
    Settings {
        driver: brainstorm.parsed("driver", remote),
        handoff: brainstorm.parsed("handoff", remote),
        max_rounds: brainstorm.number("tool_rounds", 12, 1..=100),
        max_text_bytes,
        prompts: prompts.or_else(|| Prompts::load(None).ok()).unwrap_or_default(),
        concurrency: panel.number("concurrency", 9, 1..=9),
        token_budget: panel.number("token_budget", 1_000_000, 1..=u64::MAX),
    }
}
