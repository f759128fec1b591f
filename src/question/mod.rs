//! The pending-session map: every asking, from when it is put until it closes.
//!
//! A parked workflow is a document, so it costs no memory and any replica can resume it.
//!
//! ```text
//! open ──▶ held ──▶ answered ──its run fails──▶ a new question, open
//!   │        └────▶ superseded
//!   └──▶ answered | cancelled | expired | superseded
//! ```

mod address;
mod calls;
mod changes;
mod cue;
mod deadline;
mod form;
mod life;
mod lookup;
pub mod schema;
mod table;
mod words;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub use address::Address;
pub use calls::Call;
pub use changes::Changes;
pub use cue::Cue;
pub use deadline::{Deadline, Timeout};
pub use form::{Approval, Choice, Field, Form, Input};
pub use lookup::Filter;
pub use table::{Answer, Ruling, Target, rule};
pub use words::words;

use crate::{
    clock,
    ids::{RunId, ThreadId},
    protocol::{Interrupt, ResumeEntry, ResumeStatus, json, pause},
    run::Failure,
    store::{Document, Index, Tag, digest, new_id, time_key},
};

const STATE: Tag = Tag::First;
const THREAD: Tag = Tag::Second;
/// The tag of a question that its agent still waits on: one that is open or held.
const WAITING: &str = "open";
const ANSWER_MARK: &str = "-answer-";

/// One asking. It is kept when it closes, so that a late answer can be told what was decided.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// The gateway's own, and new for each asking. An agent may use an interrupt's id again.
    #[serde(rename = "key")]
    pub id: String,
    pub interrupt: Interrupt,
    pub agent: String,
    pub thread_id: ThreadId,
    /// What the agent continues from. Deleting that deletes the question.
    pub subject: Option<String>,
    /// The run that paused on it, unless it was imported. The questions of one pause share it.
    pub run_id: Option<RunId>,
    pub asked_at: Timestamp,
    pub settled_at: Option<Timestamp>,
    pub answer: Option<Given>,
    /// Absent from what version 0.1.0 wrote. Read it with [`Self::status`].
    #[serde(default)]
    status: Option<Status>,
    #[serde(default)]
    pub previous: Option<Previous>,
    /// The id of the agent's last message when it asked. A client that holds it has got this far.
    #[serde(default)]
    pub last_message: Option<String>,
    /// A [hash](Self::hash_of_state) of the thread's state when it asked. A client that sends this
    /// state has got this far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_hash: Option<String>,
    /// The event that its agent sent beside a standard interrupt. Read it with [`Self::announcement`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub announced_by: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Deadline>,
    /// The run whose edit superseded it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_out_by: Option<RunId>,
    /// What its agent is about to do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// What its agent said last, if the interrupt has no words of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lead_in: Option<String>,
    /// The webhook is to be told if its time runs out, and has not been yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_watched: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = QuestionStatus)]
pub enum Status {
    Open,
    /// Answered, and waiting for the other questions of its pause.
    Held,
    Answered,
    Cancelled,
    Expired,
    /// Its agent moved on.
    Superseded,
}

/// An answer that was accepted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Given {
    pub status: ResumeStatus,
    pub payload: Option<Value>,
    pub metadata: Option<Value>,
    /// The run that carries it, which a repeat of it follows.
    pub run_id: Option<RunId>,
    pub via: Via,
    /// Its request named no thread, so a retry of it could fit a question on any.
    pub named_no_thread: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    #[default]
    Api,
    Link,
    Deadline,
}

/// The answer whose failure opened a question again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Previous {
    pub question_id: String,
    pub run_id: Option<RunId>,
    pub payload: Option<Value>,
    pub error: Failure,
    /// Nobody knows whether the agent acted on it.
    pub is_in_doubt: bool,
}

