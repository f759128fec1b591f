//! Writing to a session's files, in one commit with the session.

use serde_json::json;

use super::{
    Artifact, Content, Session,
    artifact::{CREATED, plain_path},
};
use crate::{
    clock, markdown,
    protocol::Event,
    run::Run,
    store::{Batch, Store, StoreError, Versioned, new_id},
    text::shorten,
};

const MAX_BYTES: usize = 256 * 1024;
const MAX_ARTIFACTS: usize = 200;

/// Changes to one session that are committed together.
pub struct Draft<'a> {
    store: &'a Store,
    run: &'a Run,
    read: Option<Versioned<Session>>,
    pub session: Session,
    pub batch: Batch,
    /// To be sent once the batch is committed.
    events: Vec<Event>,
}

impl<'a> Draft<'a> {
    /// Nothing if the session is gone.
    pub async fn of(store: &'a Store, run: &'a Run, id: &str) -> Result<Option<Self>, StoreError> {
        let read = Session::get(store, &run.user, id).await?;
        Ok(read.as_deref().cloned().map(|session| Self { read, ..Self::new(store, run, session) }))
    }

    pub fn new(store: &'a Store, run: &'a Run, session: Session) -> Self {
        Self { store, run, read: None, session, batch: Batch::default(), events: Vec::new() }
    }

    /// Returns the path that it is kept at, or a sentence that says why it cannot be kept.
    pub async fn write(
        &mut self,
        path: &str,
        text: &str,
    ) -> Result<Result<String, String>, StoreError> {
        let path = match plain_path(path) {
            Ok(path) => path,
            Err(fault) => return Ok(Err(fault)),
        };
        if text.len() > MAX_BYTES {
            return Ok(Err(format!(
                "The file is larger than the limit of {MAX_BYTES} bytes. Split it."
            )));
        }
        let session = &mut self.session;
        let known = session.artifacts.iter().position(|artifact| artifact.path == path);
        if known.is_none() && session.artifacts.len() >= MAX_ARTIFACTS {
            return Ok(Err(format!("The session has {MAX_ARTIFACTS} files, which is the limit.")));
        }
        let holds = |folder: &str, file: &str| {
            file.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
        };
        if let Some(other) = session
            .artifacts
            .iter()
            .find(|other| holds(&other.path, &path) || holds(&path, &other.path))
        {
            return Ok(Err(format!(
                "The path clashes with {}, since one name cannot be both a file and a folder.",
                other.path
            )));
        }
        let position = known.unwrap_or_else(|| {
            session.artifacts.push(Artifact {
                id: new_id(),
                path: path.clone(),
                title: None,
                created_at: clock::now(),
                rewritten_at: None,
            });
            session.artifacts.len() - 1
        });
        let artifact = &mut session.artifacts[position];
        artifact.rewritten_at = known.map(|_| clock::now());
        artifact.title = markdown::headings(text).first().map(|heading| shorten(heading, 120));

        let earlier = self.store.get::<Content>(&self.run.user, &artifact.id).await?;
        self.batch.save(
            earlier,
            Content {
                artifact_id: artifact.id.clone(),
                subject: session.subject.clone(),
                text: text.to_owned(),
            },
        );
        let value = json!({
            "sessionId": session.id,
            "id": artifact.id,
            "path": path,
            "type": artifact.kind(),
            "title": artifact.title,
        });
        self.events.push(Event::custom(CREATED, value));
        session.follow_artifacts();
        Ok(Ok(path))
    }

    pub fn finish(mut self) -> (Batch, Vec<Event>) {
        self.session.save(self.read, &mut self.batch);
        (self.batch, self.events)
    }

    /// Commits it in the middle of the run, and then tells of it.
    pub async fn commit(self) -> Result<(), StoreError> {
        let run = self.run;
        let (batch, events) = self.finish();
        run.commit(batch).await?;
        run.emit(events);
        Ok(())
    }
}
