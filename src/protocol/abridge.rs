//! JSON with references in place of what it repeats from a list of messages.
//!
//! Clients resend their transcript with every turn, and agents repeat it in snapshots, states and
//! raw events. A reference stands between two U+0001, which JSON text never holds:
//!
//! | Reference | Stands for |
//! |---|---|
//! | `3-7` | The messages from position 3 up to 7, in the top-level array `messages` |
//! | `+` | Nothing. Another element of that array follows, written out |
//! | `3:40-9000` | Those bytes of the text of message 3, such as a photo |

use std::{borrow::Cow, fmt::Write, ops::Range};

use serde_json::value::RawValue;

use super::{
    Message, MessageList, json,
    message_index::{LONG_STRING, fingerprint, long_string, range_in, sample},
};

const MARK: char = '\u{1}';

/// Abridges the long strings in `text`.
pub fn strings<'a>(text: &'a str, known: &MessageList) -> Cow<'a, str> {
    if text.len() < LONG_STRING || known.index().strings.is_empty() {
        return text.into();
    }
    let mut out = String::new();
    write_abridged(&mut out, text, known);
    out.into()
}

/// Abridges the `messages` of a request or a snapshot, and its long strings. A message is expanded
/// to one that means the same, though its fields may be in another order and its nulls left out.
pub fn messages<'a>(text: &'a str, known: &MessageList) -> Cow<'a, str> {
    if known.is_empty() {
        return text.into();
    }
    let array = json::fields(text).and_then(|fields| Some(fields.get("messages")?.get()));
    let elements = array.and_then(|array| serde_json::from_str::<Vec<&RawValue>>(array).ok());
    let Some((array, elements)) = array.zip(elements) else { return strings(text, known) };
    let (positions, array) = (&known.index().messages, range_in(text, array));

    let (mut out, mut run) = (String::new(), 0..0);
    let end_run = |out: &mut String, run: Range<usize>| {
        if !run.is_empty() {
            let _ = write!(out, "{MARK}{}-{}{MARK}", run.start, run.end);
        }
    };
    write_abridged(&mut out, &text[..=array.start], known);
    for element in elements {
        let message = json::parse_own(element.get()).and_then(Message::well_formed);
        match message.and_then(|message| positions.get(&fingerprint(&message)).copied()) {
            Some(position) if position == run.end => run.end += 1,
            Some(position) => {
                end_run(&mut out, std::mem::replace(&mut run, position..position + 1))
            }
            None => {
                end_run(&mut out, std::mem::take(&mut run));
                out.extend([MARK, '+', MARK]);
                write_abridged(&mut out, element.get(), known);
            }
        }
    }
    end_run(&mut out, run);
    write_abridged(&mut out, &text[array.end - 1..], known);
    out.into()
}

/// The abridged `MESSAGES_SNAPSHOT` of a whole list.
pub fn snapshot(messages: &MessageList) -> String {
    format!(r#"{{"type":"MESSAGES_SNAPSHOT","messages":[{MARK}0-{}{MARK}]}}"#, messages.len())
}

pub fn is_abridged(text: &str) -> bool {
    text.contains(MARK)
}

/// The length of the long strings that `text` refers to.
pub fn string_bytes(text: &str) -> usize {
    let references = text.split(MARK).skip(1).step_by(2);
    references
        .filter_map(|reference| range(reference.split_once(':')?.1))
        .map(|bytes| bytes.len())
        .sum()
}

/// The whole text, in pieces that are not copied. What was erased from `known` is left out.
pub fn pieces<'a>(text: &'a str, known: &'a MessageList) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    let mut separators = std::iter::once("").chain(std::iter::repeat(","));
    let message = |position: usize| Some(known.get(position)?.get());
    for (number, piece) in text.split(MARK).enumerate() {
        match (number % 2, piece.split_once(':')) {
            (0, _) => pieces.push(piece),
            (_, Some((position, bytes))) => pieces.extend(
                position.parse().ok().and_then(|position| message(position)?.get(range(bytes)?)),
            ),
            _ if piece == "+" => pieces.extend(separators.next()),
            _ => {
                let Range { start, end } = range(piece).unwrap_or_default();
                for message in (start..end.min(known.len())).filter_map(message) {
                    pieces.extend(separators.next().into_iter().chain([message]));
                }
            }
        }
    }
    pieces
}

pub fn expand<'a>(text: &'a str, known: &MessageList) -> Cow<'a, str> {
    if is_abridged(text) { pieces(text, known).concat().into() } else { text.into() }
}

fn write_abridged(out: &mut String, text: &str, known: &MessageList) {
    let mut written = 0;
    for string in json::spans(text).filter_map(long_string) {
        let Some(&(position, start)) = known.index().strings.get(&sample(string)) else { continue };
        let (end, place) = (start + string.len(), range_in(text, string));
        if known.get(position).and_then(|message| message.get().get(start..end)) == Some(string) {
            let _ =
                write!(out, "{}{MARK}{position}:{start}-{end}{MARK}", &text[written..place.start]);
            written = place.end;
        }
    }
    out.push_str(&text[written..]);
}

fn range(text: &str) -> Option<Range<usize>> {
    let (start, end) = text.split_once('-')?;
    Some(start.parse().ok()?..end.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn said(id: &str, text: &str) -> Message {
        Message::user(id.into(), text)
    }

    #[test]
    fn a_transcript_that_is_sent_again_costs_only_what_is_new_in_it() {
        let all: Vec<_> = (0..500).map(|number| said(&number.to_string(), "é\n\"")).collect();
        let mut sent: Vec<_> = all
            .iter()
            .map(|message| json!({"content": message.content, "id": message.id, "role": "user"}))
            .collect();
        sent.insert(7, json!({"role": "wizard"}));
        sent.swap(0, 500);
        let request = json!({"tools": [], "messages": sent, "state": {"messages": [1]}});
        let (text, known) = (format!("{request:#}"), MessageList::of(&all));
        let short = messages(&text, &known);
        assert!(short.len() < 200, "{short}");
        assert_eq!(expand(&short, &known).parse::<Value>().unwrap(), request);
    }

    #[test]
    fn a_photo_is_found_in_a_data_url() {
        let photo = "QUJD".repeat(1000);
        let known = MessageList::of(&[said("1", "hi"), said("2", &photo)]);
        let text =
            json!([format!("data:image/jpeg;base64,{photo}"), photo, "\u{1}0-1\u{1}"]).to_string();
        let short = strings(&text, &known);
        assert!(short.len() < 100, "{short}");
        assert_eq!(expand(&short, &known), text);
    }

    #[test]
    fn what_was_erased_is_left_out_and_the_rest_is_still_json() {
        let all = [said("1", &"secret".repeat(100)), said("2", "kept")];
        let text = json!({"messages": [all[0], said("3", "new"), all[1]], "quote": all[0].content})
            .to_string();
        let known = MessageList::of(&all);
        let erased = [None, known.get(1).cloned()].into_iter().collect();
        assert_eq!(
            expand(&messages(&text, &known), &erased).parse::<Value>().unwrap(),
            json!({"messages": [said("3", "new"), all[1]], "quote": ""})
        );
    }
}
