//! The remote agent's runs: its own, and subtasks inside another agent's.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use serde_json::{Value, json, value::RawValue};

use super::{Settings, request::Request, upstream::Upstream};
use crate::{
    offload,
    outbound::Connect,
    protocol::{
        Envelope, Event, Guard, Interrupt, MAX_OPEN, Message, MessageList, Outcome, Role, Unwanted,
        VERSION, json,
        pause::{MAX_INTERRUPTS, Pause, PauseFinder},
    },
    run::{Agent, Ending, Failure, Finalizer, Halt, Run, Subtask, Verdict},
    store::StoreError,
};

/// An agent that has lost its pause, say in a restart, seldom says so.
const AFTER_AN_ANSWER: &str = "(The agent failed on the answer, and may have forgotten its question. Answer again, or cancel the question to go on.)";

pub struct RemoteAgent {
    upstream: Upstream,
}

impl RemoteAgent {
    pub fn new(settings: Settings, connect: Connect) -> reqwest::Result<Self> {
        Ok(Self { upstream: Upstream::new(settings, connect)? })
    }

    /// `before` gives the messages that the agent begins with.
    async fn call(
        &self,
        run: &Run,
        mut request: Request,
        before: impl FnOnce() -> Vec<Message> + Send,
    ) -> Relayed {
        let (mut verdict, announcements, terminal) =
            match self.upstream.call(run, &mut request).await {
                Ok((terminal, finder)) => {
                    let pause =
                        Box::pin(self.pause_of(run, terminal.event(), finder, before)).await;
                    let verdict = verdict_of(run, terminal.event(), pause.interrupts);
                    (verdict, pause.announcements, Some(terminal))
                }
                Err(failure) => (Verdict::Failed(failure), HashMap::new(), None),
            };
        if let (Verdict::Failed(failure), true) =
            (&mut verdict, request.is_answer && terminal.is_some())
        {
            failure.message = format!("{} {AFTER_AN_ANSWER}", failure.message.trim_end());
        }
        let loss = self.loss(run, &verdict);
        let answers_stand = loss.is_some();
        Relayed {
            verdict: loss.map_or(verdict, Verdict::Failed),
            answers_stand,
            announcements,
            terminal,
            continuation: request.continuation,
        }
    }

    /// Finds what the agent is waiting for. Its unanswered calls count as questions only if it
    /// raised no interrupt, by its outcome or by an event.
    async fn pause_of(
        &self,
        run: &Run,
        terminal: &Event,
        finder: PauseFinder,
        before: impl FnOnce() -> Vec<Message> + Send,
    ) -> Pause {
        let tools = &self.upstream.settings.ask_tools;
        match terminal {
            Event::RunFinished { outcome: Some(Outcome::Interrupt { interrupts }), .. } => {
                finder.with_interrupts(interrupts)
            }
            _ if finder.has_events() => finder.on_events(),
            _ if tools.is_empty() => Pause::default(),
            _ => {
                let find = || finder.on_calls(tools, &before(), &run.transcript().messages);
                offload::run(&run.user, run.weight(), find).await
            }
        }
    }

    /// LangGraph takes the answer to a pause that it has lost for the start of an empty thread, and
    /// ends in success on a snapshot of that.
    async fn fail_if_forgotten(&self, run: &Run, relayed: &mut Relayed) {
        let restore = || {
            let history = run.history();
            let is_forgotten = is_unrelated(&history, &run.transcript().messages);
            run.emit(is_forgotten.then(|| Event::snapshot(history)));
            is_forgotten
        };
        if offload::run(&run.user, run.weight(), restore).await {
            let what = "has forgotten this conversation, so it seems not to have acted on the answer. Ask it again";
            relayed.verdict = Verdict::Failed(self.upstream.failure("upstream_forgot", what));
            relayed.answers_stand = true;
        }
    }

    /// Why a run that the agent finished must end in an error all the same. A pause is kept unless
    /// its calls are missing, since the agent waits on it either way.
    fn loss(&self, run: &Run, verdict: &Verdict) -> Option<Failure> {
        let what = match verdict {
            Verdict::Done | Verdict::Paused(_) if run.check_guard(Guard::has_overflowed) => {
                format!(
                    "had more than {MAX_OPEN} messages, calls and steps open at once, which is the limit"
                )
            }
            Verdict::Done if run.check_guard(|guard| guard.has_lost_content) => {
                "sent content that could not be read or placed, so its reply is incomplete"
                    .to_owned()
            }
            _ => return None,
        };
        Some(self.upstream.failure("upstream_invalid", &what))
    }
}

#[async_trait]
impl Agent for RemoteAgent {
    fn name(&self) -> &str {
        &self.upstream.settings.name
    }

