//! The terminal client. It uses the public API only, so it works with a gateway anywhere.

mod api;
mod capture;
mod inbox;
mod item;
mod print;

pub use api::Api;
pub use capture::{AnswerArguments, CaptureArguments, answer, capture};
pub use inbox::{InboxArguments, SearchArguments, inbox, search};
pub use item::{EditArguments, Items, RefileArguments, delete, edit, refile, set_done, show};

/// Text from users and models, with nothing in it that a terminal would obey.
fn inert(text: &str) -> String {
    let reorders = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |letter: char| match letter {
        '\n' => letter,
        '\t' | '\r' => ' ',
        _ if letter.is_control() || reorders(letter) => '\u{fffd}',
        _ => letter,
    };
    text.chars().map(shown).collect()
}
