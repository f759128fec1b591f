//! One role's work on the thread of a finished panel, whose progress is kept inside the role's.

use super::{
    command::Command,
    progress::{Progress, Report},
};

impl Progress {
    pub(super) fn into_single_role(mut self, mut command: Command) -> Self {
        command.session = command.session.or_else(|| self.session_id.clone());
        let mut remarks = Vec::new();
        if command.session == self.session_id {
            remarks.clone_from(&self.remarks);
            // Should the role fail, a retry of the whole panel still has its focus.
            if let Some(focus) = command.focus() {
                self.keep_remark(&focus);
            }
        }
        self.lines.clear();
        let subject = self.subject.clone();
        Self { subject, command, remarks, panel: Some(Box::new(self)), ..Self::default() }
    }

    /// The panel that this role's work is for, with that work in it. A role that was refused
    /// leaves it as it was.
    pub(super) fn with_its_panel(&self) -> Option<Self> {
        let mut panel = self.panel.as_deref()?.clone();
        if self.session_id.is_some() && self.session_id != panel.session_id {
            return None;
        }
        for role in &self.roles {
            panel.add_role(role);
            if let Some(report) = self.reports.get(role) {
                panel.keep_report(role, report.clone());
            }
        }
        for (spender, tokens) in &self.usage {
            *panel.usage.entry(spender.clone()).or_default() += tokens;
        }
        for remark in &self.remarks {
            panel.keep_remark(remark);
        }
        panel.running.clone_from(&self.running);
        Some(panel)
    }

    /// Whether a retry of its panel would do this role's work, and whatever else has failed.
    pub(super) fn is_covered_by_retry(&self) -> bool {
        self.panel.as_ref().is_some_and(|panel| {
            let has_failed = |role: &String| {
                matches!(
                    self.reports.get(role).or(panel.reports.get(role)),
                    Some(Report::Failed { .. })
                )
            };
            self.session_id == panel.session_id
                && !panel.failures.is_empty()
                && self.roles.iter().all(has_failed)
        })
    }

    pub(super) fn return_to_panel(&mut self) {
        if let Some(mut panel) = self.with_its_panel().or_else(|| self.panel.take().map(|it| *it)) {
            // A role that was stopped and then left is no part of it.
            panel.roles.retain(|role| panel.reports.contains_key(role));
            *self = panel;
        }
    }
}
