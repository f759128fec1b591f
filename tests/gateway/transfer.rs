//! `export` and `import`.

use std::fs;

use crate::support::{stores::on_every_store, *};

on_every_store!(""; data_moves_in_and_out_whole);

/// Each store has its own key for links.
fn unlinked(mut questions: Vec<Value>) -> Vec<Value> {
    questions.iter_mut().for_each(|question| assert!(question["answerUrl"].take().is_string()));
    questions
}

/// An export's lines, in an order that does not depend on the store.
async fn exported(setup: &Setup) -> Vec<String> {
    setup.succeed(&["export", "export.jsonl"]).await;
    let mut lines: Vec<_> =
        fs::read_to_string(setup.path("export.jsonl")).unwrap().lines().map(String::from).collect();
    lines.sort();
    lines
}

async fn data_moves_in_and_out_whole(destination: Setup) {
    let (source, model) = start("").await;
    let request = input("t", "Große\0Straße \u{2028}😀");
    let filed = source.run(&request).await;
    let long = json!([{"role": "assistant", "content": "x".repeat(700_000)}, {"role": "user", "content": "unsure"}]);
    let parked = source.run(&json!({"messages": long, "state": {"exact": u64::MAX}})).await;
    let (items, pending) = (source.items().await, source.pending().await);

    let original = exported(&source.setup).await;
    let file = source.setup.path("export.jsonl");
    destination.succeed(&["import", file.to_str().unwrap()]).await;
    assert!(
        destination
            .succeed(&["import", file.to_str().unwrap()])
            .await
            .contains("Imported 0 documents")
    );
    assert!(exported(&destination).await == original);

    let gateway = destination.with_model(&model).start().await;
    assert_eq!(
        (gateway.items().await, unlinked(gateway.pending().await)),
        (items, unlinked(pending))
    );
    assert_eq!(gateway.run(&request).await, filed);
    assert_eq!(gateway.run(&resume(&parked, json!("Ideas"))).await.text(), "Filed → Ideas (0.85)");
}

fn old_inbox() -> Vec<Value> {
    let meta = json!({"bucket": "Admin", "confidence": 0.9, "allScores": {"Admin": 0.9}, "classifiedBy": "Classifier",
        "agentChain": ["Orchestrator", "Classifier"], "classifiedAt": "2026-02-01T09:00:00.123456+00:00"});
    let documents = [
        ("filed", meta.clone(), None),
        ("low_confidence", meta, Some("Admin or Ideas?")),
        ("misunderstood", Value::Null, None),
    ];
    let document = |(number, (status, meta, question)): (usize, (&str, Value, Option<&str>))| {
        json!({"id": format!("old-{number}"), "userId": "will", "rawText": format!("café {number}"), "title": null,
            "status": status, "source": "text", "clarificationText": question, "classificationMeta": meta, "filedRecordId": null,
            "createdAt": format!("2026-02-0{}T09:00:00.123456Z", number + 1), "updatedAt": "2026-02-09T10:00:00+01:00", "_ts": 1})
    };
    documents.into_iter().enumerate().map(document).collect()
}

async fn assert_old_inbox_is_usable(setup: Setup) {
    let gateway = setup.with_model(&MockModel::start().await).start().await;
    let items = gateway.items().await;
    assert_eq!(
        items.iter().map(|item| &item["status"]).collect::<Vec<_>>(),
        ["pending", "pending", "classified"]
    );
    assert_eq!(
        [&items[2]["createdAt"], &items[2]["updatedAt"]],
        ["2026-02-01T09:00:00.123456Z", "2026-02-09T09:00:00.000000Z"]
    );
    assert_eq!(
        [&items[1]["rawText"], &items[1]["clarificationText"]],
        ["café 1", "Admin or Ideas?"]
    );
    assert_eq!(gateway.pending().await.len(), 2);

    let from_the_app = json!({"thread_id": "resolve-old-1", "response": "Ideas"});
    assert_eq!(
        gateway.open("/api/ag-ui/respond", &from_the_app).await.finish().await.end(),
        "success"
    );
    assert_eq!(gateway.respond("old-2", "a chore").await.text(), "Filed → Admin (0.90)");
    assert!(gateway.pending().await.is_empty());
}

#[tokio::test]
async fn the_old_inbox_is_read_however_it_was_saved() {
    let lines = old_inbox().iter().map(|document| format!("{document}\r\n")).collect::<String>();
    let array = format!("\u{feff}{:#}", json!(old_inbox())).replace('\n', "\r\n");
    let utf16 = array.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [lines.into_bytes(), array.into_bytes(), utf16] {
        let setup = Setup::new("");
        fs::write(setup.path("old.json"), bytes).unwrap();
        let dry = setup.succeed(&["import", "old.json", "--dry-run"]).await;
        assert!(dry.contains("Would import 3") && dry.contains("\"will\" has no key"), "{dry}");
        assert_eq!(exported(&setup).await.len(), 2);
        assert!(
            !setup
                .succeed(&["import", "old.json", "--map-user", "will=default"])
                .await
                .contains("warning")
        );
        assert_old_inbox_is_usable(setup).await;
    }
}

