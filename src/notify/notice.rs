//! A webhook event, committed with the change that it reports and kept until it is delivered.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{link::Links, outbox::Tries};
use crate::{
    clock,
    ids::UserId,
    inbox::Item,
    question::Question,
    run::RunRecord,
    store::{Batch, Document, Index, Store, StoreError, Versioned, new_id},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    #[default]
    #[serde(rename = "run.parked")]
    RunParked,
    #[serde(rename = "run.finished")]
    RunFinished,
    #[serde(rename = "run.failed")]
    RunFailed,
    #[serde(rename = "question.expired")]
    QuestionExpired,
    #[serde(rename = "item.filed")]
    ItemFiled,
    #[serde(rename = "item.due")]
    ItemDue,
}

/// Its fields keep their stored names from format 1, in which every notice was about a pause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    /// For a pause, this is the id of the run that paused.
    #[serde(rename = "run_id")]
    pub(super) id: String,
    #[serde(default)]
    topic: Topic,
    /// The ids of the questions, the run or the item.
    #[serde(rename = "questions")]
    about: Vec<String>,
    #[serde(flatten)]
    pub(super) tries: Tries,
}

impl Document for Notice {
    const KIND: &'static str = "notice";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn index(&self) -> Index {
        self.tries.index()
    }
}

impl Notice {
    pub(super) fn new(topic: Topic, about: Vec<String>) -> Self {
        Self { id: new_id(), topic, about, tries: Tries::from_now() }
    }

    pub(super) fn of_pause(id: &str, questions: Vec<String>) -> Self {
        Self { id: id.to_owned(), ..Self::new(Topic::RunParked, questions) }
    }

    pub(super) fn add_to(&self, batch: &mut Batch) {
        batch.insert(self).wake::<Self>();
    }

    /// Nothing if what it is about has been deleted.
    pub(super) async fn payload(
        &self,
        store: &Store,
        links: &Links,
        user: &UserId,
    ) -> Result<Option<Value>, StoreError> {
        let ids = self.about.clone();
        let data = match self.topic {
            Topic::RunParked | Topic::QuestionExpired => {
                self.of_questions(&store.get_all(user, ids).await?, links, user)
            }
            Topic::RunFinished | Topic::RunFailed => {
                store.get_all::<RunRecord>(user, ids).await?.first().map(|run| of_run(run, user))
            }
            Topic::ItemFiled | Topic::ItemDue => {
                store.get_all::<Item>(user, ids).await?.first().map(|item| of_item(item, user))
            }
        };
        Ok(data
            .map(|data| json!({"type": self.topic, "timestamp": self.tries.since, "data": data})))
    }

    fn of_questions(
        &self,
        all: &[Versioned<Question>],
        links: &Links,
        user: &UserId,
    ) -> Option<Value> {
        let describe = |question: &Versioned<Question>| {
            json!({
                "questionId": question.id,
                "interruptId": question.interrupt.id,
                "questionText": question.interrupt.message,
                "inboxItemId": question.item_id(),
                "isOpen": question.is_open(),
                "answerUrl": links.to_question(user, question),
            })
        };
        let first = all.first()?;
        let mut data = json!({"user": user, "agent": first.agent, "threadId": first.thread_id});
        if self.topic == Topic::RunParked {
            data["runId"] = json!((first.agent != Question::NO_AGENT).then_some(&self.id));
            data["questions"] = all.iter().map(describe).collect();
        } else {
            (data["runId"], data["status"]) =
                (json!(first.run_id), json!(first.status(clock::now())));
            data.as_object_mut()?.extend(describe(first).as_object()?.clone());
        }
        Some(data)
    }
}

fn of_run(run: &RunRecord, user: &UserId) -> Value {
    json!({
        "user": user,
        "agent": run.agent,
        "threadId": run.thread_id,
        "runId": run.id,
        "status": run.status,
        "error": run.error,
    })
}

fn of_item(item: &Item, user: &UserId) -> Value {
    json!({
        "user": user,
        "inboxItemId": item.id,
        "title": item.title,
        "rawText": item.raw_text,
        "bucket": item.filing().map(|filing| &filing.bucket),
        "due": item.due,
    })
}
