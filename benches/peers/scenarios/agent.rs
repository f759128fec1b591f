//! CPU for a turn as real agents take it: a long history, tool calls, state and snapshots.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;

use super::Bench;
use crate::{
    client::Client,
    peers,
    report::{self, Figures, count, time},
    runs::{LONG_HISTORY, Thread},
    upstream::agent::Script,
};

const GAP: Duration = Duration::from_millis(20);
const LEAD: Duration = Duration::from_millis(500);

pub async fn run(bench: &Bench) -> Result<()> {
    let (turns, threads, deltas) = bench.size((3, 100, 150), (1, 3, 5));
    let mut relays = Vec::new();
    for server in peers::relays(&bench.upstream).await? {
        let mut own: Vec<_> = (0..threads).map(|_| Thread::with_history(LONG_HISTORY)).collect();
        // In use, a gateway has seen all of a thread but its last message.
        take_turns(&server.client, &mut own, 1).await?;
        relays.push((server, own, 0, Duration::ZERO));
    }
    for _ in 0..turns {
        for (server, threads, all_events, all_cpu) in &mut relays {
            let (events, cpu) = server.cpu_for(take_turns(&server.client, threads, deltas)).await?;
            (*all_events, *all_cpu) = (*all_events + events, *all_cpu + cpu);
        }
    }

    let (mut rows, mut figures) = (Vec::new(), Figures(Vec::new()));
    for (server, _, events, cpu) in relays {
        let (name, runs) = (server.client.name, turns * threads);
        rows.push([
            name.to_owned(),
            count(events / runs),
            time(cpu / runs as u32),
            time(cpu / events as u32),
        ]);
        figures.0.push((name, cpu.as_secs_f64()));
    }
    println!("{threads} threads of 50 KB take {turns} turns, with an event each {GAP:?}.\n");
    report::table(["Server", "Events a turn", "CPU a turn", "CPU an event"], rows);
    if let Some(regression) = figures.regression("CPU") {
        report::targets([regression]);
    }
    Ok(())
}

/// One on each thread, all at once. Returns how many events came.
async fn take_turns(client: &Client, threads: &mut [Thread], deltas: usize) -> Result<usize> {
    let (start, step) = (Instant::now() + LEAD, GAP / threads.len() as u32);
    let turns = threads.iter_mut().zip(0..).map(|(thread, place)| {
        thread.working_turn(client, Script::paced(deltas, start + step * place, GAP))
    });
    Ok(try_join_all(turns).await?.iter().sum())
}
