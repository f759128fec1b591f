//! What a request's messages do to a conversation: add to it, or edit it.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use crate::protocol::{Dialect, Message, Role};

/// Two results may share an id, so a message is known by that and by the call that it answers.
type Key<'a> = (&'a str, Option<&'a str>);

fn key(message: &Message) -> Key<'_> {
    (&message.id, message.answered_call())
}

/// `earlier` and then `later`, where one that is known takes the place of its earlier form.
pub fn union<'a>(
    earlier: &'a [Message],
    later: impl IntoIterator<Item = &'a Message>,
) -> Vec<Message> {
    let by_key: IndexMap<_, _> =
        earlier.iter().chain(later).map(|message| (key(message), message)).collect();
    by_key.into_values().cloned().collect()
}

/// The messages that a client sent, as its view of a conversation.
pub struct View<'a> {
    pub sent: &'a [Message],
    pub dialect: Dialect,
    /// The ids of the answers that the gateway wrote in.
    pub answers: &'a BTreeSet<String>,
    /// Whether what it lacks was dropped on purpose.
    pub may_drop: bool,
}

#[derive(Default)]
pub struct Merged {
    pub messages: Vec<Message>,
    pub replaced: Vec<Message>,
}

impl View<'_> {
    /// From the first stored message that the client holds, the conversation is as the client has it.
    pub fn merge(&self, stored: &[Message]) -> Merged {
        let sent: HashMap<_, _> = self.sent.iter().map(|message| (key(message), message)).collect();
        let start = stored.iter().position(|message| sent.contains_key(&key(message)));
        let (before, viewed) = stored.split_at(start.unwrap_or(stored.len()));
        let sends_reasoning = self.sent.iter().any(|message| message.role == Role::Reasoning);
        // A client holds these and does not send them, or has never had them.
        let is_aside = |message: &Message| match message.role {
            Role::Reasoning => !sends_reasoning,
            role => role == Role::Activity,
        };

        let mut merged = Merged { messages: before.to_vec(), replaced: Vec::new() };
        // For each message that the client holds: its stored form, and those that stay behind it.
        let mut kept: HashMap<Key, (&Message, Vec<&Message>)> = HashMap::new();
        let (mut anchor, mut asides) = (None, Vec::new());
        for message in viewed {
            let theirs = sent.get(&key(message));
            if theirs.is_none() && is_aside(message) {
                asides.push(message);
                continue;
            }
            let stays_unsent =
                theirs.is_none() && (!self.may_drop || self.answers.contains(&message.id));
            // Reasoning and activities lead up to a reply, and go when that does.
            let is_dropped_reply = theirs.is_none() && !stays_unsent && message.role != Role::User;
            match anchor.and_then(|anchor| kept.get_mut(&anchor)) {
                Some((_, behind)) if !is_dropped_reply => {
                    behind.extend(asides.drain(..).chain(stays_unsent.then_some(message)));
                    if stays_unsent {
                        continue;
                    }
                }
                _ => merged.replaced.extend(asides.drain(..).cloned()),
            }
            let is_unchanged = theirs.is_some_and(|theirs| self.says_the_same(theirs, message));
            merged.replaced.extend((!is_unchanged).then(|| message.clone()));
            anchor = theirs.filter(|_| is_unchanged || !self.may_drop).map(|_| key(message));
            if let (Some(anchor), Some(theirs)) = (anchor, theirs) {
                // An old client loses the fields that it does not know.
                let is_ours_fuller = is_unchanged && self.dialect == Dialect::Legacy;
                kept.entry(anchor)
                    .or_insert((if is_ours_fuller { message } else { theirs }, Vec::new()));
            }
        }
        let asks_again = self
            .sent
            .last()
            .is_some_and(|last| last.role == Role::User && anchor == Some(key(last)));
        match anchor
            .and_then(|anchor| kept.get_mut(&anchor))
            .filter(|_| !(asks_again && self.may_drop))
        {
            Some((_, behind)) => behind.append(&mut asides),
            None => merged.replaced.extend(asides.into_iter().cloned()),
        }

        for message in self.sent {
            let (message, behind) = kept.remove(&key(message)).unwrap_or((message, Vec::new()));
            merged.messages.extend([message].into_iter().chain(behind).cloned());
        }
        merged
    }

    fn says_the_same(&self, theirs: &Message, ours: &Message) -> bool {
        let shown = |message: &Message| {
            let mut message = Message {
                content: message.content.clone(),
                role: message.role,
                ..Message::default()
            };
            self.dialect.convert(&mut message);
            message.content.filter(|content| content != "")
        };
        let functions = |message: &Message| -> Vec<_> {
            message.tool_calls.iter().flatten().map(|call| call["function"].clone()).collect()
        };
        theirs == ours
            || (theirs.role == ours.role
                && functions(theirs) == functions(ours)
                && shown(theirs) == shown(ours))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a message: its first letter gives the role, and a last `'` makes it an edit.
    fn messages(words: &str) -> Vec<Message> {
        let message = |word: &str| Message {
            role: match &word[..1] {
                "a" => Role::Assistant,
                "r" => Role::Reasoning,
                "x" => Role::Activity,
                _ => Role::User,
            },
            ..Message::user(word.trim_end_matches('\'').to_owned(), word)
        };
        words.split_whitespace().map(message).collect()
    }

    fn merge(stored: &str, sent: &str, may_drop: bool) -> [String; 2] {
        let (sent, answers) = (&messages(sent), &["yes".to_owned()].into());
        let merged =
            View { sent, dialect: Dialect::Current, answers, may_drop }.merge(&messages(stored));
        [merged.messages, merged.replaced]
            .map(|list| list.iter().map(Message::text).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_request_is_the_clients_view_from_the_first_message_that_it_holds() {
        for (stored, sent, result, replaced) in [
            ("u1 a1", "", "u1 a1", ""),
            ("u1 a1", "u2", "u1 a1 u2", ""),
            ("u1 a1", "u1 a1 u2", "u1 a1 u2", ""),
            ("u1 a1 u2 a2", "a2 u3", "u1 a1 u2 a2 u3", ""),
            ("u1 a1 u2 a2", "u1 a1 u2", "u1 a1 u2", "a2"),
            ("u1 a1 u2 a2", "u1'", "u1'", "u1 a1 u2 a2"),
            ("u1 a1 u2 a2", "u1 a1 u3", "u1 a1 u3", "u2 a2"),
            ("u1 a1", "u0 u1 a1", "u0 u1 a1", ""),
            ("u1 r1 x1 a1 x2", "u1 a1 u2", "u1 r1 x1 a1 x2 u2", ""),
            ("u1 r1 x1 a1 x2", "u1", "u1", "r1 x1 a1 x2"),
            ("u1 x1", "u1", "u1", "x1"),
            ("u1 a1 x1 u2 a2", "u1 a1 u2'", "u1 a1 x1 u2'", "u2 a2"),
            ("u1 r1 a1 r2 a2", "u1 r1 a1 a2", "u1 r1 a1 a2", "r2"),
            ("u1 a1 yes a2", "u1 a1 a2 u2", "u1 a1 yes a2 u2", ""),
            ("u1 a1 yes a2", "u1 a1", "u1 a1 yes", "a2"),
            ("u1 a1 yes a2", "u1'", "u1'", "u1 a1 yes a2"),
        ] {
            assert_eq!(merge(stored, sent, true), [result, replaced], "{sent} on {stored}");
        }
    }

    #[test]
    fn a_client_that_only_answers_drops_nothing() {
        assert_eq!(merge("u1 a1 x1 u2 a2", "u1 a1' u3", false), ["u1 a1' x1 u2 a2 u3", "a1"]);
    }
}
