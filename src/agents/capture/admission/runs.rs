//! The runs that captures and answers start, with the facts that are committed as they are admitted.

use std::collections::HashSet;

use super::{
    Captures,
    effect::{Effect, Reply},
};
use crate::{
    admit::Request,
    agents::capture::{
        AGENT, mention_thread,
        task::{Job, Task},
    },
    classify::CLASSIFIER,
    ids::RunId,
    inbox::{Item, LastAnswer, Status},
    protocol::{Message, ResumeEntry, ResumeStatus, Role, RunInput, json},
    question::{Cue, Given, Question, Via},
    run::{NewRun, Refusal, RunSpec},
    store::{Batch, StoreError, Versioned},
    thread::{Memory, Snapshot},
};

impl Captures {
    /// A separate run for one of a request's other answers, since the client follows only one run.
    /// There is none if the answer changes nothing.
    pub(super) async fn run_aside(
        &self,
        request: &Request<'_>,
        reply: &Reply<'_>,
    ) -> Result<Option<NewRun>, Refusal> {
        let input = &RunInput { run_id: request.input.run_id.clone(), ..RunInput::default() };
        let request = Request { input, run_id: &RunId::fresh(), ..*request };
        Ok(match reply.effect(&self.inbox.buckets)? {
            Effect::Repeat(_) | Effect::Refuse(_) => None,
            effect => Some(self.run_for(&request, reply, effect, Vec::new()).await?),
        })
    }

    /// The answer is stored, and its question closed, in the commit that admits its run.
    pub(super) async fn run_for(
        &self,
        request: &Request<'_>,
        reply: &Reply<'_>,
        effect: Effect<'_>,
        alongside: Vec<String>,
    ) -> Result<NewRun, StoreError> {
        let Request { user, run_id, .. } = *request;
        let mut writes = Batch::default();
        let Some(mut item) = reply.item.clone() else {
            return Ok(new_run(request, Job::Report, None, alongside, writes));
        };
        let (said, message_id) =
            (reply.words.text().unwrap_or_default(), reply.message_id.as_deref());
        let (job, text) = match effect {
            Effect::File(bucket) => {
                item.note_answer(said, message_id);
                let given = Given {
                    payload: reply.answer.payload.clone(),
                    run_id: Some(run_id.to_owned()),
                    via: reply.answer.via,
                    ..Given::default()
                };
                self.inbox.file(user, &mut item, bucket, given, &mut writes).await?;
                (Job::Report, Some(bucket))
            }
            Effect::Reconsider(text, question) => {
                item.note_answer(said, message_id);
                if let Some(question) = question {
                    reply.give_to(question.clone(), &mut item, run_id, &mut writes);
                }
                item.set_status(Status::Processing);
                (Job::Reconsider { typed: request.submission.cue == Cue::Words }, Some(text))
            }
            Effect::Withdraw(question) | Effect::Dismiss(question) => {
                let dismissal = matches!(effect, Effect::Dismiss(_)).then_some(said);
                let mut question = question.clone();
                // An answer that comes too late only shows that the deadline has passed.
                let is_late = reply.words.text().is_some() && dismissal.is_none();
                let via = if is_late { Via::Deadline } else { reply.answer.via };
                let cancel = Given {
                    status: ResumeStatus::Cancelled,
                    run_id: Some(run_id.to_owned()),
                    via,
                    ..Given::default()
                };
                question.take(cancel, &reply.questions);
                Question::save_answered(&question, &mut writes);
                if item.status != Status::Pending {
                    return Ok(new_run(request, Job::Report, Some(&item), alongside, writes));
                }
                reply.end_held(&item, Question::supersede, &mut writes);
                if let Some(words) = dismissal {
                    item.note_answer(words, message_id);
                }
                item.set_status(Status::Unresolved);
                (Job::Report, dismissal)
            }
            Effect::Repeat(_) | Effect::Refuse(_) => {
                return Ok(new_run(request, Job::Report, Some(&item), alongside, writes));
            }
        };
        if let Some(text) = text {
            item.last_answer = Some(LastAnswer {
                text: text.to_owned(),
                run_id: run_id.to_owned(),
                failed: false,
            });
        }
        item.run_id = Some(run_id.to_owned());
        writes.update(&item);
        Ok(new_run(request, job, Some(&item), alongside, writes))
    }
}

