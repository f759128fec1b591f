//! The one table of what an answer does, for every agent and every way of answering. It is pure.

#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::Value;

use super::{Given, Previous, Question, Status, Via};
use crate::{
    ids::RunId,
    protocol::{Message, ResumeEntry, ResumeStatus, pause::decoded},
    store::Versioned,
};

type Stored = Versioned<Question>;

/// Which of the questions at hand an answer may be for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Target {
    Question(String),
    Interrupt(String),
    /// The one about this tool call, since the answer is the call's result.
    Call(String),
    /// The one whose `on_interrupt` event had this value.
    Event(Value),
    #[default]
    Newest,
}

/// An answer as it arrives.
#[derive(Clone, Default)]
pub struct Answer<'a> {
    pub target: Target,
    pub status: ResumeStatus,
    pub payload: Option<Value>,
    pub metadata: Option<Value>,
    /// It is a `resume` entry, whose client has shaped it. Any other is fitted to its interrupt.
    pub is_verbatim: bool,
    pub via: Via,
    /// Its request has a `runId` or an `Idempotency-Key` that was never seen before.
    pub is_new_request: bool,
    pub names_no_thread: bool,
    /// The messages that its client sent with it.
    pub transcript: &'a [Message],
    /// A hash of the state that its client sent with a `command`.
    pub state_hash: Option<String>,
    /// It is a message that the thread already holds.
    pub is_resent: bool,
}

#[derive(Clone, Copy)]
pub enum Ruling<'a> {
    /// It is taken as the answer to this question.
    Accept(&'a Stored),
    /// It was taken before, by this run, and nothing is done again.
    Repeat(&'a Stored, Option<&'a RunId>),
    /// The question was decided otherwise, or its agent has moved on.
    Closed(&'a Stored),
    Expired(&'a Stored),
    /// It fits several questions, and the gateway never picks.
    Ambiguous,
    Unknown,
}

impl<'a> Ruling<'a> {
    pub fn question(self) -> Option<&'a Stored> {
        match self {
            Self::Accept(question)
            | Self::Repeat(question, _)
            | Self::Closed(question)
            | Self::Expired(question) => Some(question),
            Self::Ambiguous | Self::Unknown => None,
        }
    }
}

/// `questions` are those of the thread or the subject that the answer is addressed to, newest first.
pub fn rule<'a>(questions: &'a [Stored], answer: &Answer, now: Timestamp) -> Ruling<'a> {
    let named: Vec<_> = questions.iter().filter(|question| answer.names(question)).collect();
    let Some(&newest) = named.first() else { return Ruling::Unknown };
    let mut open = named.clone();
    open.retain(|question| question.status(now) == Status::Open);
    // A thread stands for its newest subject, unless two agents wait on it.
    if answer.target == Target::Newest
        && open.iter().all(|question| question.agent == open[0].agent)
    {
        open.retain(|question| question.subject == newest.subject);
    }
    let table = Table { questions, answer, now };
    match open[..] {
        [] => table.when_closed(newest),
        [question] if !table.may_mean_expired_sibling(question) => table.when_open(question),
        [first, ..] if open.iter().any(|other| other.subject != first.subject) => Ruling::Ambiguous,
        [first, ..] => table
            .repeated_on_thread_of(first)
            .map_or(Ruling::Ambiguous, |earlier| table.repeat_of(earlier)),
    }
}

struct Table<'a, 'b> {
    questions: &'a [Stored],
    answer: &'b Answer<'b>,
    now: Timestamp,
}

