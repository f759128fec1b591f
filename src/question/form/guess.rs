//! The likely answers to a question whose agent gave no schema, as most do not.

use serde_json::{Value, json};

use super::Form;
use crate::{
    protocol::{
        Interrupt,
        pause::{AnswerBy, langchain},
    },
    question::{Question, schema::list},
};

/// A question that begins with one of these wants more than a yes or a no.
const OPEN_WORDS: [&str; 9] =
    ["what", "which", "who", "whom", "whose", "where", "when", "why", "how"];
/// An instruction that begins with one of these wants more than a yes or a no.
const REQUESTS: [&str; 12] = [
    "choose", "describe", "enter", "give", "list", "name", "pick", "provide", "select", "specify",
    "tell", "type",
];
/// Words that may come before the question word, as in "to which city?".
const LEAD_INS: [&str; 10] = ["and", "at", "by", "for", "from", "in", "on", "so", "to", "with"];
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
        Some(AnswerBy::ToolResult { arguments, .. }) => Some(arguments.clone()),
        _ => question.graph_value(interrupt).or(interrupt.metadata.clone()),
    };
    let asked = asked.unwrap_or_default();
    if let options @ [_, ..] = list(asked.get("options").unwrap_or(&asked["choices"])) {
        return Form::offering(options.iter().map(option));
    }
    if let [Some(yes), Some(no)] = [true, false].map(|it| langchain::decisions(&asked, it)) {
        return Form { words: None, ..yes_or_no(yes, no) };
    }
    let mut form = match (approval, way) {
        _ if wants_words(interrupt) => Form::offering([]),
        (Some(Approval { yes, no }), _) => yes_or_no(yes.clone(), no.clone()),
        // A model or a script reads these answers, so they are words.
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
    };
    // A plain approval takes no free text, since its agent may take any words for a yes.
    if form.strict_no().is_some()
        && (speaks_of_approval(interrupt) || interrupt.tool_call_id.is_some())
    {
        form.words = None;
    }
    form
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

fn speaks_of_approval(interrupt: &Interrupt) -> bool {
    let said = format!("{} {}", interrupt.reason, interrupt.message.as_deref().unwrap_or_default());
    APPROVAL_STEMS.iter().any(|stem| said.to_lowercase().contains(stem))
}

fn wants_words(interrupt: &Interrupt) -> bool {
    let text = interrupt.message.as_deref().unwrap_or_default().to_lowercase();
    let asked = text
        .split(['?', '？', '؟'])
        .next()
        .unwrap_or_default()
        .trim_end_matches(['.', '!', ' ', '\n']);
    let sentence = asked.rsplit(['\n', '!']).next().and_then(|line| line.rsplit(". ").next());
    let words: Vec<_> = sentence
        .unwrap_or_default()
        .split(|letter: char| !letter.is_alphanumeric())
        .skip_while(|word| word.is_empty() || *word == "please" || LEAD_INS.contains(word))
        .collect();
    // "Your email:" labels a field, and "Go on (y/n):" does not.
    let is_a_label = text.trim_end().ends_with([':', '：']) && !text.contains(['?', '/']);
    let begins_with = |listed: &[&str]| words.first().is_some_and(|first| listed.contains(first));
    begins_with(&OPEN_WORDS)
        || (!speaks_of_approval(interrupt)
            && (begins_with(&REQUESTS) || words.contains(&"or") || is_a_label))
}
