//! Memory for each relayed stream that is open and silent, beside nginx.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;

use super::Bench;
use crate::{
    peers,
    report::{self, Figures, Target, count, size},
    runs::Run,
    server::Server,
    system,
    upstream::agent::Script,
};

const OPENING_AT_ONCE: usize = 50;
/// Few, since what they free is used again and so goes uncounted.
const WARM_UP_STREAMS: usize = 10;

pub async fn run(bench: &Bench) -> Result<()> {
    let streams = bench.size(5000, 100);
    // Each stream has a socket to the client and another to the agent.
    let files = 2 * streams + 500;
    let limit = usize::try_from(system::raise_file_limit()?)?;
    ensure!(limit >= files, "it needs {files} open files; raise `ulimit -Hn` from {limit}");

    let (mut rows, mut memory) = (Vec::new(), Figures(Vec::new()));
    for server in peers::relays(&bench.upstream).await? {
        memory_holding(bench, &server, WARM_UP_STREAMS).await?;
        let before = server.memory()?;
        let holding = memory_holding(bench, &server, streams).await?;
        let each = (holding - before) / streams as f64;
        rows.push([server.client.name.to_owned(), size(before), size(holding), size(each)]);
        memory.0.push((server.client.name, each));
    }

    let holding = format!("With {} streams", count(streams));
    report::table(["Server", "Memory before", &holding, "Each"], rows);
    let to_nginx =
        memory.to("nginx").map(|ratio| Target::times("Memory each to nginx's", ratio, 2.1));
    report::targets(to_nginx.into_iter().chain(memory.regression("Memory each")));
    Ok(())
}

/// The streams then run to their ends, which shows that every one was still open.
async fn memory_holding(bench: &Bench, server: &Server, streams: usize) -> Result<f64> {
    let open = async |_| {
        let mut run = Run::begin(&server.client, Script::held()).await?;
        run.advance().await?;
        anyhow::Ok(run)
    };
    let opening = stream::iter(0..streams).map(open).buffer_unordered(OPENING_AT_ONCE);
    let runs: Vec<_> = opening.try_collect().await?;
    sleep(Duration::from_millis(bench.size(3000, 100))).await;
    let memory = server.memory()?;
    bench.upstream.release();
    for run in runs {
        run.finish().await?;
    }
    Ok(memory)
}
