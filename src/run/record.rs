//! A run as it is stored.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{EventId, Failure, cluster::lease};
use crate::{
    clock,
    ids::{RunId, ThreadId, UserId},
    protocol::{Dialect, Outcome, Repairs, Usage},
    store::{Batch, Document, Index, Query, Store, StoreError, Tag, Versioned, time_key},
    thread::{Parent, Thread},
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunStatus {
    Running,
    Finished,
    /// It ended on a question.
    Interrupted,
    Cancelled,
    Failed,
}

impl RunStatus {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }
}

/// Every write that a worker makes is conditional on this record, which is what fences out a
/// worker that has lost the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: RunId,
    pub agent: String,
    pub thread_id: ThreadId,
    pub client_run_id: String,
    /// The beginning of its user's last message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The id of what the run is about. Deleting that deletes the run.
    pub subject: Option<String>,
    /// The parent of its thread, if the run is a turn of a thread that has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) parent: Option<Parent>,
    pub dialect: Dialect,
    /// How its own client follows it. See [`Follow::reveals_pauses`](super::Follow::reveals_pauses).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reveals_pauses: bool,
    pub status: RunStatus,
    pub attempt: u32,
    /// How many attempts ended in an orderly shutdown, and so say nothing against the run.
    #[serde(default)]
    pub(super) handovers: u32,
    pub(super) owner: String,
    /// The sequence number of this attempt's last journalled event.
    pub(super) journaled: u64,
    pub(super) cancel_requested: bool,
    pub(super) deleted: bool,
    #[serde(default)]
    pub(super) is_narration: bool,
    /// The remote agent that has been called, and in which attempt.
    pub(super) dispatched: Option<(String, u32)>,
    #[serde(default)]
    pub repairs: Repairs,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub usage: Vec<Usage>,
    pub outcome: Option<Outcome>,
    pub error: Option<Failure>,
}

impl RunRecord {
    pub(super) const SUBJECT: Tag = Tag::First;
    pub(super) const LIVE_ON: Tag = Tag::Second;

    /// Puts its thread in the change log, since a thread is shown with its last run.
    pub(super) fn mention_thread(&self, batch: &mut Batch) {
        if !self.is_narration {
            batch.mention::<Thread>(Thread::log_name(&self.agent, &self.thread_id));
        }
    }

    /// A run in its first attempt, about no subject and owned by nobody.
    pub(super) fn new(
        id: RunId,
        agent: String,
        thread_id: ThreadId,
        client_run_id: String,
        dialect: Dialect,
    ) -> Self {
        Self {
            id,
            agent,
            thread_id,
            client_run_id,
            title: None,
            subject: None,
            parent: None,
            dialect,
            reveals_pauses: false,
            status: RunStatus::Running,
            attempt: 1,
            handovers: 0,
            owner: String::new(),
            journaled: 0,
            cancel_requested: false,
            deleted: false,
            is_narration: false,
            dispatched: None,
            repairs: Repairs::new(),
            created_at: clock::now(),
            finished_at: None,
            usage: Vec::new(),
            outcome: None,
            error: None,
        }
    }

    pub fn is_live(&self) -> bool {
        self.finished_at.is_none() && !self.deleted
    }

    pub fn has_failed(&self) -> bool {
        self.status.is_failure()
    }

    /// A subject's runs that have failed or were stopped since the last that ended well, newest first.
    pub async fn failed_in_a_row(
        store: &Store,
        user: &UserId,
        subject: &str,
    ) -> Result<Vec<Self>, StoreError> {
        let runs = store
            .list_readable::<Self>(user, &Query::last(100).tagged(Self::SUBJECT, subject))
            .await?;
        let ended = runs
            .into_iter()
            .map(Versioned::into_inner)
            .filter(|run| !run.is_live() && !run.is_narration);
        Ok(ended
            .take_while(|run| run.status == RunStatus::Failed || run.cancel_requested)
            .collect())
    }

    /// Whether `id` names its terminal event.
    pub fn ended_with(&self, id: &EventId) -> bool {
        let last = EventId { attempt: self.attempt, sequence: self.journaled, aside: None };
        self.finished_at.is_some() && *id == last
    }

    /// For a record that comes from another store, whose owner means nothing here.
    pub fn imported(self) -> Self {
        if self.finished_at.is_some() {
            self
        } else {
            Self { owner: lease::NOBODY.to_owned(), ..self }
        }
    }

    pub(super) fn all_running() -> Range<String> {
        prefixed("live/")
    }

    pub(super) fn running_on(replica: &str) -> Range<String> {
        prefixed(&format!("live/{replica}/"))
    }

    pub(super) fn to_cancel_on(replica: &str) -> Range<String> {
        prefixed(&format!("live/{replica}/cancel"))
    }

    pub(super) fn finished_before(time: Timestamp) -> Range<String> {
        "done/".to_owned()..format!("done/{}", time_key(time))
    }
}

fn prefixed(prefix: &str) -> Range<String> {
    prefix.to_owned()..format!("{prefix}~")
}

impl Document for RunRecord {
    const KIND: &'static str = "run";

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn index(&self) -> Index {
        let sweep = match self.finished_at {
            _ if self.deleted => "done/".to_owned(),
            Some(time) => format!("done/{}", time_key(time)),
            None if self.cancel_requested => format!("live/{}/cancel", self.owner),
            None => format!("live/{}/", self.owner),
        };
        let is_live = self.is_live() && !self.is_narration;
        // "!" sorts before any id, so a list from the newest has every real run before a narration.
        Index::sorted(format!("{}{}", if self.is_narration { "!" } else { "" }, self.id))
            .tag(Self::SUBJECT, self.subject.as_ref())
            .tag(Self::LIVE_ON, is_live.then(|| Thread::key(&self.agent, &self.thread_id)))
            .sweep(Some(sweep))
    }
}
