//! The roles' analyses, each held to its template, and the sketches that follow them.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use serde_json::json;

use super::{
    documents::{self, GUIDANCE},
    filler::{Filled, FormFiller},
    forms::{Analysis, Sketches},
    lines::Line,
    machine::{Machine, Stop},
    progress::{DESIGNER, Purpose, Report, Step},
    redo::SKETCHES,
};
use crate::{
    agents::brainstorm::{
        prompts::Template,
        round::{Choice, Poll},
    },
    markdown,
    store::fold_case,
};

pub const NO_SKETCHES: &str = "There are no sketches";

impl Machine<'_> {
    pub async fn analyse(&mut self) -> Result<Step, Stop> {
        self.progress.add_queued_roles();
        let guidance = self.read(GUIDANCE).await?.unwrap_or_default();
        let (filler, mut jobs) = (self.filler, Vec::new());
        for (role, template) in
            self.progress.roles.iter().filter_map(|role| filler.prompts.roles().get_key_value(role))
        {
            let is_queued = self.progress.redo.roles.contains(role);
            if self.progress.reports.contains_key(role) && !is_queued {
                continue;
            }
            let mut material = guidance.clone();
            if self.progress.command.role.is_some() {
                material += &format!("\n\n{}", self.settled());
            }
            if let Some(earlier) = self
                .read(&documents::analysis_path(role))
                .await?
                .filter(|_| self.progress.command.update || is_queued)
            {
                material += &format!("\n\nYour earlier analysis, to revise:\n\n{earlier}");
            }
            let (required, advised) = (json!(template.required), json!(template.advised));
            let task = format!(
                "{}{}\n\nRequired headings: {required}\nAdvised headings: {advised}",
                self.introduce(role),
                self.style(role)
            );
            let material = self.with_remarks(&material);
            jobs.push((role.clone(), write_analysis(filler, template, task, material).boxed()));
        }
        self.in_parallel(jobs, |machine, role, analysis| match analysis {
            Ok(analysis) => machine.keep(role, &analysis),
            Err(error) => {
                machine.progress.redo.roles.remove(role);
                machine.progress.keep_report(role, Report::Failed { cause: error.to_string() });
                machine.say(format!(
                    "{role} failed twice, because {error}. To have its analysis later, send `{role}`."
                ));
            }
        })
        .await?;
        // A role that is still queued has no template, and would bring this step back for ever.
        self.progress.redo.roles.clear();
        let cause = self.progress.reports.values().find_map(|report| match report {
            Report::Failed { cause } => Some(cause.clone()),
            Report::Done { .. } => None,
        });
        match &self.progress {
            progress if progress.analysed().next().is_none() => {
                Err(Stop::Model(cause.unwrap_or_else(|| "no role wrote an analysis".to_owned())))
            }
            progress if progress.command.role.is_some() => Ok(Step::Done),
            progress if !progress.skips(Step::Sketches) => Ok(Step::Sketches),
            _ => Ok(Step::Synthesis),
        }
    }

    fn keep(&mut self, role: &str, analysis: &Analysis) {
        let Some(Template { required, advised, .. }) = self.filler.prompts.roles().get(role) else {
            return;
        };
        let (missing_required, missing_advised) =
            (missing(analysis, required), missing(analysis, advised));
        // A required section counts twice.
        let (most, lost) = (
            2 * required.len() + advised.len(),
            2 * missing_required.len() + missing_advised.len(),
        );
        let score = (100 * (most - lost)).checked_div(most).unwrap_or(100);
        let lacks = [("required", &missing_required), ("advised", &missing_advised)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty());
        let lacks: String = lacks
            .map(|(kind, names)| format!(" Warning: it lacks the {kind} {}.", names.join(", ")))
            .collect();
        self.words.push(Line::Said {
            speaker: role.to_owned(),
            text: format!("My analysis is written, and scores {score} of 100.{lacks}"),
        });

        let files = documents::analysis(role, analysis);
        let paths = files.iter().map(|(path, _)| path.clone()).collect();
        self.files.extend(files);
        self.progress
            .keep_report(role, Report::Done { score, missing_required, missing_advised, paths });
        self.progress.redo.roles.remove(role);
        self.progress.outdate_syntheses();
    }

    pub async fn sketch(&mut self) -> Result<Step, Stop> {
        let own = documents::analysis_path(DESIGNER);
        let material = [self.read(GUIDANCE).await?, self.read(&own).await?]
            .map(Option::unwrap_or_default)
            .join("\n\n");
        match self.fill(&self.style(DESIGNER), &material, |_| Ok(())).await? {
            Ok(Sketches { project, sketches }) => {
                let files = documents::sketches(project, &sketches);
                let options = sketches
                    .iter()
                    .zip(&files)
                    .map(|(sketch, (path, _))| Choice::new(path, &sketch.idea));
                self.ask(
                    Purpose::Decisions,
                    1,
                    vec![Poll::new(
                        "Interface",
                        "Which sketch should the specs follow?",
                        false,
                        options,
                    )],
                );
                self.files.extend(files);
                self.progress.failures.remove(SKETCHES);
                self.progress.outdate_syntheses();
            }
            Err(error) => self.fail(SKETCHES, format!("{NO_SKETCHES}, because {error}.")),
        }
        self.progress.redo.sketches = false;
        Ok(Step::Synthesis)
    }

    fn style(&self, role: &str) -> String {
        let style = self.progress.command.style_skill.as_ref().filter(|_| role == DESIGNER);
        style
            .map(|name| format!("\nFollow the style or design system called {}.", json!(name)))
            .unwrap_or_default()
    }
}

/// A missing required section is redone once, and a role that fails is tried once more.
async fn write_analysis(
    filler: FormFiller<'_>,
    template: &Template,
    task: String,
    material: String,
) -> Filled<Analysis> {
    let was_redone = AtomicBool::new(false);
    let gate = |analysis: &mut Analysis| match &missing(analysis, &template.required)[..] {
        missing @ [_, ..] if !was_redone.swap(true, Ordering::Relaxed) => Err(format!(
            "These required sections are missing: {}. Hand in the whole analysis again, with them.",
            missing.join(", ")
        )),
        _ => Ok(()),
    };
    let first = filler.fill(&task, &material, &gate).await;
    if first.form.is_ok() {
        return first;
    }
    let second = filler.fill(&task, &material, &gate).await;
    Filled { tokens: first.tokens + second.tokens, ..second }
}

fn missing(analysis: &Analysis, wanted: &[String]) -> Vec<String> {
    let plain = |text: &str| fold_case(text).replace(['-', '_'], " ");
    let headings = analysis.sections.iter().flat_map(|section| {
        markdown::headings(&section.content).into_iter().chain([section.heading.clone()])
    });
    let headings: Vec<_> = headings.map(|heading| plain(&heading)).collect();
    wanted
        .iter()
        .filter(|name| !headings.iter().any(|heading| heading.contains(&plain(name))))
        .cloned()
        .collect()
}
