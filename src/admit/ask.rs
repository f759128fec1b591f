//! Questions that belong to no run: a script or an assistant asks, and reads the answer later.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Admitter, Receipt, Receipts, Submission};
use crate::{
    clock,
    protocol::Interrupt,
    question::Question,
    run::Refusal,
    store::{Batch, new_id, retry_on_conflict},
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
