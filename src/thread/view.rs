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

/// What a request says of one stored message.
enum Fate<'a> {
    /// The client holds it, and it is kept in this form.
    Sent(&'a Message),
    Changed(&'a Message),
    /// The client lacks it without meaning to, so it stays if what comes before it does.
    Unsent,
    Dropped,
}

impl View<'_> {
    /// From the first stored message that the client holds, the conversation is as the client has it.
    pub fn merge(&self, stored: &[Message]) -> Merged {
        let sent: HashMap<_, _> = self.sent.iter().map(|message| (key(message), message)).collect();
        let start = stored.iter().position(|message| sent.contains_key(&key(message)));
        let (before, viewed) = stored.split_at(start.unwrap_or(stored.len()));

        let mut merged = Merged { messages: before.to_vec(), replaced: Vec::new() };
        // Each message that the client holds maps to its new form and the unsent ones behind it.
        let mut kept: HashMap<Key, Vec<&Message>> = HashMap::new();
        // Unsent messages stay behind the anchor, which is the last message that the client holds.
        // A replaced message clears it.
        let mut anchor = None;
        for (message, fate) in viewed.iter().zip(self.fates(viewed, &sent)) {
            match (fate, anchor.and_then(|anchor| kept.get_mut(&anchor))) {
                (Fate::Sent(form), _) => {
                    kept.entry(key(message)).or_insert_with(|| vec![form]);
                    anchor = Some(key(message));
                }
                (Fate::Changed(form), _) => {
                    merged.replaced.push(message.clone());
                    kept.entry(key(message)).or_insert_with(|| vec![form]);
                    anchor = (!self.may_drop).then(|| key(message));
                }
                (Fate::Unsent, Some(behind)) => behind.push(message),
                (Fate::Unsent | Fate::Dropped, _) => {
                    merged.replaced.push(message.clone());
                    anchor = None;
                }
            }
        }
        for message in self.sent {
            merged
                .messages
                .extend(kept.remove(&key(message)).unwrap_or(vec![message]).into_iter().cloned());
        }
        merged
    }

    fn fates<'m>(&self, stored: &'m [Message], sent: &HashMap<Key, &'m Message>) -> Vec<Fate<'m>> {
        let sends_reasoning = self.sent.iter().any(|message| message.role == Role::Reasoning);
        // A client holds these and does not send them, or has never had them.
        let is_aside =
            |role| role == Role::Activity || (role == Role::Reasoning && !sends_reasoning);
        // Asides lead up to a reply and go when that does, so the list is read from its end.
        let last_said = stored.iter().rfind(|message| !is_aside(message.role));
        let mut is_reply_gone = self
            .sent
            .last()
            .is_some_and(|last| last.role == Role::User && last_said.map(key) == Some(key(last)));
        let fate = |ours: &'m Message| {
            let fate = match sent.get(&key(ours)) {
                // An old client loses the fields that it does not know, and one that builds its own
                // messages loses a model's reasoning state. Ours is then the fuller form.
                Some(theirs) if self.says_the_same(theirs, ours) => {
                    let is_poorer = self.dialect == Dialect::Legacy
                        || (ours.has_encrypted_value() && !theirs.has_encrypted_value());
                    Fate::Sent(if is_poorer { ours } else { theirs })
                }
                Some(theirs) => Fate::Changed(theirs),
                None if !self.may_drop || self.answers.contains(&ours.id) => Fate::Unsent,
                None if is_aside(ours.role) && !is_reply_gone => Fate::Unsent,
                None => Fate::Dropped,
            };
            if !is_aside(ours.role) {
                is_reply_gone = matches!(fate, Fate::Dropped) && ours.role != Role::User;
            }
            fate
        };
        let mut fates: Vec<_> = stored.iter().rev().map(fate).collect();
        fates.reverse();
        fates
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
