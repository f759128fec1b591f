//! A request in the form of whichever API its server takes.

use serde_json::{Map, Value, json};

use super::{Api, chat, profile::Profile, request::Request, responses};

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
