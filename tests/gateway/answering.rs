//! `/respond` and `/follow-up`.

use futures_util::future::join_all;

use crate::support::*;

async fn follow_up(gateway: &Client, item: &str, text: &str) -> Stream {
    gateway
        .open("/api/ag-ui/follow-up", &json!({"inbox_item_id": item, "follow_up_text": text}))
        .await
        .finish()
        .await
}

#[tokio::test]
async fn confirming_the_suggested_bucket_after_a_restart_files_the_item_with_no_model_call() {
    let (gateway, model) = start("").await;
    let parked = gateway.run(&mobile(1, "unsure")).await;
    let gateway = gateway.restart().await;

    let stream = gateway
        .open(RESPOND, &json!({"thread_id": "thread-1", "response": " people. "}))
        .await
        .finish()
        .await;
    assert_eq!(
        (&*stream.outline()[1], &*stream.text()),
        ("STEP_STARTED Classifier", "Filed → People (0.85)")
    );
    assert_eq!(
        *stream.custom("CLASSIFIED"),
        json!({"inboxItemId": parked.item_id(), "bucket": "People", "confidence": 0.85})
    );

    let [item] = &gateway.items().await[..] else { panic!("not one item") };
    assert_eq!(
        [&item["status"], &item["classificationMeta"]["classifiedBy"]],
        ["classified", "User"]
    );
    assert_eq!(
        [&item["clarifications"][0]["question"], &item["clarifications"][0]["answer"]],
        [&parked.text(), " people. "]
    );
    assert_eq!((gateway.pending().await.len(), model.calls().len()), (0, 1));
}

#[tokio::test]
async fn the_question_is_found_by_any_of_its_names() {
    let (gateway, _) = start("").await;
    for way in 0..4 {
        let parked = gateway.run(&input("t", &format!("unsure {way}"))).await;
        gateway.run(&input("t", &format!("unsure and newer {way}"))).await;
        let mut body = match way {
            0 => json!({"thread_id": "t", "interrupt_id": parked.interrupt_id()}),
            1 => json!({"threadId": "t", "inboxItemId": parked.item_id()}),
            2 => json!({"thread_id": parked.item_id()}),
            _ => json!({"thread_id": format!("resolve-{}", parked.item_id())}),
        };
        body["response"] = json!("Admin");
        assert_eq!(gateway.open(RESPOND, &body).await.finish().await.item_id(), parked.item_id());
    }
    for body in [
        json!({"thread_id": "nope", "response": "Admin"}),
        json!({"thread_id": "t", "inbox_item_id": "a/b", "response": "Admin"}),
    ] {
        assert!(gateway.post(RESPOND, &body).await.refused(404, "not_found").contains("not found"));
    }
    assert_eq!(gateway.pending().await.len(), 4);
}

#[tokio::test]
async fn fifty_identical_answers_at_once_cause_one_continuation() {
    let (gateway, model) = start("").await;
    let parked = gateway.capture("unsure").await;
    let streams =
        join_all((0..50).map(|_| gateway.respond(parked.item_id(), "it is a chore"))).await;
    assert!(streams.iter().all(|stream| *stream == streams[0]));
    assert_eq!((&*streams[0].text(), model.classifier_calls().len()), ("Filed → Admin (0.90)", 2));

    let messages = model.classifier_calls()[1].body["messages"].clone();
    assert_eq!(
        [1, 2, 3].map(|index| &messages[index]["content"]),
        ["unsure", &parked.text(), "it is a chore"]
    );
}

#[tokio::test]
async fn a_different_answer_to_a_settled_question_is_refused_unless_it_resolves() {
    let (gateway, _) = start("").await;
    let parked = gateway.run(&mobile(1, "unsure")).await;
    gateway.respond(parked.item_id(), "Ideas").await;
    for response in ["Admin", "some words"] {
        let reply =
            gateway.post(RESPOND, &json!({"thread_id": "thread-1", "response": response})).await;
        assert!(reply.refused(409, "already_answered").contains("Ideas"));
    }
    let resolve =
        json!({"thread_id": format!("resolve-{}", parked.item_id()), "response": "Admin"});
    assert_eq!(gateway.open(RESPOND, &resolve).await.finish().await.text(), "Filed → Admin (0.85)");
}

