//! The task list that clients see, as AG-UI state. It is made from the progress alone.

use heck::ToKebabCase;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    progress::{PHASES, Progress, Step},
    redo::REVIEW,
};
use crate::{protocol::Event, run::Run};

#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Status {
    Pending,
    InProgress,
    Completed,
    Skipped,
    Failed { error: String },
    Stopped,
}

#[derive(Serialize)]
struct Task {
    id: String,
    title: String,
    #[serde(flatten)]
    status: Status,
    subtasks: Vec<Task>,
}

#[derive(Default)]
pub struct Board {
    shown: Option<Value>,
}

impl Board {
    pub fn show(&mut self, run: &Run, progress: &Progress) {
        let now = state(progress, &Status::InProgress);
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
}

/// `unfinished` is the status of whatever was begun and has not ended.
pub fn state(progress: &Progress, unfinished: &Status) -> Value {
    let mut current = progress.current_step();
    // One role's questions belong to its analysis, since it has no framework.
    if progress.command.role.is_some() && current > Step::OpenSession {
        current = current.max(Step::Analyses);
    }
    let whole = progress.with_its_panel();
    // A role that was refused has begun nothing.
    if whole.is_some() && progress.session_id.is_none() {
        current = Step::Done;
    }
    let progress = whole.as_ref().unwrap_or(progress);
    let tasks: Vec<_> = PHASES
        .iter()
        .map(|(title, first)| phase(progress, title, *first, current, unfinished))
        .collect();
    json!({"sessionId": progress.session_id, "tasks": tasks, "usage": progress.usage})
}

fn phase(
    progress: &Progress,
    title: &str,
    first: Step,
    current: Step,
    unfinished: &Status,
) -> Task {
    let (position, reached) = (first.phase(), progress.step.phase());
    let is_asking = progress.waiting.as_ref().is_some_and(|asked| asked.step.phase() == position);
    let failures: Vec<_> = progress.failures_in(first).collect();
    let is_decided = progress.command.role.is_some() || position <= reached;
    let status = if is_decided && progress.skips(first) {
        Status::Skipped
    } else if position == current.phase() {
        unfinished.clone()
    } else if position >= reached || is_asking || progress.redo.has_work_in(first) {
        Status::Pending
    } else if failures.is_empty() {
        Status::Completed
    } else {
        Status::Failed { error: failures.join(" ") }
    };
    let subtasks = match status {
        Status::Pending | Status::Completed | Status::Skipped => Vec::new(),
        _ => subtasks(progress, first, unfinished),
    };
    Task { id: title.to_kebab_case(), title: title.to_owned(), status, subtasks }
}

fn subtasks(progress: &Progress, phase: Step, unfinished: &Status) -> Vec<Task> {
    let subtask = |id: &str, title: &str, has_result: bool| {
        let status = match progress.failures.get(id) {
            _ if progress.running.contains(id) => unfinished.clone(),
            _ if progress.redo.holds(id) => Status::Pending,
            Some(error) => Status::Failed { error: error.clone() },
            None if has_result => Status::Completed,
            None => Status::Pending,
        };
        Task { id: id.to_owned(), title: title.to_owned(), status, subtasks: Vec::new() }
    };
    match phase {
        Step::Analyses => {
            let roles = progress.roles.iter();
            roles.map(|role| subtask(role, role, progress.reports.contains_key(role))).collect()
        }
        Step::Synthesis => {
            let features = progress.features.iter().map(|feature| {
                subtask(&feature.id, &feature.name, progress.syntheses.contains_key(&feature.id))
            });
            let review =
                progress.failures.contains_key(REVIEW).then(|| subtask(REVIEW, "Review", false));
            features.chain(review).collect()
        }
        _ => Vec::new(),
    }
}
