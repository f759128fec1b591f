//! From what the Classifier found to what is stored.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{
    ORCHESTRATOR, mention_thread,
    report::{self, Report},
    task::{Job, Speech, Task},
    wording,
};
use crate::{
    classify::{Answers, Ask, CLASSIFIER, Guess, Judgement, Opinion, Part, file_as_told},
    clock,
    inbox::{Backlog, Buckets, Delegation, Exchange, Item, Status, Unheard},
    question::{Deadline, Question},
    run::{Ending, Failure, Finalizer, Halt, Run, Verdict},
    store::{Batch, Store, StoreError, Versioned, new_id},
};

/// The Classifier asks at most this many questions about one item.
const MAX_QUESTIONS: usize = 2;

pub struct Rules {
    pub store: Store,
    pub buckets: Buckets,
    pub typed_replies: bool,
}

impl Rules {
    pub async fn item(
        &self,
        run: &Run,
        task: &Task,
    ) -> Result<Option<Versioned<Item>>, StoreError> {
        match &task.item_id {
            Some(id) => self.store.get(&run.user, id).await,
            None => Ok(None),
        }
    }
}

pub enum Finding {
    Opinion(Opinion),
    /// The Classifier could not judge, for this reason.
    NoOpinion(String),
    /// Another agent took it, with this result.
    Delegated(Delegation, Verdict),
    Halted(Halt),
    /// A spoken answer had no words.
    NoSpeech,
    /// A spoken answer could not be passed on, so its question is as it was.
    Failed(Failure),
    /// There was nothing to judge.
    Nothing,
}

pub struct CaptureFinalizer {
    pub rules: Arc<Rules>,
    pub finding: Finding,
    /// The item as it was judged, which saves the first commit a read. If the item has changed
    /// since, that commit conflicts and the next try reads it afresh.
    pub held: Mutex<Option<Versioned<Item>>>,
}

#[async_trait]
impl Finalizer for CaptureFinalizer {
    async fn ending(&self, run: &Run) -> Result<Ending, StoreError> {
        // Even a run whose input is damaged must not leave its item `processing`.
        let unread = |_| Task::new(Job::Classify, run.subject.clone(), Vec::new());
        let task = run.task().unwrap_or_else(unread);
        let held = self.held.lock().take();
        let mut item = if held.is_some() { held } else { self.rules.item(run, &task).await? };
        if item.is_none() && task.item_id.is_some() {
            return Ok(Verdict::Failed(Failure::deleted()).into());
        }

        let is_listening = match &task.speech {
            Some(Speech::Capture { .. }) => item.as_deref().and_then(Item::untranscribed).is_some(),
            speech => speech.is_some(),
        };
        match &self.finding {
            // Nobody can be asked about words that are not known yet, so the next replica goes on.
            Finding::Halted(Halt::Shutdown) if is_listening => return Ok(Verdict::Postponed.into()),
            Finding::Failed(failure) => return Ok(Verdict::Failed(failure.clone()).into()),
            _ => {}
        }

        let mut writes = Batch::default();
        if let Some(item) = &item {
            mention_thread(item, Backlog::note(&mut writes));
        }
        let (mut verdict, mut asks, mut parts) = (None, Vec::new(), Vec::new());
        if let Some(item) = item.as_mut().filter(|item| item.is_held_by(&run.id)) {
            verdict = self.decide(run, task.job, item, &mut parts);
            if let Some(mut question) = report::open_question(item, &self.rules.buckets) {
                question.deadline = self.deadline(run, item).await?;
                asks.push(question);
            }
            // An agent that ends its own run as cancelled has heard the answer.
            let was_heard = matches!(self.finding, Finding::Delegated(_, Verdict::Cancelled));
            if let Some(error) = verdict.as_ref().and_then(Verdict::failure).filter(|_| !was_heard)
            {
                asks.extend(self.ask_again(run, item, &error, &mut writes).await?);
            }
            writes.update(item).announce(&item.id);
            run.settings.notify.note_if_filed(item, &mut writes);
            for part in &parts {
                run.settings.notify.note_if_filed(part, writes.insert(part));
            }
        } else if let Some(item) = item.as_ref().filter(|item| item.last_answer.is_none()) {
            // A run that reports a split capture lists all its parts. One that reports an answer
            // does not.
            let stored = item.parts(&self.rules.store, &run.user).await?;
            parts.extend(
                stored.into_iter().map(Versioned::into_inner).filter(|part| part.id != item.id),
            );
        }

        let mut report = Report::new(run, &self.rules.buckets, task.cue);
        if matches!(self.finding, Finding::NoSpeech) {
            report.begin_with(wording::NO_ANSWER_HEARD);
        }
        if let Finding::Opinion(Opinion { call_id: Some(call_id), .. }) = &self.finding {
            report.answer_call(call_id, item.as_deref(), &parts);
        }
        for id in &task.alongside {
            if let Some(other) = self.rules.store.get::<Item>(&run.user, id).await? {
                report.tell(&other);
            }
        }
        match (&verdict, &item) {
            (Some(Verdict::Failed(_)), _) => {}
            (Some(Verdict::Cancelled), _) if !asks.is_empty() => {}
            (_, Some(item)) if !parts.is_empty() => report.tell_parts(item, &parts),
            (_, Some(item)) => report.tell(item),
            (_, None) => report.say(wording::NO_SUCH_QUESTION),
        }
        let (events, usual_verdict) = report.finish();
        Ok(Ending {
            writes,
            asks,
            events,
            verdict: verdict.unwrap_or(usual_verdict),
            restates: true,
            ..Ending::default()
        })
    }
}

