//! The Markdown export, and the import of notes.

use std::{fs, io::Cursor};

use super::*;

on_every_store!(""; an_export_is_safe_to_unpack_and_imports_as_it_was);

async fn an_export_is_safe_to_unpack_and_imports_as_it_was(setup: Setup) {
    let gateway = setup.start().await;
    let titles = [
        "../../etc/passwd",
        "C:\\x",
        "--- done: true",
        "\"quoted\" # 'twice'",
        "Same",
        "same",
        "CON",
        "..",
        &"日".repeat(400),
    ];
    for title in titles {
        let id = filed(&gateway, "Admin", "---\nid: fake\n---\nby Friday at 3").await;
        gateway.edit(&id, json!({"title": title, "done": title == "Same"})).await.ok();
    }
    let response = gateway.request(Method::GET, "/api/inbox/export").send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/zip");
    let mut archive = zip::ZipArchive::new(Cursor::new(response.bytes().await.unwrap())).unwrap();
    let elsewhere = Setup::new("");
    archive.extract(elsewhere.path("notes")).unwrap();
    assert_eq!(
        (archive.len(), fs::read_dir(elsewhere.path("notes/Admin")).unwrap().count()),
        (9, 9)
    );

    let folder = elsewhere.path("notes");
    let import = ["import", "--notes", folder.to_str().unwrap()];
    assert!(setup.succeed(&import).await.contains("Imported 0 of 9 notes. Already there: 9"));
    assert!(elsewhere.succeed(&import).await.contains("Imported 9 of 9"));
    let essence = |item: &Value| {
        let fields =
            ["id", "title", "rawText", "createdAt", "completedAt"].map(|field| item[field].clone());
        (fields, item["due"]["datetime"].clone(), item["classificationMeta"]["bucket"].clone())
    };
    let (ours, theirs) = (gateway.items().await, elsewhere.start().await.items().await);
    assert_eq!(
        Vec::from_iter(ours.iter().map(essence)),
        Vec::from_iter(theirs.iter().map(essence))
    );
}

#[tokio::test]
async fn a_list_is_imported_once_and_asks_nothing() {
    let (gateway, model) = start("").await;
    let list = "\u{feff}- [x] milk\r\n\r\n2. unsure\r\n   of this\r\n---\r\njunk\r\n## ideas\r\n* kayak by 2031-05-06\r\nAdmin:\r\n- [\u{a0}] milk\r\n";
    fs::write(gateway.setup.path("list.txt"), list).unwrap();
    let import = ["import", "--notes", "list.txt"];
    assert!(
        gateway
            .setup
            .succeed(&[&import[..], &["--dry-run"]].concat())
            .await
            .contains("Would import")
    );
    assert!(gateway.items().await.is_empty() && model.calls().is_empty());

    assert!(gateway.setup.succeed(&import).await.contains("Imported 5 of 5"));
    let items = json!(gateway.items().await);
    assert_eq!(
        each(&items, "rawText"),
        ["milk", "kayak by 2031-05-06", "junk", "unsure\n   of this", "milk"]
    );
    assert_eq!(
        each(&items, "status"),
        ["classified", "classified", "unclassified", "unresolved", "classified"]
    );
    assert_eq!(listed(&gateway, "bucket=Ideas&dueBefore=2032-01-01").await.len(), 1);
    assert_eq!(listed(&gateway, "done=true").await, ["milk"]);
    assert!(gateway.pending().await.is_empty());

    gateway.edit(items[4]["id"].as_str().unwrap(), json!({"text": "oat milk"})).await.ok();
    fs::write(gateway.setup.path("list.txt"), format!("eggs\n{}", &list[3..])).unwrap();
    assert!(gateway.setup.succeed(&import).await.contains("Imported 1 of 6"));
    assert_eq!(model.classifier_calls().len(), 4);
}

#[tokio::test]
async fn a_line_under_a_note_is_part_of_it_though_it_looks_like_a_heading() {
    let (gateway, _model) = start("").await;
    let note = "free some disk\n  # as root\n  Admin:";
    fs::write(gateway.setup.path("list.txt"), format!("# Ideas\n- {note}\n- kayak")).unwrap();
    gateway.setup.succeed(&["import", "--notes", "list.txt"]).await;
    let items = gateway.items().await;
    assert_eq!(each(&json!(items), "rawText"), ["kayak", note]);
    assert_eq!(items[0]["classificationMeta"]["bucket"], "Ideas");
}

#[tokio::test]
async fn a_folder_is_imported_but_for_what_cannot_be_read_or_judged() {
    let (gateway, model) = start("limits.text_bytes = 200").await;
    let files: [(&str, &[u8]); 7] = [
        (
            "vault/Ideas/2020-03-02.md",
            b"---\nbucket: Nope\nsource: a book\n---\n## Tasks\nring the roofer tomorrow",
        ),
        ("vault/People/Gary.md", b""),
        (
            "vault/2026/plan.MD",
            b"---\ntags: [garden]\ndate: 2026-05-01\n---\n# Beds\nDig them tomorrow\n",
        ),
        ("vault/.trash/old.md", b"gone"),
        ("vault/photo.png", b"\x89PNG"),
        ("vault/latin.txt", b"caf\xe9"),
        ("vault/long.md", &[b'x'; 201]),
    ];
    for (name, bytes) in files {
        fs::create_dir_all(gateway.setup.path(name).parent().unwrap()).unwrap();
        fs::write(gateway.setup.path(name), bytes).unwrap();
    }
    model.script([Script::Status(400, None)]);
    for counts in [
        "Imported 2 of 5 notes. Already there: 0. Skipped: 3",
        "Imported 1 of 5 notes. Already there: 2. Skipped: 2",
    ] {
        let output = gateway.setup.run(&["import", "--notes", "vault"]).await;
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success()
                && ["latin.txt", "long.md", counts].iter().all(|part| said.contains(part)),
            "{said}"
        );
    }
    let items = gateway.items().await;
    assert_eq!(
        [&items[0]["rawText"], &items[0]["classificationMeta"]["bucket"]],
        ["Gary", "People"]
    );
    assert_eq!([&items[1]["title"], &items[1]["due"]["date"]], ["Beds", "2026-05-02"]);
    assert_eq!(
        [&items[2]["title"], &items[2]["due"]["date"], &items[2]["classificationMeta"]["bucket"]],
        ["2020-03-02", "2020-03-03", "Ideas"]
    );
    assert_eq!(
        (gateway.search("garden").await.len(), gateway.search("nope book").await.len()),
        (1, 1)
    );

    fs::write(gateway.setup.path("essay.md"), "One sentence that\nis wrapped.\n\n- and a point\n")
        .unwrap();
    assert!(
        gateway.setup.succeed(&["import", "--notes", "essay.md"]).await.contains("Imported 1 of 1")
    );
}
