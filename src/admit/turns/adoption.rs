//! Taking on a thread that its agent had, and may have paused, before the gateway stood between.

use super::turn::Turn;
use crate::{
    admit::Plan,
    protocol::{Interrupt, pause::MAX_INTERRUPTS},
    question::{Answer, Question, Target},
    run::Refusal,
};

impl Turn<'_> {
    /// Whether these are answers to such a pause.
    pub fn adopts(&self, answers: &[Answer<'_>]) -> bool {
        self.thread.agent_thread_id.is_some()
            && self.questions.is_empty()
            && (1..=MAX_INTERRUPTS).contains(&answers.len())
    }

    /// The agent gets them as they are. Each is stored as a question's, so that it is sent once.
    pub async fn plan_adoption(&self, answers: &[Answer<'_>]) -> Result<Plan, Refusal> {
        let (request, thread) = (&self.request, &self.thread);
        let mut plan = self.plan(&[], request.body, false).await?;
        let Plan::Start { run, .. } = &mut plan else { return Ok(plan) };
        for answer in answers {
            let Target::Interrupt(id) = &answer.target else { continue };
            let interrupt = Interrupt {
                id: id.clone(),
                reason: "input_required".to_owned(),
                ..Interrupt::default()
            };
            let subject = Some(thread.subject.clone());
            let mut question = Question::new(interrupt, &thread.agent, &thread.id, subject, None);
            question.take(answer.given(&question, request.run_id), &[]);
            run.writes.insert(&question);
        }
        Ok(plan)
    }
}
