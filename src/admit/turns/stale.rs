//! What a client gets for answers that are not sent on.

use std::collections::HashSet;

use super::{command, turn::Turn};
use crate::{
    admit::{Plan, Request},
    clock,
    protocol::{Event, Message, Role, pause::YES_OR_NO},
    question::{Question, Ruling, Status},
    run::{NewRun, Objection, Refusal},
    store::new_id,
    thread::Thread,
};

const ONCE_MORE: &str =
    "That answer was already given. If it is meant for this question too, send it again.";

impl Turn<'_> {
    pub fn ask_for_yes_or_no(&self, is_alone: bool) -> Result<Plan, Refusal> {
        match is_alone {
            true => Err(Objection::Invalid.because("invalid_request", YES_OR_NO)),
            false => Ok(self.say(YES_OR_NO)),
        }
    }

    /// For a request that has nothing new for the agent.
    pub async fn turn_away(&self, stale: &[Ruling<'_>], is_alone: bool) -> Result<Plan, Refusal> {
        let (Request { user, agent, input, .. }, subject) = (self.request, self.subject());
        match (stale, is_alone) {
            ([Ruling::Repeat(question, _)], _) if self.has_look_alike(question) => {
                return Ok(self.say(ONCE_MORE));
            }
            ([Ruling::Repeat(question, run_id), ..], _) => {
                let run = self.engine.find(user, *run_id).await?;
                // A client that tracks interrupts gets an old stream only while it is the latest,
                // since later runs may have changed what is open.
                let is_latest = Thread::get(&self.engine.store, user, agent, &input.thread())
                    .await?
                    .is_some_and(|thread| thread.last_run.as_ref() == *run_id);
                match run.filter(|_| is_alone || is_latest) {
                    None => return Ok(Plan::Restate { subject }),
                    // Replaying that error would leave the client holding its interrupt for ever.
                    Some(run) if question.took_a_cancel() && run.has_failed() => {}
                    Some(run) => {
                        let restate = !input.messages.is_empty();
                        return Ok(Plan::Follow { run_id: run.into_inner().id, subject, restate });
                    }
                }
            }
            ([ruling, ..], true) => return Err(refusal(*ruling)),
            _ => {}
        }
        Ok(self.say(&stale.iter().map(explain).collect::<Vec<_>>().join("\n")))
    }

    /// Whether a bare `command.resume` for the open question would look just like a retry of the
    /// one for `answered`.
    fn has_look_alike(&self, answered: &Question) -> bool {
        let is_bare =
            command::sent_in(&self.request).is_some_and(|command| command.event.is_none());
        let looks_alike = |next: &Question| {
            next.is_open()
                && !next.shares_pause_with(answered)
                && (next.last_message.is_none() || next.last_message == answered.last_message)
        };
        is_bare && self.questions.iter().any(|question| looks_alike(question))
    }

    fn say(&self, text: &str) -> Plan {
        let Request { agent, input, .. } = self.request;
        // A client that is behind must catch up, or its next turn would show the agent a call with
        // no result, and its next answer would be as stale as this one.
        let held: HashSet<_> = input.messages.iter().map(|message| &message.id).collect();
        let is_missed =
            |message: &Message| message.role != Role::User && !held.contains(&message.id);
        let is_behind = !held.is_empty() && self.transcript.messages.iter().any(is_missed);
        let messages = if is_behind { self.transcript.messages.clone() } else { Vec::new() };
        // A command may name no question. This message gets the open question's reminder id, so a
        // later command whose transcript holds it is known to mean that question.
        let open = self.questions.iter().find(|question| question.is_open());
        let id = command::sent_in(&self.request)
            .and(open.map(|question| question.reminder_id()))
            .filter(|id| !held.contains(id))
            .unwrap_or_else(new_id);
        NewRun { messages, ..self.narration(&Event::text(&id, agent, text)) }.into()
    }
}

/// The error for a stale answer that came on its own.
pub fn refusal(ruling: Ruling) -> Refusal {
    match ruling {
        Ruling::Closed(question) => Refusal::AlreadyAnswered(question.decision()),
        Ruling::Expired(_) => Refusal::QuestionExpired,
        Ruling::Ambiguous => Refusal::AmbiguousQuestion,
        _ => Refusal::QuestionNotFound,
    }
}

/// The reply to a stale `resume` entry. An error would leave its client holding the interrupt.
fn explain(ruling: &Ruling) -> String {
    match ruling {
        Ruling::Repeat(question, _) if question.status(clock::now()) == Status::Cancelled => {
            "That question was already cancelled.".to_owned()
        }
        Ruling::Repeat(..) => {
            "That answer was already given, so nothing was done again.".to_owned()
        }
        Ruling::Closed(question) if question.is_held() => {
            format!("{} Nothing was sent, so answer the others again.", question.decision())
        }
        Ruling::Closed(question) => question.decision(),
        Ruling::Expired(_) => "That question has expired, so the answer was not sent.".to_owned(),
        Ruling::Ambiguous => Refusal::AmbiguousQuestion.to_string(),
        _ => "That question is no longer open, so nothing was changed.".to_owned(),
    }
}
