//! CPU for a capture that the embedded classifier files, beside the released version.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Bench;
use crate::{
    client::Client,
    gateway::Gateway,
    report::{self, Figures, Target, count, time},
};

const SETS: [&str; 2] = [
    include_str!("../../../tests/data/captures.jsonl"),
    include_str!("../../../tests/data/messy.jsonl"),
];
/// The servers take turns of this many captures.
const TURN: usize = 100;
/// For what a capture leaves to the background, such as its vector for search.
const SETTLING: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Case {
    text: String,
    /// A bucket, or those that fit.
    label: Value,
}

#[derive(Default)]
struct Tally {
    filed: usize,
    right: usize,
    cpu: Duration,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let lines = SETS.iter().flat_map(|set| set.lines()).take(bench.size(usize::MAX, 5));
    let cases: Vec<Case> = lines.map(serde_json::from_str).collect::<Result<_, _>>()?;
    let mut servers = Vec::new();
    for gateway in Gateway::versions(|| Gateway::configured("limits.requests_per_second = 0"))? {
        servers.push((gateway.start_with_encoder().await?, Tally::default()));
    }
    for cases in cases.chunks(TURN) {
        for (server, tally) in &mut servers {
            let ((), cpu) = server.cpu_for(capture(&server.client, cases, tally)).await?;
            tally.cpu += cpu;
        }
    }

    let (mut rows, mut figures) = (Vec::new(), Figures(Vec::new()));
    for (server, Tally { filed, right, cpu }) in servers {
        let name = server.client.name;
        rows.push([name.to_owned(), time(cpu / cases.len() as u32), count(filed), count(right)]);
        figures.0.push((name, cpu.as_secs_f64()));
    }
    println!("{} labelled captures, one at a time.\n", cases.len());
    report::table(["Server", "CPU each", "Filed without asking", "In a bucket that fits"], rows);
    if let Some(ratio) = figures.to(Gateway::RELEASED) {
        report::targets([Target::times("CPU to the released version's", ratio, 0.5)]);
    }
    Ok(())
}

async fn capture(client: &Client, cases: &[Case], tally: &mut Tally) -> Result<()> {
    for Case { text, label } in cases {
        let events = client.post("/api/capture", &json!({"text": text})).await?.rest().await?;
        if let Some(filed) = events.iter().find(|event| event["name"] == "CLASSIFIED") {
            let fitting = label.as_array().map_or(std::slice::from_ref(label), Vec::as_slice);
            tally.filed += 1;
            tally.right += usize::from(fitting.contains(&filed["value"]["bucket"]));
        }
    }
    tokio::time::sleep(SETTLING).await;
    Ok(())
}
