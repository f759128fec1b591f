//! The loop that takes the panel from step to step, storing each.

use futures_util::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use serde_json::{Value, json};

use super::{
    Panel,
    board::Board,
    documents,
    filler::{Filled, FormFiller},
    forms::Form,
    lines::{self, Line},
    progress::{PHASES, Progress, Purpose, Step, Waiting},
};
use crate::{
    agents::brainstorm::{
        PANEL, Session,
        round::{Poll, Round},
    },
    model::{Model, ModelError},
    protocol::{Event, ResumeStatus, RunInput},
    run::{Failure, Run, Verdict},
    store::{MayConflict, StoreError},
};

pub struct Machine<'a> {
    pub panel: &'a Panel,
    pub filler: FormFiller<'a>,
    pub run: &'a Run,
    pub progress: Progress,
    /// Paths with their contents, and words, to be stored and then said.
    pub files: Vec<(String, String)>,
    pub words: Vec<Line>,
    pub board: Board,
    /// The phase whose step is open in the stream.
    phase: Option<usize>,
    tokens_spent: u64,
}

/// Why the panel goes no further in this run.
pub enum Stop {
    /// The user is told this, and the run finishes.
    Saying(String),
    Failed(Failure),
    /// The model failed, for this reason.
    Model(String),
    Store(StoreError),
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        Self::Model(error.to_string())
    }
}

impl MayConflict for Stop {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(StoreError::Conflict))
    }
}

impl<'a> Machine<'a> {
    pub async fn load(
        panel: &'a Panel,
        model: &'a Model,
        run: &'a Run,
    ) -> Result<Self, StoreError> {
        let subject = run.subject.clone().unwrap_or_default();
        let stored = Progress::read(&panel.store, run).await?;
        let mut progress = stored.unwrap_or(Progress { subject, ..Progress::default() });
        progress.running.clear();
        Ok(Self {
            panel,
            filler: FormFiller { model, run, prompts: &panel.settings.prompts },
            run,
            progress,
            files: Vec::new(),
            words: Vec::new(),
            board: Board::default(),
            phase: None,
            tokens_spent: 0,
        })
    }

    pub async fn drive(mut self) -> Result<Verdict, StoreError> {
        let verdict = match self.advance().await {
            Ok(verdict) => verdict,
            Err(Stop::Saying(text)) => {
                self.say_now(text);
                Verdict::Done
            }
            Err(Stop::Model(error)) => {
                let phase = PHASES.get(self.progress.step.phase()).map_or("", |(name, _)| name);
                let message = format!(
                    "The panel stopped in its phase {phase:?}, because {error}. Its work is kept, and any message carries on."
                );
                Verdict::Failed(Failure::new("model_unavailable", message))
            }
            Err(Stop::Failed(failure)) => Verdict::Failed(failure),
            Err(Stop::Store(error)) => return Err(error),
        };
        self.enter(None);
        Ok(verdict)
    }

    async fn advance(&mut self) -> Result<Verdict, Stop> {
        self.take_input().await?;
        self.board.show(self.run, &self.progress);
        loop {
            let (reached, redone) = (self.progress.step, self.progress.step_to_redo());
            if let (None, Some(Waiting { round, recommended, .. })) =
                (redone, &self.progress.waiting)
            {
                self.say_now(round.text());
                return Ok(Verdict::Paused(vec![round.interrupt_recommending(*recommended)]));
            }
            let step = redone.unwrap_or(reached);
            self.enter(Some(step.phase()));
            let next = match step {
                Step::Route => self.route(),
                Step::PickRole => self.pick_role(),
                Step::PickSession => self.pick_session().await?,
                Step::OpenSession => self.open_session().await?,
                Step::Terms => self.define_terms().await?,
                Step::TopicQuestions => self.ask_about_the_topic().await?,
                Step::PickRoles => self.pick_roles().await?,
                Step::RoleQuestions(position) => self.ask_for_role(position).await?,
                Step::Conflicts => self.ask_about_conflicts().await?,
                Step::FinalCheck => self.check_finally(),
                Step::Guidance => self.write_guidance().await?,
                Step::Analyses => self.analyse().await?,
                Step::Sketches => self.sketch().await?,
                Step::Synthesis => self.synthesise().await?,
                Step::Improvements(_) => self.offer_improvements(),
                Step::Specs => self.write_specs(),
                Step::Review => self.review().await?,
                Step::Done => return Ok(Verdict::Done),
            };
            self.progress.step = if redone.is_some() { reached } else { next };
            if self.progress.command.yes {
                self.hear(&Value::Null);
            }
            if self.progress.step.phase() != reached.phase() {
                self.files.extend(documents::metadata(&self.progress));
            }
            self.save().await?;
        }
    }

