//! The costliest input that the limits allow, from one user, under a cap on memory.

use std::{
    collections::BTreeMap,
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::future::{join_all, try_join_all};
use reqwest::{Method, RequestBuilder, header::LOCATION};
use serde_json::{Value, json};

use super::Bench;
use crate::{
    client::{Client, message, new_id},
    gateway::Gateway,
    report::{self, Target, size, time},
    runs::scripted_input,
    system,
    upstream::agent::{PATH, Script},
};

const MB: usize = 1_000_000;
const GIB: u64 = 1 << 30;

/// What is sent, and then what the agent replies to each.
struct Case {
    name: &'static str,
    path: &'static str,
    body: String,
    reply: Vec<String>,
    at_once: usize,
    /// How many then open the run's stream or its thread, and read nothing.
    readers: usize,
}

fn cases(scale: impl Fn(usize) -> usize) -> impl Iterator<Item = Case> {
    let input = |field: &str, value: &str| {
        let mut input = scripted_input("", &[message("user", "hi")], Script::canned());
        (input["runId"], input[field]) = (json!(""), json!("VALUE"));
        input.to_string().replace("\"VALUE\"", value)
    };
    let list = |item: &str, bytes: usize| {
        format!("[{}]", vec![item; scale(bytes) / (item.len() + 1)].join(","))
    };
    let noise = |bytes: usize| {
        std::iter::repeat_with(fastrand::alphanumeric).take(scale(bytes)).collect::<String>()
    };
    let raw = |value: &str| format!(r#"{{"type":"RAW","event":{value}}}"#);
    let case =
        |name, body, reply, at_once| Case { name, path: PATH, body, reply, at_once, readers: 0 };
    let plain = || input("state", "{}");

    let photo = |_| {
        let source = json!({"type": "data", "mimeType": "image/jpeg", "value": noise(4 * MB)});
        json!({"id": new_id(), "role": "user", "content": [{"type": "image", "source": source}]})
    };
    let photos = (0..15).map(photo).collect::<Value>().to_string();
    let snapshot = format!(r#"{{"type":"MESSAGES_SNAPSHOT","messages":{photos}}}"#);
    let swap = r#"{"op":"move","from":"/a","path":"/b/a"},{"op":"move","from":"/b/a","path":"/a"}"#;
    let moves =
        format!(r#"{{"type":"STATE_DELTA","delta":[{}]}}"#, vec![swap; scale(2500)].join(","));
    let calls = (0..scale(10_000)).map(|id| {
        json!({"type": "TOOL_CALL_CHUNK", "toolCallId": id.to_string(), "toolCallName": "f", "parentMessageId": "m", "delta": "{}"})
    });
    let calls = calls.flat_map(|call| {
        [
            call.to_string(),
            json!({"type": "TOOL_CALL_END", "toolCallId": call["toolCallId"]}).to_string(),
        ]
    });
    let table = format!("{}|\n{}|\n{}\n", "|a".repeat(500), "|-".repeat(500), "|b\n".repeat(500));
    let markdown = |name, text: String| Case {
        path: "/api/markdown",
        ..case(name, json!({"texts": [text]}).to_string(), vec![], 20)
    };
    let large = (0..8).map(|_| raw(&format!("\"{}\"", noise(3_670_000)))).collect();
    [
        case(
            "4 MB of nested lists as state",
            input("state", &list("[[[[[0]]]]]", 4 * MB)),
            vec![],
            20,
        ),
        case(
            "4 MB of rows as state",
            input("state", &list(r#"{"id":1234,"name":"a row's name"}"#, 4 * MB)),
            vec![],
            50,
        ),
        case(
            "60 MB of photos, repeated in a snapshot",
            input("messages", &photos),
            vec![snapshot],
            10,
        ),
        Case {
            readers: 100,
            ..case("The same, and readers that never read", input("messages", &photos), vec![], 1)
        },
        case(
            "60,000 messages",
            input("messages", &list(r#"{"role":"user","content":"hi"}"#, 1_860_000)),
            vec![],
            20,
        ),
        case(
            "85,000 answers",
            input("resume", &list(r#"{"interruptId":"an interrupt"}"#, 2_635_000)),
            vec![],
            20,
        ),
        case(
            "5,000 moves on a state of 500 KB",
            input("state", &format!(r#"{{"a":{},"b":{{}}}}"#, list("1234", MB / 2))),
            vec![moves],
            2,
        ),
        case("10,000 calls under one message", plain(), calls.collect(), 50),
        case("Events of 90 MB", plain(), vec![raw(&format!("\"{}\"", noise(90 * MB)))], 10),
        case("Events of 60 MB", plain(), vec![raw(&format!("\"{}\"", noise(60 * MB)))], 20),
        case("Events of 2 MB of numbers", plain(), vec![raw(&list("0", 2 * MB)); 3], 10),
        Case {
            readers: 100,
            ..case("Readers that never read events of 3.5 MiB", plain(), large, 1)
        },
        markdown("200 tables of 500 by 500", table.repeat(scale(200))),
        markdown("4 MB of emphasis", "*a".repeat(scale(2 * MB))),
    ]
    .into_iter()
}

pub async fn run(bench: &Bench) -> Result<()> {
    let (mut rows, mut most_memory, mut longest_wait) = (Vec::new(), 0.0_f64, Duration::ZERO);
    for case in cases(|full| bench.size(full, full / 100)) {
        let server = Gateway::new(&bench.upstream)?.start().await?;
        system::cap_memory(server.id, 2 * GIB)?;
        let ((stop, stopped), address) = (mpsc::channel(), server.client.address);
        let probe = thread::spawn(move || slowest_health(address, &stopped));
        let (name, began) = (case.name, Instant::now());
        let results = send(bench, &server.client, case).await.context(name)?;
        let took = began.elapsed();
        drop(stop);
        let wait = probe.join().ok().context("the probe crashed")?.context(name)?;
        let memory = system::peak_memory(server.id)?;
        let results: Vec<_> =
            results.iter().map(|(result, count)| format!("{count} {result}")).collect();
        rows.push([name.to_owned(), results.join(", "), time(took), size(memory), time(wait)]);
        (most_memory, longest_wait) = (most_memory.max(memory), longest_wait.max(wait));
    }
    report::table(
        ["Sent, several at once", "Results", "All done in", "Peak memory", "Slowest /health"],
        rows,
    );
    report::targets([
        Target::bytes("Peak resident memory", most_memory, GIB as f64),
        Target::wait("The slowest /health", longest_wait, Duration::from_millis(250)),
    ]);
    Ok(())
}

/// Returns how many requests came to each end.
async fn send(bench: &Bench, client: &Client, case: Case) -> Result<BTreeMap<String, usize>> {
    bench.upstream.can(case.reply);
    let (body, thread) = (Bytes::from(case.body), json!({"threadId": "t"}));
    let body = match case.readers {
        0 => body,
        _ => {
            std::str::from_utf8(&body)?.replacen(r#""threadId":"""#, r#""threadId":"t""#, 1).into()
        }
    };
    let requests = (0..case.at_once)
        .map(|_| end_of(client.request(Method::POST, case.path).body(body.clone())));
    let (mut results, mut run) = (BTreeMap::new(), String::new());
    for (end, location) in join_all(requests).await.into_iter().collect::<Result<Vec<_>>>()? {
        *results.entry(end).or_default() += 1;
        run = location;
    }
    let readers = (0..case.readers).flat_map(|_| {
        [
            client.request(Method::GET, &run),
            client.request(Method::POST, "/api/agent/scripted/connect").json(&thread),
        ]
    });
    let stalled = try_join_all(readers.map(RequestBuilder::send)).await?;
    if !stalled.is_empty() {
        tokio::time::sleep(Duration::from_millis(bench.size(5000, 100))).await;
    }
    Ok(results)
}

/// How a request ended, and its `Location`. Only the end of a stream is kept.
async fn end_of(request: RequestBuilder) -> Result<(String, String)> {
    let mut response = match request.send().await {
        // A refusal can close the connection while the body is still being sent.
        Err(error) if error.is_request() => return Ok(("cut off".to_owned(), String::new())),
        response => response?,
    };
    let location =
        response.headers().get(LOCATION).map_or(Ok(""), |path| path.to_str())?.to_owned();
    let mut tail = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        tail.extend_from_slice(&chunk[chunk.len().saturating_sub(500)..]);
        tail.drain(..tail.len().saturating_sub(500));
    }
    let tail = String::from_utf8_lossy(&tail);
    let code = tail.rsplit_once(r#""code":""#).and_then(|(_, rest)| rest.split('"').next());
    Ok((code.unwrap_or("served").to_owned(), location))
}

/// On a thread of its own, so that the benchmark's work is not taken for the gateway's.
fn slowest_health(address: SocketAddr, stopped: &mpsc::Receiver<()>) -> Result<Duration> {
    let mut slowest = Duration::ZERO;
    while stopped.recv_timeout(Duration::from_millis(10)) == Err(mpsc::RecvTimeoutError::Timeout) {
        let (began, mut socket) = (Instant::now(), TcpStream::connect(address)?);
        socket
            .write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
        socket.read_to_end(&mut Vec::new())?;
        slowest = slowest.max(began.elapsed());
    }
    Ok(slowest)
}
