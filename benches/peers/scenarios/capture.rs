//! Server CPU for a capture, beside an Agent Framework workflow that makes the same model calls.

use std::time::Duration;

use anyhow::Result;

use super::Bench;
use crate::{
    captures::{self, Capture},
    load::sustain,
    peers,
    report::{self, Figures, Target, count, time},
    server::Server,
};

/// Alone, a capture pays for its own commits and wake-ups. In a crowd it shares them.
const CLIENTS: [usize; 2] = [1, 16];

#[derive(Clone, Default)]
struct Tally {
    captures: usize,
    model_calls: usize,
    cpu: Duration,
}

impl Tally {
    async fn add<T>(
        &mut self,
        bench: &Bench,
        server: &Server,
        load: impl Future<Output = Result<Vec<T>>>,
    ) -> Result<Vec<T>> {
        bench.upstream.take_model_calls();
        let (captures, cpu) = server.cpu_for(load).await?;
        self.captures += captures.len();
        self.model_calls += bench.upstream.take_model_calls();
        self.cpu += cpu;
        Ok(captures)
    }

    fn cpu_each(&self) -> Duration {
        self.cpu / self.captures as u32
    }

    fn row(&self, server: &Server, clients: usize) -> [String; 5] {
        [
            server.client.name.to_owned(),
            count(clients),
            count(self.captures),
            format!("{:.2}", self.model_calls as f64 / self.captures as f64),
            time(self.cpu_each()),
        ]
    }
}

pub async fn run(bench: &Bench) -> Result<()> {
    let (rounds, spell) = bench.size((3, Duration::from_secs(2)), (1, Duration::from_millis(200)));
    let workflow = peers::agent_framework(&bench.upstream).await?;
    let gateways = peers::gateways(&bench.upstream).await?;
    let to_workflow = async || Capture::send(&workflow.client).await?.check_tool_result();
    sustain(4, spell, &to_workflow).await?;
    for gateway in &gateways {
        sustain(4, spell, async || captures::file(&gateway.client).await).await?;
    }

    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for clients in CLIENTS {
        let (mut ours, mut theirs) = (vec![Tally::default(); gateways.len()], Tally::default());
        for _ in 0..rounds {
            theirs.add(bench, &workflow, sustain(clients, spell, &to_workflow)).await?;
            for (tally, gateway) in ours.iter_mut().zip(&gateways) {
                let load = sustain(clients, spell, async || captures::file(&gateway.client).await);
                captures::check_stored(&gateway.client, &tally.add(bench, gateway, load).await?)
                    .await?;
            }
        }
        let all = || ours.iter().zip(&gateways).chain([(&theirs, &workflow)]);
        rows.extend(all().map(|(tally, server)| tally.row(server, clients)));
        let cpu = Figures(
            all()
                .map(|(tally, server)| (server.client.name, tally.cpu_each().as_secs_f64()))
                .collect(),
        );
        let what = format!("CPU to Agent Framework's, {clients} at a time");
        targets.extend(
            cpu.to(workflow.client.name).map(|ratio| Target::fraction(what, ratio, 1.0 / 50.0)),
        );
        targets.extend(cpu.regression(&format!("CPU, {clients} at a time")));
    }
    println!("The gateway files each capture durably. The workflow stores nothing.\n");
    report::table(["Server", "At a time", "Captures", "Model calls each", "CPU each"], rows);
    report::targets(targets);
    Ok(())
}
