//! Telling a person, or their app's server, that something waits for them.

mod notice;
mod signer;
pub mod webhook;

pub use notice::Notice;
pub use signer::Signer;
