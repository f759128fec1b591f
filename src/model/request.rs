//! What a model is asked, before it is put in the form of one API.

use serde_json::{Map, Value, json};

use super::{
    Api, Tool,
    adaptation::{Adaptation, Profile},
    chat,
    prompt::{Entry, Prompt},
    reasoning::ReasoningState,
    responses,
};

pub struct Request<'a> {
    pub prompt: &'a Prompt,
    pub tools: &'a [Tool],
    pub must_call: bool,
    /// The operator's, in the words of either API.
    pub parameters: &'a Map<String, Value>,
}

impl Request<'_> {
    pub fn body(&self, model: &str, profile: &Profile) -> serde_json::Result<Vec<u8>> {
        let mut fields = Map::from_iter([
            ("model".to_owned(), json!(model)),
            ("stream".to_owned(), json!(true)),
        ]);
        fields.extend(self.optional_fields(profile));
        match profile.api {
            Api::Chat => chat::body(self, &fields, profile),
            Api::Responses => responses::body(self, &fields, profile),
        }
    }

    /// The fields that a request can do without, less those that the server has refused.
    pub fn optional_fields(&self, profile: &Profile) -> Map<String, Value> {
        let mut fields = match profile.api {
            Api::Chat => chat::optional_fields(self.parameters, profile),
            Api::Responses => responses::optional_fields(self.parameters),
        };
        if self.must_call {
            fields.entry("tool_choice").or_insert("required".into());
        }
        fields.retain(|name, _| !profile.omits(name));
        fields
    }
}

impl Entry {
    /// Its state, unless the server has refused that.
    pub fn state_for(&self, profile: &Profile) -> Option<&ReasoningState> {
        let is_refused = [Adaptation::OmitReasoning, Adaptation::OmitStaleReasoning]
            .iter()
            .any(|adaptation| profile.has(adaptation));
        self.state.as_ref().filter(|_| !is_refused)
    }
}