impl CaptureFinalizer {
    /// The deadline for a remote agent's question. It has no default answer if an earlier delivery
    /// of this pause's answers is in doubt, since the agent may already have acted on them.
    async fn deadline(&self, run: &Run, item: &Item) -> Result<Option<Deadline>, StoreError> {
        let Some(Delegation { agent, answers, .. }) = &item.delegation else { return Ok(None) };
        let Some(mut deadline) = run.deadline_for(agent) else { return Ok(None) };
        if !answers.is_empty() {
            let asked = Question::about(&self.rules.store, &run.user, &item.id).await?;
            let mut failures = asked.iter().filter_map(|question| question.previous.as_ref());
            deadline.timeout.payload.take_if(|_| failures.any(|failed| failed.is_in_doubt));
        }
        Ok(Some(deadline))
    }

    /// If the failed run carried an answer, makes the item pending again and returns the question
    /// to ask.
    async fn ask_again(
        &self,
        run: &Run,
        item: &mut Item,
        error: &Failure,
        writes: &mut Batch,
    ) -> Result<Option<Question>, StoreError> {
        let questions = Question::about(&self.rules.store, &run.user, &item.id).await?;
        if questions.iter().all(|question| question.answered_in() != Some(&run.id)) {
            return Ok(None);
        }
        for mut held in questions.iter().filter(|question| question.is_held()).cloned() {
            held.supersede();
            Question::save(&held, writes);
        }
        let interrupt_id = item.ask_again();
        let failed =
            questions.iter().find(|question| Some(&*question.interrupt.id) == interrupt_id);
        Ok(failed.map(|failed| failed.asked_again(error, run.is_in_doubt())))
    }

    /// Takes the item out of `processing`. Returns a verdict if the item's new state does not imply it.
    /// If the item is split, its other parts are added to `parts`.
    fn decide(
        &self,
        run: &Run,
        job: Job,
        item: &mut Item,
        parts: &mut Vec<Item>,
    ) -> Option<Verdict> {
        let is_answer = job != Job::Classify;
        let (cause, failure) = match &self.finding {
            Finding::Opinion(opinion) => {
                item.delegation = None;
                self.follow(run, job, item, opinion, parts);
                return None;
            }
            Finding::Delegated(delegation, verdict) => {
                return hand_over(run, item, delegation.clone(), verdict.clone());
            }
            // The other agent may have acted, so the capture is neither asked about nor sent again.
            Finding::Halted(halt) if let Some(agent) = run.dispatched_to() => {
                let delegation = item.delegation.take().unwrap_or_else(|| Delegation::to(&agent));
                return hand_over(run, item, delegation, (*halt).into());
            }
            Finding::Halted(Halt::Cancelled) => {
                return Some(leave_unresolved(item, Verdict::Cancelled));
            }
            Finding::Halted(halt) if item.untranscribed().is_some() => {
                let cause =
                    if *halt == Halt::TimedOut { "it took too long" } else { "its run failed" };
                item.leave_unheard(Unheard::Failed(cause.to_owned()));
                return None;
            }
            // The user has answered and must not be asked again, so another replica carries it out.
            Finding::Halted(Halt::Shutdown) if is_answer => return Some(Verdict::Postponed),
            Finding::Halted(Halt::Shutdown) => {
                ("the gateway was shutting down", Halt::Shutdown.into())
            }
            Finding::Halted(halt @ Halt::TimedOut) => ("filing it took too long", (*halt).into()),
            Finding::Halted(halt) => ("filing it failed", (*halt).into()),
            Finding::Nothing | Finding::NoSpeech | Finding::Failed(_) => {
                ("filing it failed", Halt::Crashed.into())
            }
            Finding::NoOpinion(cause) => {
                let message = format!(
                    "Your answer is saved, but {cause}. Send it again to retry, or choose a bucket."
                );
                (&**cause, Failure::new("model_unavailable", message))
            }
        };
        if is_answer {
            return Some(leave_unresolved(item, Verdict::Failed(failure)));
        }
        ask(run, item, Ask::open(wording::question_after(cause)), false);
        None
    }

