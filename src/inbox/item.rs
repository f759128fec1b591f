//! An item, and the rules by which its status changes.

use std::collections::BTreeMap;

use futures_util::Stream;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Delegation, bucket};
use crate::{
    clock,
    due::{Due, Said},
    ids::{RunId, ThreadId, UserId},
    jobs,
    recording::Recording,
    store::{Document, Index, Query, Store, StoreError, Tag, Versioned, digest, new_id, time_key},
};

/// What the old backend recorded for a bucket that the user chose, which the mobile app shows.
const USER_CONFIDENCE: f64 = 0.85;
const USER: &str = "User";

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = ItemStatus)]
pub enum Status {
    /// A run is working on it.
    Processing,
    Classified,
    /// It has an open question.
    Pending,
    /// It looks like junk, and is kept all the same.
    Unclassified,
    /// Nobody is working on it or being asked. Naming a bucket files it.
    Unresolved,
    /// A remote agent took it.
    Delegated,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub raw_text: String,
    pub title: Option<String>,
    pub status: Status,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub source: String,
    /// Where it is filed, or, until then, the best guess.
    pub classification: Option<Classification>,
    pub exchanges: Vec<Exchange>,
    pub last_answer: Option<LastAnswer>,
    pub delegation: Option<Delegation>,
    pub thread_id: ThreadId,
    pub message_id: String,
    /// The run that is working on the item, or whose result it still shows.
    pub run_id: Option<RunId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub voice: Option<Voice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spoken_answers: Vec<Recording>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Timestamp>,
    /// Absent from what version 0.1.0 or the old backend stored, unless that holds a date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<Said>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Due>,
    /// When an edit of its text last named another day.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redated: Option<Said>,
    /// The capture, once its text has been edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original_text: Option<String>,
    /// The user set the title, so nothing else changes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_title_chosen: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_due_chosen: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reminder: Option<Reminder>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classification {
    pub bucket: String,
    pub confidence: f64,
    pub all_scores: BTreeMap<String, f64>,
    pub classified_by: String,
    pub agent_chain: Vec<String>,
    pub classified_at: Timestamp,
}

/// A question that was asked about the item, and the answer if one came.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub interrupt_id: String,
    pub question: String,
    /// The buckets that the question offers, in its order.
    #[serde(default)]
    pub offered: Vec<String>,
    pub asked_at: Timestamp,
    /// The question calls for typed words and not a choice of bucket.
    pub wants_typing: bool,
    pub question_message_id: String,
    pub answer: Option<String>,
    pub answer_message_id: Option<String>,
    pub answered_at: Option<Timestamp>,
}

/// The last answer that was accepted, kept so that a repeat of it does nothing twice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastAnswer {
    pub text: String,
    pub run_id: RunId,
    /// Its run ended without acting on it, so a repeat may try again.
    pub failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reminder {
    Waiting(Timestamp),
    Sent(Timestamp),
}

/// An item's place among the parts of its capture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    pub index: usize,
    /// Every part's id, in order. The first is the capture's own, which its run and its receipts name.
    pub(super) parts: Vec<String>,
    /// The [origin](Item::origin) of the whole capture, by which its message is still known.
    pub(super) origin: String,
}

/// An item's recording. The parts of a split capture all refer to the same one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Voice {
    pub recording: Recording,
    /// The last run that was to transcribe it.
    pub run_id: RunId,
    pub unheard: Option<Unheard>,
}

/// Why a recording gave no text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unheard {
    NoSpeech,
    /// Transcription failed, for this reason.
    Failed(String),
}

impl Document for Item {
    const KIND: &'static str = "item";
    const IS_LOGGED: bool = true;

    fn id(&self) -> String {
        self.id.clone()
    }

    fn index(&self) -> Index {
        let title = self.title.as_deref().filter(|title| !self.raw_text.contains(title));
        let origin = match &self.split {
            Some(split) => split.origin.clone(),
            None => Self::origin(&self.thread_id, &self.message_id, self.as_sent()),
        };
        let tag = |value: &str| Self::tag(value, self.is_done());
        Index::sorted(format!("{}.{}", time_key(self.created_at), self.id))
            .tag(Self::STATUS, Some(tag(self.status.into())))
            .tag(Self::BUCKET, self.bucket_key().map(|key| tag(&key)))
            .tag(Self::ORIGIN, Some(origin))
            .search(&format!("{}\n{}", title.unwrap_or_default(), self.raw_text))
            .sweep(self.reminds_at().map(time_key))
    }

    fn is_urgent(&self) -> bool {
        self.reminds_at().is_some_and(|time| clock::until(time) < jobs::LONGEST_POLL)
    }

    /// Soonest first. What is due on a day comes after what is due at a time on it.
    fn second_sort(&self) -> Option<String> {
        let Due { date, datetime, .. } = self.due.as_ref()?;
        let time = datetime.map_or_else(|| "day".to_owned(), time_key);
        Some(format!("{}{date}.{time}.{}", Self::BY_DUE, self.id))
    }
}

