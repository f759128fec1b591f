//! How a session that was handed off follows its builder's thread.

use serde::Deserialize;
use serde_json::Value;

use super::{AGENT, Handoff, PANEL, Session, SessionStatus, handoff::Order};
use crate::{
    ids::{ThreadId, UserId},
    protocol::json,
    question::Question,
    run::{ChildReport, Failure, RunRecord, RunSpec, RunStatus},
    store::{Batch, Store, StoreError},
    thread::Thread,
};

impl Session {
    /// Takes in a report from the thread that the session `id` was handed to.
    pub(super) async fn note_builder(
        store: &Store,
        user: &UserId,
        id: &ThreadId,
        report: ChildReport<'_>,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        // A damaged session is passed over, or the run could never end.
        let read = store.get_all::<Self>(user, vec![Self::key(id)]).await?.pop();
        let Some(mut session) = read.as_deref().cloned() else { return Ok(()) };
        let is_news = |handoff: &&mut Handoff| {
            handoff.thread_id == *report.thread_id
                && handoff.status != RunStatus::Finished
                // A second failure, such as the thread's deletion, must not hide the first one's
                // cause.
                && !(handoff.status.is_failure() && report.status.is_failure())
        };
        let Some(handoff) = session.handoff.as_mut().filter(is_news) else { return Ok(()) };
        (handoff.status, handoff.error) = (report.status, report.error.map(Failure::shortened));
        handoff.may_have_acted |= report.may_have_acted;
        match (report.status.is_failure(), session.is_handed_off()) {
            (true, true) => session.status = SessionStatus::Failed,
            (false, false) => session.complete(store, user, batch).await?,
            _ => {}
        }
        session.save(read, batch);
        Ok(())
    }

    /// Marks the session as handed off. It takes no more messages, so its questions are closed.
    pub(super) async fn complete(
        &mut self,
        store: &Store,
        user: &UserId,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        self.status = SessionStatus::Completed;
        supersede_questions(store, user, &self.id, &[AGENT, PANEL], batch).await
    }

    /// Version 0.1.0 stored only the run's id, so the rest is read from the run while that is kept.
    pub(super) async fn recall_handoff(
        &mut self,
        store: &Store,
        user: &UserId,
    ) -> Result<(), StoreError> {
        let (Some(run_id), None) = (&self.workflow_id, &self.handoff) else { return Ok(()) };
        let Some(first) = store.get::<RunRecord>(user, run_id).await? else { return Ok(()) };
        let Some(spec) = RunSpec::read(store, user, run_id).await? else { return Ok(()) };
        let task: Value = json::parse_own(spec.task.get()).unwrap_or_default();
        let thread = Thread::get(store, user, &first.agent, &first.thread_id).await?;
        let later = thread.and_then(|thread| thread.into_inner().last_run);
        let later = match later.filter(|_| first.status != RunStatus::Finished) {
            Some(run_id) => store.get::<RunRecord>(user, &run_id).await?,
            None => None,
        };
        let RunRecord { agent, thread_id, status, error, .. } = later.unwrap_or(first).into_inner();
        if status.is_failure() {
            self.status = SessionStatus::Failed;
        }
        self.handoff = Some(Handoff {
            agent,
            thread_id,
            order: Order::deserialize(&task["forwardedProps"]["handoff"]).unwrap_or_default(),
            at: self.updated_at,
            status,
            error: error.as_ref().map(Failure::shortened),
            may_have_acted: true,
            earlier: Vec::new(),
        });
        Ok(())
    }
}

/// Closes the questions that `agents` wait on in a thread.
pub(super) async fn supersede_questions(
    store: &Store,
    user: &UserId,
    thread_id: &ThreadId,
    agents: &[&str],
    batch: &mut Batch,
) -> Result<(), StoreError> {
    for mut question in Question::on_thread(store, user, thread_id).await? {
        if (question.is_open() || question.is_held()) && agents.contains(&&*question.agent) {
            question.supersede();
            Question::save(&question, batch);
        }
    }
    Ok(())
}
