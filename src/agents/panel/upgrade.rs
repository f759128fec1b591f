//! Progress that was stored by version 0.1, which kept most failures only as warnings.

use super::{
    analysis::NO_SKETCHES,
    progress::{Progress, Report, Step},
    redo::{REVIEW, SKETCHES},
    synthesis::{NO_REVIEW, NO_SPEC},
};

impl Progress {
    /// It changes nothing in newer progress.
    pub(super) fn upgrade(&mut self) {
        for (role, report) in self.reports.clone() {
            if matches!(report, Report::Failed { .. }) {
                self.keep_report(&role, report);
            }
        }
        let mut openings = vec![
            (SKETCHES.to_owned(), NO_SKETCHES.to_owned()),
            (REVIEW.to_owned(), NO_REVIEW.to_owned()),
        ];
        for id in std::mem::take(&mut self.failed_features) {
            if !self.syntheses.contains_key(&id) {
                let opening = format!("{id} {NO_SPEC}");
                self.failures.insert(id.clone(), format!("{opening}, because the model failed."));
                openings.push((id, opening));
            }
        }
        for (id, opening) in openings {
            for warning in self.warnings.extract_if(.., |warning| warning.starts_with(&opening)) {
                self.failures.insert(id.clone(), warning);
            }
        }
        if self.offered.is_empty() {
            let count = match self.step {
                Step::Improvements(count) => count,
                step if step >= Step::Specs => usize::MAX,
                _ => 0,
            };
            self.offered = self.offers().take(count).map(|(it, _)| it.id.clone()).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::panel::board::{self, Status};

    #[test]
    fn old_failures_are_shown_and_retried_and_no_improvement_is_offered_twice() {
        let feature = |id| json!({"id": id, "name": id, "description": "", "priority": "low"});
        let mut progress: Progress = serde_json::from_value(json!({
            "step": "done",
            "roles": ["ui-designer"],
            "reports": {"ui-designer": {"status": "failed", "cause": "the model went silent"}},
            "features": [feature("F-001"), feature("F-002")],
            "syntheses": {"F-001": {
                "summary": "", "requirements": [], "acceptance": [], "roles": [], "improvements": ["More"],
            }},
            "failed_features": ["F-001", "F-002"],
            "warnings": ["There are no sketches, because so.", "F-002 has no spec, because so.", "Other."],
        }))
        .unwrap();
        progress.upgrade();
        let tasks = &board::state(&progress, &Status::Stopped)["tasks"];
        assert_eq!(
            [3, 4, 5].map(|phase| tasks[phase]["error"].as_str().unwrap()),
            [
                "ui-designer failed twice, because the model went silent.",
                "There are no sketches, because so.",
                "F-002 has no spec, because so."
            ]
        );
        progress.retry_from(Step::Route);
        assert_eq!(
            json!([progress.redo, progress.offered, progress.warnings]),
            json!([{"roles": ["ui-designer"], "sketches": true, "features": ["F-002"]}, ["F-001"], ["Other."]])
        );
    }
}
