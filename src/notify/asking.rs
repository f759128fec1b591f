//! A question as it is put to a person who has no app open.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    agents::capture,
    ids::UserId,
    inbox::{Buckets, Item},
    protocol::{Interrupt, pause::langchain::ACTIONS},
    question::{Approval, Form, Question, schema::list},
    store::{Store, StoreError},
};

const SHOWN_OTHERWISE: [&str; 6] =
    ["options", "choices", "responseSchema", "response_schema", "review_configs", "inboxItemId"];

pub struct Asking {
    /// Such as "shop asks".
    pub heading: String,
    pub text: String,
    /// The capture that it is about.
    pub capture: Option<String>,
    /// What its agent sent with it besides its text and its choices.
    pub details: Option<Value>,
    /// Its agent has several calls waiting, and does not say which this is about.
    pub is_vague: bool,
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
        let text = question.lead_in.clone().or(question.interrupt.message.clone());
        let text = text.filter(|text| !text.trim().is_empty());
        let text = text.unwrap_or_else(|| "It needs an answer to go on.".to_owned());
        let covers_all = question.graph_value(interrupt).is_some_and(|it| it[ACTIONS].is_array());
        Ok(Asking {
            is_vague: question.calls.len() > 1 && !covers_all,
            heading: match &**agent {
                capture::AGENT => "About your capture".to_owned(),
                Question::NO_AGENT => "A question for you".to_owned(),
                agent => format!("{agent} asks"),
            },
            details: details(question, interrupt, &text),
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

fn details(question: &Question, interrupt: &Interrupt, text: &str) -> Option<Value> {
    if let [poll] = list(&interrupt.metadata.as_ref().unwrap_or(&Value::Null)["questions"]) {
        return explained(list(&poll["options"]));
    }
    let mut fields = match question.graph_value(interrupt) {
        Some(Value::Object(fields)) => fields,
        Some(other) => return other.is_array().then_some(other),
        // What nests in there is a framework's own bookkeeping, and may be the whole conversation.
        None => {
            let all = interrupt.metadata.as_ref()?.as_object()?.clone().into_iter();
            all.filter(|(_, value)| !(value.is_object() || value.is_array())).collect()
        }
    };
    fields.retain(|name, value| value != text && !SHOWN_OTHERWISE.contains(&&**name));
    fields.retain(|name, _| name != ACTIONS || question.calls.is_empty());
    (!fields.is_empty()).then(|| fields.into())
}

/// What each option of a brainstorm's question would mean.
fn explained(options: &[Value]) -> Option<Value> {
    let meanings = options.iter().filter_map(|option| {
        Some((
            option["label"].as_str()?,
            option["description"].as_str().filter(|it| !it.is_empty())?,
        ))
    });
    Some(Value::from_iter(meanings)).filter(|all| *all != json!({}))
}
