//! A session as it is stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Artifact, Content, Handoff, artifact::plain_path};
use crate::{
    clock,
    ids::{RunId, ThreadId, UserId},
    protocol::Message,
    run::RunStatus,
    store::{Batch, Document, Index, Store, StoreError, Tag, Versioned, digest, time_key},
};

const DEFAULT_PROFILE: &str = "default";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SessionStatus {
    Active,
    /// It has a document.
    ReadyForHandoff,
    /// It was handed off, and takes no more messages.
    Completed,
    /// Its panel stopped on an error, or its handoff failed or was stopped. The next message carries on.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    /// The id of its thread.
    pub id: ThreadId,
    /// The agent whose thread it is.
    pub agent: String,
    /// That thread's subject. Deleting the thread deletes whatever has this.
    pub subject: String,
    pub profile_id: String,
    pub topic: Option<String>,
    /// The topic came with the session, and not from its first message.
    pub was_given_topic: bool,
    pub inbox_item_id: Option<String>,
    pub status: SessionStatus,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The runs that worked in it, in order.
    pub turns: Vec<Turn>,
    pub artifacts: Vec<Artifact>,
    /// The run that it was last handed off to.
    pub workflow_id: Option<RunId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handoff: Option<Handoff>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub run_id: RunId,
    pub agent: String,
    pub at: Timestamp,
    /// The id of the message that its reply follows.
    pub after: Option<String>,
}

impl Document for Session {
    const KIND: &'static str = "session";
    const IS_LOGGED: bool = true;

    fn id(&self) -> String {
        Self::key(&self.id)
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", time_key(self.updated_at), self.subject))
            .tag(Self::PROFILE, Some(digest(&[&self.profile_id])))
            .tag(Self::STATUS, Some(<&str>::from(self.status)))
            .tag(Self::SUBJECT, Some(&self.subject))
    }
}

impl Session {
    pub const PROFILE: Tag = Tag::First;
    pub const STATUS: Tag = Tag::Second;
    const SUBJECT: Tag = Tag::Third;

    pub fn new(id: &ThreadId, agent: &str, subject: &str, topic: Option<String>) -> Self {
        let now = clock::now();
        Self {
            id: id.to_owned(),
            agent: agent.to_owned(),
            subject: subject.to_owned(),
            profile_id: DEFAULT_PROFILE.to_owned(),
            topic,
            was_given_topic: false,
            inbox_item_id: None,
            status: SessionStatus::Active,
            created_at: now,
            updated_at: now,
            turns: Vec::new(),
            artifacts: Vec::new(),
            workflow_id: None,
            handoff: None,
        }
    }

    /// A session's document id is a digest, since a thread's id may hold any character.
    pub fn key(id: &str) -> String {
        digest(&[id])
    }

    pub async fn get(
        store: &Store,
        user: &UserId,
        id: &str,
    ) -> Result<Option<Versioned<Self>>, StoreError> {
        store.get(user, &Self::key(id)).await
    }

    /// Whether it has a handoff that has not failed.
    pub fn is_handed_off(&self) -> bool {
        self.status == SessionStatus::Completed
    }

    /// Whether that handoff can no longer fail.
    pub fn is_built(&self) -> bool {
        self.is_handed_off()
            && self.handoff.as_ref().is_none_or(|handoff| handoff.status == RunStatus::Finished)
    }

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
        let Some(Artifact { id, .. }) = self.artifact(path) else { return Ok(None) };
        Ok(store.get::<Content>(user, id).await?.map(|content| content.into_inner().text))
    }

    pub fn add_turn(&mut self, run_id: &RunId, agent: &str, history: &[Message]) {
        if self.turns.iter().all(|turn| turn.run_id != *run_id) {
            let after = history.last().map(|message| message.id.clone());
            self.turns.push(Turn {
                run_id: run_id.to_owned(),
                agent: agent.to_owned(),
                at: clock::now(),
                after,
            });
        }
        self.follow_artifacts();
    }

    /// Sets the status that its artifacts imply.
    pub fn follow_artifacts(&mut self) {
        let has_document = self.artifacts.iter().any(|artifact| !artifact.path.ends_with(".json"));
        self.status = match self.status {
            SessionStatus::Completed => SessionStatus::Completed,
            _ if has_document => SessionStatus::ReadyForHandoff,
            _ => SessionStatus::Active,
        };
    }

    pub fn save(mut self, read: Option<Versioned<Self>>, batch: &mut Batch) {
        self.updated_at = clock::now();
        batch.save(read, self);
    }

    /// The session goes first, since no artifact can be added without it.
    pub async fn forget(store: &Store, user: &UserId, subject: &str) -> Result<(), StoreError> {
        store.purge::<Self>(user, Self::SUBJECT, subject).await?;
        store.purge::<Content>(user, Content::SUBJECT, subject).await
    }
}
