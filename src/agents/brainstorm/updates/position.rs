//! A follower's place in a session, and what it is owed as that moves on.

use serde_json::json;

use super::{
    FeedItem, Start, Update,
    reader::{Reader, Said},
};
use crate::{
    agents::brainstorm::Session,
    clock,
    protocol::{Envelope, Event},
    run::EventId,
};

/// A sequence number holds the turn, the run's attempt and the event's number, so it needs no
/// counter, and is the same on every replica.
const PER_ATTEMPT: u64 = 10_000_000;
const PER_TURN: u64 = 1000 * PER_ATTEMPT;

pub fn sequence(turn: usize, id: &EventId) -> u64 {
    (turn as u64 + 1) * PER_TURN + u64::from(id.attempt) * PER_ATTEMPT + id.sequence
}

pub fn end_of(turns: usize) -> u64 {
    (turns as u64 + 1) * PER_TURN - 1
}

impl Session {
    /// An event's id. It says when the session was made, since a deleted one's id can be used again.
    fn event_id(&self, sequence: u64) -> String {
        format!("{}.{}.{sequence}", Self::key(&self.id), self.created_at.as_microsecond())
    }

    /// The sequence number of the event that tells of its newest handoff, which no turn has followed.
    /// With none, that of its last event.
    pub(super) fn handoff_sequence(&self) -> u64 {
        let earlier = self.handoff.as_ref().map_or(0, |handoff| handoff.earlier.len());
        end_of(self.turns.len()) + earlier as u64 + u64::from(self.workflow_id.is_some())
    }

    /// The sequence number in an id that this session gave out.
    pub fn sequence_in(&self, event_id: &str) -> Option<u64> {
        let sequence = event_id.rsplit('.').next()?.parse().ok()?;
        (sequence <= self.handoff_sequence() && self.event_id(sequence) == event_id)
            .then_some(sequence)
    }
}

pub struct Position {
    pub session: Session,
    sent: u64,
    /// What the session had reached when the follower came.
    present: u64,
    /// Counts the updates until the present is reached.
    backfill: Option<usize>,
    owed: Vec<FeedItem>,
}

impl Position {
    pub fn new(session: Session, start: Start, present: u64) -> Self {
        let (sent, backfill) =
            if let Start::After(after) = start { (after, Some(0)) } else { (present, None) };
        let mut position = Self { session, sent, present, backfill, owed: Vec::new() };
        position.move_to(sent);
        if sent == 0 {
            let data = json!({"session_id": position.session.id, "topic": position.session.topic});
            position.tell(1, None, ("session_created", "The session was created.".into(), data));
        }
        position.move_to(sent.max(end_of(0)));
        position
    }

    pub fn take_owed(&mut self) -> Vec<FeedItem> {
        std::mem::take(&mut self.owed)
    }

    /// The index of the turn that the next event is in, which may not have begun.
    pub fn turn(&self) -> usize {
        usize::try_from(self.sent.saturating_add(1) / PER_TURN - 1).unwrap_or(usize::MAX)
    }

    /// Takes in one event of a turn. What was sent before is left out.
    pub fn read(&mut self, turn: usize, reader: &mut Reader, id: &EventId, json: &str) {
        let Some(event) = Envelope::read_own(json).map(Envelope::into_event) else { return };
        let is_last = matches!(event, Event::RunFinished { .. } | Event::RunError { .. });
        let (first, sent) = (sequence(turn, id), self.sent);
        for (number, said) in (first..).zip(reader.read(event, id.attempt)) {
            if number > sent {
                self.tell(number, Some(turn), said);
            }
        }
        self.move_to(if is_last { end_of(turn + 1) } else { sent.max(first) });
    }

    /// For a turn whose journal is no longer kept.
    pub fn skip(&mut self, turn: usize) {
        if self.backfill.take().is_some() {
            let workflow_id = Some(self.session.id.clone());
            self.owed.push(FeedItem::BackfillExpired { workflow_id: workflow_id.map(Into::into) });
        }
        self.move_to(end_of(turn + 1).max(self.present));
    }

    /// Tells of the handoff. False if there is none that stands, or it has been told already.
    pub fn complete(&mut self) -> bool {
        let last = self.session.handoff_sequence();
        if !self.session.is_handed_off() || self.sent >= last {
            return false;
        }
        let data = json!({"session_id": self.session.id, "workflow_id": self.session.workflow_id});
        self.tell(last, None, ("session_completed", "The session was handed off.".into(), data));
        self.move_to(last);
        true
    }

    fn tell(&mut self, sequence: u64, turn: Option<usize>, (kind, message, data): Said) {
        let session = &self.session;
        let turn = turn.and_then(|turn| session.turns.get(turn));
        let payload = Update {
            id: session.event_id(sequence),
            workflow_id: session.id.to_string(),
            sequence,
            timestamp: clock::now(),
            agent: turn.map_or(&session.agent, |turn| &turn.agent).clone(),
            event_type: format!("brainstorm_{kind}"),
            message,
            data,
        };
        self.owed.push(FeedItem::Event { payload });
        self.backfill = self.backfill.map(|count| count + 1);
    }

    fn move_to(&mut self, sent: u64) {
        self.sent = sent;
        if let Some(count) = self.backfill.take_if(|_| sent >= self.present) {
            let workflow_id = self.session.id.clone();
            self.owed.push(FeedItem::BackfillComplete { workflow_id: workflow_id.into(), count });
        }
    }
}
