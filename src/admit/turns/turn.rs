//! One request for a turn, with its thread as it was read.

use std::{collections::HashSet, sync::Arc};

use serde_json::{Value, value::RawValue};

use super::{
    answers::{Known, Sorted, last_said},
    outgoing, stale,
    words::words,
};
use crate::{
    admit::{Plan, Request},
    budget,
    protocol::{Event, Message, Role, json},
    question::{Answer, Question, Ruling},
    run::{Engine, NewRun, Refusal, RunRecord, RunSpec, RunStatus},
    store::{Batch, StoreError, Versioned, new_id},
    thread::{Conversation, Memory, Merged, Snapshot, Thread, View},
};

pub struct Turn<'a> {
    engine: &'a Engine,
    request: Request<'a>,
    stored_thread: Option<Versioned<Thread>>,
    thread: Thread,
    last_run: Option<Versioned<RunRecord>>,
    pub conversation: Conversation,
    pub stored: Snapshot,
    pub transcript: Known,
    pub questions: Vec<Versioned<Question>>,
}

impl<'a> Turn<'a> {
    /// The thread is read first, and written with the run. Any run admitted since makes that fail.
    pub async fn read(
        engine: &'a Engine,
        request: Request<'a>,
        may_answer: bool,
    ) -> Result<Self, StoreError> {
        let (Request { user, agent, input, .. }, store) = (request, &engine.store);
        let stored_thread = Thread::get(store, user, agent, &input.thread()).await?;
        let thread = stored_thread
            .as_deref()
            .cloned()
            .unwrap_or_else(|| Thread::new(agent, &input.thread()));
        let last_run = engine.find(user, thread.last_run.as_ref()).await?;
        let conversation = match stored_thread {
            Some(_) => Conversation::read(store, user, &thread, None).await?,
            None => Conversation::begin(&thread),
        };
        let stored = conversation.snapshot().await?;
        budget::charge(stored.bytes()).await?;
        let transcript = Known::new(stored.messages.parse());
        let mut questions = if may_answer {
            Question::about(store, user, &thread.subject).await?
        } else {
            Vec::new()
        };
        // An agent's snapshot can drop a message, and then no client could show that it has seen it.
        for question in &mut questions {
            question.last_message.take_if(|id| !transcript.holds(id));
        }
        Ok(Self {
            engine,
            request,
            stored_thread,
            thread,
            last_run,
            conversation,
            stored,
            transcript,
            questions,
        })
    }

