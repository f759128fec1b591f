//! The time that a relay adds before an agent's first token.

use std::time::Duration;

use anyhow::Result;

use super::Bench;
use crate::{
    client::Client,
    gateway::Gateway,
    peers,
    report::{self, difference, percentile},
    runs::{LONG_HISTORY, Thread},
};

pub async fn run(bench: &Bench) -> Result<()> {
    let (upstream, cluster) = (&bench.upstream, peers::postgres().await?);
    let mut relays = peers::relays(upstream).await?;
    let mut on_postgres = Gateway::with_store(upstream, &cluster.url())?.start().await?;
    on_postgres.client.name = "agui-gateway, on PostgreSQL";
    relays.insert(1, on_postgres);
    let agent = Client::new("the agent", upstream.address)?;

    let mut rows = Vec::new();
    for (thread, history) in [("New", 0), ("50 KB", LONG_HISTORY)] {
        let (mut direct, mut relayed) = (Vec::new(), vec![Vec::new(); relays.len()]);
        for _ in 0..bench.size(300, 2) {
            direct.push(wait(&agent, history).await?);
            for (waits, relay) in relayed.iter_mut().zip(&relays) {
                waits.push(wait(&relay.client, history).await?);
            }
        }
        for (waits, relay) in relayed.iter().zip(&relays) {
            let [median, slow] = [50, 99].map(|percent| {
                let [through, direct] = [waits, &direct].map(|all| percentile(all, percent));
                difference(through.as_secs_f64() - direct.as_secs_f64())
            });
            rows.push([thread.to_owned(), relay.client.name.to_owned(), median, slow]);
        }
    }
    println!("One run at a time, less the same request sent straight to the agent.\n");
    report::table(["Thread", "Server", "Added at p50", "Added at p99"], rows);
    Ok(())
}

async fn wait(client: &Client, history: usize) -> Result<Duration> {
    let mut thread = Thread::with_history(history);
    // In use, a gateway has seen all of a thread but its last message.
    if history > 0 {
        thread.time_to_first_token(client).await?;
    }
    thread.time_to_first_token(client).await
}
