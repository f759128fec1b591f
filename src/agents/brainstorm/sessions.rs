//! What can be done with a session from outside a run.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{AGENT, PANEL, Session, SessionMessage, SessionStatus, Settings, messages};
use crate::{
    admit::{Admitter, Submission},
    ids::{RunId, ThreadId, UserId},
    inbox::Item,
    protocol::{Interrupt, Message, RunInput, VERSION},
    question::Question,
    run::{Engine, Objection, Refusal},
    store::{Batch, Page, Paging, StoreError, Versioned, digest, new_id, retry_on_conflict},
    thread::{Thread, Threads},
};

const NO_BUILDER: &str = "No agent takes handoffs. Name one in brainstorm.handoff.";

#[derive(Clone)]
pub struct Sessions {
    pub(super) engine: Arc<Engine>,
    threads: Threads,
    admitter: Arc<Admitter>,
    pub settings: Settings,
}

pub struct Detail {
    pub session: Session,
    pub messages: Vec<SessionMessage>,
    pub questions: Vec<Interrupt>,
    pub live_run: Option<RunId>,
}

#[derive(Deserialize, ToSchema)]
pub struct Handoff {
    #[serde(alias = "artifactPath")]
    artifact_path: String,
    /// The artifact's title unless given.
    #[serde(alias = "issueTitle")]
    issue_title: Option<String>,
    #[serde(alias = "issueDescription")]
    issue_description: Option<String>,
}

impl Handoff {
    /// What the builder is sent: the document as a message, and its parts for a program to read.
    fn request(&self, session: &Session, content: &str) -> Result<Value, Refusal> {
        let artifact = session.artifact(&self.artifact_path).ok_or_else(|| missing("artifact"))?;
        let mut titles = [&self.issue_title, &artifact.title].into_iter().flatten();
        let title = titles.find(|title| !title.trim().is_empty()).unwrap_or(&artifact.path);
        let description = self.issue_description.as_deref().unwrap_or_default();
        let paragraphs: Vec<_> =
            [title, description, content].into_iter().filter(|part| !part.is_empty()).collect();
        let parts = json!({
            "sessionId": session.id,
            "path": artifact.path,
            "title": title,
            "description": description,
            "content": content,
        });
        let message = Message::user(new_id(), &paragraphs.join("\n\n"));
        Ok(json!({"messages": [message], "forwardedProps": {"handoff": parts}}))
    }
}

fn missing(what: &str) -> Refusal {
    Objection::Missing.because("not_found", format!("The {what} was not found."))
}

impl Sessions {
    pub fn new(engine: Arc<Engine>, admitter: Arc<Admitter>, settings: Settings) -> Self {
        Self { threads: Threads::new(engine.clone()), admitter, engine, settings }
    }

    pub async fn create(
        &self,
        user: &UserId,
        profile_id: String,
        topic: Option<String>,
        item_id: Option<String>,
    ) -> Result<Session, Refusal> {
        if !self.engine.settings.access.allows(user, AGENT) {
            return Err(Refusal::NotAllowed);
        }
        let mut topic = topic.filter(|topic| !topic.trim().is_empty());
        self.settings.check_length(topic.as_deref().unwrap_or_default())?;
        if let Some(id) = &item_id {
            let item =
                self.engine.store.get::<Item>(user, id).await?.ok_or_else(|| missing("item"))?;
            topic.get_or_insert(item.into_inner().raw_text);
        }
        let thread = Thread::new(AGENT, &new_id().into());
        let was_given_topic = topic.is_some();
        let session = Session {
            profile_id,
            inbox_item_id: item_id,
            was_given_topic,
            ..Session::new(&thread.id, AGENT, &thread.subject, topic)
        };
        let mut batch = Batch::default();
        batch.insert(&thread).insert(&session);
        self.engine.store.commit(user, batch).await?;
        Ok(session)
    }

