//! What must be found in a store that `writing` made, in any format.

use super::{
    serve,
    writing::{LAST_REPLY_BYTES, TURNS},
};
use crate::support::{sessions::*, *};

pub async fn opens_whole(setup: Setup, format: u32) {
    // In format 1, a capture whose answer had failed was not asked about again.
    let (after_failure, askings) = match format {
        1 => ("unresolved", &["open", "answered", "answered"][..]),
        _ => ("pending", &["open", "open", "answered", "answered"][..]),
    };
    // Each of these upgrades the store, if it finds that still to be done.
    let init = || setup.succeed(&["store", "init"]);
    let ((gateway, _model, agent), ..) = tokio::join!(serve(setup.clone()), init(), init());
    let exported = setup.succeed(&["export"]).await;
    assert_eq!(exported.matches(r#""content":"turn 1""#).count(), 1);
    assert_eq!(gateway.statuses("threadId=failed").await, ["open", "answered"]);

    assert_eq!(
        each(&json!(gateway.settled_items().await), "status"),
        ["classified", "pending", after_failure, "classified", "unclassified", "classified"]
    );
    let found = gateway.walk("/api/inbox?q=strasse&bucket=People").await;
    assert_eq!(found[0]["rawText"], "Große Straße 😀");
    assert_eq!(gateway.walk("/api/inbox?done=false").await.len(), 6);
    assert_eq!(gateway.search("strasse grosse").await, ["Große Straße 😀"]);
    let long = gateway.history("long").await;
    assert_eq!((long.len(), long[2 * TURNS - 1].len()), (2 * TURNS, LAST_REPLY_BYTES));
    assert_eq!(gateway.artifact("seeds", "docs/plans/seeds.md").await, "# Seeds");

    let runs = gateway.walk("/api/runs?limit=100").await;
    let cut = runs.iter().find(|run| run["threadId"] == "cut").unwrap()["id"].as_str().unwrap();
    assert_eq!(gateway.rejoin(cut).await.finish().await.end(), "run_interrupted");

    assert_eq!(gateway.statuses("threadId=cut").await, ["open", "answered"]);
    assert_eq!(gateway.statuses("agent=capture").await, askings);

    let answer = async |thread: &str, response: &str| {
        gateway.answer(json!({"thread_id": thread, "response": response})).await
    };
    assert_eq!(answer("answered", "yes").await.text(), "done");
    assert_eq!(answer("thread-1", "a chore").await.text(), "Filed → Admin (0.90)");
    for thread in ["answered", "thread-1"] {
        let late = json!({"thread_id": thread, "response": "no"});
        gateway.post(RESPOND, &late).await.refused(409, "already_answered");
    }
    assert!(agent.calls().is_empty());

    for (thread, response, said) in [
        ("thread-2", "a chore", "Filed → Admin (0.90)"),
        ("thread-3", "Ideas", "Filed → Ideas (0.85)"),
        ("open", "yes", "done"),
        ("failed", "yes", "done"),
        ("cut", "no", "done"),
        ("seeds", "Blue", "Go on."),
        ("kites", "1", "What should this leave out?"),
    ] {
        let text = answer(thread, response).await.text();
        assert!(text.contains(said), "{thread}: {text}");
    }
    assert_eq!(agent.calls().len(), 3);
    assert_eq!(gateway.history("open").await, ["hi", "Pay?", "yes", "done"]);

    // Its client never saw the answer that the gateway wrote in.
    let mut thread = gateway.thread("remote", "answered").await.ok();
    assert_eq!(each(&thread["answers"], "messageId"), [thread["messages"][2]["id"].clone()]);
    assert_eq!(each(&thread["answers"], "payload"), ["yes"]);
    let mut held = thread["messages"].take();
    held.as_array_mut().unwrap().retain(|message| message["content"] != "yes");
    gateway.remote(&json!({"threadId": "answered", "messages": held})).await;
    assert_eq!(gateway.history("answered").await, ["hi", "Pay?", "yes", "done", "done"]);
}
