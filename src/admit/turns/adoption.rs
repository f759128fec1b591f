//! Taking on a thread that its agent had, and may have paused, before the gateway stood between.

use super::{command, turn::Turn};
use crate::{
    admit::Plan,
    protocol::{Interrupt, Role, pause::MAX_INTERRUPTS},
    question::{Answer, Question, Target},
    run::Refusal,
};

impl Turn<'_> {
    /// The questions of a pause that the gateway never saw, with the request's answers to them.
    pub fn adopted(&self) -> Vec<Question> {
        let request = &self.request;
        if self.thread.agent_thread_id.is_none()
            || !self.questions.is_empty()
            || request.input.resume.len() > MAX_INTERRUPTS
        {
            return Vec::new();
        }
        if let Some(command) = command::sent_in(request) {
            let interrupt = command.interrupt();
            let answer = Answer { payload: Some(command.resume), ..command::answer_in(request) };
            return vec![self.answered(interrupt, &answer)];
        }
        let adopt = |answer: &Answer| {
            let Target::Interrupt(id) = &answer.target else { return None };
            let (id, reason) = (id.clone(), "input_required".to_owned());
            Some(self.answered(Interrupt { id, reason, ..Interrupt::default() }, answer))
        };
        request.resumed().iter().filter_map(adopt).collect()
    }

    /// The agent gets the request as it is. The questions are stored so that it gets it once.
    pub async fn plan_adoption(&self, questions: &[Question]) -> Result<Plan, Refusal> {
        let mut plan = self.plan(&[], self.request.body, false).await?;
        if let Plan::Start { run, .. } = &mut plan {
            for question in questions {
                run.writes.insert(question);
            }
        }
        Ok(plan)
    }

    fn answered(&self, interrupt: Interrupt, answer: &Answer) -> Question {
        let (thread, subject) = (&self.thread, Some(self.thread.subject.clone()));
        let mut question = Question::new(interrupt, &thread.agent, &thread.id, subject, None);
        let last = answer.transcript.iter().rfind(|message| message.role == Role::Assistant);
        question.last_message = last.map(|message| message.id.clone());
        question.state_hash.clone_from(&answer.state_hash);
        question.take(answer.given(&question, self.request.run_id), &[]);
        question
    }
}
