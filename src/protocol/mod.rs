//! AG-UI 1.0 as data and pure functions: no I/O and no clock.

pub mod abridge;
mod dialect;
mod echo;
mod envelope;
mod event;
mod guard;
mod input;
pub mod json;
mod message;
mod message_index;
mod message_list;
mod patch;
pub mod pause;
mod repair;
pub mod sse;
mod thinking;
mod transcript;

pub use dialect::Dialect;
pub use echo::{EchoFilter, Unwanted};
pub use envelope::{Envelope, Repairs};
pub use event::{Event, Interrupt, Outcome, Usage};
pub use guard::{Guard, MAX_OPEN};
pub use input::{ResumeEntry, ResumeStatus, RunInput};
pub use message::{Message, Role};
pub use message_index::fingerprint;
pub use message_list::MessageList;
pub use thinking::Thinking;
pub use transcript::{Backlog, Transcript};

/// The protocol version that the gateway declares on `RUN_STARTED`.
pub const VERSION: &str = "1.0";
