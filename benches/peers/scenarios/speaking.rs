//! PostgreSQL's transactions a second while many runs speak.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep;
use tokio_postgres::NoTls;

use super::Bench;
use crate::{
    gateway::Gateway,
    peers,
    report::{self, Target, count},
    round::Round,
};

/// A run that speaks is journalled once a second, however fast it speaks.
const GAP: Duration = Duration::from_millis(100);
/// Reads and notifications are transactions too.
const TRANSACTIONS: &str = "SELECT sum(xact_commit + xact_rollback)::bigint FROM pg_stat_database";

pub async fn run(bench: &Bench) -> Result<()> {
    // A connection that has gone idle takes ten seconds to report what it did while the runs opened.
    let (streams, spell) = bench.size((1000, Duration::from_secs(15)), (10, 2 * GAP));
    let deltas = 2 * spell.div_duration_f64(GAP) as usize + 5;
    let round = Round { streams, deltas, gap: GAP, lead: spell / 3 };

    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    // Each version has a format of its own.
    let clusters = [peers::postgres().await?, peers::postgres().await?];
    let mut urls = clusters.iter().map(|cluster| cluster.url());
    let gateways = Gateway::versions(|| {
        Gateway::with_store(&bench.upstream, &urls.next().unwrap_or_default())
    })?;
    for (gateway, cluster) in gateways.iter().zip(&clusters) {
        let server = gateway.start().await?;
        let (database, connection) = tokio_postgres::connect(&cluster.url(), NoTls).await?;
        tokio::spawn(connection);
        let count_after = async |pause| {
            sleep(pause).await;
            anyhow::Ok((
                database.query_one(TRANSACTIONS, &[]).await?.get::<_, i64>(0),
                Instant::now(),
            ))
        };
        let counting =
            async { Ok((count_after(round.lead + spell).await?, count_after(spell).await?)) };
        let (_, ((before, began), (after, ended))) =
            tokio::try_join!(round.play(&server.client), counting)?;
        let rate = ((after - before) as f64 / (ended - began).as_secs_f64()) as usize;
        rows.push([server.client.name.to_owned(), count(rate)]);
        if server.client.name == Gateway::NAME {
            targets.push(Target::number("Transactions a second", rate, 100));
        }
    }
    println!("{} runs, each with an event every {GAP:?}.\n", count(streams as usize));
    report::table(["Server", "Transactions a second"], rows);
    report::targets(targets);
    Ok(())
}
