//! How the files of a format are made. At a release, `WRITE_FORMAT=format-N` has these tests keep
//! what they write in that folder of `tests/data`. The files of a released format never change.

use reqwest::Method;

use super::{CONFIG, data, serve};
use crate::{
    support::{agent::*, sessions::*, *},
    voice::{clip, listening, speak},
};

pub const TURNS: usize = 24;
/// Large enough to be stored in parts.
pub const LAST_REPLY_BYTES: usize = 100_000;
pub const RECORDING: &str = "errand.ogg";

fn asks(id: &str) -> Turn {
    Turn::of(says(&unique(), "Pay?")).pause(json!([{"id": id, "reason": "approval"}]))
}

/// Stores what format 1 could not. The webhook and ntfy are down, so their entries stay too.
async fn add_newer_kinds(setup: Setup) {
    let (_port, down) = closed_port();
    let setup = setup.env("AGUI_PUBLIC_URL", "https://notes.example");
    let config = format!(
        "notify.ntfy_url = '{down}'\nwebhook = {{ url = '{down}', secret = 'a long enough secret' }}"
    );
    let (gateway, _speech, _model) =
        listening(setup.and(&config), "Admin: renew the pass port").await;
    let me = json!({"timeZone": "Asia/Tokyo", "ntfyTopic": "phone", "digestAt": "07:30"});
    gateway.call(Method::PATCH, "/api/me", &me).await.ok();

    let spoken = speak(&gateway, &clip(RECORDING)).await;
    let edit = json!({"text": "Admin: renew the passport", "due": "2031-05-06T09:00:00Z"});
    gateway.edit(spoken.item_id(), edit).await.ok();
    let both = json!({"text": "People: ring Bo. Ideas: a kite club", "threadId": "split", "split": true, "stream": false});
    let split = gateway.post("/api/capture", &both).await.ok();
    gateway.edit(split["items"][0]["id"].as_str().unwrap(), json!({"done": true})).await.ok();
    gateway.call(Method::PATCH, "/api/threads/split", &json!({"name": "Weekend"})).await.ok();

    gateway.post("/api/withdraw", &json!({"idempotencyKey": "withdrawn"})).await.ok();
    let ask = json!({"message": "Which region?", "options": ["eu", "us"]});
    assert_eq!(gateway.post("/api/ask", &ask).await.status, 201);
    gateway.terminate().await.only(CONFIG);
}

/// Leaves something of every kind but vectors in the store, and kills the gateway with two runs under way.
async fn live(setup: Setup) -> Setup {
    add_newer_kinds(setup.clone()).await;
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

fn keep(name: &str, contents: impl AsRef<[u8]>) {
    assert!(String::from_utf8_lossy(contents.as_ref()).contains("under way"));
    if let Ok(folder) = std::env::var("WRITE_FORMAT") {
        std::fs::write(data(&format!("{folder}/{name}")), contents).unwrap();
    }
}

#[tokio::test]
#[ignore = "makes the files of a release"]
async fn an_export() {
    let setup = live(Setup::new(CONFIG)).await;
    setup.succeed(&["export", "export.jsonl"]).await;
    keep("export.jsonl", std::fs::read(setup.path("export.jsonl")).unwrap());
}

#[tokio::test]
#[ignore = "makes the files of a release"]
async fn a_sqlite_file() {
    let setup = live(Setup::new(CONFIG)).await;
    setup.succeed(&["backup", "copy.db"]).await;
    keep("sqlite.db", std::fs::read(setup.path("copy.db")).unwrap());
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "makes the files of a release"]
async fn a_postgresql_dump() {
    let (setup, cluster) = stores::postgres(CONFIG).await;
    live(setup).await;
    keep("postgres.sql", cluster.dump().await);
}

#[cfg(feature = "cosmos")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "makes the files of a release"]
async fn the_cosmos_items() {
    let (setup, emulator) = stores::cosmos(CONFIG).await;
    live(setup).await;
    let mut items = emulator.items("gateway", "$system").await;
    items.extend(emulator.items("gateway", "default").await);
    keep("cosmos.jsonl", items.iter().map(|item| format!("{item}\n")).collect::<String>());
}