impl Item {
    /// The most that a user may give it.
    pub const TITLE_CHARS: usize = 500;
    pub(super) const STATUS: Tag = Tag::First;
    pub(super) const BUCKET: Tag = Tag::Second;
    pub(super) const ORIGIN: Tag = Tag::Third;
    /// How its keys in the order of due dates begin.
    pub(super) const BY_DUE: &str = "due/";

    /// A status or a bucket as it is tagged. That also says whether the item is done, since no
    /// tag is left for that.
    pub(super) fn tag(value: &str, is_done: bool) -> String {
        if is_done { format!("done/{value}") } else { value.to_owned() }
    }

    pub fn captured(text: &str, thread_id: &ThreadId, message_id: &str, run_id: &RunId) -> Self {
        let now = clock::now();
        Self {
            id: new_id(),
            raw_text: text.to_owned(),
            title: None,
            status: Status::Processing,
            created_at: now,
            updated_at: now,
            source: "text".to_owned(),
            classification: None,
            exchanges: Vec::new(),
            last_answer: None,
            delegation: None,
            thread_id: thread_id.to_owned(),
            message_id: message_id.to_owned(),
            run_id: Some(run_id.to_owned()),
            split: None,
            voice: None,
            spoken_answers: Vec::new(),
            completed_at: None,
            said: None,
            due: None,
            redated: None,
            original_text: None,
            is_title_chosen: false,
            is_due_chosen: false,
            reminder: None,
        }
    }

    /// Clients' ids collide, so the text is part of what identifies a message.
    pub(super) fn origin(thread_id: &ThreadId, message_id: &str, text: &str) -> String {
        digest(&[thread_id, message_id, text])
    }

    pub fn all_pending(
        store: &Store,
        user: &UserId,
    ) -> impl Stream<Item = Result<Versioned<Self>, StoreError>> {
        let tags = [false, true].map(|is_done| Self::tag(Status::Pending.into(), is_done));
        store.walk(user, Query::first(100).tagged_any(Self::STATUS, tags), |_| true)
    }

    /// Its text before any edit.
    pub fn as_sent(&self) -> &str {
        self.original_text.as_ref().unwrap_or(&self.raw_text)
    }

    /// Whether `text` is its text, now or as it was sent. A client's transcript may hold either.
    pub fn is_or_was(&self, text: &str) -> bool {
        text == self.raw_text || text == self.as_sent()
    }

    pub fn heading(&self) -> &str {
        self.title.as_ref().unwrap_or(&self.raw_text)
    }

    pub fn answers(&self) -> impl Iterator<Item = &str> {
        self.exchanges.iter().filter_map(|exchange| exchange.answer.as_deref())
    }

    pub fn is_done(&self) -> bool {
        self.completed_at.is_some()
    }

    pub(super) fn bucket_key(&self) -> Option<String> {
        self.filing().map(|filing| bucket::key(&filing.bucket))
    }

    pub fn suggest_title(&mut self, title: String) {
        if !self.is_title_chosen {
            self.title = Some(title);
        }
    }

    pub fn reminds_at(&self) -> Option<Timestamp> {
        if let Some(Reminder::Waiting(time)) = self.reminder { Some(time) } else { None }
    }

    pub fn filing(&self) -> Option<&Classification> {
        self.classification.as_ref().filter(|_| self.status == Status::Classified)
    }

    pub fn was_filed_by_user_in(&self, bucket: &str) -> bool {
        self.filing().is_some_and(|filing| filing.classified_by == USER && filing.bucket == bucket)
    }

    pub fn open_question(&self) -> Option<&Exchange> {
        self.exchanges.last().filter(|_| self.status == Status::Pending)
    }

    /// Whether this run may still decide the item. A user's choice takes that right away.
    pub fn is_held_by(&self, run_id: &RunId) -> bool {
        self.status == Status::Processing && self.run_id.as_ref() == Some(run_id)
    }

    pub fn set_status(&mut self, status: Status) {
        self.status = status;
        self.updated_at = clock::now();
    }

    /// Files the item where its user said. The classifier's scores stay, as its opinion.
    pub fn file_by_user(&mut self, bucket: &str) {
        self.delegation = self.delegation.take().map(|ended| Delegation::to(&ended.agent));
        let (all_scores, mut agent_chain) = self
            .classification
            .take()
            .map(|guess| (guess.all_scores, guess.agent_chain))
            .unwrap_or_default();
        if agent_chain.last().is_none_or(|last| last != USER) {
            agent_chain.push(USER.to_owned());
        }
        self.classification = Some(Classification {
            bucket: bucket.to_owned(),
            confidence: USER_CONFIDENCE,
            all_scores,
            classified_by: USER.to_owned(),
            agent_chain,
            classified_at: clock::now(),
        });
        self.set_status(Status::Classified);
    }
}
