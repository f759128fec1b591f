//! A thread that works for another, whose agent is told how its turns go.

use super::{ChildReport, Engine, RunRecord};
use crate::{
    ids::UserId,
    store::{Batch, StoreError},
    thread::Parent,
};

impl Engine {
    /// Lets the parent's agent add its writes to `batch`, the commit that the report describes.
    pub async fn tell_parent(
        &self,
        user: &UserId,
        parent: Option<&Parent>,
        report: ChildReport<'_>,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        match parent.and_then(|parent| Some((self.agent(&parent.agent)?, &parent.thread_id))) {
            Some((agent, thread_id)) => agent.note_child(user, thread_id, report, batch).await,
            None => Ok(()),
        }
    }

    /// For the batch that starts or ends `run`.
    pub(super) async fn report_run(
        &self,
        user: &UserId,
        run: &RunRecord,
        is_in_doubt: bool,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        let report = ChildReport {
            thread_id: &run.thread_id,
            status: run.status,
            error: run.error.as_ref(),
            may_have_acted: is_in_doubt || !(run.is_live() || run.has_failed()),
        };
        self.tell_parent(user, run.parent.as_ref(), report, batch).await
    }
}
