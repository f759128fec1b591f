//! Keeping a transcript true to what was decided, where the decision is a call's result.
//!
//! The agent reads it there on every turn, so a window that missed the answer must not send another.

use std::{borrow::Cow, collections::HashSet};

use serde_json::Value;

use super::known::Known;
use crate::{
    protocol::{
        Message, ResumeStatus,
        pause::{self, AnswerBy},
    },
    question::Question,
};

pub struct Results<'a> {
    thread: &'a Known,
    decided: Vec<Decided>,
    /// The client lacks a result from before, and so whatever the agent went on to do.
    pub is_behind: bool,
}

struct Decided {
    result: Message,
    /// What the result said when its delivery failed.
    failed: Vec<Value>,
}

impl<'a> Results<'a> {
    /// `accepted` are the questions that take an answer now, each with the message that brought it
    /// if one did. `questions` are the thread's, newest first.
    pub fn of<'b>(
        thread: &'a Known,
        sent: &[Message],
        accepted: impl Iterator<Item = (&'b Question, Option<&'b Message>)>,
        questions: impl Iterator<Item = &'b Question>,
    ) -> Self {
        let (mut seen, mut decided) = (HashSet::new(), Vec::new());
        for (question, result) in accepted {
            if let Some(call_id) = question.interrupt.awaited_call() {
                seen.insert(call_id);
                decided.extend(Decided::now(question, result));
            }
        }
        let accepted = decided.len();
        for question in questions {
            let newest = question.interrupt.awaited_call().filter(|id| seen.insert(id));
            let missed =
                newest.filter(|_| question.answer.is_some() && lacks(sent, question, thread));
            let result = missed.and_then(|id| {
                thread.messages.iter().rfind(|message| message.answered_call() == Some(id))
            });
            decided.extend(
                result.map(|result| Decided { result: result.clone(), failed: Vec::new() }),
            );
        }
        Self { thread, is_behind: decided.len() > accepted, decided }
    }

    /// Whether `messages` have the call of each result.
    pub fn have_calls_in(&self, messages: &[Message]) -> bool {
        let has_call =
            |id| messages.iter().flat_map(Message::call_ids).any(|call| Some(call) == id);
        self.decided.iter().all(|decided| has_call(decided.result.answered_call()))
    }

    /// Gives each call its decided result. Returns the results that had to make way.
    pub fn put_in(&self, messages: &mut Cow<'_, [Message]>) -> Vec<Message> {
        let mut removed = Vec::new();
        for Decided { result, failed } in &self.decided {
            let is_for_call = |message: &Message| message.answered_call() == result.answered_call();
            let is_rival = |message: &Message| {
                let has_failed = message.content.as_ref().is_some_and(|said| failed.contains(said));
                is_for_call(message)
                    && message.id != result.id
                    && (has_failed || !self.thread.holds(&message.id))
            };
            if messages.iter().any(is_rival) {
                removed.extend(messages.to_mut().extract_if(.., |message| is_rival(message)));
            }
            if !messages.iter().any(|message| is_for_call(message) && message.id == result.id) {
                pause::place_result(messages.to_mut(), result.clone());
            }
        }
        removed
    }
}

impl Decided {
    fn now(question: &Question, sent: Option<&Message>) -> Option<Self> {
        let result_of = |status, payload| {
            pause::result_of(
                &question.interrupt,
                status,
                payload,
                format!("{}-result", question.id),
            )
        };
        let given = question.answer.as_ref()?;
        // The failed result may be in the client's form or in the gateway's, so both are listed.
        let failed = question.previous.iter().flat_map(|failed| {
            let written = [ResumeStatus::Resolved, ResumeStatus::Cancelled]
                .map(|status| result_of(status, failed.payload.as_ref())?.content);
            failed.payload.clone().into_iter().chain(written.into_iter().flatten())
        });
        Some(Self {
            result: sent.cloned().or_else(|| result_of(given.status, given.payload.as_ref()))?,
            failed: failed.collect(),
        })
    }
}

/// Whether `sent` has the question's call, and none of the thread's results for it.
fn lacks(sent: &[Message], question: &Question, thread: &Known) -> bool {
    let Some(AnswerBy::ToolResult { tool, .. }) = question.interrupt.answer_by() else {
        return false;
    };
    let id = question.interrupt.awaited_call();
    let mut calls = sent.iter().flat_map(|message| message.tool_calls.iter().flatten());
    calls
        .rfind(|call| call["id"].as_str() == id)
        .is_some_and(|call| call["function"]["name"] == tool)
        && !sent.iter().any(|message| message.answered_call() == id && thread.holds(&message.id))
}
