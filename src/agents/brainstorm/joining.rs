//! Whether a run may join a session.

use super::{Session, Settings};
use crate::{
    ids::UserId,
    protocol::{Message, Role},
    run::{NewRun, Objection, Refusal, RunRecord},
    store::{Store, StoreError},
    text::shorten,
};

const TOPIC_CHARS: usize = 200;

impl Session {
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
        let Some(last) = self.turns.last().filter(|turn| *turn.run_id != *own) else {
            return Ok(false);
        };
        Ok(store.get::<RunRecord>(user, &last.run_id).await?.is_some_and(|run| run.is_live()))
    }
}
