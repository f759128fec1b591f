//! The loop that takes the panel from step to step, storing each.

use futures_util::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use serde_json::{Value, json};

use super::{
    Panel,
    board::Board,
    command::Command,
    documents,
    filler::{Filled, FormFiller},
    forms::Form,
    progress::{PHASES, Progress, Purpose, Step, Waiting},
    routing::HAD_ITS_PANEL,
};
use crate::{
    agents::brainstorm::{
        PANEL, Session,
        artifact::Draft,
        round::{Poll, Round},
        tools::WRITE_FILE,
    },
    model::{Model, ModelError},
    protocol::{Event, ResumeStatus, Role, RunInput},
    run::{Failure, Run, Verdict},
    store::{Batch, MayConflict, StoreError, Versioned, retry_on_conflict},
    text::shorten,
};

const SPEAKER: &str = "Panel";

pub struct Machine<'a> {
    pub panel: &'a Panel,
    pub filler: FormFiller<'a>,
    pub run: &'a Run,
    pub progress: Progress,
    /// Paths with their contents, and speakers with their words, to be stored and then said.
    pub files: Vec<(String, String)>,
    pub words: Vec<(String, String)>,
    board: Board,
    /// The phase whose step is open in the stream.
    phase: Option<usize>,
    tokens_spent: u64,
}