    /// `body` is what the agent is to be sent. `is_alone` if the answer came on its own, in which
    /// case one that is stale is an error and not a run.
    pub async fn plan(
        &self,
        answers: &[Answer<'_>],
        body: &Value,
        is_alone: bool,
    ) -> Result<Plan, Refusal> {
        let (request, input) = (&self.request, self.request.input);
        let sorted = Sorted::of(request, answers, &self.transcript, &self.questions);
        let only_answers =
            (sorted.accepts_any() || !sorted.stale.is_empty()) && !self.has_news(answers);
        if only_answers && !sorted.accepts_any() {
            return self.turn_away(&sorted.stale, is_alone).await;
        }
        // Its client would take a success to mean that its own answer was the one sent.
        if let Some(overruled) = sorted.contradicts_held().filter(|_| only_answers) {
            return self.turn_away(&[overruled], is_alone).await;
        }
        if self.last_run.as_ref().is_some_and(|run| run.status == RunStatus::Running) {
            return Err(Refusal::ThreadBusy);
        }

        // A client that answers and lacks a message is behind, and has not dropped it.
        let may_drop = !only_answers || sorted.only_cancels();
        let cut_calls =
            if may_drop { outgoing::cut_calls(&input.messages) } else { HashSet::new() };
        let Merged { mut messages, replaced } = self.merge(may_drop, &cut_calls);
        let (mut conversation, mut writes) = (self.conversation.clone(), Batch::default());
        conversation.note_replaced(&replaced);
        if !only_answers {
            self.supersede_edited(&messages, &replaced, &sorted, &mut writes).await?;
        }

        let wants_all =
            !self.engine.agent(request.agent).is_some_and(|agent| agent.takes_partial_resume());
        let mut resume = Vec::new();
        if wants_all && !sorted.is_complete(&self.questions) {
            sorted.hold(&self.questions, only_answers, &mut writes);
            if only_answers {
                return self.keep_waiting(conversation, &messages, writes);
            }
        } else {
            let written_in = sorted.messages(&self.questions, &messages);
            conversation
                .history
                .answers
                .extend(written_in.iter().map(|message| message.id.clone()));
            messages.extend(written_in);
            resume = sorted.send(request, &self.questions, wants_all, &mut writes);
        }
        let spec = RunSpec {
            tracks_interrupts: input.tracks_interrupts() || !answers.is_empty(),
            task: outgoing::task(input, body, &resume, &cut_calls),
            ..RunSpec::new(request.run_id)
        };
        Ok(self.start(conversation, messages, spec, writes).into())
    }

    fn merge(&self, may_drop: bool, cut_calls: &HashSet<&str>) -> Merged {
        let input = self.request.input;
        let mut sent = Message::all_well_formed(input.messages.clone());
        sent.retain_mut(|message| message.drop_calls(|id| cut_calls.contains(id)));
        let answers = &self.conversation.history.answers;
        View { sent: &sent, dialect: input.dialect(), answers, may_drop }
            .merge(&self.transcript.messages)
    }

    /// Closes the questions that an edit or a regenerated reply has taken out of the thread, so
    /// that nobody approves what its user has taken back. A client that is merely behind closes none.
    async fn supersede_edited(
        &self,
        messages: &[Message],
        replaced: &[Message],
        sorted: &Sorted<'_>,
        writes: &mut Batch,
    ) -> Result<(), StoreError> {
        let is_edit = replaced.iter().any(|message| message.role == Role::User)
            || messages.iter().all(|message| self.transcript.holds(&message.id));
        if replaced.is_empty() || !is_edit {
            return Ok(());
        }
        let is_gone = |id: &String| {
            self.transcript.holds(id) && messages.iter().all(|message| message.id != *id)
        };
        for mut question in
            Question::waiting(&self.engine.store, self.request.user, &self.thread.subject).await?
        {
            let is_answered = self
                .questions
                .iter()
                .any(|other| other.shares_pause_with(&question) && sorted.accepts(other));
            if !is_answered && question.last_message.as_ref().is_some_and(is_gone) {
                question.supersede();
                Question::save(&question, writes);
            }
        }
        Ok(())
    }

    fn start(
        &self,
        mut conversation: Conversation,
        messages: Vec<Message>,
        spec: RunSpec,
        mut writes: Batch,
    ) -> NewRun {
        let Request { agent, input, run_id, .. } = self.request;
        writes.save(
            self.stored_thread.clone(),
            Thread { last_run: Some(run_id.to_owned()), ..self.thread.clone() },
        );
        conversation.history.turn = Some(run_id.to_owned());
        let spec = RunSpec {
            start: Snapshot { state: self.state(), ..Snapshot::default() },
            muted_messages: conversation.history.muted_messages.clone(),
            memory: Memory::Everything,
            ..spec
        };
        NewRun {
            agent: agent.to_owned(),
            thread_id: self.thread.id.clone(),
            client_run_id: input.run_id.clone(),
            subject: Some(self.thread.subject.clone()),
            dialect: input.dialect(),
            messages,
            conversation: Some(conversation),
            spec,
            writes,
        }
    }

    fn state(&self) -> Option<Arc<RawValue>> {
        self.request.input.state.as_ref().map(json::to_shared).or(self.stored.state.clone())
    }

    /// Keeps what came with held answers, and ends on the questions that are still open. It does
    /// not take the thread's turn, so the next answer need not wait for it.
    fn keep_waiting(
        &self,
        conversation: Conversation,
        messages: &[Message],
        mut writes: Batch,
    ) -> Result<Plan, Refusal> {
        let thread = self.stored_thread.as_ref().ok_or(Refusal::QuestionNotFound)?;
        let (_, kept) = conversation.save(messages, self.state(), writes.update(thread));
        if !self.engine.settings.has_room_for(&kept) {
            return Err(Refusal::ThreadFull);
        }
        Ok(NewRun { writes, ..self.narration(&[]) }.into())
    }

    fn narration(&self, events: &[Event]) -> NewRun {
        let Request { agent, input, run_id, .. } = self.request;
        NewRun::narration(run_id, agent, self.subject(), input, events)
    }

    /// For a request that has nothing new for the agent.
    async fn turn_away(&self, stale: &[Ruling<'_>], is_alone: bool) -> Result<Plan, Refusal> {
        let (Request { user, agent, input, .. }, subject) = (self.request, self.subject());
        match (stale, is_alone) {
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
            ([ruling, ..], true) => return Err(stale::refusal(*ruling)),
            _ => {}
        }
        let text = stale.iter().map(stale::explain).collect::<Vec<_>>().join("\n");
        // A client that is behind must catch up, or its next turn would show the agent a call with
        // no result, and its next answer would be as stale as this one.
        let held: HashSet<_> = input.messages.iter().map(|message| &message.id).collect();
        let is_missed =
            |message: &Message| message.role != Role::User && !held.contains(&message.id);
        let is_behind = !held.is_empty() && self.transcript.messages.iter().any(is_missed);
        let messages = if is_behind { self.transcript.messages.clone() } else { Vec::new() };
        Ok(NewRun { messages, ..self.narration(&Event::text(&new_id(), agent, &text)) }.into())
    }

    /// Whether the request ends in a message that is no answer, and that the agent has not had.
    fn has_news(&self, answers: &[Answer<'_>]) -> bool {
        let input = self.request.input;
        let (Some(last), Some(said)) = (input.messages.last(), last_said(input)) else {
            return false;
        };
        let is_known = self
            .transcript
            .messages
            .iter()
            .any(|known| known.id == last.id && known.text() == said);
        !is_known
            && answers
                .iter()
                .flat_map(|answer| words(answer.payload.as_ref()))
                .all(|text| text != said)
    }

    fn subject(&self) -> Option<String> {
        self.stored_thread.as_ref().map(|thread| thread.subject.clone())
    }
}
