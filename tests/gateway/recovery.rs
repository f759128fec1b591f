//! Crashes, shutdowns and a failing store.

use crate::support::*;

const QUICK: &str = "runs = { lease_seconds = 1, drain_seconds = 0.2 }";

async fn held_capture(gateway: &Client, model: &MockModel, text: &str) -> Live {
    model.hold();
    let live = gateway.open("/api/ag-ui", &input("t", text)).await.until_classifier().await;
    model.until_holding(1).await;
    live
}

#[tokio::test]
async fn after_a_kill_the_capture_is_filed_with_no_help_and_a_lost_cursor_gets_the_run_restated() {
    let (gateway, model) = start(QUICK).await;
    let before = held_capture(&gateway, &model, "milk").await.stream;
    let gateway = gateway.restart().await;
    model.release();
    assert_eq!(gateway.settled_items().await[0]["status"], "classified");

    let restated = gateway
        .with("last-event-id", before.ids.last().unwrap())
        .rejoin(&before.run)
        .await
        .finish()
        .await;
    assert_eq!(
        restated.outline()[..3],
        ["RUN_STARTED", "MESSAGES_SNAPSHOT", "STEP_STARTED Orchestrator"]
    );
    assert_eq!((restated.snapshot().len(), &*restated.text()), (1, "Filed → Admin (0.90)"));
    assert!(restated.ids.iter().all(|id| !before.ids.contains(id)));

    for (seen, id) in restated.ids[..3].iter().enumerate() {
        let rest = gateway.with("last-event-id", id).rejoin(&before.run).await.rest().await;
        assert_eq!(rest.events, restated.events[seen + 1..], "cut off in the restatement");
    }
}

#[tokio::test]
async fn a_follower_of_the_dead_attempt_is_carried_into_the_next() {
    let (gateway, model) = start(QUICK).await;
    let run = held_capture(&gateway, &model, "milk").await.stream.run;
    let other = gateway.setup.start().await;
    let following = other.rejoin(&run).await.until_classifier().await;
    gateway.kill().await;
    model.release();
    let stream = following.finish().await;
    assert_eq!(
        (&*stream.text(), stream.end(), stream.snapshot().len()),
        ("Filed → Admin (0.90)", "success", 1)
    );
}

#[tokio::test]
async fn an_accepted_answer_is_carried_out_after_a_kill_or_a_shutdown() {
    for graceful in [false, true] {
        let (gateway, model) = start(QUICK).await;
        let parked = gateway.capture("unsure").await;
        model.hold();
        let answer = json!({"inbox_item_id": parked.item_id(), "response": "a chore"});
        let live = gateway.open("/api/ag-ui/respond", &answer).await;
        let setup = if graceful { gateway.terminate().await } else { gateway.kill().await };
        if graceful {
            assert_eq!(live.finish().await.end(), "shutting_down");
        }
        model.release();
        assert_eq!(
            setup.start().await.settled_items().await[0]["classificationMeta"]["bucket"],
            "Admin"
        );
    }
}

#[tokio::test]
async fn a_worker_that_lost_its_lease_can_no_longer_write() {
    let (frozen, model) = start(QUICK).await;
    let other = frozen.setup.start().await;
    model.script([Script::file(json!({"bucket": "Ideas", "confidence": 1}))]);
    let live = held_capture(&frozen, &model, "milk").await;
    // Holding the write lock makes sure that it is not frozen in the middle of a write.
    let store = rusqlite::Connection::open(frozen.setup.path("data/gateway.db")).unwrap();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    frozen.signal("STOP").await;
    store.execute_batch("ROLLBACK").unwrap();
    model.release();
    let adopted = other.settled_items().await;

    frozen.signal("CONT").await;
    let stale = live.finish().await;
    assert!(stale.end() == "run_moved" && !stale.mentions("Filed"));
    assert_eq!(
        (frozen.items().await, &adopted[0]["classificationMeta"]["bucket"]),
        (adopted.clone(), &json!("Admin"))
    );
}

#[tokio::test]
async fn a_run_that_keeps_killing_its_worker_is_given_up_and_parked() {
    let (mut gateway, model) = start(QUICK).await;
    held_capture(&gateway, &model, "milk").await;
    for attempt in 1..=3 {
        eventually("the next attempt", async || {
            (model.classifier_calls().len() == attempt).then_some(())
        })
        .await;
        gateway = gateway.restart().await;
    }
    assert_eq!(gateway.settled_items().await[0]["status"], "pending");
    assert_eq!(model.classifier_calls().len(), 3);
}

#[tokio::test]
async fn a_cancel_holds_even_if_the_owner_is_dead() {
    let (gateway, model) = start(QUICK).await;
    let other = gateway.setup.start().await;
    let run = held_capture(&gateway, &model, "milk").await.stream.run;
    gateway.kill().await;
    other.cancel(&run).await;
    assert_eq!(other.settled_items().await[0]["status"], "unresolved");
}

#[tokio::test]
async fn a_shutdown_lets_runs_finish_and_takes_no_more() {
    let (gateway, model) = start("runs.drain_seconds = 60").await;
    let live = held_capture(&gateway, &model, "milk").await;
    gateway.signal("TERM").await;
    let is_draining =
        async || Some(gateway.get("/ready").await).filter(|reply| reply.status != 200);
    eventually("the drain", is_draining).await.refused(503, "shutting_down");
    gateway.post("/api/ag-ui", &input("t", "eggs")).await.refused(503, "shutting_down");
    model.release();
    assert_eq!(live.finish().await.text(), "Filed → Admin (0.90)");
}

#[tokio::test]
async fn a_shutdown_parks_what_remains_and_ends_every_other_stream() {
    let (gateway, model) = start("runs.drain_seconds = 0.2").await;
    let live = held_capture(&gateway, &model, "milk").await;
    let other = gateway.setup.start().await;
    let following = other.rejoin(&live.stream.run).await;
    other.terminate().await;
    assert_eq!(following.finish().await.end(), "shutting_down");

    let setup = gateway.terminate().await;
    let parked = live.finish().await;
    assert!(parked.text().contains("shutting down"));
    assert_eq!(setup.start().await.respond(parked.item_id(), "Admin").await.end(), "success");
}

#[tokio::test]
async fn a_locked_store_gives_errors_and_service_returns_by_itself() {
    let (gateway, model) = start(QUICK).await;
    let live = held_capture(&gateway, &model, "milk").await;
    let store = rusqlite::Connection::open(gateway.setup.path("data/gateway.db")).unwrap();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    model.release();

    let request = input("t", "eggs");
    let (refusal, broken) = tokio::join!(gateway.post("/api/ag-ui", &request), live.finish());
    refusal.refused(503, "store_unavailable");
    assert!(broken.end() == "store_unavailable" && !broken.mentions("Filed"));

    store.execute_batch("ROLLBACK").unwrap();
    assert_eq!(gateway.run(&request).await.end(), "success");
    let statuses: Vec<_> =
        gateway.settled_items().await.iter().map(|item| item["status"].clone()).collect();
    assert_eq!(statuses, ["classified"; 2]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_hangup_drops_no_run() {
    let (gateway, agent) = agent::start_relay("").await;
    agent.script([agent::Turn::of(agent::says("m", "Working")).hold().finish()]);
    let live = gateway.open_remote(&input("t", "hi")).await.until_text().await;
    gateway.signal("HUP").await;
    eventually("the signal", async || gateway.setup.log().contains("SIGHUP").then_some(())).await;
    agent.release();
    assert_eq!(live.finish().await.end(), "success");
    assert_eq!(gateway.remote(&input("t", "more")).await.text(), "done");
}