impl Reply<'_> {
    /// A remote agent's interrupts are asked in turn, and each answer is held until the last.
    fn give_to(
        &self,
        mut question: Versioned<Question>,
        item: &mut Item,
        run_id: &RunId,
        writes: &mut Batch,
    ) {
        let given = self.answer.given(&question, run_id);
        question.take(given, &self.questions);
        if let Some(delegation) = &mut item.delegation
            && let Some((interrupt, entry)) = delegation.unanswered().zip(question.resume_entry())
        {
            delegation.answers.push(ResumeEntry { interrupt_id: interrupt.id.clone(), ..entry });
            match delegation.unanswered() {
                Some(_) => question.hold(),
                None => self.end_held(item, Question::release, writes),
            }
        }
        Question::save_answered(&question, writes);
    }

    fn end_held(&self, item: &Item, end: fn(&mut Question), writes: &mut Batch) {
        let held = self
            .questions
            .iter()
            .filter(|question| question.is_held() && question.subject.as_ref() == Some(&item.id));
        for mut question in held.cloned() {
            end(&mut question);
            Question::save(&question, writes);
        }
    }
}

pub fn new_run(
    request: &Request<'_>,
    job: Job,
    item: Option<&Item>,
    alongside: Vec<String>,
    writes: Batch,
) -> NewRun {
    let task = Task::new(job, item.map(|item| item.id.clone()), alongside);
    run_of(request, task, item, writes)
}

pub fn run_of(request: &Request<'_>, task: Task, item: Option<&Item>, mut writes: Batch) -> NewRun {
    let Request { input, run_id, .. } = *request;
    item.iter().for_each(|item| mention_thread(item, &mut writes));
    let task = Task { cue: request.submission.cue, ..task };
    let own = item.map(messages_of).unwrap_or_default();
    let spec = RunSpec {
        start: Snapshot { state: input.state.as_ref().map(json::to_shared), ..Snapshot::default() },
        tracks_interrupts: input.tracks_interrupts(),
        // Only a run that changed the item adds to the thread. A split item's run adds nothing,
        // since its part would replace the whole capture's message.
        memory: if item
            .is_some_and(|item| item.run_id.as_ref() == Some(run_id) && item.split.is_none())
        {
            Memory::Own(own.iter().map(|message| message.id.clone()).collect())
        } else {
            Memory::Nothing
        },
        task: json::to_shared(&task),
        ..RunSpec::new(run_id)
    };
    let thread_id = item
        .filter(|_| input.thread_id.is_empty())
        .map_or_else(|| input.thread(), |item| item.thread_id.clone());
    NewRun {
        agent: AGENT.to_owned(),
        thread_id,
        client_run_id: input.run_id.clone(),
        subject: task.item_id,
        parent: None,
        dialect: input.dialect(),
        reveals_pauses: false,
        messages: merged(&input.messages, &own),
        conversation: None,
        spec,
        writes,
    }
}

/// The capture, and each question that has its answer.
fn messages_of(item: &Item) -> Vec<Message> {
    // A recording has no message until it is transcribed.
    let mut own = Vec::from_iter(
        (!item.as_sent().is_empty())
            .then(|| Message::user(item.message_id.clone(), item.as_sent())),
    );
    let asker = item.delegation.as_ref().map_or(CLASSIFIER, |delegation| &delegation.agent);
    for exchange in &item.exchanges {
        if let (Some(answer), Some(answer_id)) = (&exchange.answer, &exchange.answer_message_id) {
            let question = Message::user(exchange.question_message_id.clone(), &exchange.question);
            // A question whose answer failed may have a second one.
            if own.iter().all(|message| message.id != question.id) {
                own.push(Message {
                    role: Role::Assistant,
                    name: Some(asker.to_owned()),
                    ..question
                });
            }
            own.push(Message::user(answer_id.clone(), answer));
        }
    }
    own
}

/// The client's messages and the item's own, each once. Clients resend all of a transcript or none.
fn merged(sent: &[Message], own: &[Message]) -> Vec<Message> {
    let holds_capture =
        own.first().is_some_and(|capture| sent.iter().any(|message| message.id == capture.id));
    let (first, then) = if holds_capture { (sent, own) } else { (own, sent) };
    let known: HashSet<_> = first.iter().map(|message| &message.id).collect();
    first
        .iter()
        .chain(then.iter().filter(|message| !known.contains(&message.id)))
        .cloned()
        .collect()
}