#[tokio::test]
async fn a_late_repeat_does_not_undo_a_refiling() {
    let (gateway, _) = start("").await;
    let parked = gateway.capture("unsure").await;
    gateway.respond(parked.item_id(), "Ideas").await;
    gateway.recategorize(parked.item_id(), "Projects").await.ok();
    assert_eq!(gateway.respond(parked.item_id(), "IDEAS").await.text(), "Filed → Projects (0.85)");
}

#[tokio::test]
async fn a_bucket_beats_a_run_in_flight_which_reports_what_is_stored() {
    let (gateway, model) = start("").await;
    model.hold();
    let running = gateway.open("/api/ag-ui", &input("t", "milk")).await.until_classifier().await;
    gateway.respond(gateway.items().await[0]["id"].as_str().unwrap(), "Ideas").await;
    model.release();
    assert_eq!(running.finish().await.text(), "Filed → Ideas (0.85)");
}

#[tokio::test]
async fn after_two_questions_the_best_guess_is_filed() {
    let (gateway, _) = start("").await;
    let parked = gateway.capture("unsure").await;
    let second = gateway.respond(parked.item_id(), "still unsure").await;
    assert_ne!(second.interrupt_id(), parked.interrupt_id());
    assert_eq!(gateway.pending().await.len(), 1);
    assert_eq!(
        gateway.respond(parked.item_id(), "ever unsure").await.text(),
        "Filed → People (0.45)"
    );
}

#[tokio::test]
async fn when_the_model_fails_the_answer_is_kept_and_its_question_is_open_again() {
    let (gateway, model) = start("").await;
    let parked = gateway.capture("unsure").await;
    model.script([Script::Status(400, None)]);
    assert_eq!(gateway.respond(parked.item_id(), "a chore").await.end(), "model_unavailable");
    let item = gateway.item(parked.item_id()).await;
    assert_eq!([&item["status"], &item["clarifications"][0]["answer"]], ["pending", "a chore"]);
    assert_eq!(gateway.pending().await[0]["interruptId"], parked.interrupt_id());

    let retries = join_all((0..10).map(|_| gateway.respond(parked.item_id(), "a chore"))).await;
    assert!(retries.iter().all(|stream| stream.text() == "Filed → Admin (0.90)"));
    assert_eq!(model.classifier_calls().len(), 3);
}

#[tokio::test]
async fn typed_replies_ask_by_misunderstood_and_give_up_with_unresolved() {
    let (gateway, model) = start("capture.typed_replies = true").await;
    model.script(["What is it?", "Meaning what?", "Sorry?"].map(Script::prose));
    let first = gateway.run(&mobile(1, "the thing")).await;
    assert_eq!(first.custom("MISUNDERSTOOD")["questionText"], "What is it?");
    let second = follow_up(&gateway, first.item_id(), "you know").await;
    assert_eq!(second.custom("MISUNDERSTOOD")["threadId"], "thread-1");
    let last = follow_up(&gateway, first.item_id(), "that one").await;
    assert_eq!(*last.custom("UNRESOLVED"), json!({"inboxItemId": first.item_id()}));
    assert!(last.text().contains("unresolved") && last.end() == "success");
    assert_eq!(gateway.respond(first.item_id(), "Admin").await.text(), "Filed → Admin (0.85)");
}

#[tokio::test]
async fn follow_up_never_sends_the_event_that_hangs_the_app() {
    let (gateway, _) = start("capture.typed_replies = true").await;
    let parked = gateway.run(&mobile(1, "unsure")).await;
    assert!(parked.mentions("HITL_REQUIRED"));
    let again = follow_up(&gateway, parked.item_id(), "still unsure").await;
    assert!(again.mentions("MISUNDERSTOOD") && !again.mentions("HITL_REQUIRED"));
}
