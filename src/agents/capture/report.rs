//! The last events of a capture run, made from what is stored and from nothing else.

use serde_json::json;

use super::{AGENT, ORCHESTRATOR, PERCEPTION, wording};
use crate::{
    classify::CLASSIFIER,
    inbox::{Buckets, Classification, Exchange, Item, Status},
    protocol::{Event, Interrupt},
    question::{Cue, Question},
    run::{Run, Verdict},
};

pub struct Report<'a> {
    run: &'a Run,
    buckets: &'a Buckets,
    cue: Cue,
    preface: &'static str,
    visitor: Option<String>,
    in_step: Vec<Event>,
    after_step: Vec<Event>,
    interrupts: Vec<Interrupt>,
}

impl<'a> Report<'a> {
    /// Closes any step that the work left open, and opens the Classifier's to report in. A capture
    /// that went to another agent is reported outside any step.
    pub fn new(run: &'a Run, buckets: &'a Buckets, cue: Cue) -> Self {
        let left_open =
            [PERCEPTION, ORCHESTRATOR].into_iter().filter(|step| run.step_is_open(step));
        let mut in_step: Vec<_> = left_open.map(Event::step_finished).collect();
        let visitor = run.dispatched_to();
        if visitor.is_none() && !run.step_is_open(CLASSIFIER) {
            in_step.push(Event::step_started(CLASSIFIER));
        }
        Self {
            run,
            buckets,
            cue,
            preface: "",
            visitor,
            in_step,
            after_step: Vec::new(),
            interrupts: Vec::new(),
        }
    }

    /// `others` are the item's further parts, if it was split.
    pub fn answer_call(&mut self, call_id: &str, item: Option<&Item>, others: &[Item]) {
        let stored = |item: Option<&Item>| {
            json!({
                "inboxItemId": item.map(|item| &item.id),
                "status": item.map(|item| item.status),
                "bucket": item.and_then(Item::filing).map(|filing| &filing.bucket),
            })
        };
        let mut result = stored(item);
        if !others.is_empty() {
            result["parts"] = item.into_iter().chain(others).map(Some).map(stored).collect();
        }
        self.in_step.push(Event::tool_result(call_id, &result.to_string()));
    }

    /// Puts words before the next message, since the mobile app runs two messages together.
    pub fn begin_with(&mut self, preface: &'static str) {
        self.preface = preface;
    }

    pub fn say(&mut self, text: &str) {
        let text = [std::mem::take(&mut self.preface), text].concat();
        self.in_step.extend(Event::text(&self.run.new_id(), self.speaker(), &text));
    }

    pub fn tell(&mut self, item: &Item) {
        // A question keeps its message id only in the run that asks it: a client that already
        // holds that message would double its text.
        match item.open_question().filter(|_| item.run_id.as_ref() == Some(&self.run.id)) {
            Some(exchange) => self.in_step.extend(Event::text(
                &exchange.question_message_id,
                self.speaker(),
                &exchange.question,
            )),
            // The other agent has spoken for itself.
            None if self.visitor.is_some() && item.status == Status::Delegated => {}
            None => self.say(&wording::state_of(item)),
        }
        if let Some(event) = classified(item) {
            self.after_step.push(event);
        } else if let Some(exchange) = item.open_question() {
            let value = json!({
                "threadId": item.thread_id,
                "inboxItemId": item.id,
                "questionText": exchange.question,
            });
            let names = self.cue.events(exchange.wants_typing).iter();
            self.after_step.extend(names.map(|name| Event::custom(name, value.clone())));
            self.interrupts.push(interrupt(item, exchange, self.buckets));
        } else if let (Status::Delegated, Some(delegation)) = (item.status, &item.delegation) {
            self.after_step.push(Event::custom(
                "DELEGATED",
                json!({"inboxItemId": item.id, "agent": delegation.agent}),
            ));
        } else if item.status == Status::Unresolved {
            self.after_step.push(Event::custom("UNRESOLVED", json!({"inboxItemId": item.id})));
        }
    }

    pub fn tell_parts(&mut self, first: &Item, others: &[Item]) {
        let parts = || [first].into_iter().chain(others);
        self.say(&wording::filed_in(parts()));
        self.after_step.extend(parts().filter_map(classified));
    }

    fn speaker(&self) -> &str {
        self.visitor.as_deref().unwrap_or(CLASSIFIER)
    }

    pub fn finish(self) -> (Vec<Event>, Verdict) {
        let step_end = self.visitor.is_none().then(|| Event::step_finished(CLASSIFIER));
        let events = self.in_step.into_iter().chain(step_end).chain(self.after_step).collect();
        (
            events,
            if self.interrupts.is_empty() {
                Verdict::Done
            } else {
                Verdict::Paused(self.interrupts)
            },
        )
    }
}

fn classified(item: &Item) -> Option<Event> {
    let Classification { bucket, confidence, .. } = item.filing()?;
    let value = json!({"inboxItemId": item.id, "bucket": bucket, "confidence": confidence});
    Some(Event::custom("CLASSIFIED", value))
}

/// The entry that a pending item has in the pending-session map.
pub fn open_question(item: &Item, buckets: &Buckets) -> Option<Question> {
    let exchange = item.open_question()?;
    let interrupt = interrupt(item, exchange, buckets);
    let mut question = Question::new(
        interrupt,
        AGENT,
        &item.thread_id,
        Some(item.id.clone()),
        item.run_id.clone(),
    );
    // The question takes the interrupt's id, so that a resume entry is enough to find the item.
    (question.id, question.asked_at) = (exchange.interrupt_id.clone(), exchange.asked_at);
    if let Some(delegation) = &item.delegation
        && let Some(raised) = delegation.unanswered()
    {
        question.keep_context(raised, &delegation.messages);
    }
    Some(question)
}

fn interrupt(item: &Item, exchange: &Exchange, buckets: &Buckets) -> Interrupt {
    let fields = json!({
        "bucket": {"type": "string", "enum": buckets.names().collect::<Vec<_>>()},
        "text": {"type": "string"},
    });
    let ours = || Interrupt {
        reason: "input_required".to_owned(),
        response_schema: Some(json!({"type": ["object", "string"], "properties": fields})),
        ..Interrupt::default()
    };
    // Another agent's interrupt goes out under our id, so that its answer comes back to the item.
    let mut interrupt = item
        .delegation
        .as_ref()
        .and_then(|delegation| delegation.unanswered().cloned())
        .unwrap_or_else(ours);
    interrupt.make_standard();
    (interrupt.id, interrupt.message) =
        (exchange.interrupt_id.clone(), Some(exchange.question.clone()));
    if let Some(metadata) = interrupt.metadata.get_or_insert_with(|| json!({})).as_object_mut() {
        metadata.insert("inboxItemId".to_owned(), json!(item.id));
    }
    interrupt
}
