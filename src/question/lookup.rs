//! Reading questions from the store.

use std::time::Duration;

use super::{Question, STATE, Status, THREAD, WAITING};
use crate::{
    clock,
    ids::{RunId, ThreadId, UserId},
    store::{Page, Paging, Query, Store, StoreError, Versioned, digest, fold_case},
};

/// How many questions are looked at when a request does not name one. It is room for the largest
/// pause, asked again twice.
const RECENT: u32 = 150;

type Found = Result<Vec<Versioned<Question>>, StoreError>;

#[derive(Default)]
pub struct Filter {
    pub status: Option<Status>,
    pub agent: Option<String>,
    pub thread_id: Option<ThreadId>,
}

impl Filter {
    /// The questions that match, newest first.
    pub async fn page(
        self,
        store: &Store,
        user: &UserId,
        paging: Paging,
    ) -> Result<Page<Question>, StoreError> {
        let mut query = paging.newest_first();
        query.tags.extend(self.thread_id.map(|id| (THREAD, digest(&[&id]))));
        if matches!(self.status, Some(Status::Open | Status::Held)) {
            query = query.tagged(STATE, WAITING);
        }
        let now = clock::now();
        let matches = |question: &Question| {
            self.status.is_none_or(|status| question.status(now) == status)
                && self.agent.as_ref().is_none_or(|agent| question.agent == *agent)
        };
        store.page_where(user, query, matches).await
    }
}

/// Unless said otherwise, each list is newest first, and holds closed questions too.
impl Question {
    /// The question once it is no longer open, or as it is when `patience` runs out.
    pub async fn until_closed(
        store: &Store,
        user: &UserId,
        id: &str,
        patience: Duration,
    ) -> Result<Option<Self>, StoreError> {
        let is_closed = |found: &Option<Versioned<Self>>| {
            !found.as_ref().is_some_and(|question| question.is_open())
        };
        let found = store.watch(id).until(patience, || store.get(user, id), is_closed).await?;
        Ok(found.map(Versioned::into_inner))
    }

    pub async fn on_thread(store: &Store, user: &UserId, thread_id: &ThreadId) -> Found {
        store.list(user, &Query::last(RECENT).tagged(THREAD, digest(&[thread_id]))).await
    }

    pub async fn about(store: &Store, user: &UserId, subject: &str) -> Found {
        store.list(user, &Query::last(RECENT).tagged(Self::SUBJECT, subject)).await
    }

    /// The questions of this one's subject.
    pub async fn relatives(&self, store: &Store, user: &UserId) -> Found {
        match &self.subject {
            Some(subject) => Self::about(store, user, subject).await,
            None => Ok(Vec::new()),
        }
    }

    /// A subject's open and held questions.
    pub async fn waiting(store: &Store, user: &UserId, subject: &str) -> Found {
        store
            .list(user, &Query::last(RECENT).tagged(Self::SUBJECT, subject).tagged(STATE, WAITING))
            .await
    }

    /// A subject's questions whose answers a run took.
    pub async fn carried_by(store: &Store, user: &UserId, subject: &str, run_id: &RunId) -> Found {
        let mut questions = Self::about(store, user, subject).await?;
        questions.retain(|question| question.answered_in() == Some(run_id));
        Ok(questions)
    }

    /// The questions that an agent has open on a thread, oldest first.
    pub async fn open_on(store: &Store, user: &UserId, agent: &str, thread_id: &ThreadId) -> Found {
        let query =
            Query::first(RECENT).tagged(THREAD, digest(&[thread_id])).tagged(STATE, WAITING);
        let mut questions = store.list::<Self>(user, &query).await?;
        questions.retain(|question| question.agent == agent && question.is_open());
        Ok(questions)
    }

    /// The questions with this interrupt id on any thread: the recent ones, and then older ones that wait.
    pub(super) async fn with_interrupt_id(store: &Store, user: &UserId, id: &str) -> Found {
        let query = Query { search: Some(fold_case(&digest(&[id]))), ..Query::last(RECENT) };
        let mut questions = store.list(user, &query).await?;
        if questions.len() == RECENT as usize {
            merge(&mut questions, store.list(user, &query.tagged(STATE, WAITING)).await?);
        }
        Ok(questions)
    }
}

/// Adds those of `more` that are not there yet.
pub(super) fn merge(questions: &mut Vec<Versioned<Question>>, more: Vec<Versioned<Question>>) {
    for question in more {
        if questions.iter().all(|known| known.id != question.id) {
            questions.push(question);
        }
    }
}