    /// Applies the run's message or answer, once. An attempt after a restart only repeats the lines
    /// that were stored.
    async fn take_input(&mut self) -> Result<(), Stop> {
        let RunInput { resume, .. } = self.run.task()?;
        if !resume.is_empty() {
            self.run.restate_history();
        }
        if self.progress.heard == *self.run.id {
            self.run.emit(lines::unsent(&self.progress.lines, self.run));
            return Ok(());
        }
        let waiting = self.progress.waiting.as_ref().map(|waiting| &waiting.round.id);
        match resume.iter().find(|entry| Some(&entry.interrupt_id) == waiting) {
            Some(entry) if entry.status == ResumeStatus::Cancelled => {
                let text = if self.progress.has_begun() {
                    "The panel has stopped, with its work kept. Any message carries on."
                } else {
                    "The panel has stopped. Send `carry on`, or another topic."
                };
                return Err(Stop::Saying(text.to_owned()));
            }
            Some(entry) => self.take_reply(entry.payload.as_ref().unwrap_or(&Value::Null)).await?,
            None if !resume.is_empty() => {}
            None => self.take_message().await?,
        }
        self.progress.heard = self.run.id.to_string();
        self.progress.lines.clear();
        self.save().await
    }

    fn enter(&mut self, phase: Option<usize>) {
        if self.phase != phase {
            let name = |phase: Option<usize>| Some(PHASES.get(phase?)?.0);
            self.run.emit(
                name(self.phase)
                    .map(Event::step_finished)
                    .into_iter()
                    .chain(name(phase).map(Event::step_started)),
            );
            self.phase = phase;
        }
    }

    fn say_now(&self, text: String) {
        self.run.emit(Line::of_panel(text).events(self.run));
    }

    pub fn say(&mut self, text: String) {
        self.words.push(Line::of_panel(text));
    }

    pub fn warn(&mut self, text: String) {
        if !self.progress.warnings.contains(&text) {
            self.progress.warnings.push(text.clone());
        }
        self.say(text);
    }

    /// Records and tells the failure of a task that the panel can go on without.
    pub fn fail(&mut self, id: &str, sentence: String) {
        self.progress.failures.insert(id.to_owned(), sentence.clone());
        self.say(sentence);
    }

    pub fn ask(&mut self, purpose: Purpose, recommended: usize, polls: Vec<Poll>) {
        if !polls.is_empty() {
            let step = self.progress.current_step();
            let waiting = Waiting { round: Round::new(polls), purpose, recommended, step };
            self.progress.set_aside = self.progress.waiting.replace(waiting);
        }
    }

    /// Whatever the model is given ends in the user's remarks.
    pub fn with_remarks(&self, material: &str) -> String {
        match &self.progress.remarks[..] {
            [] => material.to_owned(),
            remarks => format!("{material}\n\nThe user has since asked for: {}", json!(remarks)),
        }
    }

    pub async fn read(&self, path: &str) -> Result<Option<String>, StoreError> {
        let (store, user) = (&self.panel.store, &self.run.user);
        match Session::get(store, user, self.progress.session_id.as_deref().unwrap_or_default())
            .await?
        {
            Some(session) => session.read(store, user, path).await,
            None => Ok(None),
        }
    }

    /// The outer error is a spent budget, and the inner one is the model's.
    pub async fn fill<T: Form>(
        &mut self,
        task: &str,
        material: &str,
        accept: impl Fn(&mut T) -> Result<(), String> + Sync + Send,
    ) -> Result<Result<T, ModelError>, Stop> {
        self.check_budget()?;
        let filled = self.filler.fill(task, &self.with_remarks(material), accept).await;
        Ok(self.pay(PANEL, filled))
    }

    /// Runs named jobs at once, each as a step of its own, and stores what `keep` makes of each
    /// as soon as it ends. Once the budget is spent, those under way end and no more begin.
    pub async fn in_parallel<T>(
        &mut self,
        jobs: Vec<(String, BoxFuture<'_, Filled<T>>)>,
        mut keep: impl FnMut(&mut Self, &str, Result<T, ModelError>),
    ) -> Result<(), Stop> {
        let (mut waiting, mut running) = (jobs.into_iter(), FuturesUnordered::new());
        let mut steps = Vec::new();
        loop {
            while running.len() < self.panel.settings.concurrency
                && self.check_budget().is_ok()
                && let Some((name, job)) = waiting.next()
            {
                steps.push(Event::step_started(&name));
                self.progress.running.insert(name.clone());
                running.push(async { (name, job.await) });
            }
            self.save().await?;
            self.run.emit(std::mem::take(&mut steps));
            let Some((name, filled)) = running.next().await else { break };
            let form =
                self.pay(if self.progress.roles.contains(&name) { &name } else { PANEL }, filled);
            keep(self, &name, form);
            self.progress.running.remove(&name);
            steps.push(Event::step_finished(&name));
        }
        if waiting.next().is_some() { self.check_budget() } else { Ok(()) }
    }

    fn pay<T>(
        &mut self,
        spender: &str,
        Filled { form, tokens }: Filled<T>,
    ) -> Result<T, ModelError> {
        self.tokens_spent += tokens;
        *self.progress.usage.entry(spender.to_owned()).or_default() += tokens;
        form
    }

    fn check_budget(&self) -> Result<(), Stop> {
        match self.panel.settings.token_budget {
            budget if self.tokens_spent < budget => Ok(()),
            budget => Err(Stop::Saying(format!(
                "This run has spent its token budget of {budget}. The work is kept, and any message carries on."
            ))),
        }
    }
}
