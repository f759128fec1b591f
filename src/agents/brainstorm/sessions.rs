//! What can be done with a session from outside a run.

use std::sync::Arc;

use serde_json::json;

use super::{AGENT, PANEL, Session, SessionMessage, SessionStatus, Settings, messages};
use crate::{
    admit::{Admitter, Submission},
    ids::{RunId, ThreadId, UserId},
    inbox::Item,
    protocol::{Interrupt, Message, RunInput, VERSION},
    run::{Engine, Objection, Refusal},
    store::{Batch, Page, Paging, StoreError, Versioned, digest, new_id},
    thread::{Thread, Threads},
};

#[derive(Clone)]
pub struct Sessions {
    pub(super) engine: Arc<Engine>,
    threads: Threads,
    pub(super) admitter: Arc<Admitter>,
    pub settings: Settings,
}

pub struct Detail {
    pub session: Session,
    pub messages: Vec<SessionMessage>,
    pub questions: Vec<Interrupt>,
    pub live_run: Option<RunId>,
}

pub(super) fn missing(what: &str) -> Refusal {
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
        // A session has no index tag to spare for its item, so that filter is applied here.
        let matches = |session: &Session| {
            item_id.is_none_or(|id| session.inbox_item_id.as_deref() == Some(id))
        };
        let mut page = self.engine.store.page_where(user, query, matches).await?;
        for session in &mut page.items {
            session.recall_handoff(&self.engine.store, user).await?;
        }
        page.items.retain(|session| status.is_none_or(|status| session.status == status));
        Ok(page)
    }

    pub async fn get(&self, user: &UserId, id: &ThreadId) -> Result<Versioned<Session>, Refusal> {
        let store = &self.engine.store;
        let mut session = Session::get(store, user, id).await?.ok_or_else(|| missing("session"))?;
        session.recall_handoff(store, user).await?;
        Ok(session)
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
}
