//! Terms, boundaries and the rounds of questions, which end in the guidance that every role works from.

use std::{collections::HashSet, ops::RangeInclusive};

use heck::ToKebabCase;
use serde_json::json;

use super::{
    documents::{self, GUIDANCE},
    forms::{Guidance, Questions, Roles, Terms, hold_to},
    machine::{Machine, Stop},
    progress::{Purpose, Step},
    routing::FALLBACK_ROLE,
};
use crate::agents::brainstorm::round::{Choice, Poll};

impl Machine<'_> {
    /// What is settled so far, for the model to read.
    pub fn settled(&self) -> String {
        let progress = &self.progress;
        json!({
            "topic": progress.command.topic,
            "terms": progress.terms,
            "non_goals": progress.non_goals,
            "decisions": progress.decisions,
        })
        .to_string()
    }

    pub async fn define_terms(&mut self) -> Result<Step, Stop> {
        let Terms { terms, non_goals } = self.fill("", &self.settled(), |_| Ok(())).await??;
        self.progress.terms = terms;
        let options = non_goals.iter().map(|non_goal| Choice::new(non_goal, ""));
        self.ask(
            Purpose::NonGoals,
            non_goals.len(),
            vec![Poll::new("Non-goals", "What should this leave out?", true, options)],
        );
        Ok(Step::TopicQuestions)
    }

    pub async fn ask_about_the_topic(&mut self) -> Result<Step, Stop> {
        self.ask_questions(self.filler.prompts.text("topic_questions"), 2..=4).await?;
        Ok(Step::PickRoles)
    }

    pub async fn pick_roles(&mut self) -> Result<Step, Stop> {
        let (known, count) = (self.filler.prompts.roles(), self.progress.command.count);
        let wanted = known.len().min(count + 2);
        let listed: String = known
            .iter()
            .map(|(role, template)| format!("\n- {role}: {}", template.description))
            .collect();
        let accept = |Roles { roles }: &mut Roles| {
            let mut seen = HashSet::new();
            roles.iter_mut().for_each(|proposal| proposal.role = proposal.role.to_kebab_case());
            roles.retain(|proposal| {
                known.contains_key(&proposal.role) && seen.insert(proposal.role.clone())
            });
            hold_to(roles, "different roles from the list", wanted..=wanted)
        };
        match self
            .fill(&format!("Propose exactly {wanted} of these:{listed}"), &self.settled(), accept)
            .await?
        {
            Ok(Roles { roles }) => {
                let options =
                    roles.iter().map(|proposal| Choice::new(&proposal.role, &proposal.reason));
                let question =
                    format!("Which roles should analyse it? The first {count} are recommended.");
                self.ask(Purpose::Roles, count, vec![Poll::new("Roles", &question, true, options)]);
            }
            Err(error) => {
                self.warn(format!(
                    "No roles could be proposed, because {error}. So {FALLBACK_ROLE} takes it."
                ));
                self.progress.roles = vec![FALLBACK_ROLE.to_owned()];
            }
        }
        Ok(Step::RoleQuestions(0))
    }

    pub async fn ask_for_role(&mut self, position: usize) -> Result<Step, Stop> {
        let Some(role) = self.progress.roles.get(position) else {
            return Ok(if self.progress.command.role.is_some() {
                Step::Analyses
            } else {
                Step::Conflicts
            });
        };
        let task =
            format!("{}\n\n{}", self.filler.prompts.text("role_questions"), self.introduce(role));
        self.ask_questions(&task, 3..=4).await?;
        Ok(Step::RoleQuestions(position + 1))
    }

    pub async fn ask_about_conflicts(&mut self) -> Result<Step, Stop> {
        self.ask_questions(self.filler.prompts.text("conflict_questions"), 0..=4).await?;
        Ok(Step::FinalCheck)
    }

    pub fn check_finally(&mut self) -> Step {
        if !self.progress.command.yes {
            let poll = Poll::new(
                "Final check",
                "Is anything missing before the roles begin? If so, type it.",
                false,
                [Choice::new("Nothing is missing", "")],
            );
            self.ask(Purpose::Decisions, 1, vec![poll]);
        }
        Step::Guidance
    }

    pub async fn write_guidance(&mut self) -> Result<Step, Stop> {
        self.progress.add_queued_roles();
        let guidance: Guidance = self.fill("", &self.settled(), |_| Ok(())).await??;
        self.files.push((GUIDANCE.to_owned(), documents::guidance(&self.progress, &guidance)));
        self.progress.features = guidance.features;
        Ok(Step::Analyses)
    }

    async fn ask_questions(
        &mut self,
        task: &str,
        wanted: RangeInclusive<usize>,
    ) -> Result<(), Stop> {
        let accept =
            |form: &mut Questions| hold_to(&mut form.questions, "questions", wanted.clone());
        let Questions { questions } = self.fill(task, &self.settled(), accept).await??;
        self.ask(Purpose::Decisions, 1, questions);
        Ok(())
    }

    pub fn introduce(&self, role: &str) -> String {
        format!(
            "You are the {role}. {}",
            self.filler.prompts.roles().get(role).map_or("", |template| template.brief.trim())
        )
    }
}
