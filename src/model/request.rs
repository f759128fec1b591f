//! What a model is asked, before it is put in the form of one API.

use serde_json::{Map, Value};

use super::{
    Tool,
    profile::{Adaptation, Profile},
    prompt::{Entry, Prompt},
    reasoning::ReasoningState,
};

pub struct Request<'a> {
    pub prompt: &'a Prompt,
    pub tools: &'a [Tool],
    pub must_call: bool,
    /// The operator's, in the words of either API.
    pub parameters: &'a Map<String, Value>,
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
