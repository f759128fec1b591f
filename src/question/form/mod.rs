//! How a person can answer a question with no app: by a button, in words, or field by field. It is pure.

mod guess;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

pub use guess::Approval;

use super::{Question, schema};
use crate::{
    protocol::{Interrupt, pause::decoded},
    store::fold_case,
    text::{inert, shorten},
};

const MAX_CHOICES: usize = 100;
const LABEL_CHARS: usize = 200;
/// Of several properties, one that is called so is the decision.
const DECISIONS: [&str; 9] =
    ["approved", "approve", "accepted", "accept", "confirmed", "confirm", "allow", "proceed", "ok"];
const REFUSALS: [&str; 7] = ["no", "nope", "don", "never", "stop", "cancel", "reject"];

#[derive(Debug, Default)]
pub struct Form {
    /// Whole answers, the likeliest first.
    pub choices: Vec<Choice>,
    pub fields: Vec<Field>,
    /// How words of the person's own are read, if the question takes any.
    pub words: Option<Input>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// One line, and unique among its fellows.
    pub label: String,
    pub payload: Value,
}

/// A property of an answer that is an object.
#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub is_required: bool,
    pub input: Input,
}

#[derive(Debug)]
pub enum Input {
    Text,
    Number,
    Json,
    One(Vec<Choice>),
    Several(Vec<Choice>),
}

impl Form {
    /// `interrupt` is as its agent raised it.
    pub fn of(question: &Question, interrupt: &Interrupt, approval: Option<&Approval>) -> Self {
        let schema = interrupt.response_schema.as_ref().unwrap_or(&Value::Null);
        let mut form = Self::of_schema(schema);
        if interrupt.wants_messages() {
            form.words = Some(Input::Text);
        } else if form.choices.is_empty()
            && form.fields.is_empty()
            && matches!(form.words, Some(Input::Text))
        {
            form = guess::form(question, interrupt, approval);
        }
        form
    }

    /// These answers, or any words.
    pub fn offering<'a>(choices: impl IntoIterator<Item = (Option<&'a str>, Value)>) -> Self {
        Self { choices: labelled(choices), fields: Vec::new(), words: Some(Input::Text) }
    }

    fn of_schema(schema: &Value) -> Self {
        let field = |(name, property): (&String, &Value)| Field {
            name: name.clone(),
            label: shorten(&inert(property["title"].as_str().unwrap_or(name)), 4 * LABEL_CHARS),
            is_required: schema::is_required(schema, name),
            input: Input::of(property),
        };
        let mut fields: Vec<_> = schema::properties(schema).take(MAX_CHOICES).map(field).collect();
        let choices = match decisive(&fields) {
            Some(field @ Field { input: Input::One(choices), .. }) => {
                choices.iter().map(|choice| field.answered_with(choice)).collect()
            }
            _ => labelled(schema::offered(schema)),
        };
        if fields.len() == 1 && !choices.is_empty() {
            fields.clear();
        }
        let is_fixed = !choices.is_empty() && schema["examples"].is_null();
        let words = match Input::of(schema) {
            Input::One(_) if is_fixed => None,
            _ if schema::has_type(schema, "string") => Some(Input::Text),
            _ if is_fixed || !fields.is_empty() => None,
            Input::One(_) | Input::Several(_) => Some(Input::Json),
            input => Some(input),
        };
        Self { choices, fields, words }
    }

    /// The answer in what a browser sent. An error is a sentence for the person.
    pub fn read(&self, sent: &[(String, String)]) -> Result<Value, String> {
        let under = |key: &str| -> Vec<&str> {
            let values = sent.iter().filter(|(name, _)| name == key).map(|(_, value)| value.trim());
            values.filter(|value| !value.is_empty()).collect()
        };
        if let Some(said) = under("response").first() {
            let first_word =
                fold_case(said.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default());
            let no = self.strict_no().filter(|_| REFUSALS.contains(&&*first_word));
            return match (pick(&self.choices, said).or(no), &self.words) {
                (Some(payload), _) => Ok(payload),
                (None, Some(input)) => {
                    input.read(&[said]).map_err(|it| format!("The answer {it}."))
                }
                (None, None) => Err("That is not one of the answers that it takes.".to_owned()),
            };
        }
        let mut answer = Map::new();
        for (number, Field { name, label, is_required, input }) in self.fields.iter().enumerate() {
            match &under(&Field::key(number))[..] {
                [] if !is_required => {}
                values => {
                    let value = input.read(values).map_err(|it| format!("“{label}” {it}."))?;
                    answer.insert(name.clone(), value);
                }
            }
        }
        if answer.is_empty() { Err("The answer is empty.".to_owned()) } else { Ok(answer.into()) }
    }

    /// The payload of the No button, unless it is a string. An agent that wants such a payload may
    /// take any words for a yes.
    pub fn strict_no(&self) -> Option<Value> {
        pick(&self.choices, "No").filter(|payload| !payload.is_string())
    }

    /// The button that gives `payload`.
    pub fn label_of(&self, payload: &Value) -> Option<&str> {
        let gives_it = |choice: &&Choice| decoded(&choice.payload) == decoded(payload);
        self.choices.iter().find(gives_it).map(|choice| &*choice.label)
    }
}

