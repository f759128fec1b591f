//! The SQLite file that version 0.1.0 wrote.

use super::{CONFIG, data, is_exported_as_it_is, serve};
use crate::support::{sessions::*, *};

#[tokio::test]
async fn its_items_threads_and_sessions_are_there_and_its_questions_can_be_answered() {
    let setup = Setup::new(CONFIG).env("AGUI_STORE", "sqlite:store.db");
    std::fs::copy(data("store-0.1.0.db"), setup.path("store.db")).unwrap();
    let (gateway, _model, _agent) = serve(setup).await;

    assert_eq!(
        each(&json!(gateway.items().await), "status"),
        ["pending", "unclassified", "classified"]
    );
    assert_eq!(
        gateway.walk("/api/inbox?q=strasse&bucket=People").await[0]["rawText"],
        "Große Straße 😀"
    );
    assert_eq!(gateway.artifact("seeds", "docs/plans/seeds.md").await, "# Seeds");
    let pending = gateway.pending().await;
    assert_eq!(each(&json!(pending), "agent"), ["panel", "brainstorm", "remote", "capture"]);
    assert_eq!(gateway.run(&mobile(1, "unsure")).await.interrupt_id(), pending[3]["interruptId"]);

    for (question, said) in
        pending.iter().zip(["Question 1?", "Go on.", "done", "Filed → Admin (0.90)"])
    {
        let answer = json!({"interrupt_id": question["interruptId"], "response": "Blue"});
        assert!(
            gateway
                .open("/api/ag-ui/respond", &answer)
                .await
                .finish()
                .await
                .text()
                .starts_with(said),
            "{said}"
        );
    }
    assert_eq!(gateway.history("relayed").await, ["hi", "Which?", "Blue", "done"]);
    assert_eq!(each(&gateway.session("seeds").await["messages"], "sequence"), [1, 2, 3, 4]);
}

#[tokio::test]
async fn an_upgrade_shuts_out_old_replicas_and_goes_on_from_where_it_was_cut_off() {
    let setup = Setup::new(CONFIG);
    std::fs::create_dir(setup.path("data")).unwrap();
    std::fs::copy(data("store-0.1.0.db"), setup.path("data/gateway.db")).unwrap();
    let old_replica = rusqlite::Connection::open(setup.path("data/gateway.db")).unwrap();
    let its_query =
        || old_replica.query_row("SELECT max(version) FROM agui_documents", [], |_| Ok(()));
    its_query().unwrap();

    setup.succeed(&["backup", "before.db"]).await;
    is_exported_as_it_is(&setup).await;
    its_query().unwrap();
    let cut = "CREATE TRIGGER cut BEFORE UPDATE ON agui_documents WHEN NEW.kind = 'brief' BEGIN SELECT RAISE(ROLLBACK, 'cut'); END";
    old_replica.execute_batch(cut).unwrap();
    let failed = setup.run(&["store", "init"]).await;
    assert!(String::from_utf8_lossy(&failed.stderr).contains("start again to go on"), "{failed:?}");
    assert!(its_query().is_err());
    old_replica.execute_batch("DROP TRIGGER cut").unwrap();

    let init = || setup.succeed(&["store", "init"]);
    let ((gateway, ..), ..) = tokio::join!(serve(setup.clone()), init(), init());
    assert_eq!(gateway.history("relayed").await, ["hi", "Which?"]);
    let left = r#"SELECT count(*) FROM agui_documents WHERE kind = 'upgrade' OR (kind = 'brief' AND body LIKE '%"content":"hi"%')"#;
    assert_eq!([setup.query::<u32>(left), setup.query("PRAGMA auto_vacuum")], [0, 2]);
}
