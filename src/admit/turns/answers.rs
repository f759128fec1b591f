//! Finding the answers in a turn's request, and sorting them by the table.

use std::collections::{HashMap, HashSet};

use super::{
    known::{Known, trailing_results},
    results::Results,
};
use crate::{
    admit::Request,
    clock,
    protocol::{Message, ResumeStatus, Role, RunInput, pause::Delivery},
    question::{self, Answer, Given, Question, Ruling, Status, Target, Via, words},
    store::{Batch, Versioned},
};

type Stored = Versioned<Question>;

/// New results for open questions that are not at the end of the request. A client may keep a
/// result until its user next speaks.
fn earlier_results<'a>(
    input: &'a RunInput,
    history: &Known,
    questions: &[Stored],
) -> impl Iterator<Item = &'a Message> {
    let open = questions.iter().filter(|question| question.is_open());
    let mut awaited: HashSet<_> =
        open.filter_map(|question| question.interrupt.awaited_call()).collect();
    let earlier = input.messages.iter().rev().skip_while(|message| message.role == Role::Tool);
    earlier.filter(move |message| {
        !history.holds(&message.id) && message.answered_call().is_some_and(|id| awaited.remove(id))
    })
}

pub fn last_said(input: &RunInput) -> Option<String> {
    input.messages.last().filter(|last| last.role == Role::User).map(Message::text)
}

/// A new chat message as the answer to each open question.
pub fn by_chat<'a>(input: &RunInput, history: &Known, questions: &[Stored]) -> Vec<Answer<'a>> {
    let is_new = input.messages.last().is_some_and(|last| !history.holds(&last.id));
    let Some(said) = last_said(input).filter(|_| is_new) else { return Vec::new() };
    let answer = |question: &Stored| Answer {
        target: Target::Question(question.id.clone()),
        payload: Some(said.as_str().into()),
        ..Answer::default()
    };
    questions.iter().rev().filter(|question| question.is_open()).map(answer).collect()
}

/// A request's answers, as the table ruled on them.
#[derive(Default)]
pub struct Sorted<'a> {
    /// The questions that accepted an answer, each with that answer set.
    accepted: Vec<Stored>,
    pub stale: Vec<Ruling<'a>>,
    /// Whether each accepted answer is a tool result, which the agent gets among the messages.
    are_all_results: bool,
    /// By question, the tool results that were accepted.
    results: HashMap<String, &'a Message>,
}

impl<'a> Sorted<'a> {
    pub fn of(
        request: &Request<'a>,
        answers: &[Answer],
        history: &Known,
        questions: &'a [Stored],
    ) -> Self {
        let mut sorted = Self::default();
        for answer in answers {
            match question::rule(questions, answer, clock::now()) {
                Ruling::Accept(question) => sorted.accept(request, answer, question, questions),
                stale => sorted.stale.push(stale),
            }
        }
        sorted.are_all_results = sorted.accepted.is_empty();
        sorted.add_results(request, history, questions);
        sorted
    }

    fn add_results(&mut self, request: &Request<'a>, history: &Known, questions: &'a [Stored]) {
        let (mut stale, trailing) = (Vec::new(), trailing_results(request.input).count());
        let earlier = earlier_results(request.input, history, questions);
        for (number, result) in trailing_results(request.input).chain(earlier).enumerate() {
            let answer = Answer {
                target: Target::Call(result.tool_call_id.clone().unwrap_or_default()),
                payload: Some(result.content.clone().unwrap_or_default()),
                is_new_request: request.is_new,
                transcript: &request.input.messages,
                is_resent: history.holds(&result.id),
                ..Answer::default()
            };
            let ruling = question::rule(questions, &answer, clock::now());
            let is_resumed = |question: &Stored| {
                request.input.resume.iter().any(|entry| entry.interrupt_id == question.interrupt.id)
            };
            match (ruling, ruling.question().filter(|question| !is_resumed(question))) {
                (_, None) => {}
                (Ruling::Accept(question), _) if !self.accepts(question) => {
                    self.accept(request, &answer, question, questions);
                    self.results.insert(question.id.clone(), result);
                }
                (Ruling::Accept(_), _) => {}
                _ if number >= trailing => {}
                (Ruling::Closed(question), _) if question.is_held() && !answer.is_resent => {
                    self.stale.push(ruling);
                }
                (_, Some(question)) if !answer.is_resent && is_called_anew(question, history) => {}
                _ => stale.push(ruling),
            }
        }
        // The request is stale only if all its trailing results are old. A result that answers no
        // question must reach the agent, unless its call already has one.
        let is_old = |result: &Message| {
            let id = result.answered_call();
            let is_about = |question: &Stored| question.interrupt.tool_call_id.as_deref() == id;
            stale.iter().filter_map(|ruling| ruling.question()).any(is_about)
                || (!questions.iter().any(is_about) && history.has_result_for(id))
        };
        if !stale.is_empty() && trailing_results(request.input).all(is_old) {
            self.stale.append(&mut stale);
        }
    }

    fn accept(
        &mut self,
        request: &Request,
        answer: &Answer,
        question: &Stored,
        questions: &[Stored],
    ) {
        if !self.accepts(question) {
            let (mut question, given) = (question.clone(), answer.given(question, request.run_id));
            question.take(given, questions);
            self.accepted.push(question);
        }
    }

    pub fn accepts_any(&self) -> bool {
        !self.accepted.is_empty()
    }

    pub fn accepts(&self, question: &Question) -> bool {
        self.accepted.iter().any(|taken| taken.id == question.id)
    }

    pub fn only_cancels(&self) -> bool {
        self.accepted.iter().all(|question| question.took_a_cancel())
    }

