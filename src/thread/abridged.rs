//! JSON that is stored beside some messages, without what it repeats of them.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::protocol::{MessageList, abridge, json};

const WRAPPER: &str = r#"{"$abridged":"#;

/// The JSON itself, as in format 1, or else `{"$abridged": TEXT}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Abridged(Arc<RawValue>);

#[derive(Serialize, Deserialize)]
struct Wrapper<'a> {
    #[serde(rename = "$abridged")]
    text: Cow<'a, str>,
}

impl Default for Abridged {
    fn default() -> Self {
        Self(json::to_shared(&()))
    }
}

impl Abridged {
    /// For a state, which comes back byte for byte.
    pub fn state(whole: &Arc<RawValue>, known: &MessageList) -> Self {
        Self::new(whole, abridge::strings(whole.get(), known))
    }

    /// For a request, whose messages come back as the thread holds them.
    pub fn request(whole: &Arc<RawValue>, known: &MessageList) -> Self {
        Self::new(whole, abridge::messages(whole.get(), known))
    }

    fn new(whole: &Arc<RawValue>, text: Cow<str>) -> Self {
        // A bare null would be read back as nothing at all.
        let is_plain = !abridge::is_abridged(&text) && text != "null" && !text.starts_with(WRAPPER);
        Self(if is_plain { whole.clone() } else { json::to_shared(&Wrapper { text }) })
    }

    pub fn expand(&self, known: &MessageList) -> Arc<RawValue> {
        let wrapper =
            self.0.get().starts_with(WRAPPER).then(|| serde_json::from_str(self.0.get()).ok());
        match wrapper.flatten() {
            Some(Wrapper { text }) => json::shared(abridge::expand(&text, known).into_owned()),
            None => json::shared(self.0.get().to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::Message;

    #[test]
    fn any_value_comes_back_as_it_went_in() {
        let long = "word ".repeat(100);
        let known = MessageList::of(&[Message::user("1".into(), &long)]);
        for value in [
            json!(null),
            json!(0),
            json!({"$abridged": "x"}),
            json!({"quote": long, "messages": [1]}),
        ] {
            let stored = json::to_line(&Some(Abridged::state(&json::to_shared(&value), &known)));
            let read: Option<Abridged> = serde_json::from_str(&stored).unwrap();
            assert_eq!(read.unwrap().expand(&known).get(), value.to_string());
            assert!(!stored.contains(&long));
        }
    }
}
