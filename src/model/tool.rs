//! Tools: how one is described to a model, and what becomes of a call to it.

use super::MAX_DEPTH;
use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use utoipa::PartialSchema;

use crate::protocol::json;

const NO_PARAMETERS: &str = r#"{"type":"object","properties":{}}"#;

pub struct Tool {
    name: String,
    description: String,
    /// Serialised once, since every request repeats it.
    parameters: Arc<RawValue>,
}

/// What both APIs say of a tool.
#[derive(Serialize)]
pub struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<&'a RawValue>,
}

impl Tool {
    pub fn new(name: &str, description: &str, parameters: Value) -> Self {
        let parameters = json::to_shared(&parameters);
        Self { name: name.to_owned(), description: description.to_owned(), parameters }
    }

    pub fn without_parameters(name: &str, description: &str) -> Self {
        Self::new(name, description, json!({"type": "object", "properties": {}}))
    }

    /// A tool whose arguments are a `T`. The model reads the comments on `T` and on its fields.
    pub fn taking<T: PartialSchema>(name: &str) -> Self {
        let mut schema = json!(T::schema());
        let description =
            schema.as_object_mut().and_then(|schema| schema.shift_remove("description"));
        Self::new(name, description.as_ref().and_then(Value::as_str).unwrap_or_default(), schema)
    }

    pub(super) fn has_parameters(&self) -> bool {
        self.parameters.get() != NO_PARAMETERS
    }

    /// Some servers insist on a schema, and others refuse an empty one.
    pub(super) fn declare(&self, keeps_empty_schema: bool) -> Declaration<'_> {
        let parameters = (keeps_empty_schema || self.has_parameters()).then_some(&*self.parameters);
        Declaration { name: &self.name, description: &self.description, parameters }
    }
}

#[derive(Debug, Default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl ToolCall {
    /// Reads a call as a message holds it.
    pub fn in_message(call: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let function = &call["function"];
        Self {
            id: text(&call["id"]),
            name: text(&function["name"]),
            arguments: text(&function["arguments"]),
        }
    }

    /// Adds the next piece of a stream. Some servers open or close with `{}`, and some resend all
    /// the arguments each time, so a piece that begins with what we have replaces it.
    pub(super) fn add_arguments(&mut self, piece: &str) {
        let is_filler = piece.is_empty() || (piece.trim() == "{}" && self.has_whole_arguments());
        if is_filler {
            return;
        }
        if self.arguments.trim() == "{}" || piece.starts_with(&self.arguments) {
            self.arguments.clear();
        }
        self.arguments.push_str(piece);
    }

    pub(super) fn has_whole_arguments(&self) -> bool {
        self.arguments.trim_end().ends_with('}') && self.parse_arguments().is_ok()
    }

    pub fn parse_arguments(&self) -> Result<Value, String> {
        json::parse(self.arguments.as_bytes(), MAX_DEPTH)
            .map_err(|error| format!("The arguments are not JSON: {error}."))
    }

    /// An error is a sentence for the model, which names the field.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, String> {
        let mut arguments = self.parse_arguments()?;
        drop_nulls(&mut arguments);
        serde_path_to_error::deserialize(arguments)
            .map_err(|error| format!("The arguments are not valid: {:.300}.", error.to_string()))
    }
}

/// Models write null for what they mean to leave out.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(values) => values.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

pub enum Handled<T> {
    /// Goes back to the model: the call's result, or what was wrong with it.
    Answer(String),
    /// The call ends the model's work.
    Last(T),
}

pub trait Toolbox<T>: Sync {
    fn handle(&self, call: &ToolCall) -> impl Future<Output = Handled<T>> + Send;
}

/// A check that takes the first sound call as the last.
impl<T: Send, F: Fn(&ToolCall) -> Result<T, String> + Sync> Toolbox<T> for F {
    async fn handle(&self, call: &ToolCall) -> Handled<T> {
        self(call).map_or_else(Handled::Answer, Handled::Last)
    }
}
