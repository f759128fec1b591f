//! CPU and delay for each event of many paced streams, beside nginx and CopilotKit's runtime.

use std::time::Duration;

use anyhow::Result;

use super::Bench;
use crate::{
    client::Client,
    peers,
    report::{self, Figures, Target, count, difference, percentile, time},
    round::Round,
    server::Server,
};

const GAP: Duration = Duration::from_millis(20);

struct Relay {
    server: Server,
    delays: Vec<Duration>,
    /// For each round, which includes opening and ending its runs.
    cpu_per_event: Vec<Duration>,
}

impl Relay {
    async fn warm(server: Server, round: Round) -> Result<Self> {
        Round { deltas: round.deltas / 5, ..round }.play(&server.client).await?;
        Ok(Self { server, delays: Vec::new(), cpu_per_event: Vec::new() })
    }

    async fn measure(&mut self, round: Round) -> Result<()> {
        let (delays, cpu) = self.server.cpu_for(round.play(&self.server.client)).await?;
        self.cpu_per_event.push(cpu / delays.len() as u32);
        self.delays.extend(delays);
        Ok(())
    }

    fn cpu(&self) -> Duration {
        self.cpu_per_event.iter().sum::<Duration>() / self.cpu_per_event.len() as u32
    }

    fn row(&self, direct: &[Duration]) -> [String; 5] {
        let added = |percent| {
            let [through, direct] = [&self.delays, direct].map(|all| percentile(all, percent));
            difference(through.as_secs_f64() - direct.as_secs_f64())
        };
        let rounds: Vec<_> = self.cpu_per_event.iter().copied().map(time).collect();
        let name = self.server.client.name.to_owned();
        [name, time(self.cpu()), rounds.join(", "), added(50), added(99)]
    }
}

pub async fn run(bench: &Bench) -> Result<()> {
    let (rounds, streams, deltas) = bench.size((4, 200, 300), (1, 10, 20));
    let round = Round { streams, deltas, gap: GAP, lead: Duration::from_millis(500) };
    let upstream = &bench.upstream;

    let copilotkit = peers::copilotkit(upstream).await?;
    let mut relays = Vec::new();
    for server in peers::relays(upstream).await? {
        relays.push(Relay::warm(server, round).await?);
    }
    let (no_relay, mut direct) = (Client::new("the agent", upstream.address)?, Vec::new());
    // They take turns to go first, so that a drift in the machine's speed falls on all alike.
    let mut order: Vec<_> = relays.iter_mut().collect();
    for _ in 0..rounds {
        direct.extend(round.play(&no_relay).await?);
        for relay in &mut order {
            relay.measure(round).await?;
        }
        order.reverse();
    }
    let [ours, theirs] = [0, relays.len() - 1].map(|place| percentile(&relays[place].delays, 99));
    // Last, so that its garbage collector cannot disturb the others. It is slower to open a run.
    let patient = Round { lead: round.lead * 4, ..round };
    let mut copilotkit = Relay::warm(copilotkit, patient).await?;
    copilotkit.measure(patient).await?;
    relays.push(copilotkit);

    println!(
        "{streams} streams of {} events, one each {GAP:?}. With no relay, the delay is {} at p50 \
         and {} at p99.\n",
        count(deltas),
        time(percentile(&direct, 50)),
        time(percentile(&direct, 99)),
    );
    report::table(
        ["Server", "CPU per event", "By round", "Added at p50", "Added at p99"],
        relays.iter().map(|relay| relay.row(&direct)),
    );
    let cpu = Figures(
        relays.iter().map(|relay| (relay.server.client.name, relay.cpu().as_secs_f64())).collect(),
    );
    let targets = [
        cpu.to("nginx").map(|ratio| Target::times("CPU to nginx's", ratio, 1.4).aim(1.2)),
        cpu.to("CopilotKit").map(|ratio| Target::fraction("CPU to CopilotKit's", ratio, 1.0 / 5.0)),
        cpu.regression("CPU"),
        Some(Target::excess("Delay at p99 over nginx's", ours, theirs, Duration::from_millis(1))),
    ];
    report::targets(targets.into_iter().flatten());
    Ok(())
}
