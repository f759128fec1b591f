//! A session's files. They live in the store, and never on the host's disk.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Session;
use crate::{
    clock,
    ids::UserId,
    markdown,
    protocol::Event,
    run::Run,
    store::{Batch, Document, Index, Store, StoreError, Tag, Versioned, new_id},
    text::shorten,
};

pub const CREATED: &str = "ARTIFACT_CREATED";
const MAX_BYTES: usize = 256 * 1024;
const MAX_PATH_BYTES: usize = 200;
const MAX_ARTIFACTS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub id: String,
    pub path: String,
    /// Its first heading.
    pub title: Option<String>,
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ArtifactKind {
    Design,
    Adr,
    Spec,
    Readme,
    Document,
}

impl Artifact {
    pub fn kind(&self) -> ArtifactKind {
        let path = self.path.to_lowercase();
        let has = |wanted: &[&str]| {
            path.split(|letter: char| !letter.is_alphabetic()).any(|word| wanted.contains(&word))
        };
        let kinds = [
            (ArtifactKind::Design, &["design", "designs", "plans"][..]),
            (ArtifactKind::Adr, &["adr", "adrs"]),
            (ArtifactKind::Spec, &["spec", "specs", "specification"]),
            (ArtifactKind::Readme, &["readme"]),
        ];
        kinds
            .into_iter()
            .find(|(_, words)| has(words))
            .map_or(ArtifactKind::Document, |(kind, _)| kind)
    }
}

/// An artifact's text. It is a document of its own, so listing or updating sessions never reads it.
#[derive(Serialize, Deserialize)]
pub struct Content {
    artifact_id: String,
    subject: String,
    text: String,
}

impl Content {
    pub const SUBJECT: Tag = Tag::First;
}

impl Document for Content {
    const KIND: &'static str = "artifact";

    fn id(&self) -> String {
        self.artifact_id.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(self.id()).tag(Self::SUBJECT, Some(&self.subject))
    }
}

/// The path in its plain form, if it stays inside the session on any system that unpacks it.
pub fn plain_path(path: &str) -> Result<String, String> {
    let path = path.trim().replace('\\', "/");
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    // Windows drops the dots and spaces that end a name.
    let climbs = parts.iter().any(|part| part.trim_end_matches(['.', ' ']).is_empty());
    if climbs || path.starts_with(['/', '~']) || path.contains(':') {
        return Err(
            "The path must be relative and stay inside the session, such as docs/plans/design.md."
                .to_owned(),
        );
    }
    if parts.is_empty()
        || path.ends_with('/')
        || path.len() > MAX_PATH_BYTES
        || path.contains(char::is_control)
    {
        return Err(format!(
            "The path must name a file, on one line and in at most {MAX_PATH_BYTES} bytes."
        ));
    }
    Ok(parts.join("/"))
}

impl Session {
    pub fn artifact(&self, path: &str) -> Option<&Artifact> {
        let path = plain_path(path).ok()?;
        self.artifacts.iter().find(|artifact| artifact.path == path)
    }

    /// As a list for a model to read.
    pub fn paths(&self) -> String {
        json!(self.artifacts.iter().map(|artifact| &artifact.path).collect::<Vec<_>>()).to_string()
    }

    pub async fn read(
        &self,
        store: &Store,
        user: &UserId,
        path: &str,
    ) -> Result<Option<String>, StoreError> {
        let id = self.artifact(path).map_or("", |artifact| &artifact.id);
        Ok(store.get::<Content>(user, id).await?.map(|content| content.into_inner().text))
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_climb_out() {
        for path in
            ["../a", "a/../../b", "/etc/passwd", "..\\a", "C:a", "~/a", "a/.. /b", "", "a/", "a\0b"]
        {
            assert!(plain_path(path).is_err(), "{path}");
        }
        assert_eq!(plain_path(" ./docs//計画\\a..b.md").unwrap(), "docs/計画/a..b.md");
    }

    #[test]
    fn the_kind_comes_from_the_words_of_the_path() {
        let kind = |path: &str| {
            Artifact {
                id: String::new(),
                path: path.into(),
                title: None,
                created_at: Timestamp::MIN,
                rewritten_at: None,
            }
            .kind()
        };
        let paths = [
            "docs/plans/a.md",
            "ADR-001.md",
            "feature-specs/F-001.md",
            "README.md",
            "inspection/madrid.md",
        ];
        assert_eq!(json!(paths.map(kind)), json!(["design", "adr", "spec", "readme", "document"]));
    }
}
