//! How a run of the panel ends. Its work may have been dropped, so this reads only what is stored.

use async_trait::async_trait;

use super::{
    board::{self, Status},
    documents, lines,
    progress::Progress,
};
use crate::{
    agents::brainstorm::{SessionStatus, draft::Draft},
    protocol::Event,
    run::{Ending, Finalizer, Run, Verdict},
    store::{Store, StoreError},
};

pub struct Adjourned {
    pub store: Store,
    pub verdict: Verdict,
}

#[async_trait]
impl Finalizer for Adjourned {
    async fn ending(&self, run: &Run) -> Result<Ending, StoreError> {
        let mut ending = Ending::of_turn(run, self.verdict.clone());
        let unfinished = match &self.verdict {
            Verdict::Postponed => return Ok(ending),
            Verdict::Paused(_) => Status::InProgress,
            Verdict::Done | Verdict::Cancelled => Status::Stopped,
            Verdict::Failed(failure) => Status::Failed { error: failure.message.clone() },
        };
        if let Some(progress) = Progress::read(&self.store, run).await? {
            if progress.heard == *run.id {
                // Once an answer is in the stored progress, the panel does not wait for it any more.
                ending.answers_stand = self.verdict.failure().is_some();
                ending.events = lines::unsent(&progress.lines, run);
            }
            let snapshot = board::state(&progress, &unfinished);
            if run.transcript().state.as_ref() != Some(&snapshot) {
                ending.events.push(Event::StateSnapshot { snapshot });
            }
        }
        if matches!(self.verdict, Verdict::Failed(_))
            && let Some(mut draft) = Draft::of(&self.store, run, &run.thread_id).await?
            && draft.session.check_open().is_ok()
            && draft.session.artifact(documents::INDEX).is_none()
        {
            draft.session.status = SessionStatus::Failed;
            ending.writes = draft.finish().0;
        }
        Ok(ending)
    }
}
