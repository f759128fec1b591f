//! JSON that is stored beside some messages, without what it repeats of them.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    budget::{self, Full},
    protocol::{MessageList, abridge, json},
};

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

    /// The whole JSON. It may be far longer than what was stored, so its memory is charged first.
    pub async fn expand(&self, known: &MessageList) -> Result<Arc<RawValue>, Full> {
        let wrapper =
            self.0.get().starts_with(WRAPPER).then(|| serde_json::from_str(self.0.get()).ok());
        let Some(Wrapper { text }) = wrapper.flatten() else {
            return Ok(json::shared_on_one_line(&self.0));
        };
        let pieces = abridge::pieces(&text, known);
        budget::charge(2 * pieces.iter().map(|piece| piece.len()).sum::<usize>()).await?;
        Ok(json::shared(pieces.concat()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::Message;

    #[tokio::test]
    async fn any_value_comes_back_as_it_went_in() {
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
            assert_eq!(read.unwrap().expand(&known).await.unwrap().get(), value.to_string());
            assert!(!stored.contains(&long));
        }
    }
}
