//! Taking back a request whose reply may have been lost.

use futures_util::future::join_all;

use crate::{
    support::{agent::*, stores::on_every_store, *},
    voice::{clip, listening, upload},
};

on_every_store!(""; a_capture_that_races_its_withdrawal_is_stored_only_if_that_says_so);

async fn withdraw(client: &Client, key: &str) -> Value {
    client.post("/api/withdraw", &json!({"idempotencyKey": key})).await.ok()
}

fn arrived(stream: &Stream, item_id: Option<&str>) -> Value {
    json!({"arrived": true, "runId": stream.run, "inboxItemId": item_id})
}

#[tokio::test]
async fn a_request_of_any_kind_that_comes_after_its_withdrawal_does_nothing() {
    let agent = MockAgent::start().await;
    let (gateway, ..) = listening(agent.behind(Setup::new(""), ""), "milk").await;
    let asked = gateway.capture("unsure").await;
    let (key, before) = (r#"a "key""#, gateway.items().await);
    let late = gateway.with("idempotency-key", key);
    for _ in 0..2 {
        let nothing = json!({"arrived": false, "runId": null, "inboxItemId": null});
        assert_eq!(withdraw(&gateway, key).await, nothing);
        for (path, body) in [
            ("/api/capture", json!({"text": "milk"})),
            ("/api/agent/remote/run", input("t", "hi")),
            (RESPOND, json!({"inbox_item_id": asked.item_id(), "response": "Ideas"})),
            ("/api/ask", json!({"message": "Now?"})),
        ] {
            late.post(path, &body).await.refused(410, "deleted");
        }
        let recording = upload(&late, "/api/voice-capture", &clip("errand.m4a"), &[]);
        Reply::to(recording).await.refused(410, "deleted");
    }
    assert_eq!((gateway.items().await, gateway.pending().await.len()), (before, 1));
    assert!(agent.calls().is_empty());
    for body in [json!({}), json!({"idempotency_key": " "})] {
        gateway.post("/api/withdraw", &body).await.refused(422, "invalid_request");
    }
}

#[tokio::test]
async fn a_request_that_was_admitted_is_named_and_left_as_it_is() {
    let agent = MockAgent::start().await;
    let (gateway, ..) = listening(agent.behind(Setup::new(""), ""), "milk").await;
    let keyed = |key| gateway.with("idempotency-key", key);
    let capture = input("t", "unsure");
    let typed = keyed("typed").run(&capture).await;
    let answer = keyed("answer").respond(typed.item_id(), "Ideas").await;
    let turn = keyed("turn").remote(&input("t", "hi")).await;
    let recording = upload(&keyed("spoken"), "/api/voice-capture", &clip("errand.m4a"), &[]);
    let spoken = Live::open(recording).await.finish().await;
    for (key, stream, item_id) in [
        ("typed", &typed, Some(typed.item_id())),
        ("answer", &answer, Some(typed.item_id())),
        ("turn", &turn, None),
        ("spoken", &spoken, Some(spoken.item_id())),
    ] {
        assert_eq!(withdraw(&gateway, key).await, arrived(stream, item_id));
    }
    assert_eq!(keyed("typed").run(&capture).await.run, typed.run);
}

#[tokio::test]
async fn a_request_that_both_answers_and_captures_is_withdrawn_whole_or_not_at_all() {
    let (gateway, _model) = start("").await;
    for round in 0..10 {
        let (key, asked) = (unique(), gateway.capture("unsure").await);
        let mut both = resume(&asked, json!("Ideas"));
        both["messages"] = json!([{"id": key, "role": "user", "content": "milk"}]);
        both["forwardedProps"] = json!({"stream": false});
        let sender = gateway.with("idempotency-key", &key);
        let withdrawal = async {
            // Each read lets the other request get a little further.
            for _ in 0..round {
                gateway.pending().await;
            }
            withdraw(&gateway, &key).await
        };
        let (sent, withdrawn) = tokio::join!(sender.post("/api/ag-ui", &both), withdrawal);
        let is_filed = gateway.item(asked.item_id()).await["status"] == "classified";
        assert_eq!([sent.status == 200, is_filed], [withdrawn["arrived"] == true; 2]);
    }
}

async fn a_capture_that_races_its_withdrawal_is_stored_only_if_that_says_so(setup: Setup) {
    let (one, other) = (setup.start().await, setup.start().await);
    let race = async |number: usize| {
        let key = number.to_string();
        let sender = one.with("idempotency-key", &key);
        let body = json!({"text": format!("Ideas: {number}"), "stream": false});
        let (sent, withdrawn) =
            tokio::join!(sender.post("/api/capture", &body), withdraw(&other, &key));
        assert_eq!(sent.status, if withdrawn["arrived"] == true { 200 } else { 410 });
        usize::from(sent.status == 200)
    };
    let stored: usize = join_all((0..12).map(race)).await.iter().sum();
    assert_eq!(one.items().await.len(), stored);
}
