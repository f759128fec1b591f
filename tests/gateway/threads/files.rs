//! The SQLite file, and copies of a store that is in use.

use std::fs;

use futures_util::future::join_all;

use super::*;
use crate::support::{agent::*, stores::on_every_store};

on_every_store!("limits.requests_per_second = 0"; an_export_under_load_has_the_messages_of_every_thread_in_it);

async fn an_export_under_load_has_the_messages_of_every_thread_in_it(setup: Setup) {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(setup, "").start().await;
    let export = gateway.under_load(gateway.setup.succeed(&["export", "export.jsonl"])).await;
    assert!(export.contains("Exported"));

    let copy =
        agent.behind(Setup::new("runs.lease_seconds = 0.3\nlimits.requests_per_second = 0"), "");
    copy.succeed(&["import", gateway.setup.path("export.jsonl").to_str().unwrap()]).await;
    copy.start().await.assert_threads_are_whole().await;
}

#[tokio::test]
async fn an_import_keeps_quotations_exact_and_leaves_a_thread_that_went_its_own_way_alone() {
    let (gateway, agent) = start_relay("").await;
    let quoted = format!("\u{2028}{}", noise(1, 400));
    let mut body = turn(&[said("u", "user", &*quoted)]);
    body["state"] = json!({"quote": quoted});
    gateway.remote(&body).await;
    let (copy, file) = (agent.behind(Setup::new(""), ""), gateway.setup.path("export.jsonl"));
    let transfer = async || {
        gateway.setup.succeed(&["export", "export.jsonl"]).await;
        copy.succeed(&["import", file.to_str().unwrap()]).await;
    };
    transfer().await;
    let other = copy.start().await;
    assert_eq!(
        other.connect("remote", "t").await.finish().await.events[2]["snapshot"],
        body["state"]
    );

    other.remote(&turn(&["one", "two", "three"].map(|text| said(text, "user", text)))).await;
    for text in ["four", "five"] {
        gateway.remote(&input("t", text)).await;
    }
    transfer().await;
    assert_eq!(other.history("t").await[2..], ["one", "two", "three", "done"]);
}

impl Gateway {
    /// Does `work` while six clients keep starting threads.
    async fn under_load<T>(&self, work: impl Future<Output = T>) -> T {
        let chat = async || {
            let thread = unique();
            self.remote(&input(&thread, &thread)).await;
        };
        join_all((0..30).map(|_| chat())).await;
        let load = join_all((0..6).map(async |_| {
            loop {
                chat().await;
            }
        }));
        tokio::select! {
            _ = load => unreachable!(),
            result = work => result,
        }
    }

    async fn assert_threads_are_whole(&self) {
        let threads = self.walk("/api/agent/remote/threads?limit=100").await;
        assert!(threads.len() >= 30);
        for thread in threads.iter().map(|thread| thread["threadId"].as_str().unwrap()) {
            assert_eq!(self.history(thread).await[0], thread);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_a_running_store_is_a_whole_store() {
    let agent = MockAgent::start().await;
    let setup = || agent.behind(Setup::new("limits.requests_per_second = 0"), "");
    let (gateway, copy) = (setup().start().await, setup());
    fs::create_dir(copy.path("data")).unwrap();
    let file = copy.path("data/gateway.db");
    gateway.under_load(gateway.setup.succeed(&["backup", file.to_str().unwrap()])).await;
    assert_eq!(copy.query::<String>("PRAGMA integrity_check"), "ok");
    let restored = copy.start().await;
    restored.assert_threads_are_whole().await;

    for (file, cause) in [
        ("data/gateway.db", "the store itself"),
        (file.to_str().unwrap(), "in use"),
        ("no/such/folder.db", "cannot write"),
    ] {
        let refusal = gateway.setup.run(&["backup", file]).await;
        assert!(
            !refusal.status.success() && String::from_utf8_lossy(&refusal.stderr).contains(cause),
            "{refusal:?}"
        );
    }
    assert!(!Setup::new("").run(&["backup", "copy.db"]).await.status.success());
}

#[cfg(unix)]
#[tokio::test]
async fn a_copy_replaces_no_link_pipe_or_other_store() {
    let setup = Setup::new("");
    setup.succeed(&["store", "init"]).await;
    fs::write(setup.path("target"), "").unwrap();
    std::os::unix::fs::symlink("target", setup.path("link")).unwrap();
    setup.succeed(&["export", "link"]).await;
    assert!(fs::read_to_string(setup.path("target")).unwrap().contains("end_of_export"));

    let pipe = setup.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reading = std::thread::spawn(|| fs::read_to_string(pipe).unwrap());
    setup.succeed(&["export", "pipe"]).await;
    assert!(reading.join().unwrap().contains("end_of_export"));

    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/store-0.1.0.db");
    fs::copy(released, setup.path("before.db")).unwrap();
    for (command, file, cause) in [
        ("backup", "pipe", "not a plain file"),
        ("backup", "before.db", "before an upgrade"),
        ("export", "before.db", "is a store"),
    ] {
        let refusal = setup.run(&[command, file]).await;
        assert!(String::from_utf8_lossy(&refusal.stderr).contains(cause), "{refusal:?}");
    }
    assert!(fs::read(setup.path("before.db")).unwrap() == fs::read(released).unwrap());
    for _ in 0..2 {
        setup.succeed(&["backup", "nightly.db"]).await;
    }
}

#[tokio::test]
async fn after_a_stop_or_an_import_the_file_alone_is_the_whole_store() {
    let (mut gateway, _) = start_relay("").await;
    for stops in 1..=5 {
        gateway.remote(&input(&unique(), "hi")).await;
        let (setup, copy) = (gateway.terminate().await, Setup::new(""));
        fs::create_dir(copy.path("data")).unwrap();
        fs::copy(setup.path("data/gateway.db"), copy.path("data/gateway.db")).unwrap();
        assert_eq!(
            copy.query::<u32>("SELECT count(*) FROM agui_documents WHERE kind = 'thread'"),
            stops
        );
        gateway = setup.start().await;
    }
    gateway.setup.succeed(&["export", "export.jsonl"]).await;
    let imported = Setup::new("");
    imported.succeed(&["import", gateway.setup.path("export.jsonl").to_str().unwrap()]).await;
    assert!(!imported.path("data/gateway.db-wal").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_deleted_leaves_the_file_and_its_log_while_the_gateway_runs() {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    let setup = Setup::new("limits.requests_per_second = 0").with_model(&model);
    let gateway = agent.behind(setup, "").start().await;
    let capture = async |number: usize| {
        let word = if number.is_multiple_of(3) { "zanzibar" } else { "milk" };
        (word, gateway.capture(&format!("{word} {number} ").repeat(1 + number % 40)).await)
    };
    let mut captures = Vec::new();
    for start in (0..300).step_by(10) {
        captures.extend(join_all((start..start + 10).map(capture)).await);
    }
    gateway.remote(&input("t", &"zanzibar ".repeat(MIB))).await;
    assert!(gateway.setup.store_holds("zanzibar") && gateway.setup.store_files().len() > 9 * MIB);

    gateway.delete_thread().await;
    for (_, stream) in captures.iter().filter(|(word, _)| *word == "zanzibar") {
        gateway.delete(stream.item_id()).await;
    }
    let is_gone = async || (!gateway.setup.store_holds("zanzibar")).then_some(());
    eventually("the words to go", is_gone).await;
    eventually("the file to shrink", async || {
        (gateway.setup.store_files().len() < 4 * MIB).then_some(())
    })
    .await;
    assert_eq!(gateway.items().await.len(), 200);
}
