//! The panel's state, as it is stored after every step.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    command::Command,
    forms::{Feature, Synthesis, Term},
};
use crate::{
    agents::brainstorm::round::Round,
    store::{Document, Index, Tag},
};

pub const DESIGNER: &str = "ui-designer";

/// What is to be done next. Each step only ever leads to a later one, which caps every loop.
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
    /// That of the panel's thread.
    pub(super) subject: String,
    /// The last run whose input was taken in, so that a later attempt does not take it again.
    pub(super) heard: String,
    pub(super) command: Command,
    pub(super) session_id: Option<String>,
    pub(super) step: Step,
    pub(super) waiting: Option<Waiting>,
    pub(super) terms: Vec<Term>,
    pub(super) non_goals: Vec<String>,
    pub(super) decisions: Vec<Decision>,
    pub(super) roles: Vec<String>,
    pub(super) features: Vec<Feature>,
    /// By role.
    pub(super) reports: BTreeMap<String, Report>,
    /// By feature id.
    pub(super) syntheses: BTreeMap<String, Synthesis>,
    pub(super) failed_features: BTreeSet<String>,
    /// What went wrong without stopping it.
    pub(super) warnings: Vec<String>,
    /// Tokens, by role or by `panel`.
    pub(super) usage: BTreeMap<String, u64>,
}

impl Progress {
    pub(super) const SUBJECT: Tag = Tag::First;

    /// Whether the phase that begins with this step is left out.
    pub(super) fn skips(&self, phase: Step) -> bool {
        match phase {
            Step::Route | Step::Analyses => false,
            _ if self.command.role.is_some() => true,
            Step::Sketches => {
                (self.command.yes && !self.command.ui_explore)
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
