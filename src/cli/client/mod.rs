//! The terminal client. It uses the public API only, so it works with a gateway anywhere.

mod api;
mod ask;
mod capture;
mod inbox;
mod item;
mod print;

pub use api::Api;
pub use ask::{AskArguments, ask};
pub use capture::{AnswerArguments, CaptureArguments, answer, capture};
pub use inbox::{InboxArguments, SearchArguments, inbox, search};
pub use item::{EditArguments, Items, RefileArguments, delete, edit, refile, set_done, show};

use crate::text::inert;
