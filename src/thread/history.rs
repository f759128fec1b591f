//! What was said on a thread, as it is stored.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Thread;
use crate::{
    clock,
    protocol::{Message, Transcript},
    run::Run,
    store::{Batch, Document, Index, Store, StoreError, Tag, time_key},
};

/// What was said about one subject, folded from its runs' events. A conversation has one. A thread
/// of captures has one for each, so that they never wait for one another and can be deleted singly.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    subject: String,
    pub thread_key: String,
    thread_subject: String,
    created_at: Timestamp,
    pub messages: Vec<Message>,
    pub state: Option<Value>,
    pub muted_messages: BTreeSet<String>,
    /// What the agent needs to go on after a pause, in its own terms.
    pub continuation: Option<Value>,
}

impl History {
    pub const THREAD: Tag = Tag::First;
}

impl Document for History {
    const KIND: &'static str = "history";

    fn id(&self) -> String {
        self.subject.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(format!("{}.{}", time_key(self.created_at), self.subject))
            .tag(Self::THREAD, Some(&self.thread_subject))
    }
}

/// What a run leaves in the history of its subject.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    #[default]
    Nothing,
    /// The whole transcript. The subject is the thread's own.
    Everything,
    /// These messages of the spec, and those that the run adds.
    Own(Vec<String>),
}

/// Adds to a run's last commit what it leaves in its history.
pub async fn remember(
    store: &Store,
    run: &Run,
    transcript: &Transcript,
    muted_messages: &BTreeSet<String>,
    continuation: Option<Value>,
    batch: &mut Batch,
) -> Result<(), StoreError> {
    let Some(subject) =
        run.subject.as_ref().filter(|_| !matches!(run.spec.memory, Memory::Nothing))
    else {
        return Ok(());
    };
    let stored = store.get::<History>(&run.user, subject).await?;
    let mut history = match &stored {
        Some(stored) => History::clone(stored),
        None => begin(store, run, subject, batch).await?,
    };
    let messages = transcript.messages().iter().cloned().filter_map(Message::well_formed);
    history.messages = match &run.spec.memory {
        Memory::Own(own) => {
            let others: HashSet<_> = run
                .spec
                .history
                .iter()
                .map(|message| &message.id)
                .filter(|id| !own.contains(id))
                .collect();
            Transcript::new(
                history
                    .messages
                    .into_iter()
                    .chain(messages.filter(|message| !others.contains(&message.id))),
                None,
            )
            .into_messages()
        }
        _ => messages.collect(),
    };
    history.state = transcript.state.clone().or(history.state);
    history.muted_messages.clone_from(muted_messages);
    history.continuation = continuation.or(history.continuation);
    batch.save(stored, history);
    Ok(())
}

async fn begin(
    store: &Store,
    run: &Run,
    subject: &str,
    batch: &mut Batch,
) -> Result<History, StoreError> {
    let thread_key = Thread::key(&run.agent, &run.thread_id);
    let thread_subject = match run.spec.memory {
        Memory::Own(_) => match store.get::<Thread>(&run.user, &thread_key).await? {
            Some(thread) => thread.into_inner().subject,
            None => {
                let thread = Thread::new(&run.agent, &run.thread_id);
                batch.insert(&thread);
                thread.subject
            }
        },
        _ => subject.to_owned(),
    };
    Ok(History {
        subject: subject.to_owned(),
        thread_key,
        thread_subject,
        created_at: clock::now(),
        ..History::default()
    })
}
