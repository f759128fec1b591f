//! The terminal client. It uses the public API only, so it works with a gateway anywhere.

mod api;
mod ask;
mod capture;
mod inbox;
mod item;
mod print;

use std::io;

use anyhow::Context;

pub use api::Api;
pub use ask::{AskArguments, ask};
pub use capture::{AnswerArguments, CaptureArguments, answer, capture};
pub use inbox::{InboxArguments, SearchArguments, inbox, search};
pub use item::{EditArguments, Items, RefileArguments, delete, edit, refile, set_done, show};

use crate::{files, text::inert};

fn read_standard_input() -> anyhow::Result<String> {
    io::read_to_string(files::as_utf8(io::stdin())).context("cannot read standard input")
}
