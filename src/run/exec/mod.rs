//! Working on a run: its worker, and the commits that it makes.

mod cancel;
mod finish;
mod last_words;
pub mod live;
pub mod pipeline;
mod questions;
mod stall;
mod unstored;
mod worker;
mod writer;

pub use worker::Worker;