#[cfg(feature = "cosmos")]
#[tokio::test(flavor = "multi_thread")]
async fn the_old_inbox_is_read_from_its_container_without_a_write() {
    let emulator = cosmos::Emulator::start().await;
    emulator.fill("Inbox", &old_inbox()).await;
    let setup = Setup::new("");
    setup.succeed(&["import", &emulator.url("Inbox"), "--map-user", "will=default"]).await;
    assert_eq!(emulator.reads_and_writes()[1], 0);
    assert_old_inbox_is_usable(setup).await;
}

#[tokio::test]
async fn a_bad_record_is_reported_with_its_place_and_spoils_no_other() {
    let [first, second, third] = &old_inbox()[..] else { unreachable!() };
    let spoilt = |field: &str, value: &str| {
        let mut document = first.clone();
        document[field] = json!(value);
        document.to_string()
    };
    let lines = [
        first.to_string(),
        "{\"id\": \"cut".into(),
        spoilt("createdAt", "yesterday\u{1b}[2J"),
        second.to_string(),
        spoilt("id", "a/b"),
        spoilt("userId", "$system"),
        json!({"user": "default", "kind": "item", "document": {}}).to_string(),
        third.to_string(),
    ];
    let setup = Setup::new("");
    fs::write(setup.path("old.jsonl"), lines.join("\n")).unwrap();
    let output = setup.run(&["import", "old.jsonl", "--map-user", "will=default"]).await;
    let said = String::from_utf8(output.stderr).unwrap();
    let places: Vec<_> = said
        .lines()
        .filter_map(|line| line.strip_prefix("skipped line ")?.split(':').next())
        .collect();
    assert_eq!((places, output.status.code()), (vec!["2", "3", "5", "6", "7"], Some(1)), "{said}");
    assert!(!said.contains('\u{1b}'));
    assert_old_inbox_is_usable(setup).await;
}

#[tokio::test]
async fn an_export_that_is_cut_short_says_so_and_leaves_no_item_stuck() {
    let (source, model) = start("").await;
    source.capture("unsure").await;
    model.hold();
    source.open("/api/ag-ui", &input("t", "milk")).await;
    let export = String::from_utf8(source.setup.run(&["export"]).await.stdout).unwrap();
    let kept: Vec<_> = export
        .lines()
        .take(1)
        .chain(export.lines().filter(|line| line.contains(r#""kind":"item""#)))
        .collect();

    let setup = Setup::new("").with_model(&model);
    fs::write(setup.path("cut.jsonl"), kept.join("\n")).unwrap();
    fs::write(setup.path("both.jsonl"), kept.join("\n") + "\n" + &export).unwrap();
    for arguments in [&["import", "--dry-run", "both.jsonl"][..], &["import", "cut.jsonl"]] {
        let output = setup.run(arguments).await;
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && said.contains("incomplete"), "{said}");
    }
    let gateway = setup.start().await;
    assert_eq!(gateway.items().await[0]["status"], "unresolved");
    assert_eq!(unlinked(gateway.pending().await), unlinked(source.pending().await));
}

#[tokio::test]
async fn what_would_lose_data_is_refused() {
    let setup = Setup::new("");
    let refusal =
        async |arguments: &[&str]| String::from_utf8(setup.run(arguments).await.stderr).unwrap();
    assert!(refusal(&["export", "backup.jsonl"]).await.contains("no store at"));
    setup.succeed(&["store", "init"]).await;
    assert!(refusal(&["export", "data/gateway.db"]).await.contains("the store itself"));
    fs::write(
        setup.path("new.jsonl"),
        format!("{{\"agui_gateway_export\": 99}}\n{}", old_inbox()[0]),
    )
    .unwrap();
    assert!(refusal(&["import", "new.jsonl"]).await.contains("format 99"));
    assert_eq!(exported(&setup).await.len(), 2);
}

#[tokio::test]
async fn a_run_that_was_exported_unfinished_is_finished_whatever_else_the_export_missed() {
    let (source, model) = start("").await;
    model.hold();
    let request = input("t", "milk");
    source.open("/api/ag-ui", &request).await;
    let export = String::from_utf8(source.setup.run(&["export"]).await.stdout).unwrap();
    model.release();

    for (missed, status) in
        [("nothing", "classified"), ("brief", "unresolved"), ("item", "classified")]
    {
        let gateway = Setup::new("runs.lease_seconds = 0.5").with_model(&model).start().await;
        let kept: Vec<_> = export
            .lines()
            .filter(|line| !line.contains(&format!(r#""kind":"{missed}""#)))
            .collect();
        fs::write(gateway.setup.path("live.jsonl"), kept.join("\n")).unwrap();
        gateway.setup.run(&["import", "live.jsonl"]).await;
        gateway.run(&request).await;
        assert_eq!(gateway.settled_items().await[0]["status"], status, "without {missed}");
    }
}
