//! Sessions, messages and artifacts as clients see them.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    agents::brainstorm::{
        AGENT, ArtifactKind, Detail, Handoff, Part, Session, SessionStatus, Sessions,
    },
    http::routes::Time,
    ids::RunId,
    protocol::{Interrupt, Role},
    run::{Failure, RunStatus},
};

#[derive(Serialize, ToSchema)]
#[schema(as = Session)]
pub struct SessionView {
    /// Also the id of its thread.
    id: String,
    /// The agent whose thread it is: `brainstorm` or `panel`.
    agent: String,
    profile_id: String,
    /// The thread id that a remote driver knows it by.
    driver_session_id: Option<String>,
    status: SessionStatus,
    topic: Option<String>,
    inbox_item_id: Option<String>,
    /// The run that it was last handed off to.
    workflow_id: Option<String>,
    handoff: Option<HandoffView>,
    created_at: Time,
    updated_at: Time,
}

#[derive(Serialize, ToSchema)]
#[schema(as = SessionHandoff)]
struct HandoffView {
    workflow_id: String,
    /// The agent that builds it, and its thread.
    agent: String,
    thread_id: String,
    artifact_path: String,
    /// That of the thread's last run, until one has finished.
    status: RunStatus,
    error: Option<Failure>,
}

impl From<(RunId, Handoff)> for HandoffView {
    fn from((workflow_id, handoff): (RunId, Handoff)) -> Self {
        let Handoff { agent, thread_id, order, status, error, .. } = handoff;
        let (workflow_id, thread_id) = (workflow_id.into(), thread_id.into());
        Self { workflow_id, agent, thread_id, artifact_path: order.path, status, error }
    }
}

impl SessionView {
    pub fn of(session: Session, sessions: &Sessions) -> Self {
        let Session {
            id,
            agent,
            subject,
            profile_id,
            status,
            topic,
            inbox_item_id,
            workflow_id,
            handoff,
            ..
        } = session;
        let driver_session_id =
            (sessions.settings.driver.is_some() && agent == AGENT).then_some(subject);
        let (created_at, updated_at) = (Time(session.created_at), Time(session.updated_at));
        Self {
            id: id.into(),
            agent,
            profile_id,
            driver_session_id,
            status,
            topic,
            inbox_item_id,
            handoff: workflow_id.clone().zip(handoff).map(Into::into),
            workflow_id: workflow_id.map(Into::into),
            created_at,
            updated_at,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = SessionMessage)]
struct MessageView {
    id: String,
    session_id: String,
    /// From 1, with no gaps.
    sequence: usize,
    role: Role,
    /// The text of its parts.
    content: String,
    parts: Vec<Part>,
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Artifact)]
struct ArtifactView {
    id: String,
    session_id: String,
    #[serde(rename = "type")]
    kind: ArtifactKind,
    path: String,
    /// Its first heading.
    title: Option<String>,
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
#[schema(as = SessionDetail)]
pub struct DetailView {
    session: SessionView,
    /// With what a reply that is under way has said so far.
    messages: Vec<MessageView>,
    artifacts: Vec<ArtifactView>,
    /// The open ones.
    questions: Vec<Interrupt>,
    live_run_id: Option<String>,
}

impl DetailView {
    pub fn of(
        Detail { mut session, messages, questions, live_run }: Detail,
        sessions: &Sessions,
    ) -> Self {
        let messages = (1..).zip(messages).map(|(sequence, message)| MessageView {
            content: message.content(),
            id: message.id,
            session_id: session.id.to_string(),
            sequence,
            role: message.role,
            parts: message.parts,
            created_at: Time(message.created_at),
        });
        let artifacts = session.artifacts.drain(..).map(|artifact| ArtifactView {
            kind: artifact.kind(),
            id: artifact.id,
            session_id: session.id.to_string(),
            path: artifact.path,
            title: artifact.title,
            created_at: Time(artifact.created_at),
        });
        let (messages, artifacts) = (messages.collect(), artifacts.collect());
        Self {
            session: SessionView::of(session, sessions),
            messages,
            artifacts,
            questions,
            live_run_id: live_run.map(Into::into),
        }
    }
}
