//! What the model fills in. It reads the comments here, and is told what `check` finds wrong.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{PartialSchema, ToSchema};

use crate::agents::brainstorm::round::{Choice, Poll};

pub trait Form: DeserializeOwned + PartialSchema + Send {
    /// The name of its tool, and of its prompt.
    const NAME: &'static str;

    fn check(&mut self) -> Result<(), String>;
}

/// Too few is a fault. The model is asked to put the most important first, so the excess is dropped.
pub fn hold_to<T>(
    list: &mut Vec<T>,
    name: &str,
    wanted: RangeInclusive<usize>,
) -> Result<(), String> {
    list.truncate(*wanted.end());
    if list.len() < *wanted.start() {
        Err(format!("Give from {} to {} {name}.", wanted.start(), wanted.end()))
    } else {
        Ok(())
    }
}

fn filled<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
    const MAX_BYTES: usize = 64 * 1024;
    let mut bytes = 0;
    for text in texts {
        bytes += text.len();
        if text.trim().is_empty() {
            return Err("No text may be empty.".to_owned());
        }
    }
    if bytes > MAX_BYTES { Err("It is far too long.".to_owned()) } else { Ok(()) }
}

/// Record the topic's vocabulary, and what it might leave out.
#[derive(Deserialize, ToSchema)]
pub struct Terms {
    #[schema(inline, min_items = 5, max_items = 10)]
    pub terms: Vec<Term>,
    /// Things that could be taken for part of the topic, and are better left out.
    #[schema(min_items = 2, max_items = 6)]
    pub non_goals: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Term {
    pub term: String,
    pub definition: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Such as core, technical or business.
    pub category: String,
}

impl Form for Terms {
    const NAME: &'static str = "define_terms";

    fn check(&mut self) -> Result<(), String> {
        hold_to(&mut self.terms, "terms", 5..=10)?;
        hold_to(&mut self.non_goals, "non_goals", 2..=6)?;
        filled(
            self.terms
                .iter()
                .flat_map(|term| [&term.term, &term.definition])
                .chain(&self.non_goals),
        )
    }
}

/// Put questions to the user.
#[derive(Deserialize, ToSchema)]
pub struct Questions {
    #[schema(inline, max_items = 4)]
    pub questions: Vec<Poll>,
}

impl Form for Questions {
    const NAME: &'static str = "ask_questions";

    fn check(&mut self) -> Result<(), String> {
        self.questions.iter().try_for_each(|poll| poll.check(2..=6))
    }
}

/// Say whether the user's words answer the open questions, and if not, explain what they ask about.
#[derive(Deserialize, ToSchema)]
pub struct Explanation {
    /// True if the words are an answer, which is then recorded as it is.
    #[serde(default)]
    pub is_answer: bool,
    /// For the user to read. Empty if the words are an answer.
    #[serde(default)]
    #[schema(required = true)]
    pub explanation: String,
}

impl Form for Explanation {
    const NAME: &'static str = "explain_question";

    fn check(&mut self) -> Result<(), String> {
        if self.is_answer { Ok(()) } else { filled([&self.explanation]) }
    }
}

/// Propose roles for the panel, the most useful first.
#[derive(Deserialize, ToSchema)]
pub struct Roles {
    #[schema(inline)]
    pub roles: Vec<Proposal>,
}

#[derive(Deserialize, ToSchema)]
pub struct Proposal {
    /// Its name, exactly as listed.
    pub role: String,
    /// What it would add on this topic.
    pub reason: String,
}

impl Form for Roles {
    const NAME: &'static str = "propose_roles";

