//! How long a change on one replica takes to reach a listener on another, on PostgreSQL.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::json;

use super::Bench;
use crate::{
    gateway::Gateway,
    peers,
    report::{self, Target, percentile, time},
};

const PAUSE: Duration = Duration::from_millis(20);

pub async fn run(bench: &Bench) -> Result<()> {
    let cluster = peers::postgres().await?;
    let gateway = Gateway::with_store(&bench.upstream, &cluster.url())?;
    let (one, other) = (gateway.start().await?, gateway.start().await?);
    let (writer, listener) = (&one.client, &other.client);
    writer.post("/api/capture", &json!({"text": "Admin: milk"})).await?.rest().await?;
    let id = writer.get("/api/inbox").await?["items"][0]["id"].take();
    let path = format!("/api/inbox/{}", id.as_str().context("the capture has no item")?);
    let request =
        listener.request(Method::GET, "/api/changes").header("accept", "text/event-stream");
    let mut feed = listener.send(request).await?;

    let mut times = Vec::new();
    for number in 0..bench.size(500, 5) {
        tokio::time::sleep(PAUSE).await;
        let (title, began) = (format!("Edit {number}."), Instant::now());
        writer.send(writer.request(Method::PATCH, &path).json(&json!({"title": title}))).await?;
        let mut heard = Vec::new();
        while memchr::memmem::find(&heard, title.as_bytes()).is_none() {
            heard.extend(feed.chunk().await?.context("the feed ended")?);
        }
        times.push(began.elapsed());
    }
    let [median, slow, slowest] = [50, 99, 100].map(|percent| percentile(&times, percent));
    report::table(
        ["From sending an edit to its event, p50", "p99", "Slowest"],
        [[median, slow, slowest].map(time)],
    );
    report::targets([Target::wait("The slowest", slowest, Duration::from_millis(250))]);
    Ok(())
}
