//! The likely answers to a question whose agent gave no schema, as most do not.

use serde_json::{Value, json};

use super::Form;
use crate::{
    protocol::{
        Interrupt,
        pause::{AnswerBy, decoded},
    },
    question::{Question, schema::list},
};

/// A question that begins so wants more than a yes or a no.
const OPEN_WORDS: [&str; 9] =
    ["what", "which", "who", "whom", "whose", "where", "when", "why", "how"];
const APPROVAL_STEMS: [&str; 3] = ["approv", "confirm", "permission"];

/// What an operator says that an agent takes for a yes and for a no.
#[derive(Clone, Debug)]
pub struct Approval {
    pub yes: Value,
    pub no: Value,
}

pub(super) fn form(
    question: &Question,
    interrupt: &Interrupt,
    approval: Option<&Approval>,
) -> Form {
    let way = interrupt.answer_by();
    let asked = match &way {
        Some(AnswerBy::ToolResult { arguments, .. }) => arguments.clone(),
        Some(AnswerBy::Command { event, .. }) => decoded(&event["value"]),
        None => match &question.announced_by {
            Some(event) => decoded(&event["value"]),
            None => interrupt.metadata.clone().unwrap_or_default(),
        },
    };
    if let options @ [_, ..] = list(asked.get("options").unwrap_or(&asked["choices"])) {
        return Form::offering(options.iter().map(option));
    }
    // LangChain's middleware takes one decision for each action, and nothing else.
    if let actions @ [_, ..] = list(&asked["action_requests"]) {
        let all = |decision| json!({"decisions": vec![json!({"type": decision}); actions.len()]});
        return Form { words: None, ..yes_or_no(all("approve"), all("reject")) };
    }
    match (approval, way) {
        _ if !wants_yes_or_no(interrupt) => Form::offering([]),
        (Some(Approval { yes, no }), _) => yes_or_no(yes.clone(), no.clone()),
        // These are read by a model or a script.
        (_, way)
            if matches!(way, Some(AnswerBy::ToolResult { .. }))
                || interrupt.response_schema.is_some()
                || question.agent == Question::NO_AGENT =>
        {
            yes_or_no("yes".into(), "no".into())
        }
        (_, None) if interrupt.tool_call_id.is_some() && question.announced_by.is_none() => {
            yes_or_no(json!({"approved": true}), json!({"approved": false}))
        }
        // Code that tests `if answer` takes any object, and any word, for a yes.
        _ => yes_or_no(true.into(), false.into()),
    }
}

fn yes_or_no(yes: Value, no: Value) -> Form {
    Form::offering([(Some("Yes"), yes), (Some("No"), no)])
}

fn option(option: &Value) -> (Option<&str>, Value) {
    let first = |names: [&str; 3]| names.iter().find_map(|name| option.get(name));
    let label = first(["label", "title", "name"]);
    let value = first(["value", "id", "key"]).or(label).unwrap_or(option);
    (label.and_then(Value::as_str), value.clone())
}

fn wants_yes_or_no(interrupt: &Interrupt) -> bool {
    let text = interrupt.message.as_deref().unwrap_or_default().to_lowercase();
    let speaks_of_approval = [&text, &interrupt.reason.to_lowercase()]
        .iter()
        .any(|text| APPROVAL_STEMS.iter().any(|stem| text.contains(stem)));
    let Some((asked, _)) = text.split_once(['?', '？', '؟']) else {
        return speaks_of_approval || interrupt.tool_call_id.is_some();
    };
    let sentence = asked.rsplit(['\n', '!']).next().and_then(|line| line.rsplit(". ").next());
    let words: Vec<_> = sentence
        .unwrap_or_default()
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let is_open = words.iter().take(2).any(|word| OPEN_WORDS.contains(word));
    !is_open && (speaks_of_approval || !words.contains(&"or"))
}
