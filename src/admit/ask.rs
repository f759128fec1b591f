//! Questions that belong to no run: a script or an assistant asks, and reads the answer later.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Admission, Admitter, Plan, Receipt, Receipts, Request, Ruled, Submission, turns};
use crate::{
    clock,
    protocol::{Event, Interrupt},
    question::{Answer, Question, Ruling, schema},
    run::{NewRun, Objection, Refusal},
    store::{Batch, fold_case, new_id, retry_on_conflict},
};

pub struct Ask {
    pub message: String,
    /// If there are any options, the answer must be one of them.
    pub options: Vec<String>,
    pub schema: Option<Value>,
    pub timeout: Option<Duration>,
}

impl Ask {
    fn question(&self) -> Question {
        let (Self { message, options, schema, timeout }, id) = (self, new_id());
        let one_of_them = (!options.is_empty()).then(|| json!({"type": "string", "enum": options}));
        let interrupt = Interrupt {
            id: id.clone(),
            reason: "input_required".to_owned(),
            message: Some(message.clone()),
            response_schema: one_of_them.or(schema.clone()),
            expires_at: timeout.map(|timeout| (clock::now() + timeout).to_string()),
            ..Interrupt::default()
        };
        // It is its own thread and subject, so every way of naming a question finds it.
        let thread_id = id.as_str().into();
        let mut question =
            Question::new(interrupt, Question::NO_AGENT, &thread_id, Some(id.clone()), None);
        question.id = id;
        question
    }
}

impl Admitter {
    /// A repeat of the request gets the same question, as it now is.
    pub async fn ask(&self, submission: &Submission, ask: &Ask) -> Result<Question, Refusal> {
        let (store, settings, user) = (&self.engine.store, &self.engine.settings, &submission.user);
        retry_on_conflict(|| async {
            let mut receipts = Receipts::default();
            for key in submission.keys() {
                if let Some(Receipt { subject, .. }) = receipts.check(store, user, key).await? {
                    let asked = store.get::<Question>(user, &subject.unwrap_or_default()).await?;
                    return Ok(asked.ok_or(Refusal::Gone)?.into_inner());
                }
            }
            let (mut asked, mut batch) = ([ask.question()], Batch::default());
            let id = asked[0].id.clone();
            settings.notify.note_pause(store, user, &id, &mut asked, &mut batch).await?;
            let [question] = asked;
            question.ask(&mut batch);
            receipts.record(&mut batch, None, Some(&id), settings.retention);
            store.commit(user, batch).await?;
            Ok(question)
        })
        .await
    }
}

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
