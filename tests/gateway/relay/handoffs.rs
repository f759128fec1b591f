//! Captures that the Orchestrator hands to a remote agent.

use futures_util::future::join_all;

use crate::support::{agent::*, *};

async fn handing_over(turns: impl IntoIterator<Item = Turn>) -> (Gateway, MockAgent) {
    handing_over_to("mute = ['router']", turns).await
}

async fn handing_over_to(
    config: &str,
    turns: impl IntoIterator<Item = Turn>,
) -> (Gateway, MockAgent) {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    model.script_orchestrator([Script::call("handoff_to_remote", json!({}))]);
    agent.script(turns);
    let setup =
        Setup::new("capture.handoffs = ['remote']\nruns.lease_seconds = 1").with_model(&model);
    (agent.behind(setup, config).start().await, agent)
}

fn asks(ids: &[&str]) -> Turn {
    let interrupt = |id| json!({"id": id, "reason": "input_required", "message": format!("{id}?")});
    Turn::of([]).pause(ids.iter().map(interrupt).collect())
}

#[tokio::test]
async fn its_events_are_a_step_of_the_run_and_the_item_says_where_it_went() {
    let turn = Turn::of(step("router", says("e", "ECHO"))).and(says("m", "Found it")).finish();
    let (gateway, agent) = handing_over([turn]).await;
    let stream = gateway.capture("look up tides").await;

    let steps: Vec<_> = stream.all("STEP_STARTED").iter().map(|step| &step["stepName"]).collect();
    assert_eq!(
        (steps, &*stream.text()),
        (vec![&json!("Orchestrator"), &json!("remote"), &json!("router")], "Found it")
    );
    assert_eq!((&stream.custom("DELEGATED")["agent"], stream.end()), (&json!("remote"), "success"));
    let item = gateway.item(stream.item_id()).await;
    assert_eq!([&item["status"], &item["delegatedTo"]], ["delegated", "remote"]);
    assert_eq!(agent.calls()[0].body["messages"][0]["content"], "look up tides");
    assert_eq!(gateway.capture("milk").await.text(), "Filed → Admin (0.90)");
}

#[tokio::test]
async fn its_questions_reach_the_mobile_app_in_turn_and_are_answered_together_once() {
    let (gateway, agent) = handing_over([asks(&["Where", "When"])]).await;
    let parked = gateway.run(&mobile(1, "look up tides")).await;
    assert_eq!(parked.custom("HITL_REQUIRED")["questionText"], "Where?");
    let gateway = gateway.restart().await;
    let second = gateway.respond(parked.item_id(), "Dover").await;
    assert_eq!(
        (&second.custom("HITL_REQUIRED")["questionText"], agent.calls().len()),
        (&json!("When?"), 1)
    );
    assert_eq!(gateway.statuses("").await, ["open", "held"]);

    let streams = join_all((0..10).map(|_| gateway.respond(parked.item_id(), "Today"))).await;
    assert!(streams.iter().all(|stream| stream.text() == "done"));
    let calls = agent.calls();
    assert_eq!((calls.len(), &calls[0].body["threadId"]), (2, &calls[1].body["threadId"]));
    assert_eq!(
        calls[1].body["resume"],
        json!([
            {"interruptId": "Where", "status": "resolved", "payload": "Dover"},
            {"interruptId": "When", "status": "resolved", "payload": "Today"},
        ])
    );
    assert_eq!(gateway.item(parked.item_id()).await["status"], "delegated");
    assert_eq!(gateway.statuses("").await, ["answered"; 2]);
}

#[tokio::test]
async fn the_name_of_a_default_bucket_that_is_not_configured_is_an_answer_like_any_other() {
    let buckets = "[[buckets]]\nname = 'People'\n[[buckets]]\nname = 'Ideas'";
    let (gateway, agent) = handing_over_to(buckets, [asks(&["Role"])]).await;
    let parked = gateway.capture("give Bo an account").await;
    assert_eq!(gateway.respond(parked.item_id(), "admin").await.text(), "done");
    assert_eq!(agent.resumes(), ["Role=admin"]);
}

#[tokio::test]
async fn a_failed_continuation_can_be_tried_again_or_the_item_filed() {
    let (gateway, agent) = handing_over([asks(&["Where"]), Turn::of([]), Turn::of([])]).await;
    let parked = gateway.capture("look up tides").await;
    for _ in 0..2 {
        assert_eq!(
            gateway.run(&resume(&parked, json!({"port": 1}))).await.end(),
            "upstream_closed"
        );
        assert_eq!(gateway.item(parked.item_id()).await["status"], "pending");
    }
    let bare = json!({"inbox_item_id": parked.item_id(), "response": {"port": 1}});
    assert_eq!((gateway.answer(bare).await.end(), agent.calls().len()), ("upstream_closed", 3));
    assert_eq!(agent.calls()[2].body["resume"][0]["payload"], json!({"port": 1}));
    assert_eq!(gateway.respond(parked.item_id(), "Admin").await.text(), "Filed → Admin (0.85)");
}

