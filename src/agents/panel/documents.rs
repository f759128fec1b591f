//! The panel's files, laid out by code from the forms that the model filled in.

use heck::ToKebabCase;
use serde_json::json;

use super::{
    forms::{Analysis, Conflict, Feature, Guidance, Project, Sketch, Standing, Synthesis},
    progress::{PHASES, Progress, Report},
};
use crate::{clock, text::shorten};

pub const GUIDANCE: &str = "guidance-specification.md";

pub const INDEX: &str = "feature-index.json";

/// A path and its content.
type File = (String, String);

fn slug(name: &str) -> String {
    let slug = name.to_kebab_case();
    Some(slug[..slug.floor_char_boundary(48)].trim_end_matches('-'))
        .filter(|slug| !slug.is_empty())
        .unwrap_or("untitled")
        .to_owned()
}

fn line(text: &str) -> String {
    shorten(text, 2000)
}

/// A section that lists `items`, or nothing if there are none.
fn list(heading: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: String = items.into_iter().map(|item| format!("- {}\n", item.as_ref())).collect();
    if items.is_empty() { items } else { format!("\n## {heading}\n\n{items}") }
}

fn lines<'a>(texts: &'a [String]) -> impl Iterator<Item = String> + 'a {
    texts.iter().map(|text| line(text))
}

pub fn guidance(progress: &Progress, guidance: &Guidance) -> String {
    let terms = progress.terms.iter().map(|term| {
        let aliases = if term.aliases.is_empty() {
            String::new()
        } else {
            format!(" Also: {}.", term.aliases.join(", "))
        };
        line(&format!("**{}** ({}): {}{aliases}", term.term, term.category, term.definition))
    });
    let non_goals = lines(&progress.non_goals)
        .chain(progress.non_goals.is_empty().then(|| "None were named.".to_owned()));
    let constraints = guidance
        .constraints
        .iter()
        .map(|constraint| line(&format!("The design {} {}", constraint.level, constraint.rule)));
    let decisions = progress
        .decisions
        .iter()
        .map(|decision| line(&format!("{} **{}**", decision.question, decision.answer)));
    let features = guidance.features.iter().map(|feature| {
        line(&format!(
            "**{} {}** ({}): {}",
            feature.id, feature.name, feature.priority, feature.description
        ))
    });
    [
        format!(
            "# Guidance: {}\n\n{}\n",
            shorten(&progress.command.topic, 80),
            guidance.summary.trim()
        ),
        format!("\n## Topic\n\n{}\n", progress.command.topic),
        list("Terms", terms),
        list("Non-goals", non_goals),
        list("Constraints (RFC 2119)", constraints),
        list("Decisions", decisions),
        list("Also asked for", lines(&progress.remarks)),
        list("Features", features),
        list("Roles", &progress.roles),
    ]
    .concat()
}

pub fn analysis_path(role: &str) -> String {
    format!("{role}/analysis.md")
}

/// The main document first.
pub fn analysis(role: &str, Analysis { sections, documents }: &Analysis) -> Vec<File> {
    let body: String = sections
        .iter()
        .map(|section| {
            format!(
                "\n## {}\n\n{}\n",
                line(section.heading.trim_start_matches('#')),
                section.content.trim()
            )
        })
        .collect();
    let details = (1..).zip(documents).map(|(number, document)| {
        (
            format!("{role}/analysis-{number}.md"),
            format!("# {}\n\n{}\n", line(&document.heading), document.content.trim()),
        )
    });
    [(analysis_path(role), format!("# Analysis by the {role}\n{body}"))]
        .into_iter()
        .chain(details)
        .collect()
}

pub fn sketches(project: Project, sketches: &[Sketch]) -> Vec<File> {
    let (folder, extension) = match project {
        Project::Graphical => ("html-prototypes", "html"),
        Project::Terminal => ("ascii-mockups", "txt"),
        Project::Api => ("api-sketches", "md"),
    };
    (1..)
        .zip(sketches)
        .map(|(number, sketch)| {
            (
                format!("{folder}/{number}-{}.{extension}", slug(&sketch.name)),
                sketch.content.clone(),
            )
        })
        .collect()
}

fn synthesised(progress: &Progress) -> impl Iterator<Item = (&Feature, &Synthesis)> {
    progress
        .features
        .iter()
        .filter_map(|feature| Some((feature, progress.syntheses.get(&feature.id)?)))
}

fn spec_path(feature: &Feature) -> String {
    format!("feature-specs/{}-{}.md", feature.id, slug(&feature.name))
}