    /// Whether the gateway would have to write a result that its agent cannot read.
    pub fn spoils_a_pause(&self) -> bool {
        self.accepted.iter().any(|question| {
            !self.results.contains_key(&question.id)
                && question
                    .resume_entry()
                    .is_some_and(|answer| question.interrupt.is_spoiled_by(&answer))
        })
    }

    /// A ruling on an answer that differs from the one that is held for its question.
    pub fn contradicts_held(&self) -> Option<Ruling<'a>> {
        self.stale
            .iter()
            .copied()
            .find(|ruling| matches!(ruling, Ruling::Closed(question) if question.is_held()))
    }

    pub fn results<'b>(
        &self,
        sent: &[Message],
        history: &'b Known,
        questions: &[Stored],
    ) -> Results<'b> {
        let accepted = self
            .accepted
            .iter()
            .map(|question| (&**question, self.results.get(&question.id).copied()));
        Results::of(history, sent, accepted, questions.iter().map(|question| &**question))
    }

    /// Whether it takes an answer to a pause that its agent did not raise as an interrupt.
    pub fn accepts_any_of_ours(&self) -> bool {
        self.accepted.iter().any(|question| question.interrupt.answer_by().is_some())
    }

    /// The answers that are to be sent as messages, where `transcript` would not otherwise show them.
    pub fn messages(&self, questions: &'a [Stored], transcript: &[Message]) -> Vec<Message> {
        let held = self.siblings(questions).filter(|other| other.is_held());
        let untold = held.chain(&self.accepted).filter_map(|question| {
            let given = question.answer.as_ref().filter(|given| given.via != Via::Deadline)?;
            let payload = given.payload.as_ref();
            let is_retry =
                question.previous.as_ref().is_some_and(|failed| failed.payload.as_ref() == payload);
            let is_spoken = question.interrupt.tool_call_id.is_none()
                && question.interrupt.answer_by().is_none();
            let message = |(number, text): (usize, String)| {
                Message::user(question.answer_message_id(number), &text)
            };
            (is_spoken && !is_retry).then(|| words(payload).into_iter().enumerate().map(message))
        });
        // The client may have sent its answers as messages too.
        let latest = transcript.iter().rev().take_while(|message| {
            message.role == Role::User && Question::answered_by(&message.id).is_none()
        });
        let said: Vec<_> = latest
            .take(self.siblings(questions).count() + self.accepted.len())
            .map(Message::text)
            .collect();
        untold.flatten().filter(|message| !said.contains(&message.text())).collect()
    }

    /// The other questions of the pauses that are being answered, oldest first.
    fn siblings(&self, questions: &'a [Stored]) -> impl Iterator<Item = &'a Stored> {
        questions.iter().rev().filter(|other| {
            self.accepted.iter().any(|taken| taken.shares_pause_with(other))
                && self.accepted.iter().all(|taken| taken.id != other.id)
        })
    }

    /// Whether the agent will have all that it paused for.
    pub fn is_complete(&self, questions: &'a [Stored]) -> bool {
        !self.siblings(questions).any(|other| other.is_open())
    }

    /// Stores the answers without sending them. `is_followed` if a repeat is to follow this run.
    pub fn hold(mut self, questions: &'a [Stored], is_followed: bool, writes: &mut Batch) {
        // The open siblings are written back unchanged, so that two answers which together complete
        // the pause conflict, and are not both held.
        for open in self.siblings(questions).filter(|other| other.is_open()) {
            writes.update(open);
        }
        for question in &mut self.accepted {
            question.hold();
            if let Some(given) = &mut question.answer {
                given.run_id = given.run_id.take().filter(|_| is_followed);
            }
            Question::save_answered(question, writes);
        }
    }

    /// Stores the answers as sent, with those that were held for them, and returns them for
    /// the agent. If they are to be `whole`, the pause's expired questions are cancelled in it.
    pub fn send(
        self,
        request: &Request,
        questions: &'a [Stored],
        whole: bool,
        writes: &mut Batch,
    ) -> Delivery {
        let run_id = Some(request.run_id.to_owned());
        let mut sent = Vec::new();
        for mut other in self.siblings(questions).cloned() {
            match (other.status(clock::now()), &mut other.answer) {
                (Status::Held, Some(given)) => {
                    given.run_id.clone_from(&run_id);
                    other.release();
                }
                (Status::Expired, None) if whole => {
                    let cancel = Given {
                        status: ResumeStatus::Cancelled,
                        run_id: run_id.clone(),
                        via: Via::Deadline,
                        ..Given::default()
                    };
                    other.take(cancel, questions);
                }
                _ => continue,
            }
            Question::save(&other, writes);
            sent.push(other);
        }
        self.accepted.iter().for_each(|question| Question::save_answered(question, writes));

        let has_result = |question: &Stored| {
            let call_id = &question.interrupt.tool_call_id;
            call_id.is_some()
                && request.input.messages.iter().any(|message| message.tool_call_id == *call_id)
        };
        if self.are_all_results && sent.iter().all(has_result) {
            return Delivery::default();
        }
        sent.extend(self.accepted);
        sent.sort_by(|one, other| (one.asked_at, &one.id).cmp(&(other.asked_at, &other.id)));
        Delivery::of(
            sent.iter()
                .filter_map(|question| Some((&question.interrupt, question.resume_entry()?))),
        )
    }
}

/// Whether the agent's last message makes a new call under the id that `question` was about.
fn is_called_anew(question: &Question, history: &Known) -> bool {
    let last = history.messages.iter().rfind(|message| message.role == Role::Assistant);
    last.is_some_and(|last| {
        let mut calls = last.tool_calls.iter().flatten();
        question.last_message.as_ref() != Some(&last.id)
            && calls.any(|call| call["id"].as_str() == question.interrupt.tool_call_id.as_deref())
    })
}
