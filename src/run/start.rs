//! Admitting a run: its checks, and the one commit that stores it.

use std::sync::Arc;

use super::{Engine, NewRun, Refusal, RunRecord, exec::Worker};
use crate::{
    ids::UserId,
    protocol::{EchoFilter, Message},
    thread::Thread,
};

impl Engine {
    /// Stores a run and sets it going. Once this is called, dropping it does not stop the run.
    pub async fn start(self: &Arc<Self>, user: &UserId, mut new: NewRun) -> Result<(), Refusal> {
        if !self.settings.access.allows(user, &new.agent) {
            return Err(Refusal::NotAllowed);
        }
        // The messages come back in snapshots, so they must be fit for one.
        new.messages = Message::all_well_formed(new.messages);
        if let Some(agent) = self.agent(&new.agent).filter(|_| !new.spec.is_narration) {
            agent.vet(user, &mut new).await?;
        }
        let NewRun {
            agent,
            thread_id,
            client_run_id,
            subject,
            parent,
            dialect,
            reveals_pauses,
            mut messages,
            conversation,
            mut spec,
            mut writes,
        } = new;
        let record = RunRecord {
            title: messages.iter().rev().find_map(Message::headline),
            subject,
            parent,
            reveals_pauses,
            owner: self.replica.id.clone(),
            is_narration: spec.is_narration,
            ..RunRecord::new(spec.run_id.clone(), agent, thread_id, client_run_id, dialect)
        };
        EchoFilter::new(self.agent_for(&record).unwanted(), spec.muted_messages.clone())
            .strip(&mut messages);
        if let Some(conversation) = conversation {
            spec.log.clone_from(&record.subject);
            (spec.listing, spec.start) =
                conversation.save(&messages, spec.start.state, &mut writes);
        } else {
            let thread = match spec.has_resent(&messages) {
                true => Thread::get(&self.store, user, &record.agent, &record.thread_id).await?,
                false => None,
            };
            spec.list_in(&self.store, user, thread, &messages, &mut writes).await?;
        }
        drop(messages);
        if !spec.is_narration && !self.settings.has_room_for(&spec.start) {
            return Err(Refusal::ThreadFull);
        }
        self.report_run(user, &record, false, &mut writes).await?;
        record.mention_thread(writes.insert(&record).insert(&spec.stored()));

        Worker::start(self, user, record, spec, writes).await
    }
}