#[tokio::test]
async fn when_its_answers_fail_they_are_asked_for_again_from_the_first() {
    let (gateway, agent) = handing_over([asks(&["Where", "When"]), Turn::of([])]).await;
    let parked = gateway.capture("look up tides").await;
    for answer in ["Dovre", "Today", "Today"] {
        gateway.respond(parked.item_id(), answer).await;
    }
    let open = gateway.questions("status=open").await.remove(0);
    assert_eq!(
        [&open["interruptId"], &open["previous"]["payload"]],
        [parked.interrupt_id(), "Dovre"]
    );
    gateway.respond(parked.item_id(), "Dover").await;
    assert_eq!(gateway.respond(parked.item_id(), "Today").await.text(), "done");
    assert_eq!(agent.resumes(), ["Where=Dovre, When=Today", "Where=Dover, When=Today"]);
}

#[tokio::test]
async fn when_its_question_expires_the_item_is_no_longer_pending() {
    let interrupt = json!({"id": "i", "reason": "r", "expiresAt": "2020-01-01T00:00:00Z"});
    let (gateway, agent) = handing_over([Turn::of([]).pause(json!([interrupt]))]).await;
    let parked = gateway.capture("look up tides").await;
    eventually("the item to agree", async || {
        (gateway.item(parked.item_id()).await["status"] == "unresolved").then_some(())
    })
    .await;
    assert_eq!(gateway.statuses("").await, ["expired"]);
    let late = json!({"inbox_item_id": parked.item_id(), "response": "Dover"});
    gateway.post(RESPOND, &late).await.refused(410, "expired");
    assert_eq!(gateway.respond(parked.item_id(), "Admin").await.text(), "Filed → Admin (0.85)");
    assert_eq!(agent.calls().len(), 1);
}

#[tokio::test]
async fn after_a_crash_the_capture_is_unresolved_and_is_not_sent_again() {
    let (gateway, agent) = handing_over([Turn::of([]).hold()]).await;
    let run = gateway.open("/api/ag-ui", &input("t", "look up tides")).await.stream.run;
    agent.until_streaming(1).await;
    let gateway = gateway.restart().await;
    assert_eq!(gateway.rejoin(&run).await.finish().await.end(), "run_interrupted");
    assert_eq!(
        (&gateway.items().await[0]["status"], agent.calls().len()),
        (&json!("unresolved"), 1)
    );
}

#[tokio::test]
async fn it_may_pause_in_the_older_ways_and_gets_the_headers_of_each_request() {
    let turns = [Turn::of([on_interrupt("i", "Where?")]), Turn::of(calls_tool("c", "ask"))];
    let config = "ask_tools = ['ask']\nforward_headers = ['x-tenant']";
    let (gateway, agent) = handing_over_to(config, turns.map(Turn::finish)).await;
    let parked = gateway.with("x-tenant", "north").capture("look up tides").await;
    assert_eq!(parked.end(), "interrupt");
    assert_eq!(gateway.respond(parked.item_id(), "Dover").await.end(), "interrupt");
    gateway.with("x-tenant", "south").respond(parked.item_id(), "Today").await;

    assert_eq!((agent.commands(), agent.resumes()), (vec![json!("Dover")], vec![]));
    assert_eq!(agent.last_messages()[2]["toolCallId"], "c");
    assert_eq!(gateway.item(parked.item_id()).await["status"], "delegated");
    let tenants: Vec<_> =
        agent.calls().iter().map(|call| call.headers.get("x-tenant").cloned()).collect();
    assert_eq!(
        tenants,
        [Some("north"), None, Some("south")].map(|name| name.map(|name| name.parse().unwrap()))
    );
}

#[tokio::test]
async fn an_answer_that_adk_cannot_read_is_asked_for_again() {
    let asks = Turn::of(calls_tool("c", "adk_request_confirmation")).finish();
    let (gateway, agent) =
        handing_over_to("ask_tools = ['adk_request_confirmation']", [asks]).await;
    let parked = gateway.capture("pay the rent").await;
    assert_eq!(gateway.respond(parked.item_id(), "How much?").await.end(), "invalid_request");
    assert_eq!((agent.calls().len(), gateway.pending().await.len()), (1, 1));

    assert_eq!(gateway.respond(parked.item_id(), "Yes").await.text(), "done");
    assert_eq!(contents(&agent.last_messages()), ["pay the rent", r#"{"confirmed":true}"#]);
}

#[tokio::test]
async fn its_deadline_answers_for_a_capture_too() {
    let config = "answer_within_seconds = 0.1\non_timeout = { approved = false }";
    let (gateway, agent) = handing_over_to(config, [asks(&["Pay"])]).await;
    let parked = gateway.capture("pay the rent").await;
    let is_done =
        async || (gateway.item(parked.item_id()).await["status"] == "delegated").then_some(());
    eventually("the deadline", is_done).await;
    assert_eq!(agent.resumes(), [r#"Pay={"approved":false}"#]);
}
