//! The pending-session map. A parked workflow is a document, so it costs no memory and any
//! replica can resume it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use serde_json::Value;

use crate::{
    clock,
    jobs::{self, Job},
    notify::Notice,
    protocol::{Interrupt, ResumeStatus},
    run::Run,
    store::{
        Batch, Document, Index, Page, Paging, Query, Store, StoreError, Tag, Versioned, digest,
        fold_case, time_key,
    },
    telemetry::METRICS,
};

const STATE: Tag = Tag::First;
const THREAD: Tag = Tag::Second;
const OPEN: &str = "open";

/// How many of a thread's questions are looked at when a request does not name one.
const PER_THREAD: u32 = 100;

/// A settled question is kept, so that a late answer can be told what was decided.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// Its id in the store. The gateway's own questions have their interrupt's.
    pub key: String,
    pub interrupt: Interrupt,
    pub agent: String,
    pub thread_id: String,
    /// What the agent continues from. Deleting that deletes the question.
    pub subject: Option<String>,
    /// The run that asked, unless the question was imported.
    pub run_id: Option<String>,
    pub asked_at: Timestamp,
    pub settled_at: Option<Timestamp>,
    /// Kept here unless the subject keeps it.
    pub answer: Option<Given>,
}

/// An answer, and the run that carries it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Given {
    pub status: ResumeStatus,
    pub payload: Option<Value>,
    pub run_id: String,
}

impl Document for Question {
    const KIND: &'static str = "question";

    fn id(&self) -> String {
        self.key.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", time_key(self.asked_at), self.id()))
            .tag(STATE, self.settled_at.is_none().then_some(OPEN))
            .search(&digest(&[&self.interrupt.id]))
            .sweep(expiry(&self.interrupt).filter(|_| self.settled_at.is_none()).map(time_key))
            .tag(THREAD, Some(digest(&[&self.thread_id])))
            .tag(Self::SUBJECT, self.subject.as_ref())
    }
}

pub fn has_expired(interrupt: &Interrupt) -> bool {
    expiry(interrupt).is_some_and(|time| time <= clock::now())
}

fn expiry(interrupt: &Interrupt) -> Option<Timestamp> {
    interrupt.expires_at.as_ref()?.parse().ok()
}

impl Question {
    pub const SUBJECT: Tag = Tag::Third;

    /// An agent's ids can be anything, and can repeat from thread to thread.
    pub fn key(thread_subject: &str, interrupt_id: &str) -> String {
        digest(&[thread_subject, interrupt_id])
    }

    pub fn asked_by(run: &Run, interrupt: Interrupt) -> Self {
        Self {
            key: Self::key(run.subject.as_deref().unwrap_or_default(), &interrupt.id),
            interrupt,
            agent: run.agent.clone(),
            thread_id: run.thread_id.clone(),
            subject: run.subject.clone(),
            run_id: Some(run.id.clone()),
            asked_at: clock::now(),
            settled_at: None,
            answer: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.settled_at.is_none() && !self.has_expired()
    }

    pub fn has_expired(&self) -> bool {
        has_expired(&self.interrupt)
    }

    /// The question with this interrupt id, on this thread if one is named. With no id, the thread's newest.
    pub async fn find(
        store: &Store,
        user: &str,
        thread_id: &str,
        interrupt_id: &str,
    ) -> Result<Option<Versioned<Self>>, StoreError> {
        if let Some(own) = store.get(user, interrupt_id).await? {
            return Ok(Some(own));
        }
        let search = (!interrupt_id.is_empty()).then(|| fold_case(&digest(&[interrupt_id])));
        let query = Query { search, ..Query::last(1) };
        let query = if thread_id.is_empty() && query.search.is_some() {
            query
        } else {
            query.tagged(THREAD, digest(&[thread_id]))
        };
        Ok(store.list(user, &query).await?.pop())
    }

    /// Adds a run's questions to its last commit, with a notice if one is wanted.
    pub async fn park(
        store: &Store,
        run: &Run,
        asks: Vec<Self>,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        if run.settings.notes_parks && !asks.is_empty() {
            let (questions, now) = (asks.iter().map(Self::id).collect(), clock::now());
            batch.insert(&Notice {
                run_id: run.id.clone(),
                questions,
                parked_at: now,
                tries: 0,
                due_at: now,
            });
            jobs::wake::<Notice>(batch);
        }
        for question in asks {
            // The gateway never uses an id of its own twice.
            let is_ours = question.key == question.interrupt.id;
            let earlier = if is_ours { None } else { store.get(&run.user, &question.key).await? };
            batch.save(earlier, question).tally(&METRICS.parks);
        }
        Ok(())
    }

    /// The inbox item that it is about.
    pub fn item_id(&self) -> Option<&str> {
        self.subject.as_deref().filter(|subject| {
            self.interrupt
                .metadata
                .as_ref()
                .is_some_and(|metadata| metadata["inboxItemId"] == *subject)
        })
    }

    /// Settles a question because its user has answered or cancelled it.
    pub fn answer(question: Versioned<Self>, batch: &mut Batch) {
        Self::settle(question, batch.tally(&METRICS.answers));
    }

    /// Claims a question as part of `batch`. Of several who try at once, one commits.
    pub fn settle(mut question: Versioned<Self>, batch: &mut Batch) {
        question.settled_at = Some(clock::now());
        batch.update(&question);
    }

    /// The user's open questions, newest first.
    pub async fn open(store: &Store, user: &str, paging: Paging) -> Result<Page<Self>, StoreError> {
        let mut page = store.page(user, paging.newest_first().tagged(STATE, OPEN)).await?;
        // One that has just expired is still tagged, until the next sweep.
        page.items.retain(Self::is_open);
        Ok(page)
    }

    /// A thread's questions, settled or not, newest first.
    pub async fn on_thread(
        store: &Store,
        user: &str,
        thread_id: &str,
    ) -> Result<Vec<Versioned<Self>>, StoreError> {
        store.list(user, &Query::last(PER_THREAD).tagged(THREAD, digest(&[thread_id]))).await
    }

    /// The questions about one subject, settled or not.
    pub async fn about(
        store: &Store,
        user: &str,
        subject: &str,
    ) -> Result<Vec<Versioned<Self>>, StoreError> {
        store.list(user, &Query::last(PER_THREAD).tagged(Self::SUBJECT, subject)).await
    }

    /// The interrupts that an agent has open on a thread, oldest first.
    pub async fn open_on(
        store: &Store,
        user: &str,
        agent: &str,
        thread_id: &str,
    ) -> Result<Vec<Interrupt>, StoreError> {
        let query =
            Query::first(PER_THREAD).tagged(THREAD, digest(&[thread_id])).tagged(STATE, OPEN);
        let questions =
            store.list::<Self>(user, &query).await?.into_iter().map(Versioned::into_inner);
        Ok(questions
            .filter(|question| question.agent == agent && question.is_open())
            .map(|question| question.interrupt)
            .collect())
    }
}

pub struct QuestionExpiry(pub Store);

#[async_trait::async_trait]
impl Job for QuestionExpiry {
    type Entry = Question;

    async fn run(&self, user: &str, question: Versioned<Question>) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        Question::settle(question, &mut batch);
        self.0.commit(user, batch).await.map(drop)
    }
}
