//! The time for a page and for a text search, as an inbox grows.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Bench;
use crate::{
    gateway::Gateway,
    report::{self, Target, count, median, time},
    seed::{self, ABSENT_WORD, COMMON_WORD, Item, RARE_BUCKET, RARE_STATUS, RARE_WORD},
    server::Server,
};

const PAGE: usize = 20;

type Matches = fn(&Item) -> bool;

struct Inbox {
    server: Server,
    size: usize,
}

impl Inbox {
    async fn seed(bench: &Bench, size: usize) -> Result<Self> {
        let gateway = Gateway::new(&bench.upstream)?;
        gateway.import(seed::inbox(size).map(|item| item.exported(&item.text()))).await?;
        Ok(Self { server: gateway.start().await?, size })
    }

    /// Newest first.
    fn ids(&self, matches: impl Fn(&Item) -> bool) -> impl Iterator<Item = String> {
        seed::inbox(self.size).rev().filter(matches).map(|item| item.id())
    }

    /// Fetches a page that must hold just these items. Returns how long it took, and the next cursor.
    async fn page(&self, query: &str, ids: &[String]) -> Result<(Duration, Value)> {
        let started = Instant::now();
        let mut page = self.server.client.get(&format!("/api/inbox?limit={PAGE}&{query}")).await?;
        let elapsed = started.elapsed();
        let found = page["items"].as_array().into_iter().flatten().map(|item| &item["id"]);
        ensure!(found.eq(ids), "{query} gave {page}");
        Ok((elapsed, page["nextCursor"].take()))
    }
}

/// Follows cursors from the middle of a listing to its end, again and again.
struct Walk<'a> {
    inbox: &'a Inbox,
    filter: &'a str,
    ids: Vec<String>,
    first_cursor: Value,
    cursor: Value,
    position: usize,
    times: Vec<Duration>,
}

impl<'a> Walk<'a> {
    async fn begin(inbox: &'a Inbox, filter: &'a str, matches: Matches) -> Result<Self> {
        let mut newer: Vec<_> = inbox.ids(matches).collect();
        let ids = newer.split_off(newer.len() / 2);
        let offset = newer.len() - PAGE;
        let (_, cursor) =
            inbox.page(&format!("offset={offset}&{filter}"), &newer[offset..]).await?;
        let first_cursor = cursor.clone();
        Ok(Self { inbox, filter, ids, first_cursor, cursor, position: 0, times: Vec::new() })
    }

    /// Goes back to the middle, and returns the median time of the steps so far.
    fn rewind(&mut self) -> Duration {
        (self.position, self.cursor) = (0, self.first_cursor.clone());
        median(&std::mem::take(&mut self.times))
    }

    async fn step(&mut self) -> Result<()> {
        let cursor = self.cursor.as_str().context("the listing ended early")?;
        let query = format!("cursor={cursor}&{}", self.filter);
        let (elapsed, next) = self.inbox.page(&query, &self.ids[self.position..][..PAGE]).await?;
        self.times.push(elapsed);
        self.position = (self.position + PAGE) % self.ids.len();
        self.cursor = if self.position == 0 { self.first_cursor.clone() } else { next };
        Ok(())
    }
}

pub async fn run(bench: &Bench) -> Result<()> {
    let [small, medium, large] = bench.size([1000, 100_000, 1_000_000], [400, 800, 1200]);
    let small = Inbox::seed(bench, small).await?;
    let medium = Inbox::seed(bench, medium).await?;
    let large = Inbox::seed(bench, large).await?;
    paging(bench, &small, &large).await?;
    searching(bench, [&medium, &large]).await
}

async fn paging(bench: &Bench, small: &Inbox, large: &Inbox) -> Result<()> {
    let listings: [(&str, String, Matches); 6] = [
        ("Plain", String::new(), |_| true),
        ("By status", format!("status={RARE_STATUS}"), |item| item.status == RARE_STATUS),
        ("By bucket", format!("bucket={RARE_BUCKET}"), |item| item.bucket == Some(RARE_BUCKET)),
        ("Not done", "done=false".into(), |item| !item.is_done()),
        ("Done", "done=true".into(), Item::is_done),
        ("By due date", format!("dueBefore={}", seed::EARLY), |item| item.status == RARE_STATUS),
    ];
    let (pages, few, many) = (bench.size(2000, 20), count(small.size), count(large.size));
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    for (name, filter, matches) in listings {
        let mut walks = [
            Walk::begin(small, &filter, matches).await?,
            Walk::begin(large, &filter, matches).await?,
        ];
        // The first walk through a large inbox may have to wait for the disk.
        for pass in ["first walk", "second walk"] {
            for _ in 0..pages {
                for walk in &mut walks {
                    walk.step().await?;
                }
            }
            let [in_small, in_large] = walks.each_mut().map(Walk::rewind);
            rows.push([format!("{name}, {pass}"), time(in_small), time(in_large)]);
            let ratio = in_large.div_duration_f64(in_small);
            targets.push(Target::times(format!("{name}, {pass}, {many} to {few}"), ratio, 1.5));
        }
    }
    println!("Medians. Each filter but Done matches {} items at either size.\n", seed::RARE_ITEMS);
    report::table(["A page by cursor", &format!("{few} items"), &format!("{many} items")], rows);
    report::targets(targets);
    Ok(())
}

async fn searching(bench: &Bench, inboxes: [&Inbox; 2]) -> Result<()> {
    let words = [("Common", COMMON_WORD), ("Rare", RARE_WORD), ("Absent", ABSENT_WORD)];
    let mut rows = Vec::new();
    for (name, word) in words {
        let search = async |inbox: &Inbox| {
            let ids: Vec<_> = inbox.ids(|item| item.text().contains(word)).take(PAGE).collect();
            let mut times = Vec::new();
            for _ in 0..bench.size(3, 1) {
                times.push(inbox.page(&format!("q={word}"), &ids).await?.0);
            }
            anyhow::Ok(time(median(&times)))
        };
        rows.push([name.to_owned(), search(inboxes[0]).await?, search(inboxes[1]).await?]);
    }
    let [fewer, more] = inboxes.map(|inbox| format!("{} items", count(inbox.size)));
    report::table(["A search for a word", &fewer, &more], rows);
    Ok(())
}
