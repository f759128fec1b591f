//! A run's events on their way out: the live feed, the journal, and the followers of both.

mod event_id;
pub mod feed;
mod follower;
pub mod journal;
mod outlet;
mod restatement;
mod source;

pub use event_id::EventId;
pub use follower::Follow;
pub use outlet::{Entry, Outlet};
pub use restatement::{Restatement, RestatementId};