impl Field {
    /// What a browser calls the field at this place.
    pub fn key(number: usize) -> String {
        format!("field{number}")
    }

    /// A choice of this field as a whole answer. An unclear one is labelled with the field, since a
    /// bare No for a field such as `cancel` would mean "go ahead".
    fn answered_with(&self, Choice { label, payload }: &Choice) -> Choice {
        let is_clear = !payload.is_boolean() || DECISIONS.contains(&&*self.name);
        let label = if is_clear { label.clone() } else { format!("{}: {label}", self.label) };
        Choice { label, payload: json!({&self.name: payload}) }
    }
}

impl Input {
    fn of(schema: &Value) -> Self {
        let has = |name| schema::has_type(schema, name);
        match (labelled(schema::offered(schema)), labelled(schema::offered(&schema["items"]))) {
            (one, _) if !one.is_empty() => Self::One(one),
            (_, several) if !several.is_empty() => Self::Several(several),
            _ if has("string") => Self::Text,
            _ if has("number") || has("integer") => Self::Number,
            _ if has("object") || has("array") => Self::Json,
            _ => Self::Text,
        }
    }

    fn read(&self, values: &[&str]) -> Result<Value, &'static str> {
        let unknown = "is not one of its choices";
        match (self, values) {
            (Self::Several(choices), _) => {
                values.iter().map(|label| pick(choices, label).ok_or(unknown)).collect()
            }
            (_, []) => Err("is missing"),
            (Self::One(choices), [label, ..]) => pick(choices, label).ok_or(unknown),
            (Self::Text, [text, ..]) => Ok(text.replace("\r\n", "\n").into()),
            (Self::Number, [text, ..]) => {
                text.parse().map(Value::Number).or(Err("must be a number"))
            }
            (Self::Json, [text, ..]) => {
                let text = Value::from(*text);
                Some(decoded(&text)).filter(|read| *read != text).ok_or("must be JSON")
            }
        }
    }
}

/// The field that is an answer by itself, if one is.
fn decisive(fields: &[Field]) -> Option<&Field> {
    let mut required = fields.iter().filter(|field| field.is_required);
    match (fields, required.next(), required.next()) {
        ([only], ..) | (_, Some(only), None) => Some(only),
        (_, None, _) => fields.iter().find(|field| DECISIONS.contains(&&*field.name)),
        _ => None,
    }
}

fn labelled<'a>(offered: impl IntoIterator<Item = (Option<&'a str>, Value)>) -> Vec<Choice> {
    let mut choices: Vec<Choice> = Vec::new();
    for (title, payload) in offered.into_iter().filter(|(_, it)| !it.is_null()).take(MAX_CHOICES) {
        let text = match (title.or(payload.as_str()), &payload) {
            (Some(text), _) if !text.trim().is_empty() => text.to_owned(),
            (_, Value::Bool(is_yes)) => (if *is_yes { "Yes" } else { "No" }).to_owned(),
            _ => payload.to_string(),
        };
        let mut label = shorten(&inert(&text), LABEL_CHARS);
        while pick(&choices, &label).is_some() {
            label += &format!(" ({})", choices.len() + 1);
        }
        choices.push(Choice { label, payload });
    }
    choices
}

fn pick(choices: &[Choice], said: &str) -> Option<Value> {
    let said = fold_case(said);
    let chosen = choices.iter().find(|choice| fold_case(&choice.label) == said);
    chosen.map(|choice| choice.payload.clone())
}
