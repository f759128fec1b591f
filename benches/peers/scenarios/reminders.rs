//! Memory, and an idle gateway's requests to its store, with many waiting reminders and with none.

use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;

use super::Bench;
use crate::{
    gateway::Gateway,
    report::{self, Target, count, median, size},
    seed,
    server::Server,
};

/// Room for noise.
const SAME: f64 = 1.1;
const CONFIG: &str = r#"
    store = "sqlite:gateway.db"
    webhook = { url = "http://receiver.invalid", secret = "whsec_c2l4dGVlbiBvciBtb3JlIGJ5dGVz" }
"#;

pub async fn run(bench: &Bench) -> Result<()> {
    let (rounds, reminders, idle) = bench.size((10, 100_000, 150), (1, 100, 1));
    let mut rows = Vec::new();
    for reminders in [0, reminders] {
        let gateway = Gateway::configured(CONFIG)?;
        let waiting = |item: seed::Item| {
            let (mut line, time) = (item.exported(&item.text()), "2100-01-01T09:00:00Z");
            line["document"]["status"] = json!("unresolved");
            line["document"]["completed_at"] = json!(null);
            line["document"]["due"] = json!({"date": "2100-01-01", "datetime": time});
            line["document"]["reminder"] = json!({"waiting": time});
            line
        };
        gateway.import(seed::parked(reminders).map(waiting)).await?;
        let mut memories = Vec::new();
        for _ in 0..rounds {
            let server = gateway.start().await?;
            sleep(Duration::from_secs(1)).await;
            memories.push(server.memory()?);
            server.stop().await?;
        }
        let server = gateway.start().await?;
        sleep(Duration::from_secs(1)).await;
        let before = store_requests(&server).await?;
        sleep(Duration::from_secs(idle)).await;
        let each_minute = (store_requests(&server).await? - before) * 60.0 / idle as f64;
        rows.push((reminders, median(&memories), server.memory()?, each_minute));
        server.stop().await?;
    }

    println!(
        "The median of {rounds} starts, and then {idle} s of one idle gateway with a webhook.\n"
    );
    report::table(
        ["Waiting reminders", "Memory", "After idling", "Store requests a minute"],
        rows.iter().map(|row| [count(row.0), size(row.1), size(row.2), format!("{:.1}", row.3)]),
    );
    report::targets([Target::times("Memory, to that with none", rows[1].1 / rows[0].1, SAME)]);
    Ok(())
}

async fn store_requests(server: &Server) -> Result<f64> {
    let metrics =
        server.client.send(server.client.request(Method::GET, "/metrics")).await?.text().await?;
    let counts = metrics.lines().filter(|line| line.starts_with("agui_store_seconds_count"));
    Ok(counts.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum())
}
