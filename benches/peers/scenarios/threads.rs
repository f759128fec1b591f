//! What a long thread takes in the store, and what a large one takes while its run is idle.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Bench;
use crate::{
    client::{Client, message, new_id},
    gateway::Gateway,
    report::{self, Target, count, size},
    runs::{Run, scripted_input},
    seed,
    upstream::agent::{PATH, Script},
};

const REPLY_BYTES: usize = 2048;
/// About what a model's token holds.
const DELTA_BYTES: usize = 4;
/// Room for noise. From 50 turns to 500, a cost that grew with their square would come to 10.
const LINEAR: f64 = 1.25;

/// What the agent does besides streaming its reply.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    None,
    Snapshot,
    Timestamps,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let (mut rows, mut targets) = (Vec::new(), Vec::new());
    let agents = [
        ("streams", Habit::None),
        ("ends on a snapshot too", Habit::Snapshot),
        ("puts a time on each delta", Habit::Timestamps),
    ];
    for (agent, habit) in agents {
        let mut ratios = Vec::new();
        for turns in bench.size([50, 500], [5, 10]) {
            let (thread, stored, writes) = converse(bench, turns, habit).await?;
            rows.push([agent.to_owned(), count(turns), size(thread), size(stored), count(writes)]);
            ratios.push((stored / thread, writes));
        }
        let [(short, _), (long, writes)] = ratios[..] else { unreachable!() };
        targets.extend([
            Target::times(
                format!("Stored to the thread's bytes, when the agent {agent}"),
                long,
                6.0,
            ),
            Target::times("That, for the long thread to the short one", long / short, LINEAR),
            Target::number("Store writes by connect", writes, 0),
        ]);
    }
    report::table(["The agent", "Turns", "Thread", "SQLite file", "Writes by ten connects"], rows);
    targets.extend(idle(bench).await?);
    report::targets(targets);
    Ok(())
}

/// Returns the bytes of the thread and of the store, and the writes that connecting to it made.
async fn converse(bench: &Bench, turns: usize, habit: Habit) -> Result<(f64, f64, usize)> {
    let gateway = Gateway::new(&bench.upstream)?;
    let (server, thread, mut held) = (gateway.start().await?, new_id(), Vec::new());
    for turn in 0..turns {
        held.push(message("user", &seed::words(fastrand::usize(..), 10)));
        let input = scripted_input(&thread, &held, Script::canned());
        let mut text = seed::words(turn, REPLY_BYTES / 2);
        text.truncate(REPLY_BYTES);
        held.push(message("assistant", &text));
        let event = |kind: &str| json!({"type": format!("TEXT_MESSAGE_{kind}"), "messageId": held[2 * turn + 1]["id"]});
        let delta = |start: usize| {
            let mut delta = event("CONTENT");
            delta["delta"] = text[start..start + DELTA_BYTES].into();
            if habit == Habit::Timestamps {
                delta["timestamp"] = json!(1_800_000_000_000 + 5 * start + fastrand::usize(..10));
            }
            delta
        };
        let deltas = (0..REPLY_BYTES).step_by(DELTA_BYTES).map(delta);
        let snapshot = (habit == Habit::Snapshot)
            .then(|| json!({"type": "MESSAGES_SNAPSHOT", "messages": held}));
        bench
            .upstream
            .can([event("START")].into_iter().chain(deltas).chain([event("END")]).chain(snapshot));
        server.client.post(PATH, &input).await?.rest().await?;
    }
    server.stop().await?;
    let stored = gateway.stored_bytes()?;

    let server = gateway.start().await?;
    // It first removes the lease of the process before it.
    sleep(Duration::from_secs(1)).await;
    let before = commits(&server.client).await?;
    for _ in 0..10 {
        let input = scripted_input(&thread, &[], Script::default());
        let events =
            server.client.post("/api/agent/scripted/connect", &input).await?.rest().await?;
        ensure!(events[1]["messages"] == json!(held), "the thread is not what its client holds");
    }
    Ok((json!(held).to_string().len() as f64, stored, commits(&server.client).await? - before))
}

async fn commits(client: &Client) -> Result<usize> {
    let metrics = client.request(Method::GET, "/metrics").send().await?.text().await?;
    let count = |operation: &str| {
        let name = format!("agui_store_seconds_count{{operation=\"{operation}\"}} ");
        metrics.lines().find_map(|line| line.strip_prefix(&name)?.parse().ok())
    };
    count("get").context("/metrics does not count store calls")?;
    Ok(count("commit").unwrap_or(0))
}

async fn idle(bench: &Bench) -> Result<Vec<Target>> {
    let line = [message("user", "one line")];
    let history: Vec<_> = (0..200)
        .map(|index| message(["assistant", "user"][index % 2], &seed::words(index, 40)[..200]))
        .collect();
    let state: Value =
        (0..24_000).map(|row| json!({"id": row, "done": false, "tags": ["a", "b"]})).collect();
    let cases = [
        ("One line", &line[..], json!({}), bench.size(1000, 20)),
        ("55 KB of history", &history, json!({}), bench.size(1000, 20)),
        ("1 MB of state", &line, state, bench.size(200, 5)),
    ];
    let (mut rows, mut targets, mut least) = (Vec::new(), Vec::new(), None);
    for (name, messages, state, runs) in cases {
        let mut input = scripted_input("", messages, Script::held());
        input["state"] = state;
        let (request, each) =
            (input.to_string().len() as f64, memory_each(bench, input, runs).await?);
        rows.push([name.to_owned(), size(request), count(runs), size(each)]);
        if let Some(least) = least {
            targets.push(Target::bytes(
                format!("An idle run with {name}, over one line"),
                each - least,
                65_536.0 + 2.0 * request,
            ));
        }
        least.get_or_insert(each);
    }
    report::table(["An idle run with", "Request", "Runs", "Memory each"], rows);
    Ok(targets)
}

async fn memory_each(bench: &Bench, mut input: Value, count: usize) -> Result<f64> {
    let server = Gateway::new(&bench.upstream)?.start().await?;
    let (before, mut runs) = (server.memory()?, Vec::new());
    for _ in 0..count {
        (input["threadId"], input["runId"]) = (json!(new_id()), json!(new_id()));
        let mut run = Run::new(server.client.post(PATH, &input).await?, Script::held());
        run.advance().await?;
        runs.push(run);
    }
    sleep(Duration::from_millis(bench.size(3000, 100))).await;
    let each = (server.memory()? - before) / count as f64;
    bench.upstream.release();
    for run in runs {
        run.finish().await?;
    }
    Ok(each)
}
