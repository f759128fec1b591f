//! How the files of a format are made. At a release, `WRITE_FORMAT=format-N` has these tests keep
//! what they write in that folder of `tests/data`. The files of a released format never change.

use super::{CONFIG, data, serve};
use crate::support::{agent::*, sessions::*, *};

pub const TURNS: usize = 24;
/// Large enough to be stored in parts.
pub const LAST_REPLY_BYTES: usize = 100_000;

fn asks(id: &str) -> Turn {
    Turn::of(says(&unique(), "Pay?")).pause(json!([{"id": id, "reason": "approval"}]))
}

/// Leaves something of every kind in the store, and kills the gateway with two runs under way.
async fn live(setup: Setup) -> Setup {
    let (gateway, model, agent) = serve(setup).await;
    gateway.recategorize(gateway.capture("Große Straße 😀").await.item_id(), "People").await.ok();
    gateway.capture("junk").await;
    gateway.run(&mobile(1, "unsure, and answered")).await;
    gateway.answer(json!({"thread_id": "thread-1", "response": "a chore"})).await;
    gateway.run(&mobile(2, "unsure, and failed")).await;
    model.script([Script::Status(400, None)]);
    gateway.answer(json!({"thread_id": "thread-2", "response": "a chore"})).await;
    gateway.run(&mobile(3, "unsure, and open")).await;

    for turn in 1..=TURNS {
        let length = if turn == TURNS { LAST_REPLY_BYTES } else { 200 };
        agent.script([Turn::of(says(&unique(), &"x".repeat(length))).finish()]);
        gateway.remote(&input("long", &format!("turn {turn}"))).await;
    }
    for thread in ["open", "answered", "failed", "cut"] {
        agent.script([asks("approve")]);
        gateway.remote(&input(thread, "hi")).await;
    }
    gateway.answer(json!({"thread_id": "answered", "response": "yes"})).await;
    agent.script([Turn { status: 500, ..Turn::raw([]) }]);
    gateway.answer(json!({"thread_id": "failed", "response": "yes"})).await;

    model.script_talk([writes("docs/plans/seeds.md", "# Seeds"), asks_which()]);
    let brainstorm = input("seeds", "A seed library");
    gateway.open("/api/agent/brainstorm/run", &brainstorm).await.finish().await;
    gateway.open("/api/agent/panel/run", &input("kites", "Kites")).await.finish().await;

    agent.until_streaming(0).await;
    agent.script([Turn::of([]).hold()]);
    gateway.open(RESPOND, &json!({"thread_id": "cut", "response": "yes"})).await;
    agent.until_streaming(1).await;
    model.hold();
    gateway.open("/api/ag-ui", &input("t", "under way")).await;
    model.until_holding(1).await;
    gateway.kill().await
}

fn keep(name: &str, contents: &str) {
    assert!(contents.contains("under way"));
    if let Ok(folder) = std::env::var("WRITE_FORMAT") {
        std::fs::write(data(&format!("{folder}/{name}")), contents).unwrap();
    }
}

#[tokio::test]
#[ignore = "makes the files of a release"]
async fn an_export() {
    let setup = live(Setup::new(CONFIG)).await;
    setup.succeed(&["export", "export.jsonl"]).await;
    keep("export.jsonl", &std::fs::read_to_string(setup.path("export.jsonl")).unwrap());
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "makes the files of a release"]
async fn a_postgresql_dump() {
    let (setup, cluster) = stores::postgres(CONFIG).await;
    live(setup).await;
    keep("postgres.sql", &cluster.dump().await);
}

#[cfg(feature = "cosmos")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "makes the files of a release"]
async fn the_cosmos_items() {
    let (setup, emulator) = stores::cosmos(CONFIG).await;
    live(setup).await;
    let mut items = emulator.items("gateway", "$system").await;
    items.extend(emulator.items("gateway", "default").await);
    keep("cosmos.jsonl", &items.iter().map(|item| format!("{item}\n")).collect::<String>());
}
