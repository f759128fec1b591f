//! Search by words and meaning among one user's many items.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::Bench;
use crate::{
    gateway::{ENCODER, Gateway},
    peers,
    report::{self, Target, percentile, size, time},
    seed,
    server::Server,
    text::digest,
};

const WIDTH: usize = 384;
const VOCABULARY: f64 = 50_000.0;

/// A made-up word. Like real ones, a few are common and most are rare.
fn word(random: &mut fastrand::Rng) -> String {
    let mut letters = fastrand::Rng::with_seed(VOCABULARY.powf(random.f64()) as u64);
    (0..letters.usize(4..11)).map(|_| letters.lowercase()).collect()
}

fn text(number: usize) -> String {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let words: Vec<_> = (0..random.usize(6..24)).map(|_| word(&mut random)).collect();
    format!("{} {number}", words.join(" "))
}

/// Encoding so many would take half an hour, and a comparison takes as long whatever the numbers are.
fn vector(id: &str, text: &str) -> Value {
    let values: Vec<u8> = (0..WIDTH).map(|_| fastrand::u8(..)).collect();
    let vector = json!({"encoder": ENCODER, "base64": BASE64_STANDARD.encode(values)});
    let document = json!({"item_id": id, "text_digest": digest(&[text]), "vector": vector});
    json!({"user": "default", "kind": "vector", "document": document})
}

pub async fn run(bench: &Bench) -> Result<()> {
    let cluster = peers::postgres().await?;
    for (name, store) in [("SQLite", "sqlite:gateway.db"), ("PostgreSQL", &cluster.url())] {
        println!("### On {name}\n");
        measure(bench, store).await?;
    }
    Ok(())
}

async fn measure(bench: &Bench, store: &str) -> Result<()> {
    let count = bench.size(100_000, 400);
    let gateway =
        Gateway::configured(&format!("store = '{store}'\nlimits.requests_per_second = 0"))?;
    let items = || seed::inbox(count).enumerate();
    gateway.import(items().map(|(number, item)| item.exported(&text(number)))).await?;
    gateway.import(items().map(|(number, item)| vector(&item.id(), &text(number)))).await?;
    let server = gateway.start_with_encoder().await?;

    let (memory, first) = (server.memory()?, find(&server, 0, 2).await?);
    let grown = server.memory()? - memory;
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for words in [2, 6] {
        let mut times = Vec::new();
        for round in 1..=bench.size(200, 3) {
            times.push(find(&server, round * 499 % count, words).await?);
        }
        let [median, slow] = [50, 99].map(|percent| percentile(&times, percent));
        rows.push([format!("{words} words and a number"), time(median), time(slow)]);
        targets.push(Target::wait(
            &format!("{words} words, p99"),
            slow,
            Duration::from_millis(100),
        ));
    }
    // It is in no item, so the store goes through them all.
    let began = Instant::now();
    server.client.get(&format!("/api/inbox?q={}", seed::ABSENT_WORD)).await?;
    println!("`/api/inbox?q=` took {} to find nothing.", time(began.elapsed()));
    println!(
        "The first search read the index in {}, and memory grew by {}.\n",
        time(first),
        size(grown)
    );
    report::table([&format!("A search among {} items", report::count(count)), "p50", "p99"], rows);
    report::targets(targets);
    Ok(())
}

/// Searches for an item by some of its words, backwards and with a slip in one.
async fn find(server: &Server, number: usize, words: usize) -> Result<Duration> {
    let text = text(number);
    let query = text.rsplit(' ').take(words + 1).collect::<Vec<_>>().join("+") + "q";
    let began = Instant::now();
    let found = server.client.get(&format!("/api/search?q={query}")).await?;
    let elapsed = began.elapsed();
    let mut best = found["items"].as_array().into_iter().flatten().take(3);
    ensure!(
        best.any(|item| item["rawText"] == text) && found["partial"] == false,
        "{query} did not find {text}"
    );
    Ok(elapsed)
}
