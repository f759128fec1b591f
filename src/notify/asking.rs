//! A question as it is put to a person who has no app open.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    agents::capture,
    ids::UserId,
    inbox::{Buckets, Item},
    protocol::pause::decoded,
    question::{Approval, Form, Question},
    store::{Store, StoreError},
};

pub struct Asking {
    /// Such as "shop asks".
    pub heading: String,
    pub text: String,
    /// The capture that it is about.
    pub capture: Option<String>,
    /// What its agent sent with it besides its text and its choices.
    pub details: Option<Value>,
    pub form: Form,
}

pub struct Askings {
    pub store: Store,
    pub buckets: Buckets,
    /// By agent.
    pub approvals: BTreeMap<String, Approval>,
}

impl Askings {
    pub async fn of(&self, user: &UserId, question: &Question) -> Result<Asking, StoreError> {
        let item = match question.item_id().filter(|_| question.agent == capture::AGENT) {
            Some(id) => self.store.get::<Item>(user, id).await?,
            None => None,
        };
        let delegation = item.as_ref().and_then(|item| item.delegation.as_ref());
        let agent = delegation.map_or(&question.agent, |delegation| &delegation.agent);
        let raised = delegation.and_then(|it| it.unanswered()).filter(|_| question.is_open());
        let interrupt = raised.unwrap_or(&question.interrupt);
        let text = question.interrupt.message.clone().filter(|text| !text.trim().is_empty());
        let text = text.unwrap_or_else(|| "It needs an answer to go on.".to_owned());
        Ok(Asking {
            heading: match &**agent {
                capture::AGENT => "About your capture".to_owned(),
                Question::NO_AGENT => "A question for you".to_owned(),
                agent => format!("{agent} asks"),
            },
            details: details(interrupt.announcement().or(question.announcement()), &text),
            form: match item.as_deref().filter(|_| delegation.is_none()) {
                Some(item) => Form::offering(self.likeliest(item).map(|name| (None, name.into()))),
                None => Form::of(question, interrupt, self.approvals.get(agent)),
            },
            capture: item.map(|item| item.as_sent().to_owned()).filter(|text| !text.is_empty()),
            text,
        })
    }

    /// Every bucket: first those that the question names, and then by their scores.
    fn likeliest(&self, item: &Item) -> impl Iterator<Item = &str> {
        let offered = item.exchanges.last().map_or(&[][..], |exchange| &exchange.offered);
        let place = |name: &str| offered.iter().position(|it| it == name).unwrap_or(usize::MAX);
        let score = |name: &str| {
            item.classification
                .as_ref()
                .and_then(|it| it.all_scores.get(name))
                .map_or(0.0, |it| *it)
        };
        let mut names: Vec<_> = self.buckets.names().collect();
        names.sort_by(|one, other| {
            place(one).cmp(&place(other)).then(score(other).total_cmp(&score(one)))
        });
        names.into_iter()
    }
}

fn details(event: Option<Value>, text: &str) -> Option<Value> {
    let Value::Object(mut fields) = decoded(&event?["value"]) else { return None };
    let shown_otherwise =
        ["options", "choices", "responseSchema", "response_schema", "review_configs"];
    fields.retain(|name, value| value != text && !shown_otherwise.contains(&&**name));
    (!fields.is_empty()).then(|| fields.into())
}
