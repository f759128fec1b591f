//! The task list that clients see, as AG-UI state. It is made from the progress, and never stored.

use std::{cmp::Ordering, collections::BTreeSet};

use heck::ToKebabCase;
use serde_json::{Value, json};

use super::progress::{PHASES, Progress, Report, Step};
use crate::{protocol::Event, run::Run};

#[derive(Default)]
pub struct Board {
    shown: Option<Value>,
    /// The roles or features that are being worked on.
    pub running: BTreeSet<String>,
}

impl Board {
    pub fn show(&mut self, run: &Run, progress: &Progress) {
        let now = json!({
            "sessionId": progress.session_id,
            "tasks": self.tasks(progress),
            "usage": progress.usage,
        });
        let event = match self.shown.replace(now.clone()) {
            None => Event::StateSnapshot { snapshot: now },
            Some(before) if before == now => return,
            Some(before) => Event::StateDelta {
                delta: json_patch::diff(&before, &now)
                    .iter()
                    .map(|operation| json!(operation))
                    .collect(),
            },
        };
        run.emit([event]);
    }

    fn tasks(&self, progress: &Progress) -> Vec<Value> {
        let current =
            progress.waiting.as_ref().map_or(progress.step, |waiting| waiting.step).phase();
        let is_single = progress.command.role.is_some();
        let task = |(position, (title, first)): (usize, &(&str, Step))| {
            let status = match position.cmp(&current) {
                _ if progress.skips(*first) && (is_single || position <= current) => "skipped",
                Ordering::Less => "completed",
                Ordering::Equal => "in_progress",
                Ordering::Greater => "pending",
            };
            let subtasks =
                if status == "in_progress" { self.subtasks(progress, *first) } else { Vec::new() };
            json!({
                "id": title.to_kebab_case(),
                "title": title,
                "status": status,
                "subtasks": subtasks,
            })
        };
        PHASES.iter().enumerate().map(task).collect()
    }

    fn subtasks(&self, progress: &Progress, phase: Step) -> Vec<Value> {
        let subtask = |id: &String, title: &String, ended: Option<&str>| {
            let status =
                if self.running.contains(id) { "in_progress" } else { ended.unwrap_or("pending") };
            json!({"id": id, "title": title, "status": status})
        };
        let ended = |report: &Report| {
            if matches!(report, Report::Done { .. }) { "completed" } else { "failed" }
        };
        match phase {
            Step::Analyses => progress
                .roles
                .iter()
                .map(|role| subtask(role, role, progress.reports.get(role).map(ended)))
                .collect(),
            Step::Synthesis => {
                let features = progress.features.iter();
                features
                    .map(|feature| {
                        subtask(
                            &feature.id,
                            &feature.name,
                            progress
                                .syntheses
                                .get(&feature.id)
                                .map(|_| "completed")
                                .or(progress.failed_features.get(&feature.id).map(|_| "failed")),
                        )
                    })
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}
