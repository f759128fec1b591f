//! Telling which call a streamed fragment belongs to.
//!
//! By the API it is the one with its index. But servers leave the index out, give every call the
//! same one, or give every fragment a new id, so it is the name that shows where a call begins.

use serde_json::Value;

use super::chunk::Fragment;
use crate::model::{ToolCall, reasoning::CallState, reply::Reply};

/// The index that each of a reply's calls came with.
#[derive(Default)]
pub struct Calls(Vec<Option<u64>>);

struct Piece<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

impl Calls {
    pub fn add(&mut self, fragment: Fragment, reply: &mut Reply) {
        let function = fragment.function.unwrap_or_default();
        let arguments = match function.arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            whole => whole.to_string(),
        };
        let piece = Piece {
            index: fragment.index.as_u64(),
            id: fragment.id.as_str().unwrap_or_default(),
            name: function.name.as_str().unwrap_or_default(),
            arguments: &arguments,
        };
        let position = self.owner_of(&piece, &reply.calls).unwrap_or_else(|| {
            self.0.push(piece.index);
            reply.calls.push(ToolCall::default());
            reply.state.calls.push(CallState::default());
            reply.calls.len() - 1
        });
        let (call, state) = (&mut reply.calls[position], &mut reply.state.calls[position]);
        if call.id.is_empty() {
            piece.id.clone_into(&mut call.id);
            piece.id.clone_into(&mut state.id);
        }
        if piece.name != call.name {
            call.name.push_str(piece.name);
        }
        call.add_arguments(piece.arguments);
        state.extra_content = fragment.extra_content.or(state.extra_content.take());
    }

    /// The position of the call that `piece` continues, or `None` if it begins a new one.
    fn owner_of(&self, piece: &Piece, calls: &[ToolCall]) -> Option<usize> {
        let with_its_index = || (0..calls.len()).rev().filter(|&at| self.0[at] == piece.index);
        let with_its_id =
            with_its_index().find(|&at| !piece.id.is_empty() && calls[at].id == piece.id);
        let Some(position) = with_its_id.or_else(|| with_its_index().next()) else {
            let last = calls.len().checked_sub(1)?;
            let goes_on = piece.name.is_empty() && !piece.arguments.is_empty();
            return (goes_on && !calls[last].has_whole_arguments()).then_some(last);
        };
        let call = &calls[position];
        let has_new_id = !piece.id.is_empty() && !call.id.is_empty() && with_its_id.is_none();
        let begins = if piece.name.is_empty() || call.name.is_empty() {
            false
        } else if piece.name != call.name {
            // A name may itself come in pieces, before any arguments.
            has_new_id || !call.arguments.is_empty()
        } else {
            let restates =
                call.arguments.trim() == "{}" || piece.arguments.starts_with(&call.arguments);
            (has_new_id || piece.arguments.starts_with('{'))
                && !restates
                && call.has_whole_arguments()
        };
        (!begins).then_some(position)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each fragment is `INDEX|ID|NAME|ARGUMENTS`, and each call is given as its name and arguments.
    fn gather(fragments: &[&str]) -> Vec<String> {
        let (mut calls, mut reply) = (Calls::default(), Reply::default());
        for fragment in fragments {
            let [index, id, name, arguments] = fragment.split('|').collect::<Vec<_>>()[..] else {
                panic!("{fragment}")
            };
            let function = json!({"name": name, "arguments": arguments});
            let fragment =
                json!({"index": index.parse::<u64>().ok(), "id": id, "function": function});
            calls.add(serde_json::from_value(fragment).unwrap(), &mut reply);
        }
        reply.calls.iter().map(|call| format!("{}{}", call.name, call.arguments)).collect()
    }

    #[test]
    fn one_call_is_gathered_however_it_is_streamed() {
        for fragments in [
            &["0|a|fn|", r#"0|||{"x":"#, "0|||{}", "0|||}"][..],
            &["0|a|fn|{}", r#"0|||{"x""#, "0|||:{}}"],
            &["0|a|fn|", "0|||{", "0|||}", r#"0|||{"x":{}}"#, "0|||{}"],
            &["0|a|fn|{", r#"0|a|fn|{"x":"#, r#"0|a|fn|{"x":{}}"#],
            &["0|a|fn|", r#"0|b||{"x":"#, "0|c||{}}"],
            &["0|a|fn|{}", r#"0|b|fn|{"x":"#, "0|c|fn|{}}"],
            &[r#"|a|fn|{"x"#, r#"|b|fn|{"x":{"#, r#"|c|fn|{"x":{}}"#],
            &[r#"0|a|fn|{"x":"#, "0|||{}}", r#"0|a|fn|{"x":{}}"#],
            &["0|a|f|", "0||n|", r#"0|||{"x":{}}"#],
            &["0|a|fn|", r#"1|||{"x":"#, "2|||{}}"],
        ] {
            assert_eq!(gather(fragments), [r#"fn{"x":{}}"#], "{fragments:?}");
        }
    }

    #[test]
    fn several_calls_are_told_apart_however_they_are_streamed() {
        for fragments in [
            &[r#"0|a|fn|{"x":"#, r#"1|b|fn|{"x":"#, "0|||1}", "1|||2}"][..],
            &[r#"0|a|fn|{"x":1}"#, "0|b|fn|", r#"0|||{"x":2}"#],
            &[r#"||fn|{"x":1}"#, r#"||fn|{"x":2}"#],
            &[r#"0|a|fn|{"x":1}"#, r#"1|a|fn|{"x":2}"#],
            &["0|a|fn|", r#"0|b||{"x":1}"#, "1|c|fn|{}", r#"1|d||{"x":2}"#],
        ] {
            assert_eq!(gather(fragments), [r#"fn{"x":1}"#, r#"fn{"x":2}"#], "{fragments:?}");
        }
        assert_eq!(gather(&["|a|one|{", "||one|}", "|b|two|"]), ["one{}", "two"]);
    }
}
