//! Admitting the answer to a question that belongs to no run.

use async_trait::async_trait;
use serde_json::Value;

use super::{Admission, Plan, Receipt, Receipts, Request, Ruled, turns};
use crate::{
    clock,
    protocol::Event,
    question::{Answer, Question, Ruling, schema},
    run::{NewRun, Objection, Refusal},
    store::{Batch, fold_case, new_id},
};

/// No agent waits for the answer, so its run only says that it is stored.
pub(super) struct Asks;

#[async_trait]
impl Admission for Asks {
    async fn plan_repeat(&self, _: &Request<'_>, _: &Receipt) -> Result<Option<Plan>, Refusal> {
        // The answer names its question, so the table knows a repeat.
        Ok(None)
    }

    async fn plan_run(&self, _: &Request<'_>, _: &mut Receipts) -> Result<Plan, Refusal> {
        Err(Refusal::QuestionNotFound)
    }

    async fn plan_response(
        &self,
        request: &Request<'_>,
        ruled: Ruled<'_>,
    ) -> Result<Plan, Refusal> {
        let Some(question) = ruled.ruling.question() else { return Err(Refusal::QuestionNotFound) };
        let schema = question.interrupt.response_schema.as_ref().unwrap_or(&Value::Null);
        let payload = ruled.answer.payload.as_ref().map(|payload| as_offered(schema, payload));
        let answer = Answer { payload, is_verbatim: true, ..ruled.answer.clone() };
        let mut writes = Batch::default();
        match crate::question::rule(ruled.questions, &answer, clock::now()) {
            Ruling::Accept(question) => {
                answer.payload.iter().try_for_each(|payload| check(schema, payload))?;
                let mut question = question.clone();
                let given = answer.given(&question, request.run_id);
                question.take(given, &[]);
                Question::save_answered(&question, &mut writes);
            }
            Ruling::Repeat(..) => {}
            stale => return Err(turns::refusal(stale)),
        }
        let Request { run_id, agent, input, .. } = *request;
        let events = Event::text(&new_id(), "Gateway", "Your answer is saved.");
        let run = NewRun::narration(run_id, agent, question.subject.clone(), input, &events);
        Ok(NewRun { writes, ..run }.into())
    }
}

/// An option as its asker wrote it, so that a script can compare it.
fn as_offered(schema: &Value, payload: &Value) -> Value {
    let folded = |value: &Value| value.as_str().map(|text| fold_case(text.trim()));
    let options = schema::list(&schema["enum"]);
    let alike =
        options.iter().find(|option| option.is_string() && folded(option) == folded(payload));
    alike.filter(|_| !options.contains(payload)).unwrap_or(payload).clone()
}

fn check(schema: &Value, payload: &Value) -> Result<(), Refusal> {
    if payload.as_str().is_some_and(|text| text.trim().is_empty()) {
        return Err(Objection::Invalid.because("empty_answer", "The answer is empty."));
    }
    schema::check(schema, payload).map_err(|problem| {
        Objection::Invalid.because("invalid_request", format!("The answer {problem}."))
    })
}