    fn check(&mut self) -> Result<(), String> {
        filled(self.roles.iter().map(|proposal| &proposal.reason))
    }
}

/// Record what every role will work from.
#[derive(Deserialize, ToSchema)]
pub struct Guidance {
    /// The goal, in one paragraph.
    pub summary: String,
    #[schema(inline, min_items = 1, max_items = 20)]
    pub constraints: Vec<Constraint>,
    /// The most important first.
    #[schema(inline, min_items = 1, max_items = 8)]
    pub features: Vec<Feature>,
}

#[derive(Deserialize, ToSchema)]
pub struct Constraint {
    #[schema(inline)]
    pub level: Level,
    /// What follows "The design MUST", such as "work with no network".
    pub rule: String,
}

#[derive(Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    Must,
    #[serde(rename = "MUST NOT")]
    #[strum(to_string = "MUST NOT")]
    MustNot,
    Should,
    #[serde(rename = "SHOULD NOT")]
    #[strum(to_string = "SHOULD NOT")]
    ShouldNot,
    May,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Feature {
    /// Given by the panel, as F-001.
    #[serde(default)]
    #[schema(ignore)]
    pub id: String,
    pub name: String,
    pub description: String,
    #[schema(inline)]
    pub priority: Priority,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Priority {
    #[serde(alias = "High")]
    High,
    #[serde(alias = "Medium")]
    Medium,
    #[serde(alias = "Low")]
    Low,
}

impl Form for Guidance {
    const NAME: &'static str = "write_guidance";

    fn check(&mut self) -> Result<(), String> {
        hold_to(&mut self.constraints, "constraints", 1..=20)?;
        hold_to(&mut self.features, "features", 1..=8)?;
        (1..)
            .zip(&mut self.features)
            .for_each(|(number, feature)| feature.id = format!("F-{number:03}"));
        let rules = self.constraints.iter().map(|constraint| &constraint.rule);
        filled(
            self.features
                .iter()
                .flat_map(|feature| [&feature.name, &feature.description])
                .chain(rules)
                .chain([&self.summary]),
        )
    }
}

/// Hand in your analysis.
#[derive(Deserialize, ToSchema)]
pub struct Analysis {
    /// Under 3,000 words in all.
    #[schema(inline, min_items = 1)]
    pub sections: Vec<Section>,
    /// Detail that would crowd the analysis, each under 2,000 words. Usually none.
    #[serde(default)]
    #[schema(inline, max_items = 5)]
    pub documents: Vec<Section>,
}

#[derive(Deserialize, ToSchema)]
pub struct Section {
    pub heading: String,
    /// Markdown.
    pub content: String,
}

impl Form for Analysis {
    const NAME: &'static str = "write_analysis";

    fn check(&mut self) -> Result<(), String> {
        let words = |section: &Section| {
            section.heading.split_whitespace().count()
                + section.content.split_whitespace().count()
                + 1
        };
        self.sections.retain(|section| !section.content.trim().is_empty());
        hold_to(&mut self.sections, "sections", 1..=100)?;
        // The limit is just under 3,000, to leave room for the title that is added later.
        if self.sections.iter().map(words).sum::<usize>() > 2990 {
            return Err("The sections must come to under 3,000 words.".to_owned());
        }
        if self.documents.len() > 5 || self.documents.iter().any(|document| words(document) > 2000)
        {
            return Err("Give at most five documents, each under 2,000 words.".to_owned());
        }
        filled(self.sections.iter().flat_map(|section| [&section.heading, &section.content]))?;
        self.documents
            .iter()
            .try_for_each(|document| filled([&document.heading, &document.content]))
    }
}

/// Hand in sketches of the interface, the one that you recommend first.
#[derive(Deserialize, ToSchema)]
pub struct Sketches {
    #[schema(inline)]
    pub project: Project,
    #[schema(inline, min_items = 2, max_items = 4)]
    pub sketches: Vec<Sketch>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Project {
    Graphical,
    Terminal,
    Api,
}

#[derive(Deserialize, ToSchema)]
pub struct Sketch {
    pub name: String,
    /// What sets it apart, in one sentence.
    pub idea: String,
    pub content: String,
}

impl Form for Sketches {
    const NAME: &'static str = "sketch_interface";

    fn check(&mut self) -> Result<(), String> {
        hold_to(&mut self.sketches, "sketches", 2..=4)?;
        self.sketches.iter().try_for_each(|sketch| filled([&sketch.name, &sketch.content]))
    }
}

/// Record what the roles' analyses come to for one feature.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Synthesis {
    pub summary: String,
    /// Each with MUST, SHOULD or MAY.
    #[schema(min_items = 1)]
    pub requirements: Vec<String>,
    /// What the roles agree on.
    #[serde(default)]
    pub consensus: Vec<String>,
    #[serde(default)]
    #[schema(inline)]
    pub conflicts: Vec<Conflict>,
    /// Checks that would show it to be done.
    #[schema(min_items = 1)]
    pub acceptance: Vec<String>,
    /// Optional additions, for the user to pick from.
    #[serde(default)]
    #[schema(inline, max_items = 4)]
    pub improvements: Vec<Choice>,
    /// The roles that had something to say about it.
    #[schema(min_items = 1)]
    pub roles: Vec<String>,
    /// The improvements that the user picked.
    #[serde(default)]
    #[schema(ignore)]
    pub picked: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub subject: String,
    /// What each role wants, starting with its name.
    #[schema(min_items = 2)]
    pub positions: Vec<String>,
    #[schema(inline)]
    pub status: Standing,
    /// The way out and its reason, unless it is unresolved.
    #[serde(default)]
    pub resolution: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Resolved,
    Suggested,
    Unresolved,
}

impl Form for Synthesis {
    const NAME: &'static str = "synthesise_feature";

    fn check(&mut self) -> Result<(), String> {
        self.picked.clear();
        self.improvements.truncate(4);
        hold_to(&mut self.requirements, "requirements", 1..=50)?;
        hold_to(&mut self.acceptance, "acceptance checks", 1..=50)?;
        for conflict in &mut self.conflicts {
            hold_to(&mut conflict.positions, "positions in each conflict", 2..=9)?;
            if conflict.status != Standing::Unresolved && conflict.resolution.trim().is_empty() {
                return Err("A conflict with no resolution is unresolved.".to_owned());
            }
        }
        let conflicts = self
            .conflicts
            .iter()
            .flat_map(|conflict| conflict.positions.iter().chain([&conflict.subject]));
        let labels = self.improvements.iter().map(|improvement| &improvement.label);
        filled(
            [&self.requirements, &self.consensus, &self.acceptance]
                .into_iter()
                .flatten()
                .chain(conflicts)
                .chain(labels)
                .chain([&self.summary]),
        )
    }
}

/// Record what is wrong across the specs.
#[derive(Deserialize, ToSchema)]
pub struct Review {
    /// Each names the features that it is about. Empty if nothing is wrong.
    #[schema(max_items = 10)]
    pub notes: Vec<String>,
}

impl Form for Review {
    const NAME: &'static str = "review_specs";

    fn check(&mut self) -> Result<(), String> {
        self.notes.truncate(10);
        filled(&self.notes)
    }
}