    /// Last updated first.
    pub async fn list(
        &self,
        user: &UserId,
        profile_id: Option<&str>,
        status: Option<SessionStatus>,
        item_id: Option<&str>,
        paging: Paging,
    ) -> Result<Page<Session>, StoreError> {
        let mut query = paging.newest_first();
        query.tags.extend(status.map(|status| (Session::STATUS, <&str>::from(status).to_owned())));
        query.tags.extend(profile_id.map(|profile| (Session::PROFILE, digest(&[profile]))));
        // No tag is left for the item.
        let matches = |session: &Session| {
            item_id.is_none_or(|id| session.inbox_item_id.as_deref() == Some(id))
        };
        self.engine.store.page_where(user, query, matches).await
    }

    pub async fn get(&self, user: &UserId, id: &ThreadId) -> Result<Versioned<Session>, Refusal> {
        Session::get(&self.engine.store, user, id).await?.ok_or_else(|| missing("session"))
    }

    pub async fn detail(&self, user: &UserId, id: &ThreadId) -> Result<Detail, Refusal> {
        let agent = self.get(user, id).await?.into_inner().agent;
        let thread = self.threads.read(user, &agent, id).await?;
        let said = self.threads.messages_so_far(user, &thread).await?;
        // Read again, so that it has the turn and the artifacts of every message.
        let session = self.get(user, id).await?.into_inner();
        let messages = messages::gather(&session, &said);
        Ok(Detail { session, messages, questions: thread.interrupts, live_run: thread.live_run })
    }

    pub async fn delete(&self, user: &UserId, id: &ThreadId) -> Result<(), Refusal> {
        self.get(user, id).await?;
        for agent in [AGENT, PANEL] {
            self.threads.delete(user, agent, id).await?;
        }
        Ok(())
    }

    /// Stores a message and starts the turn that replies to it. Returns the reply's id.
    pub async fn say(
        &self,
        submission: &Submission,
        id: &ThreadId,
        text: &str,
    ) -> Result<RunId, Refusal> {
        let session = self.get(&submission.user, id).await?;
        if text.trim().is_empty() {
            return Err(Objection::Invalid.because("empty_message", "The message is empty."));
        }
        let input = RunInput {
            thread_id: id.to_string(),
            run_id: new_id(),
            protocol_version: Some(VERSION.to_owned()),
            messages: vec![Message::user(new_id(), text)],
            ..RunInput::default()
        };
        Ok(self.admitter.run(submission, &session.agent, &input, &json!(input)).await?.run_id)
    }

    pub async fn read(
        &self,
        user: &UserId,
        session: &Session,
        path: &str,
    ) -> Result<String, Refusal> {
        session.read(&self.engine.store, user, path).await?.ok_or_else(|| missing("artifact"))
    }

    /// Starts the run that builds a document, in the commit that completes its session. Returns that run's id.
    pub async fn hand_off(
        &self,
        submission: &Submission,
        id: &ThreadId,
        handoff: &Handoff,
    ) -> Result<RunId, Refusal> {
        let user = &submission.user;
        retry_on_conflict(|| async {
            let read = self.get(user, id).await?;
            let content = self.read(user, &read, &handoff.artifact_path).await?;
            if let Some(workflow_id) = &read.workflow_id {
                return Ok(workflow_id.clone());
            }
            let unset = || Objection::Conflict.because("handoff_not_configured", NO_BUILDER);
            let agent = self.settings.handoff.as_ref().ok_or_else(unset)?;
            if read.is_busy(&self.engine.store, user, "").await? {
                return Err(Refusal::ThreadBusy);
            }
            let body = handoff.request(&read, &content)?;

            let (run_id, mut writes) = (RunId::fresh(), Batch::default());
            let mut waiting = Question::on_thread(&self.engine.store, user, id).await?;
            waiting.retain(|question| {
                (question.is_open() || question.is_held())
                    && [AGENT, PANEL].contains(&&*question.agent)
            });
            for mut question in waiting {
                question.supersede();
                Question::save(&question, &mut writes);
            }
            let completed = Session {
                status: SessionStatus::Completed,
                workflow_id: Some(run_id.clone()),
                ..Session::clone(&read)
            };
            completed.save(Some(read), &mut writes);
            Ok(self.admitter.open(submission, agent, body, &run_id, writes).await?.run_id)
        })
        .await
    }
}
