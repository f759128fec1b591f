//! What has failed, and the work that is done again, or late, before the panel goes on.

use super::progress::{Progress, Step};

/// The ids of the two tasks that are neither a role nor a feature.
pub const SKETCHES: &str = "sketches";
pub const REVIEW: &str = "review";

impl Progress {
    /// The step, already passed, that has work to do again. The choice of a sketch comes before
    /// the specs that follow it.
    pub(super) fn step_to_redo(&self) -> Option<Step> {
        let asking = self.waiting.as_ref().map_or(Step::Done, |waiting| waiting.step);
        [Step::Analyses, Step::Sketches, Step::Synthesis]
            .into_iter()
            .find(|step| *step < self.step.min(asking) && self.redo.has_work_in(*step))
    }

    /// The first step of the phase that a task belongs to.
    fn phase_of(&self, id: &str) -> Step {
        match id {
            SKETCHES => Step::Sketches,
            _ if self.roles.iter().any(|role| role == id) => Step::Analyses,
            _ => Step::Synthesis,
        }
    }

    pub(super) fn failures_in(&self, phase: Step) -> impl Iterator<Item = &str> {
        let failures = self.failures.iter().filter(move |(id, _)| self.phase_of(id) == phase);
        failures.map(|(_, sentence)| &**sentence)
    }

    /// The ids of what has failed, as a list to read.
    pub(super) fn failed_tasks(&self) -> String {
        self.failures.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    /// Queues the failed tasks of the phase that begins with `first`, and of every later one.
    pub(super) fn retry_from(&mut self, first: Step) {
        for id in self.failures.keys().cloned().collect::<Vec<_>>() {
            match self.phase_of(&id) {
                phase if phase < first => continue,
                Step::Analyses => self.redo.roles.extend([id]),
                Step::Sketches => self.redo.sketches = true,
                _ if self.features.iter().any(|feature| feature.id == id) => {
                    self.redo.features.extend([id])
                }
                // The last step reviews whatever has no review.
                _ => {}
            }
            self.reopen_specs();
        }
    }

    pub(super) fn queue_role(&mut self, role: String) {
        self.redo.roles.insert(role);
        self.reopen_specs();
    }

    fn reopen_specs(&mut self) {
        if self.command.role.is_none() {
            self.step = self.step.min(Step::Improvements(0));
        }
    }

    /// Queues every synthesis to be done again, after a new analysis or sketch.
    pub(super) fn outdate_syntheses(&mut self) {
        self.redo.features.extend(self.syntheses.keys().cloned());
    }

    pub(super) fn add_queued_roles(&mut self) {
        self.redo.roles.clone().iter().for_each(|role| self.add_role(role));
    }
}
