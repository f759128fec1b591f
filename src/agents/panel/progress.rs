//! The panel's state, as it is stored after every step.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    command::Command,
    forms::{Feature, Synthesis, Term},
    lines::Line,
};
use crate::{
    agents::brainstorm::round::{Choice, Round},
    run::Run,
    store::{Document, Index, Store, StoreError, Tag},
};

pub const DESIGNER: &str = "ui-designer";
/// The limit on all remarks together, since every request to the model holds them.
const REMARK_BYTES: usize = 32 * 1024;

/// What is to be done next. A step only ever leads to a later one, which caps every loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    #[default]
    Route,
    PickRole,
    PickSession,
    OpenSession,
    Terms,
    TopicQuestions,
    PickRoles,
    RoleQuestions(usize),
    Conflicts,
    FinalCheck,
    Guidance,
    Analyses,
    Sketches,
    Synthesis,
    Improvements(usize),
    Specs,
    Review,
    Done,
}

/// Each phase's name, and its first step.
pub const PHASES: [(&str, Step); 6] = [
    ("Routing", Step::Route),
    ("Terms and boundaries", Step::Terms),
    ("Framework", Step::TopicQuestions),
    ("Role analysis", Step::Analyses),
    ("UI exploration", Step::Sketches),
    ("Synthesis", Step::Synthesis),
];

impl Step {
    /// Its place in [`PHASES`], or one past them when all is done.
    pub fn phase(self) -> usize {
        PHASES.iter().filter(|(_, first)| *first <= self).count() - usize::from(self != Self::Done)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The subject of the panel's thread.
    pub(super) subject: String,
    /// The last run whose input was taken in, so that a later attempt does not take it again.
    pub(super) heard: String,
    /// What that run has put in the chat.
    pub(super) lines: Vec<Line>,
    pub(super) command: Command,
    pub(super) session_id: Option<String>,
    pub(super) step: Step,
    pub(super) waiting: Option<Waiting>,
    /// The round that was open when redone work asked its own.
    pub(super) set_aside: Option<Waiting>,
    /// The roles or features that are being worked on.
    pub(super) running: BTreeSet<String>,
    pub(super) redo: Redo,
    pub(super) terms: Vec<Term>,
    pub(super) non_goals: Vec<String>,
    pub(super) decisions: Vec<Decision>,
    /// What the user said besides the topic and the answers.
    pub(super) remarks: Vec<String>,
    pub(super) roles: Vec<String>,
    /// The designer joined too late for sketches.
    pub(super) missed_sketches: bool,
    pub(super) features: Vec<Feature>,
    /// By role.
    pub(super) reports: BTreeMap<String, Report>,
    /// By feature id.
    pub(super) syntheses: BTreeMap<String, Synthesis>,
    /// The features whose improvements the user has been asked about.
    pub(super) offered: BTreeSet<String>,
    /// The notes on the syntheses as they are now.
    pub(super) review: Option<Vec<String>>,
    /// By task id, a sentence for each whose last try failed.
    pub(super) failures: BTreeMap<String, String>,
    /// Written by version 0.1, and read only by `upgrade`.
    pub(super) failed_features: BTreeSet<String>,
    /// What else went wrong without stopping it.
    pub(super) warnings: Vec<String>,
    /// Tokens, by role or by `panel`.
    pub(super) usage: BTreeMap<String, u64>,
    /// For a single role, the finished panel of the same thread.
    pub(super) panel: Option<Box<Progress>>,
}

/// Each entry is taken out once it has been tried, and only the user adds a role or the sketches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Redo {
    pub roles: BTreeSet<String>,
    pub sketches: bool,
    pub features: BTreeSet<String>,
}

impl Redo {
    /// `phase` is the first step of the phase.
    pub fn has_work_in(&self, phase: Step) -> bool {
        match phase {
            Step::Analyses => !self.roles.is_empty(),
            Step::Sketches => self.sketches,
            Step::Synthesis => !self.features.is_empty(),
            _ => false,
        }
    }

    pub fn holds(&self, id: &str) -> bool {
        self.roles.contains(id) || self.features.contains(id)
    }
}

