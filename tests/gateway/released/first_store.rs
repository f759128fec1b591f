//! The SQLite file that version 0.1.0 wrote.

use super::{CONFIG, data, serve};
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