impl Previous {
    /// For the person who is asked again.
    pub fn warning(&self) -> &'static str {
        match self.is_in_doubt {
            true => "Asked again: the agent was cut off, and may have acted on the last answer.",
            false => "Asked again, since the last answer failed.",
        }
    }
}

impl Document for Question {
    const KIND: &'static str = "question";
    const IS_LOGGED: bool = true;

    fn id(&self) -> String {
        self.id.clone()
    }

    fn index(&self) -> Index {
        let status = self.stored_status();
        Index::sorted(format!("{}.{}", time_key(self.asked_at), self.id))
            .tag(STATE, matches!(status, Status::Open | Status::Held).then_some(WAITING))
            .search(&digest(&[&self.interrupt.id]))
            .sweep(
                self.closes_at()
                    .filter(|_| status == Status::Open || self.owes_notice())
                    .map(time_key),
            )
            .tag(THREAD, Some(digest(&[&self.thread_id])))
            .tag(Self::SUBJECT, self.subject.as_ref())
    }

    fn is_urgent(&self) -> bool {
        self.owes_notice()
    }
}

impl Question {
    pub const SUBJECT: Tag = Tag::Third;
    /// The agent of a question that belongs to no run. No configured agent can have this name.
    pub const NO_AGENT: &str = "$ask";

    pub fn new(
        interrupt: Interrupt,
        agent: &str,
        thread_id: &ThreadId,
        subject: Option<String>,
        run_id: Option<RunId>,
    ) -> Self {
        Self {
            id: new_id(),
            interrupt,
            agent: agent.to_owned(),
            thread_id: thread_id.to_owned(),
            subject,
            run_id,
            asked_at: clock::now(),
            settled_at: None,
            answer: None,
            status: Some(Status::Open),
            previous: None,
            last_message: None,
            state_hash: None,
            announced_by: None,
            deadline: None,
            edited_out_by: None,
            calls: Vec::new(),
            lead_in: None,
            is_watched: false,
        }
    }

    /// A question expires on time, whether or not that has been written yet.
    pub fn status(&self, now: Timestamp) -> Status {
        match self.stored_status() {
            Status::Open if self.had_expired_by(now) => Status::Expired,
            status => status,
        }
    }

    pub fn is_open(&self) -> bool {
        self.status(clock::now()) == Status::Open
    }

    pub fn is_held(&self) -> bool {
        self.stored_status() == Status::Held
    }

    /// Whether it is stored as closed by its time running out, and the webhook is yet to be told.
    pub fn owes_notice(&self) -> bool {
        self.is_watched
            && (self.stored_status() == Status::Expired || self.was_closed_by_deadline())
    }

    pub fn was_closed_by_deadline(&self) -> bool {
        self.answer.as_ref().is_some_and(|given| given.via == Via::Deadline)
    }

    /// An answer may have no payload and still be a yes, so only this tells a cancel.
    pub fn was_cancelled(&self) -> bool {
        self.stored_status() == Status::Cancelled || self.took_a_cancel()
    }

    pub fn took_a_cancel(&self) -> bool {
        self.answer.as_ref().is_some_and(|given| given.status == ResumeStatus::Cancelled)
    }

    /// Whether version 0.1.0 wrote it last. That left a question closed when its answer failed.
    pub fn is_from_first_release(&self) -> bool {
        self.status.is_none()
    }

    pub fn shares_pause_with(&self, other: &Self) -> bool {
        (&self.subject, &self.run_id) == (&other.subject, &other.run_id)
    }

    /// The run that took its answer.
    pub fn answered_in(&self) -> Option<&RunId> {
        self.answer.as_ref()?.run_id.as_ref()
    }

    /// Its answer as its agent is to get it.
    pub fn resume_entry(&self) -> Option<ResumeEntry> {
        let Given { status, payload, metadata, .. } = self.answer.clone()?;
        Some(ResumeEntry { interrupt_id: self.interrupt.id.clone(), status, payload, metadata })
    }