    fn description(&self) -> &str {
        &self.upstream.settings.description
    }

    fn unwanted(&self) -> Unwanted {
        self.upstream.settings.unwanted.clone()
    }

    fn takes_partial_resume(&self) -> bool {
        self.upstream.settings.partial_resume
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn keeps_thread_ids(&self) -> bool {
        self.upstream.settings.keep_thread_ids
    }

    /// The task is the request to send.
    async fn work(&self, run: &Run) -> Result<Box<dyn Finalizer>, StoreError> {
        let alias =
            run.spec.agent_thread_id.as_deref().or(run.subject.as_deref()).unwrap_or(&run.id);
        let state = run.spec.start.state.as_deref();
        let request = run.take_task().and_then(|task| Request::new(&task, state, alias));
        let unreadable =
            || StoreError::Invalid(format!("the task of run {} cannot be read", run.id));
        let request = request.ok_or_else(unreadable)?;
        let is_answer = request.is_answer;
        let mut relayed = self.call(run, request, || run.history()).await;
        if is_answer && matches!(relayed.verdict, Verdict::Done) {
            Box::pin(self.fail_if_forgotten(run, &mut relayed)).await;
        }
        Ok(Box::new(relayed))
    }

    fn halted(&self, halt: Halt) -> Box<dyn Finalizer> {
        Box::new(Verdict::from(halt))
    }

    async fn assist(&self, run: &Run, subtask: Subtask) -> Verdict {
        let Subtask { thread_id, messages, state, answers } = subtask;
        let task = json::to_shared(&json!({
            "runId": run.new_id(),
            "protocolVersion": VERSION,
            "messages": messages,
            "state": state,
            "resume": answers.resume,
            "forwardedProps": answers.command.map(|command| json!({"command": command})),
        }));
        let Some(request) = Request::new(&task, None, &thread_id) else {
            return Halt::Crashed.into();
        };
        let before = MessageList::of(&messages);
        drop((task, messages, state));
        // The agent knows only the subtask, so its snapshot would wipe the rest of the client's thread.
        let mut unwanted = self.unwanted();
        unwanted.events.push("MESSAGES_SNAPSHOT".to_owned());
        run.begin_visit(self.name(), unwanted);
        self.call(run, request, || before.parse()).await.verdict
    }
}

/// Whether `after` is only an agent's words, none of which were there `before`. An agent that
/// renames or summarises its messages keeps something of its user's or of a tool's.
fn is_unrelated(before: &[Message], after: &[Message]) -> bool {
    let known: HashSet<_> = before.iter().map(|message| &message.id).collect();
    // An agent whose snapshots never hold its user's words has left a thread that begins with its own.
    let first = before.iter().find(|message| matches!(message.role, Role::User | Role::Assistant));
    first.is_some_and(|message| message.role == Role::User)
        && !after.is_empty()
        && after
            .iter()
            .all(|message| message.role == Role::Assistant && !known.contains(&message.id))
}

fn verdict_of(run: &Run, terminal: &Event, interrupts: Vec<Interrupt>) -> Verdict {
    if let Event::RunFinished { usage, .. } | Event::RunError { usage, .. } = terminal {
        usage.iter().cloned().for_each(|usage| run.add_usage(usage));
    }
    match terminal {
        Event::RunError { message, code, .. } => {
            Verdict::Failed(Failure::new(code.as_deref().unwrap_or("upstream_error"), message))
        }
        Event::RunFinished { outcome: Some(Outcome::Cancelled), .. } => Verdict::Cancelled,
        _ if interrupts.len() > MAX_INTERRUPTS => Verdict::Failed(Failure::new(
            "upstream_invalid",
            format!("The agent raised more than {MAX_INTERRUPTS} interrupts at once."),
        )),
        _ if interrupts.is_empty() => Verdict::Done,
        _ => Verdict::Paused(interrupts),
    }
}

struct Relayed {
    verdict: Verdict,
    /// The agent finished its work, even if the run does not end well.
    answers_stand: bool,
    announcements: HashMap<String, Value>,
    terminal: Option<Envelope>,
    continuation: Arc<RawValue>,
}

#[async_trait]
impl Finalizer for Relayed {
    async fn ending(&self, run: &Run) -> Result<Ending, StoreError> {
        let mut ending = Ending::of_turn(run, self.verdict.clone());
        for question in &mut ending.asks {
            question.announced_by = self.announcements.get(&question.interrupt.id).cloned();
        }
        Ok(Ending {
            answers_stand: self.answers_stand,
            terminal: self.terminal.clone(),
            continuation: (!ending.asks.is_empty()).then(|| self.continuation.clone()),
            ..ending
        })
    }
}