pub fn specs(progress: &Progress) -> Vec<File> {
    let spec = |(feature, synthesis): (&Feature, &Synthesis)| {
        let conflicts = |standing: Standing| {
            synthesis
                .conflicts
                .iter()
                .filter(move |conflict| conflict.status == standing)
                .map(conflict)
        };
        let (name, roles) = (line(&feature.name), synthesis.roles.join(", "));
        let text = [
            format!(
                "# {}: {name}\n\nPriority: {}. From: {roles}.\n\n{}\n",
                feature.id,
                feature.priority,
                synthesis.summary.trim()
            ),
            list("Decisions to make", conflicts(Standing::Unresolved)),
            list("Requirements", lines(&synthesis.requirements)),
            list("Improvements", lines(&synthesis.picked)),
            list("Where the roles agree", lines(&synthesis.consensus)),
            list("Resolved conflicts", conflicts(Standing::Resolved)),
            list("Suggested resolutions", conflicts(Standing::Suggested)),
            list("Acceptance", lines(&synthesis.acceptance)),
        ];
        (spec_path(feature), text.concat())
    };
    synthesised(progress).map(spec).collect()
}

/// An unresolved one shows each position, and no way out.
fn conflict(Conflict { subject, positions, status, resolution }: &Conflict) -> String {
    let resolution = (*status != Standing::Unresolved).then(|| format!("So: {}", line(resolution)));
    let points: String =
        lines(positions).chain(resolution).map(|point| format!("\n  - {point}")).collect();
    format!("**{}**{points}", line(subject))
}

pub fn index(progress: &Progress) -> File {
    let entry = |(feature, synthesis): (&Feature, &Synthesis)| {
        json!({
            "id": feature.id, "slug": slug(&feature.name), "name": feature.name, "priority": feature.priority,
            "spec_path": spec_path(feature), "contributing_roles": synthesis.roles,
        })
    };
    let features: Vec<_> = synthesised(progress).map(entry).collect();
    let index = json!({
        "version": "1.0",
        "generated_at": clock::now(),
        "session_id": progress.session_id,
        "features": features,
    });
    (INDEX.to_owned(), format!("{index:#}\n"))
}

pub fn changelog(progress: &Progress) -> File {
    let conflicts = synthesised(progress).flat_map(|(feature, synthesis)| {
        synthesis.conflicts.iter().map(|conflict| {
            format!("{}: {} ({})", feature.id, line(&conflict.subject), conflict.status)
        })
    });
    let picked = synthesised(progress).flat_map(|(feature, synthesis)| {
        lines(&synthesis.picked).map(|pick| format!("{}: {pick}", feature.id))
    });
    let notes = progress.review.iter().flat_map(|notes| {
        lines(notes).chain(notes.is_empty().then(|| "It found nothing wrong.".to_owned()))
    });
    let text = [
        "# Synthesis changelog\n".to_owned(),
        list("Roles", roles(progress)),
        list("Conflicts", conflicts),
        list("Improvements picked", picked),
        list("Review", notes),
        list("Warnings", warnings(progress)),
    ];
    ("synthesis-changelog.md".to_owned(), text.concat())
}

fn warnings(progress: &Progress) -> Vec<&String> {
    progress.warnings.iter().chain(progress.failures.values()).collect()
}

fn roles(progress: &Progress) -> impl Iterator<Item = String> {
    progress.reports.iter().map(|(role, report)| {
        let tokens = progress.usage.get(role).unwrap_or(&0);
        match report {
            Report::Done { score, .. } => format!("{role}: scored {score}, {tokens} tokens"),
            Report::Failed { cause } => format!("{role}: failed because {cause}, {tokens} tokens"),
        }
    })
}

pub fn summary(progress: &Progress, unresolved: usize) -> String {
    let specs = list(
        "Specs",
        synthesised(progress).map(|(feature, _)| format!("`{}`", spec_path(feature))),
    );
    let ending = if progress.failures.is_empty() {
        "The panel is done.".to_owned()
    } else {
        format!(
            "The panel is done only in part. What failed: {}. Send `retry` to do that again.",
            progress.failed_tasks()
        )
    };
    format!(
        "{ending} Decisions left for you to make: {unresolved}.\n{}{specs}{}",
        list("Failed", progress.failures.values()),
        list("Roles", roles(progress))
    )
}

/// The session's summary file. There is none before a session exists, nor for a single role, unless
/// that has finished on its own panel's thread.
pub fn metadata(progress: &Progress) -> Option<File> {
    let whole = progress.with_its_panel().filter(|_| progress.is_done());
    let progress = whole.as_ref().unwrap_or(progress);
    let Progress { session_id, command, roles, reports, usage, step, .. } = progress;
    if command.role.is_some() || session_id.is_none() {
        return None;
    }
    let done: Vec<_> = PHASES[..step.phase()]
        .iter()
        .filter(|(_, first)| !progress.skips(*first) && progress.failures_in(*first).count() == 0)
        .map(|(name, _)| name)
        .collect();
    let metadata = json!({
        "session_id": session_id, "topic": command.topic, "options": command, "phases_done": done,
        "roles": roles, "reports": reports, "usage": usage, "warnings": warnings(progress), "updated_at": clock::now(),
    });
    Some(("workflow-session.json".to_owned(), format!("{metadata:#}\n")))
}