impl Progress {
    pub(super) const SUBJECT: Tag = Tag::First;

    pub(super) async fn read(store: &Store, run: &Run) -> Result<Option<Self>, StoreError> {
        let stored =
            store.get::<Self>(&run.user, run.subject.as_deref().unwrap_or_default()).await?;
        let mut progress = stored.map(|stored| stored.into_inner());
        progress.iter_mut().for_each(Self::upgrade);
        Ok(progress)
    }

    /// The step that is at work, or whose round is open.
    pub(super) fn current_step(&self) -> Step {
        self.step_to_redo()
            .or(self.waiting.as_ref().map(|waiting| waiting.step))
            .unwrap_or(self.step)
    }

    pub(super) fn has_begun(&self) -> bool {
        self.step > Step::OpenSession
    }

    pub(super) fn is_done(&self) -> bool {
        self.current_step() == Step::Done
    }

    /// Whether the phase that begins with this step is left out.
    pub(super) fn skips(&self, phase: Step) -> bool {
        match phase {
            Step::Route | Step::Analyses => false,
            _ if self.command.role.is_some() => true,
            Step::Sketches => {
                self.missed_sketches
                    || (self.command.yes && !self.command.ui_explore)
                    || self.roles.iter().all(|role| role != DESIGNER)
            }
            _ => false,
        }
    }

    pub(super) fn analysed(&self) -> impl Iterator<Item = &String> {
        self.roles
            .iter()
            .filter(|role| matches!(self.reports.get(*role), Some(Report::Done { .. })))
    }

    pub(super) fn add_role(&mut self, role: &str) {
        self.missed_sketches = self.step > Step::Sketches && self.skips(Step::Sketches);
        if self.roles.iter().all(|known| known != role) {
            self.roles.push(role.to_owned());
        }
    }

    /// An analysis stands even if its revision fails.
    pub(super) fn keep_report(&mut self, role: &str, report: Report) {
        if let Report::Failed { cause } = &report {
            self.failures.insert(role.to_owned(), format!("{role} failed twice, because {cause}."));
            if self.analysed().any(|done| done == role) {
                return;
            }
        } else {
            self.failures.remove(role);
        }
        self.reports.insert(role.to_owned(), report);
    }

    /// False if there is no room for it.
    pub(super) fn keep_remark(&mut self, remark: &str) -> bool {
        let is_kept = self.remarks.iter().any(|kept| kept == remark);
        let bytes = self.remarks.iter().map(String::len).sum::<usize>() + remark.len();
        if !is_kept && bytes <= REMARK_BYTES {
            self.remarks.push(remark.to_owned());
        }
        is_kept || bytes <= REMARK_BYTES
    }

    /// The features that have improvements to pick from, with those.
    pub(super) fn offers(&self) -> impl Iterator<Item = (&Feature, &[Choice])> {
        self.features.iter().filter_map(|feature| {
            let options = &self.syntheses.get(&feature.id)?.improvements[..];
            (!options.is_empty()).then_some((feature, options))
        })
    }
}

impl Document for Progress {
    const KIND: &'static str = "panel";

    fn id(&self) -> String {
        self.subject.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(self.id()).tag(Self::SUBJECT, Some(&self.subject))
    }
}

/// A round that the user has yet to answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub round: Round,
    pub purpose: Purpose,
    /// How many of each question's first options are taken if it is not answered.
    pub recommended: usize,
    /// The step that asked.
    pub step: Step,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Mode,
    Role,
    /// With the id of the session that each option stands for.
    Session(Vec<String>),
    NonGoals,
    Roles,
    /// Answers that are kept as they are, for the model to read.
    Decisions,
    /// With the id of the feature that each question is about.
    Improvements(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub question: String,
    pub answer: String,
}

/// How a role's analysis went.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Report {
    Done {
        /// Out of 100, for the template's sections that it has.
        score: usize,
        missing_required: Vec<String>,
        missing_advised: Vec<String>,
        /// The main document first.
        paths: Vec<String>,
    },
    Failed {
        cause: String,
    },
}
