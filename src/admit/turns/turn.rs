//! One request for a turn, with its thread as it was read.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use serde_json::{Value, value::RawValue};

use super::{
    answers::{Sorted, last_said},
    known::Known,
    outgoing,
};
use crate::{
    admit::{Plan, Request},
    budget,
    protocol::{Event, Message, Role, json, pause::Delivery},
    question::{Answer, Question, words},
    run::{Engine, NewRun, Refusal, RunRecord, RunSpec, RunStatus},
    store::{Batch, StoreError, Versioned},
    thread::{Conversation, Memory, Merged, Snapshot, Thread, View},
};

pub struct Turn<'a> {
    pub engine: &'a Engine,
    pub request: Request<'a>,
    stored_thread: Option<Versioned<Thread>>,
    pub thread: Thread,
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
        let keeps_id = engine.agent(agent).is_some_and(|agent| agent.keeps_thread_ids());
        let thread = stored_thread.as_deref().cloned().unwrap_or_else(|| Thread {
            agent_thread_id: keeps_id.then(|| input.thread_id.clone()),
            ..Thread::new(agent, &input.thread())
        });
        let last_run = engine.find(user, thread.last_run.as_ref()).await?;
        let conversation = match stored_thread {
            Some(_) => Conversation::read(store, user, &thread, None).await?,
            None => Conversation::begin(&thread),
        };
        let stored = conversation.snapshot().await?;
        budget::charge(stored.bytes()).await?;
        let transcript = Known::new(stored.messages.parse());
        let mut questions = if may_answer || transcript.may_differ_on_calls(input) {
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
        // An answer that contradicts a held one stops the request, since its client would take a
        // success to mean that its own answer was sent.
        if let Some(overruled) = sorted.contradicts_held().filter(|_| only_answers) {
            return self.turn_away(&[overruled], is_alone).await;
        }
        if sorted.spoils_a_pause() {
            return self.ask_for_yes_or_no(is_alone);
        }
        if self.last_run.as_ref().is_some_and(|run| run.status == RunStatus::Running) {
            return Err(Refusal::ThreadBusy);
        }

        // A client that answers and lacks a message is behind, and has not dropped it.
        let may_drop = !only_answers || sorted.only_cancels();
        let cut_calls =
            if may_drop { outgoing::cut_calls(&input.messages) } else { HashSet::new() };
        let results = sorted.results(&input.messages, &self.transcript, &self.questions);
        let mut sent = Cow::Borrowed(&input.messages[..]);
        let has_calls = results.have_calls_in(&input.messages);
        if has_calls {
            results.put_in(&mut sent);
        }
        let Merged { messages, mut replaced } =
            self.merge(&sent, may_drop && !results.is_behind, &cut_calls);
        let mut messages = Cow::Owned(messages);
        replaced.extend(results.put_in(&mut messages));
        let mut messages = messages.into_owned();
        let (mut conversation, mut writes) = (self.conversation.clone(), Batch::default());
        conversation.note_replaced(&replaced);
        let endings = &mut conversation.history.endings;
        if only_answers {
            endings.keep_in_place(|| self.transcript.messages.clone(), &messages);
        } else {
            endings.drop_replaced(&replaced);
            endings.drop_repeated(&messages);
            self.supersede_edited(&messages, &replaced, &sorted, &mut writes).await?;
        }

        let wants_all =
            !self.engine.agent(request.agent).is_some_and(|agent| agent.takes_partial_resume());
        let reveals_pauses = is_alone || (!input.resume.is_empty() && sorted.accepts_any_of_ours());
        let mut delivery = Delivery::default();
        if wants_all && !sorted.is_complete(&self.questions) {
            sorted.hold(&self.questions, only_answers, &mut writes);
            if only_answers {
                let run = self.keep_waiting(conversation, &messages, writes)?;
                return Ok(NewRun { reveals_pauses, ..run }.into());
            }
        } else {
            let written_in = sorted.messages(&self.questions, &messages);
            conversation
                .history
                .answers
                .extend(written_in.iter().map(|message| message.id.clone()));
            messages.extend(written_in);
            delivery = sorted.send(request, &self.questions, wants_all, &mut writes);
        }
        // The agent gets the thread's messages if the client's lack a result's call, or lack what
        // the agent has done since, which it might otherwise do again.
        let changed = match &sent {
            _ if results.is_behind || !has_calls => Some(&messages[..]),
            Cow::Owned(sent) => Some(&sent[..]),
            Cow::Borrowed(_) => None,
        };
        let delivery = (!answers.is_empty() || !delivery.resume.is_empty()).then_some(delivery);
        let spec = RunSpec {
            tracks_interrupts: input.tracks_interrupts() || !answers.is_empty(),
            task: outgoing::task(input, body, changed, delivery, &cut_calls),
            ..RunSpec::new(request.run_id)
        };
        let run = NewRun { reveals_pauses, ..self.start(conversation, messages, spec, writes) };
        Ok(Plan::Start { run, others: Vec::new(), restate: results.is_behind })
    }

    fn merge(&self, sent: &[Message], may_drop: bool, cut_calls: &HashSet<&str>) -> Merged {
        let input = self.request.input;
        let mut sent = Message::all_well_formed(sent.to_vec());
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
                question.edited_out_by = Some(self.request.run_id.to_owned());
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
        let thread = Thread {
            last_run: Some(run_id.to_owned()),
            opening: Thread::opening_of(&messages),
            ..self.thread.clone()
        };
        writes.save(self.stored_thread.clone(), thread);
        conversation.history.turn = Some(run_id.to_owned());
        let spec = RunSpec {
            start: Snapshot { state: self.state(), ..Snapshot::default() },
            muted_messages: conversation.history.muted_messages.clone(),
            memory: Memory::Everything,
            agent_thread_id: self.thread.agent_thread_id.clone(),
            ..spec
        };
        NewRun {
            agent: agent.to_owned(),
            thread_id: self.thread.id.clone(),
            client_run_id: input.run_id.clone(),
            subject: Some(self.thread.subject.clone()),
            parent: self.thread.parent.clone(),
            dialect: input.dialect(),
            reveals_pauses: false,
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
    ) -> Result<NewRun, Refusal> {
        let thread = self.stored_thread.as_ref().ok_or(Refusal::QuestionNotFound)?;
        let (_, kept) = conversation.save(messages, self.state(), writes.update(thread));
        if !self.engine.settings.has_room_for(&kept) {
            return Err(Refusal::ThreadFull);
        }
        Ok(NewRun { writes, ..self.narration(&[]) })
    }

    pub fn narration(&self, events: &[Event]) -> NewRun {
        let Request { agent, input, run_id, .. } = self.request;
        NewRun::narration(run_id, agent, self.subject(), input, events)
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

    pub fn subject(&self) -> Option<String> {
        self.stored_thread.as_ref().map(|thread| thread.subject.clone())
    }
}
