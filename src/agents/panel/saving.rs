//! Storing a step's work in one commit with its session.

use super::{
    lines::Line,
    machine::{Machine, Stop},
    progress::{Progress, Step},
};
use crate::{
    agents::brainstorm::{PANEL, Session, draft::Draft},
    run::Failure,
    store::{Batch, retry_on_conflict},
};

impl Machine<'_> {
    /// Commits the progress with the files that wait, and only then tells of them.
    pub async fn save(&mut self) -> Result<(), Stop> {
        let lines = &mut self.progress.lines;
        let sent = lines.len();
        lines.extend(self.files.iter().map(|(path, _)| Line::Wrote { path: path.clone() }));
        for line in std::mem::take(&mut self.words) {
            // A step that a restart cut off may come to the same words again.
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        retry_on_conflict(|| self.try_to_save()).await?;
        self.files.clear();
        self.progress.lines[sent..].iter().for_each(|line| self.run.emit(line.events(self.run)));
        self.board.show(self.run, &self.progress);
        Ok(())
    }

    async fn try_to_save(&self) -> Result<(), Stop> {
        let (Self { run, progress, .. }, store) = (self, &self.panel.store);
        let read = store.get::<Progress>(&run.user, &progress.subject).await?;
        let Some(id) = &progress.session_id else {
            let mut batch = Batch::default();
            batch.save(read, progress.clone());
            return Ok(run.commit(batch).await?);
        };
        let mut draft = match Draft::of(store, run, id).await? {
            Some(draft) => draft,
            None if *id == *run.thread_id && progress.step == Step::Terms => Draft::new(
                store,
                run,
                Session::new(
                    &run.thread_id,
                    PANEL,
                    &progress.subject,
                    Some(progress.command.topic.clone()),
                ),
            ),
            None => {
                return Err(Stop::Failed(Failure::new(
                    "deleted",
                    "The panel's session was deleted. Start a new thread.",
                )));
            }
        };
        draft.session.check_open().map_err(|refusal| Stop::Saying(refusal.to_string()))?;
        if draft.session.is_busy(store, &run.user, &run.id).await? {
            return Err(Stop::Saying(
                "That session has a turn under way. Send this again when it has ended.".to_owned(),
            ));
        }
        draft.session.add_turn(&run.id, PANEL, &run.history());
        for (path, content) in &self.files {
            draft.write(path, content).await?.map_err(|fault| {
                Stop::Failed(Failure::new(
                    "artifact_refused",
                    format!("{path} cannot be kept. {fault}"),
                ))
            })?;
        }
        draft.batch.save(read, progress.clone());
        Ok(draft.commit().await?)
    }
}
