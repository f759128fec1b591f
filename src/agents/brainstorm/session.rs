//! A session as it is stored, and how runs join it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Artifact, Content, Handoff, Settings};
use crate::{
    clock,
    ids::{RunId, ThreadId, UserId},
    protocol::{Message, Role},
    run::{NewRun, Objection, Refusal, RunRecord},
    store::{Batch, Document, Index, Store, StoreError, Tag, Versioned, digest, time_key},
    text::shorten,
};

const DEFAULT_PROFILE: &str = "default";
const TOPIC_CHARS: usize = 200;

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

    /// Checks a run on the thread with a session's id, and has it join that session. If there is
    /// none, it is made only if `creates`.
    pub async fn vet(
        store: &Store,
        user: &UserId,
        run: &mut NewRun,
        settings: &Settings,
        creates: bool,
    ) -> Result<(), Refusal> {
        let stored = Self::get(store, user, &run.thread_id).await?;
        let mut said =
            run.messages.iter().filter(|message| message.role == Role::User).map(Message::text);
        let (last, first) = (said.next_back(), said.next());
        settings.check_length(last.as_deref().unwrap_or_default())?;
        if creates && last.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Objection::Invalid.because("empty_message", "The message has no text."));
        }
        let mut session = match stored.as_deref() {
            Some(session) => session.clone(),
            None if creates => Self::new(
                &run.thread_id,
                &run.agent,
                run.subject.as_deref().unwrap_or_default(),
                None,
            ),
            None => return Ok(()),
        };
        session.recall_handoff(store, user).await?;
        session.check_open()?;
        if session.is_busy(store, user, &run.spec.run_id).await? {
            return Err(Refusal::ThreadBusy);
        }
        let opening =
            first.or(last).map(|text| shorten(&text, TOPIC_CHARS)).filter(|text| !text.is_empty());
        session.topic = session.topic.take().or(opening);
        if session.topic.is_none() && creates {
            return Err(Objection::Invalid
                .because("empty_message", "There is nothing to brainstorm. Send a user message."));
        }
        session.add_turn(&run.spec.run_id, &run.agent, &run.messages);
        session.save(stored, &mut run.writes);
        Ok(())
    }

    pub fn check_open(&self) -> Result<(), Refusal> {
        if self.is_handed_off() {
            return Err(Objection::Conflict
                .because("session_completed", "The session was handed off. Start a new one."));
        }
        Ok(())
    }

    /// Whether a run other than `own` is working in it. The panel's threads can join a session too,
    /// so its own thread's turn-taking is not enough.
    pub async fn is_busy(
        &self,
        store: &Store,
        user: &UserId,
        own: &str,
    ) -> Result<bool, StoreError> {
        let other = self.turns.last().map_or("", |turn| &turn.run_id);
        Ok(other != own
            && store.get::<RunRecord>(user, other).await?.is_some_and(|run| run.is_live()))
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