    /// The `CUSTOM` event by which a client that knows only LangGraph's way learns of it.
    pub fn announcement(&self) -> Option<Value> {
        self.interrupt.announcement().or_else(|| self.announced_by.clone())
    }

    /// See [`Interrupt::graph_value`]. `raised` is its interrupt as its agent raised it.
    pub fn graph_value(&self, raised: &Interrupt) -> Option<Value> {
        raised.graph_value().or_else(|| Some(pause::decoded(&self.announcement()?["value"])))
    }

    pub fn is_announced_as(&self, value: &Value) -> bool {
        self.announcement().is_some_and(|event| pause::decoded(&event["value"]) == *value)
    }

    /// The id of a message that asks it again. A client that holds it has seen the question.
    pub fn reminder_id(&self) -> String {
        format!("{}-reminder", self.id)
    }

    /// The id of a message that the gateway writes in for its answer, which may take several.
    pub fn answer_message_id(&self, number: usize) -> String {
        format!("{}{ANSWER_MARK}{number}", self.id)
    }

    /// The question's id in an [`answer_message_id`](Self::answer_message_id).
    pub fn answered_by(message_id: &str) -> Option<&str> {
        Some(message_id.rsplit_once(ANSWER_MARK)?.0)
    }

    /// An empty state has no hash, since a client that keeps no state always sends one.
    pub fn hash_of_state(state: &Value) -> Option<String> {
        let is_empty = state.is_null() || state.as_object().is_some_and(|fields| fields.is_empty());
        (!is_empty).then(|| digest(&[&json::canonical(state)]))
    }

    /// When it expires or its deadline answers it, if nobody has by then.
    pub fn closes_at(&self) -> Option<Timestamp> {
        self.expires_at()
            .into_iter()
            .chain(self.deadline.as_ref().map(|deadline| deadline.at))
            .min()
    }

    /// What was decided, for one who answers too late.
    pub fn decision(&self) -> String {
        let payload = self.answer.as_ref().and_then(|given| given.payload.as_ref());
        let (how, what) = match (self.status(clock::now()), payload) {
            (Status::Superseded, _) => {
                ("is closed", "The agent has moved on, so this answer was not sent.".to_owned())
            }
            (_, Some(payload)) if self.was_closed_by_deadline() => {
                ("met its deadline", format!("It was answered with {:.200}.", payload.to_string()))
            }
            _ if self.was_closed_by_deadline() => {
                ("met its deadline", "It was cancelled.".to_owned())
            }
            _ if self.was_cancelled() => ("was already answered", "It was cancelled.".to_owned()),
            (_, None) => ("was already answered", "This answer was not sent.".to_owned()),
            (_, Some(payload)) => {
                ("was already answered", format!("The answer was {:.200}.", payload.to_string()))
            }
        };
        format!("The question {how}. {what}")
    }

    /// The inbox item that it is about.
    pub fn item_id(&self) -> Option<&str> {
        let named = self.interrupt.metadata.as_ref()?["inboxItemId"].as_str()?;
        self.subject.as_deref().filter(|subject| *subject == named)
    }

    fn stored_status(&self) -> Status {
        match (self.status, self.settled_at, &self.answer) {
            (_, None, _) => Status::Open,
            (Some(status), ..) => status,
            (.., Some(Given { status: ResumeStatus::Cancelled, .. })) => Status::Cancelled,
            (_, Some(time), None) if self.had_expired_by(time) => Status::Expired,
            // Version 0.1.0 kept a capture's answer in its item, so only another agent's has none.
            (.., None) if self.item_id().is_none() => Status::Superseded,
            _ => Status::Answered,
        }
    }

    fn expires_at(&self) -> Option<Timestamp> {
        self.interrupt.expires_at.as_ref()?.parse().ok()
    }

    fn had_expired_by(&self, time: Timestamp) -> bool {
        self.expires_at().is_some_and(|expiry| expiry <= time)
    }
}