/// Why the panel goes no further in this run.
pub enum Stop {
    /// The user is told this, and the run finishes.
    Saying(String),
    Failed(Failure),
    Model(ModelError),
    Store(StoreError),
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        Self::Model(error)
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
        let stored = panel.store.get::<Progress>(&run.user, &subject).await?;
        Ok(Self {
            panel,
            filler: FormFiller { model, run, prompts: &panel.settings.prompts },
            run,
            progress: stored
                .map_or(Progress { subject, ..Progress::default() }, Versioned::into_inner),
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
                self.say_now(SPEAKER, &text);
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
        if self.progress.heard != *self.run.id {
            self.take_input()?;
            self.progress.heard = self.run.id.to_string();
            self.save().await?;
        }
        self.board.show(self.run, &self.progress);
        loop {
            if let Some(Waiting { round, .. }) = &self.progress.waiting {
                self.say_now(SPEAKER, &round.text());
                return Ok(Verdict::Paused(vec![round.interrupt()]));
            }
            let step = self.progress.step;
            self.enter(Some(step.phase()));
            self.progress.step = match step {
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
                Step::Improvements(first) => self.offer_improvements(first),
                Step::Specs => self.write_specs(),
                Step::Review => self.review().await?,
                Step::Done => return Ok(Verdict::Done),
            };
            if self.progress.command.yes {
                self.hear(&Value::Null);
            }
            if self.progress.step.phase() != step.phase()
                && self.progress.command.role.is_none()
                && self.progress.session_id.is_some()
            {
                self.files.push(documents::metadata(&self.progress));
            }
            self.save().await?;
        }
    }

    /// An answer goes to its round. Any other message starts a panel, unless one is unfinished.
    fn take_input(&mut self) -> Result<(), Stop> {
        let input: RunInput = self.run.task()?;
        if !input.resume.is_empty() {
            self.run.restate_history();
        }
        let waiting = self.progress.waiting.as_ref().map(|waiting| &waiting.round.id);
        match input.resume.iter().find(|entry| Some(&entry.interrupt_id) == waiting) {
            Some(entry) if entry.status == ResumeStatus::Cancelled => {
                return Err(Stop::Saying(
                    "The panel has stopped, with its work kept. Any message carries on.".to_owned(),
                ));
            }
            Some(entry) => self.hear(entry.payload.as_ref().unwrap_or(&Value::Null)),
            None if !input.resume.is_empty() => {}
            None => self.take_message()?,
        }
        Ok(())
    }

    fn take_message(&mut self) -> Result<(), Stop> {
        let said =
            self.run.history().pop().filter(|last| last.role == Role::User).map(|last| last.text());
        let command = Command::parse(
            &said.unwrap_or_default(),
            &self.run.task::<Value>()?["forwardedProps"],
            self.filler.prompts,
        );
        let Progress { step, command: earlier, subject, .. } = &self.progress;
        let names_role = command.as_ref().is_ok_and(|command| command.role.is_some());
        if *step > Step::OpenSession
            && *step < Step::Done
            && !(names_role && earlier.role.is_some())
        {
            self.say(format!(
                "Carrying on with {}. For another topic, start a new thread.",
                json!(shorten(&earlier.topic, 80))
            ));
            return Ok(());
        }
        let command = command.map_err(Stop::Saying)?;
        if *step == Step::Done && earlier.role.is_none() && !names_role {
            return Err(Stop::Saying(HAD_ITS_PANEL.to_owned()));
        }
        self.progress = Progress { subject: subject.clone(), command, ..Progress::default() };
        Ok(())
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

    /// Commits the progress with the files that wait, and only then tells of them.
    async fn save(&mut self) -> Result<(), Stop> {
        retry_on_conflict(|| self.try_to_save()).await?;
        for (path, _) in std::mem::take(&mut self.files) {
            let id = self.run.new_id();
            self.run.emit(Event::tool_call(
                &id,
                &self.run.new_id(),
                WRITE_FILE,
                &json!({"path": path}).to_string(),
            ));
            self.run.emit([Event::tool_result(&id, &format!("Saved {path}."))]);
        }
        std::mem::take(&mut self.words)
            .iter()
            .for_each(|(speaker, text)| self.say_now(speaker, text));
        self.board.show(self.run, &self.progress);
        Ok(())
    }

    async fn try_to_save(&self) -> Result<(), Stop> {
        let (Self { run, progress, .. }, store) = (self, &self.panel.store);
        let read = store.get::<Progress>(&run.user, &progress.subject).await?;
        let Some(id) = &progress.session_id else {
            let mut batch = Batch::default();
            batch.save(read, progress.clone());
            return Ok(run.commit(batch).await?);
        };
        let mut draft = match Draft::of(store, run, id).await? {
            Some(draft) => draft,
            None if *id == *run.thread_id && progress.step == Step::Terms => Draft::new(
                store,
                run,
                Session::new(
                    &run.thread_id,
                    PANEL,
                    &progress.subject,
                    Some(progress.command.topic.clone()),
                ),
            ),
            None => {
                return Err(Stop::Failed(Failure::new(
                    "deleted",
                    "The panel's session was deleted. Start a new thread.",
                )));
            }
        };
        draft.session.check_open().map_err(|refusal| Stop::Saying(refusal.to_string()))?;
        if draft.session.is_busy(store, &run.user, &run.id).await? {
            return Err(Stop::Saying(
                "That session has a turn under way. Send this again when it has ended.".to_owned(),
            ));
        }
        draft.session.add_turn(&run.id, PANEL, &run.history());
        for (path, content) in &self.files {
            draft.write(path, content).await?.map_err(|fault| {
                Stop::Failed(Failure::new(
                    "artifact_refused",
                    format!("{path} cannot be kept. {fault}"),
                ))
            })?;
        }
        draft.batch.save(read, progress.clone());
        Ok(draft.commit().await?)
    }

    fn say_now(&self, speaker: &str, text: &str) {
        self.run.emit(Event::text(&self.run.new_id(), speaker, text));
    }

    pub fn say(&mut self, text: String) {
        self.words.push((SPEAKER.to_owned(), text));
    }

    pub fn warn(&mut self, text: String) {
        self.progress.warnings.push(text.clone());
        self.say(text);
    }

    pub fn ask(&mut self, purpose: Purpose, recommended: usize, polls: Vec<Poll>) {
        let step = self.progress.step;
        self.progress.waiting = (!polls.is_empty()).then(|| Waiting {
            round: Round::new(polls),
            purpose,
            recommended,
            step,
        });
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
        let filled = self.filler.fill(task, material, accept).await;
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
        loop {
            while running.len() < self.panel.settings.concurrency
                && self.check_budget().is_ok()
                && let Some((name, job)) = waiting.next()
            {
                self.run.emit([Event::step_started(&name)]);
                self.board.running.insert(name.clone());
                running.push(async { (name, job.await) });
            }
            self.board.show(self.run, &self.progress);
            let Some((name, filled)) = running.next().await else { break };
            let form =
                self.pay(if self.progress.roles.contains(&name) { &name } else { PANEL }, filled);
            keep(self, &name, form);
            self.board.running.remove(&name);
            self.save().await?;
            self.run.emit([Event::step_finished(&name)]);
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
