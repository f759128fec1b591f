//! The measurements. Each starts its own servers, and prints its own tables.

mod agent;
mod capture;
mod changes;
mod embedded;
mod first_token;
mod growth;
mod idle;
mod inbox;
mod parked;
mod relay;
mod reminders;
mod search;
mod soak;
mod speaking;
mod speech;
mod strain;
mod threads;
mod throughput;

use anyhow::{Result, bail};

use crate::upstream::Upstream;

/// Those that fill the disk's queue or take long come last.
pub const NAMES: [&str; 18] = [
    "capture",
    "embedded",
    "relay",
    "agent",
    "first_token",
    "idle",
    "speaking",
    "growth",
    "threads",
    "strain",
    "throughput",
    "changes",
    "parked",
    "reminders",
    "search",
    "inbox",
    "speech",
    "soak",
];

pub struct Bench {
    pub upstream: Upstream,
    pub is_quick: bool,
}

impl Bench {
    pub async fn run(&self, name: &str) -> Result<()> {
        match name {
            "capture" => capture::run(self).await,
            "relay" => relay::run(self).await,
            "embedded" => embedded::run(self).await,
            "agent" => agent::run(self).await,
            "first_token" => first_token::run(self).await,
            "speaking" => speaking::run(self).await,
            "idle" => idle::run(self).await,
            "growth" => growth::run(self).await,
            "threads" => threads::run(self).await,
            "strain" => strain::run(self).await,
            "throughput" => throughput::run(self).await,
            "parked" => parked::run(self).await,
            "reminders" => reminders::run(self).await,
            "changes" => changes::run(self).await,
            "search" => search::run(self).await,
            "inbox" => inbox::run(self).await,
            "speech" => speech::run(self).await,
            "soak" => soak::run(self).await,
            _ => bail!("there is no such scenario"),
        }
    }

    fn size<T>(&self, full: T, quick: T) -> T {
        if self.is_quick { quick } else { full }
    }
}
