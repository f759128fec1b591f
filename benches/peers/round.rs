//! Many paced streams at once.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::{TryStreamExt, stream::FuturesUnordered};

use crate::{client::Client, runs::Run, upstream::agent::Script};

#[derive(Clone, Copy)]
pub struct Round {
    pub streams: u32,
    pub deltas: usize,
    /// Between two deltas of a stream.
    pub gap: Duration,
    /// For every stream to open before the first delta is due.
    pub lead: Duration,
}

impl Round {
    /// Returns the delay of every delta. The streams' turns are spread evenly over the gap.
    pub async fn play(self, client: &Client) -> Result<Vec<Duration>> {
        let start = Instant::now() + self.lead;
        let stream = async |index| {
            let script =
                Script::paced(self.deltas, start + self.gap * index / self.streams, self.gap);
            anyhow::Ok(Run::begin(client, script).await?.finish().await?.delays)
        };
        (0..self.streams).map(stream).collect::<FuturesUnordered<_>>().try_concat().await
    }
}
