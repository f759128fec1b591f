//! Questions that belong to no run: a script or an assistant asks, and reads the answer later.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Admitter, Receipt, Receipts, Submission};
use crate::{
    clock,
    protocol::Interrupt,
    question::Question,
    run::{Objection, Refusal},
    store::{Batch, new_id, retry_on_conflict},
};

const MAX_OPTIONS: usize = 100;
const LONGEST_TIMEOUT_SECONDS: f64 = 3650.0 * 86_400.0;

pub struct Ask {
    pub message: String,
    /// If there are any options, the answer must be one of them.
    pub options: Vec<String>,
    pub schema: Option<Value>,
    pub timeout_seconds: Option<f64>,
}

impl Ask {
    fn check(&self, max_text_bytes: usize) -> Result<(), Refusal> {
        let Self { message, options, schema, timeout_seconds } = self;
        let bytes = options.iter().chain([message]).map(String::len).sum::<usize>()
            + schema.as_ref().map_or(0, |schema| schema.to_string().len());
        Refusal::if_too_long(bytes, max_text_bytes)?;
        let is_a_timeout = |seconds: f64| seconds > 0.0 && seconds <= LONGEST_TIMEOUT_SECONDS;
        let problem = if message.trim().is_empty() {
            "Give the question in message."
        } else if options.len() > MAX_OPTIONS || options.iter().any(|it| it.trim().is_empty()) {
            "options must be at most 100 texts, none of them empty."
        } else if !options.is_empty() && schema.is_some() {
            "Give options or responseSchema, not both."
        } else if !timeout_seconds.is_none_or(is_a_timeout) {
            "timeoutSeconds must be more than 0, and at most ten years."
        } else {
            return Ok(());
        };
        Err(Objection::Invalid.because("invalid_request", problem))
    }

    fn question(&self) -> Question {
        let (Self { message, options, schema, timeout_seconds }, id) = (self, new_id());
        let one_of_them = (!options.is_empty()).then(|| json!({"type": "string", "enum": options}));
        let interrupt = Interrupt {
            id: id.clone(),
            reason: "input_required".to_owned(),
            message: Some(message.clone()),
            response_schema: one_of_them.or(schema.clone()),
            expires_at: timeout_seconds
                .map(|seconds| (clock::now() + Duration::from_secs_f64(seconds)).to_string()),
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
    pub async fn ask(
        &self,
        submission: &Submission,
        ask: &Ask,
        max_text_bytes: usize,
    ) -> Result<Question, Refusal> {
        ask.check(max_text_bytes)?;
        let (store, settings, user) = (&self.engine.store, &self.engine.settings, &submission.user);
        retry_on_conflict(|| async {
            let mut receipts = Receipts::default();
            for key in submission.keys() {
                if let Some(Receipt { subject, .. }) = receipts.check(store, user, key).await? {
                    let asked = store.get::<Question>(user, &subject.ok_or(Refusal::Gone)?).await?;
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