impl<'a> Table<'a, '_> {
    /// The first row that fits applies.
    fn when_open(&self, question: &'a Stored) -> Ruling<'a> {
        let answer = self.answer;
        // The client's transcript ends before this asking, so it answers an earlier one.
        if let Some(earlier) =
            self.named().find(|other| other.subject == question.subject && answer.has_seen(other))
            && question.last_message.is_some()
            && !answer.has_seen(question)
        {
            return self.when_closed(earlier);
        }
        // A client whose state is that of an earlier asking is answering that one too.
        if let Some(earlier) = self.named().find(|other| answer.is_at(other))
            && !answer.is_at(question)
            && !answer.has_read_on(question, earlier)
        {
            return self.when_closed(earlier);
        }
        let is_exact = matches!(answer.target, Target::Question(_));
        // The agent may have acted on this very answer, so it goes again only if that is asked for.
        if !(is_exact || answer.is_new_request)
            && let Some(failed) = self.in_doubt(question)
        {
            return Ruling::Repeat(question, failed.run_id.as_ref());
        }
        // A retried "yes" must not approve what the agent went on to ask.
        let is_its_own = |earlier: &&Stored| {
            question.previous.as_ref().is_some_and(|failed| failed.question_id == earlier.id)
        };
        if let Some(earlier) =
            self.repeated_on_thread_of(question).filter(|earlier| !is_its_own(earlier))
            && !answer.singles_out(question, earlier)
        {
            return self.repeat_of(earlier);
        }
        // The same request has answered on another thread, and may be a retry of that.
        let took_it = |other: &Stored| {
            other.subject != question.subject
                && other.answer.as_ref().is_some_and(|given| given.named_no_thread)
                && answer.repeats(other)
        };
        if answer.names_no_thread && !answer.is_new_request && self.named().any(took_it) {
            return Ruling::Ambiguous;
        }
        // It may be too late for an asking whose deadline made the agent go on to this one.
        if !is_exact && answer.transcript.is_empty() && self.follows_a_deadline(question) {
            return Ruling::Ambiguous;
        }
        Ruling::Accept(question)
    }

    fn follows_a_deadline(&self, question: &Question) -> bool {
        let timed_out = |other: &&Stored| {
            other.subject == question.subject
                && other.deadline.is_some()
                && other.was_closed_by_deadline()
        };
        self.questions
            .iter()
            .filter(timed_out)
            .any(|it| it.answered_in() == question.run_id.as_ref())
            && self.named().any(|other| timed_out(&other))
    }

    fn when_closed(&self, question: &'a Stored) -> Ruling<'a> {
        let answer = self.answer;
        let status = question.status(self.now);
        if status == Status::Superseded {
            return Ruling::Closed(question);
        }
        if answer.repeats(question) {
            return self.repeat_of(question);
        }
        // A cancel lets an agent that still waits on an expired question go on.
        let is_later = |other: &Stored| {
            other.subject == question.subject
                && other.asked_at > question.asked_at
                && !other.shares_pause_with(question)
        };
        let still_waits = status == Status::Expired
            && question.answer.is_none()
            && !self.questions.iter().any(is_later);
        let is_welcome = still_waits && answer.status == ResumeStatus::Cancelled;
        match self.repeated_on_thread_of(question) {
            Some(earlier) if !(is_welcome && answer.singles_out(question, earlier)) => {
                self.repeat_of(earlier)
            }
            _ if is_welcome => Ruling::Accept(question),
            _ if status == Status::Expired => Ruling::Expired(question),
            _ => Ruling::Closed(question),
        }
    }

    /// A repeat, unless the agent has moved on from the question, which leaves no run to follow.
    fn repeat_of(&self, question: &'a Stored) -> Ruling<'a> {
        let superseded =
            self.askings_of(question).find(|asking| asking.status(self.now) == Status::Superseded);
        superseded.map_or(Ruling::Repeat(question, question.answered_in()), Ruling::Closed)
    }

    /// `question`, and those that asked the same before or after a failure.
    fn askings_of(&self, question: &'a Stored) -> impl Iterator<Item = &'a Stored> {
        self.questions.iter().filter(move |other| {
            other.shares_pause_with(question) && other.interrupt.id == question.interrupt.id
        })
    }

    /// An answer that names no question may be meant for one of the pause that has just expired.
    fn may_mean_expired_sibling(&self, question: &Question) -> bool {
        let has_expired = |other: &Stored| {
            other.shares_pause_with(question) && other.status(self.now) == Status::Expired
        };
        self.answer.target == Target::Newest && self.questions.iter().any(has_expired)
    }

    fn named(&self) -> impl Iterator<Item = &'a Stored> {
        self.questions.iter().filter(|question| self.answer.names(question))
    }

    /// The question that took this same answer, if that was its thread's last. Answers that went
    /// to the agent together are all the last.
    fn repeated_on_thread_of(&self, question: &Question) -> Option<&'a Stored> {
        let on_thread = |other: &&Stored| {
            (&other.agent, &other.thread_id) == (&question.agent, &question.thread_id)
        };
        // A deadline's cancel is nobody's answer, so the person's last one may still be retried.
        let is_requested = |other: &&Stored| {
            other
                .answer
                .as_ref()
                .is_some_and(|given| given.run_id.is_some() && given.via != Via::Deadline)
        };
        let answered = self.questions.iter().filter(on_thread).filter(is_requested);
        let last_run = answered.max_by_key(|other| other.settled_at)?.answered_in();
        self.named().find(|other| other.answered_in() == last_run && self.answer.repeats(other))
    }

    /// A failure of this same answer, after which the agent may have had it.
    fn in_doubt(&self, question: &'a Stored) -> Option<&'a Previous> {
        self.askings_of(question).filter_map(|asking| asking.previous.as_ref()).find(|failed| {
            failed.is_in_doubt
                && self.answer.says(question, ResumeStatus::Resolved, &failed.payload)
        })
    }
}

impl Answer<'_> {
    /// What is stored when `question` accepts it.
    pub fn given(&self, question: &Question, run_id: &RunId) -> Given {
        Given {
            status: self.status,
            payload: self.payload_for(question),
            metadata: self.metadata.clone(),
            run_id: Some(run_id.to_owned()),
            via: self.via,
            named_no_thread: self.names_no_thread,
        }
    }

    fn payload_for(&self, question: &Question) -> Option<Value> {
        match self.payload.clone() {
            Some(payload) if !self.is_verbatim => {
                ResumeEntry::answering(&question.interrupt, payload).payload
            }
            payload => payload,
        }
    }

    fn names(&self, question: &Question) -> bool {
        match &self.target {
            Target::Question(id) => question.id == *id,
            Target::Interrupt(id) => question.interrupt.id == *id,
            Target::Call(id) => question.interrupt.tool_call_id.as_ref() == Some(id),
            Target::Event(value) => question.is_announced_as(value),
            Target::Newest => true,
        }
    }

    fn repeats(&self, question: &Question) -> bool {
        question
            .answer
            .as_ref()
            .is_some_and(|given| self.says(question, given.status, &given.payload))
    }

    fn says(&self, question: &Question, status: ResumeStatus, payload: &Option<Value>) -> bool {
        self.status == status
            && match (&self.payload_for(question), payload) {
                _ if status == ResumeStatus::Cancelled => true,
                (Some(Value::String(ours)), Some(Value::String(theirs))) => {
                    ours.trim() == theirs.trim()
                }
                // A call's result is JSON as text.
                (Some(ours), Some(theirs)) if question.interrupt.awaited_call().is_some() => {
                    decoded(ours) == decoded(theirs)
                }
                (ours, theirs) => ours == theirs,
            }
    }

    fn has_seen(&self, question: &Question) -> bool {
        question.last_message.as_ref().is_some_and(|id| self.holds(id))
    }

    fn holds(&self, message_id: &str) -> bool {
        self.transcript.iter().any(|message| message.id == message_id)
    }

    fn is_at(&self, question: &Question) -> bool {
        self.state_hash.is_some() && self.state_hash == question.state_hash
    }

    /// Whether its client shows that it has got past `earlier`, as far as `question`.
    fn has_read_on(&self, question: &Question, earlier: &Question) -> bool {
        (self.has_seen(question) && question.last_message != earlier.last_message)
            || (self.is_at(question) && !self.is_at(earlier))
            || self.holds(&question.reminder_id())
    }

    /// Whether it is plainly meant for `question`, though `earlier` took the same answer.
    fn singles_out(&self, question: &Question, earlier: &Question) -> bool {
        // A script that keeps no messages or state shows a new decision only by a new `runId`.
        let keeps_nothing =
            self.is_verbatim && self.transcript.is_empty() && self.state_hash.is_none();
        let is_aimed =
            self.target != Target::Newest || question.subject != earlier.subject || keeps_nothing;
        let is_new_decision = self.is_new_request && is_aimed && !self.is_resent;
        self.has_read_on(question, earlier) || is_new_decision
    }
}