    fn follow(
        &self,
        run: &Run,
        job: Job,
        item: &mut Item,
        Opinion { judgement, threshold, .. }: &Opinion,
        parts: &mut Vec<Item>,
    ) {
        let Rules { buckets, typed_replies, .. } = &*self.rules;
        let must_type = job == Job::Reconsider { typed: true };
        let before = item.clone();
        let answers = Answers::of(&before, buckets);
        let (question, wants_typing, is_a_guess) = match judgement {
            Judgement::Split(split) => return parts.extend(file_parts(item, split, buckets)),
            Judgement::Junk => {
                item.classification = None;
                return item.set_status(Status::Unclassified);
            }
            Judgement::Guess(guess) => {
                let Some(guess) = answers.constrain(guess) else {
                    item.classification = None;
                    return item.set_status(Status::Unresolved);
                };
                record(&guess, item);
                if guess.is_sure(*threshold) {
                    return item.set_status(Status::Classified);
                }
                (guess.question(), must_type, guess.may_be_last())
            }
            Judgement::Question(question) => {
                (Ask::open(question.clone()), must_type || *typed_replies, true)
            }
        };
        let last_guess = item.classification.as_ref().map(|guess| &*guess.bucket);
        if item.questions_asked() < MAX_QUESTIONS {
            ask(run, item, question, wants_typing);
        } else if is_a_guess
            && last_guess.is_some_and(|name| buckets.named(name).is_some() && answers.allow(name))
        {
            item.set_status(Status::Classified);
        } else {
            item.set_status(Status::Unresolved);
        }
    }
}

fn file_parts(item: &mut Item, parts: &[Part], buckets: &Buckets) -> Vec<Item> {
    let mut others = item.split_at(&parts.iter().map(|part| part.start).collect::<Vec<_>>());
    for (item, part) in [item].into_iter().chain(&mut others).zip(parts) {
        record(&part.guess, item);
        item.set_status(Status::Classified);
        file_as_told(item, buckets);
    }
    others
}

fn hand_over(
    run: &Run,
    item: &mut Item,
    delegation: Delegation,
    verdict: Verdict,
) -> Option<Verdict> {
    let question =
        delegation.unanswered().map(|interrupt| wording::question_of(&delegation.agent, interrupt));
    item.delegation = Some(delegation);
    match (verdict, question) {
        (Verdict::Paused(_), Some(question)) => ask(run, item, Ask::open(question), false),
        (Verdict::Done, _) => item.set_status(Status::Delegated),
        (other, _) => return Some(leave_unresolved(item, other)),
    }
    None
}

fn record(guess: &Guess, item: &mut Item) {
    guess.record_in(item, &[ORCHESTRATOR, CLASSIFIER]);
}

fn ask(run: &Run, item: &mut Item, Ask { text, offered }: Ask, wants_typing: bool) {
    item.ask(Exchange {
        interrupt_id: new_id(),
        question: text,
        offered,
        asked_at: clock::now(),
        wants_typing,
        question_message_id: run.new_id(),
        answer: None,
        answer_message_id: None,
        answered_at: None,
    });
}

fn leave_unresolved(item: &mut Item, verdict: Verdict) -> Verdict {
    item.set_status(Status::Unresolved);
    if let Some(answer) = &mut item.last_answer {
        answer.failed = true;
    }
    verdict
}
