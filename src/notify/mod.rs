//! Telling a person, or their app's server, that something waits for them.

mod notice;
pub mod webhook;

pub use notice::Notice;
