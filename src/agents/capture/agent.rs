//! The capture workflow as an agent of the run engine.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use tokio::time::{Instant, timeout_at};

use super::{
    AGENT, ORCHESTRATOR, Orchestrator, Perception, Settings,
    delegation::delegate,
    finalizer::{CaptureFinalizer, Finding, Rules},
    task::{Job, Speech, Task},
};
use crate::{
    classify::{Answers, CLASSIFIER, Case, Classifier, Classifiers, Judgement, Opinion, reader},
    inbox::{Buckets, Correction, Item, Status},
    protocol::{Event, Unwanted},
    run::{Agent, Finalizer, Halt, Run},
    store::{Store, StoreError, Versioned},
};

const TOO_LATE: &str = "the model did not answer in time";
/// The fallback has a time limit of its own, since the embedded classifier may still be starting.
const FALLBACK_TIME: Duration = Duration::from_secs(30);

pub struct CaptureAgent {
    perception: Perception,
    orchestrator: Orchestrator,
    classifiers: Classifiers,
    deadline: Duration,
    rules: Arc<Rules>,
}

impl CaptureAgent {
    pub fn new(
        store: Store,
        settings: &Settings,
        buckets: Buckets,
        perception: Perception,
        orchestrator: Orchestrator,
        classifiers: Classifiers,
    ) -> Self {
        let rules = Rules { store, buckets, typed_replies: settings.typed_replies };
        Self {
            perception,
            orchestrator,
            classifiers,
            deadline: settings.deadline,
            rules: Arc::new(rules),
        }
    }

    async fn judge(&self, run: &Run, task: &Task, item: &Item) -> Result<Finding, StoreError> {
        let deadline = Instant::now() + self.deadline;
        let picked = if task.job == Job::Classify {
            self.orchestrator.hand_off(run, &item.raw_text, deadline).await
        } else {
            run.restate_history();
            // If that agent is no longer configured, or open to this user, the Classifier takes over.
            item.delegation
                .as_ref()
                .and_then(|delegation| self.orchestrator.other(run, &delegation.agent))
        };
        if let Some(agent) = picked {
            let (delegation, verdict) = delegate(agent, run, item).await;
            return Ok(Finding::Delegated(delegation, verdict));
        }

        run.emit([Event::step_started(CLASSIFIER)]);
        if let Some(guess) =
            Answers::of(item, &self.rules.buckets).standing_guess(item, &self.rules.buckets)
        {
            return Ok(Finding::Opinion(Opinion {
                judgement: Judgement::Guess(guess),
                threshold: self.classifiers.usual.threshold(),
                call_id: None,
            }));
        }
        // A classifier's parts could land in a bucket that the text rules out.
        let may_split =
            task.may_split && reader::ruled_out(&item.raw_text, &self.rules.buckets).is_empty();
        let case = Case { user: &run.user, item, corrections: &[], may_split };
        let Classifiers { usual, fallback } = &self.classifiers;
        match (self.consult(&**usual, run, case, deadline).await?, fallback) {
            (Finding::NoOpinion(cause), Some(fallback)) => {
                tracing::warn!("the embedded classifier stands in, since {cause}");
                self.consult(&**fallback, run, case, Instant::now() + FALLBACK_TIME).await
            }
            (finding, _) => Ok(finding),
        }
    }

    /// Adds to `case` as many of the user's corrections as the classifier can use.
    async fn consult(
        &self,
        classifier: &dyn Classifier,
        run: &Run,
        case: Case<'_>,
        deadline: Instant,
    ) -> Result<Finding, StoreError> {
        let classify = async {
            let wanted = classifier.corrections_wanted();
            let corrections =
                &Correction::recent(&self.rules.store, case.user, wanted, classifier).await?;
            Ok(match classifier.classify(run, &Case { corrections, ..case }).await {
                Ok(opinion) => Finding::Opinion(opinion),
                Err(error) => Finding::NoOpinion(error.to_string()),
            })
        };
        timeout_at(deadline, classify).await.unwrap_or_else(|_| {
            tracing::warn!(advice = "raise capture.deadline_seconds", "{TOO_LATE}");
            Ok(Finding::NoOpinion(TOO_LATE.to_owned()))
        })
    }

    /// Gives other runs until the deadline to decide items that this one is to report.
    async fn await_others<'a>(
        &self,
        run: &Run,
        item_ids: impl Iterator<Item = &'a String>,
    ) -> Result<(), StoreError> {
        let (store, deadline) = (&self.rules.store, Instant::now() + self.deadline);
        let is_decided = |item: &Option<Versioned<Item>>| {
            item.as_ref().is_none_or(|item| item.status != Status::Processing)
        };
        for id in item_ids {
            let patience = deadline.saturating_duration_since(Instant::now());
            store.watch(id).until(patience, || store.get(&run.user, id), is_decided).await?;
        }
        Ok(())
    }

    fn finalizer(&self, finding: Finding, held: Option<Versioned<Item>>) -> Box<dyn Finalizer> {
        Box::new(CaptureFinalizer { rules: self.rules.clone(), finding, held: held.into() })
    }
}

#[async_trait]
impl Agent for CaptureAgent {
    fn name(&self) -> &str {
        AGENT
    }

    fn description(&self) -> &str {
        "Files a thought in the inbox, and asks when it is unsure."
    }

    fn unwanted(&self) -> Unwanted {
        Unwanted { speakers: vec![ORCHESTRATOR.to_owned()], ..Unwanted::default() }
    }

    async fn work(&self, run: &Run) -> Result<Box<dyn Finalizer>, StoreError> {
        let task: Task = run.task()?;
        let item_id = task.item_id.as_deref().unwrap_or_default();
        match &task.speech {
            Some(Speech::Capture { bucket }) => {
                self.perception
                    .hear_capture(run, item_id, bucket.as_deref(), task.may_split)
                    .await?;
            }
            Some(Speech::Answer { recording, question_id }) => {
                let heard =
                    self.perception.hear_answer(run, item_id, recording, question_id.as_deref());
                let finding = heard.await?;
                self.await_others(run, task.item_id.iter()).await?;
                return Ok(self.finalizer(finding, None));
            }
            None => {}
        }
        let held = self.rules.item(run, &task).await?.filter(|item| item.is_held_by(&run.id));
        let finding = match &held {
            Some(item) => self.judge(run, &task, item).await?,
            None => {
                self.await_others(run, task.item_id.iter()).await?;
                Finding::Nothing
            }
        };
        self.await_others(run, task.alongside.iter()).await?;
        Ok(self.finalizer(finding, held))
    }

    fn halted(&self, halt: Halt) -> Box<dyn Finalizer> {
        self.finalizer(Finding::Halted(halt), None)
    }
}
