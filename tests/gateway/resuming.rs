//! Answers that come as a `resume` entry or as a chat message.

use crate::support::*;

fn with_message(mut request: Value, transcript: &[Value], id: &str, text: &str) -> Value {
    request["runId"] = json!(unique());
    request["messages"] =
        json!([transcript, &[json!({"id": id, "role": "user", "content": text})]].concat());
    request
}

#[tokio::test]
async fn every_form_of_payload_answers() {
    let (gateway, _) = start("").await;
    let forms = [
        (json!("ideas"), "Ideas (0.85)"),
        (json!({"bucket": "People"}), "People (0.85)"),
        (json!({"text": "a chore"}), "Admin (0.90)"),
    ];
    for (payload, filed) in forms {
        let parked = gateway.capture("unsure").await;
        let stream = gateway.run(&resume(&parked, payload)).await;
        assert_eq!((stream.text(), stream.end()), (format!("Filed → {filed}"), "success"));
    }
}

#[tokio::test]
async fn a_payload_that_says_nothing_leaves_the_question_open() {
    let (gateway, _) = start("").await;
    let parked = gateway.capture("unsure").await;
    gateway.post("/api/ag-ui", &resume(&parked, json!(7))).await.refused(422, "empty_answer");
    gateway
        .post("/api/ag-ui", &resume(&parked, json!({"bucket": "Nope"})))
        .await
        .refused(400, "unknown_bucket");
    assert_eq!(gateway.pending().await.len(), 1);
}

#[tokio::test]
async fn one_bad_entry_leaves_every_question_open() {
    let (gateway, _) = start("").await;
    let mut request = resume(&gateway.capture("unsure").await, json!("Ideas"));
    let bad = resume(&gateway.capture("unsure too").await, json!({"bucket": "Nope"}));
    request["resume"].as_array_mut().unwrap().push(bad["resume"][0].clone());
    gateway.post("/api/ag-ui", &request).await.refused(400, "unknown_bucket");
    assert_eq!(gateway.pending().await.len(), 2);
}

#[tokio::test]
async fn a_stale_resume_finishes_so_that_its_client_is_not_trapped() {
    let (gateway, _) = start("").await;
    let parked = gateway.capture("unsure").await;
    gateway.respond(parked.item_id(), "Ideas").await;
    let stale = gateway.run(&resume(&parked, json!("Admin"))).await;
    assert_eq!((&*stale.text(), stale.end()), ("Filed → Ideas (0.85)", "success"));

    gateway.delete(parked.item_id()).await;
    let mut unknown = resume(&parked, json!("Admin"));
    unknown["messages"] = json!([parked.snapshot()[0]]);
    assert_eq!(gateway.run(&unknown).await.end(), "success");
    assert!(gateway.items().await.is_empty());
}

#[tokio::test]
async fn a_cancelled_resume_leaves_the_item_unresolved_and_a_new_message_beside_it_is_captured() {
    let (gateway, _) = start("").await;
    let parked = gateway.capture("unsure").await;
    let mut request = with_message(resume(&parked, Value::Null), parked.snapshot(), "new", "milk");
    request["resume"][0]["status"] = json!("cancelled");
    assert_eq!(gateway.run(&request).await.end(), "success");
    let statuses: Vec<_> =
        gateway.items().await.iter().map(|item| item["status"].clone()).collect();
    assert_eq!(statuses, ["classified", "unresolved"]);
}

#[tokio::test]
async fn history_holds_each_message_once_whether_the_client_resends_all_or_none() {
    let (gateway, _) = start("").await;
    for resend in [true, false] {
        let parked = gateway.capture("unsure").await;
        let mut request = resume(&parked, json!("still unsure"));
        if resend {
            request = with_message(request, parked.snapshot(), "answer", "still unsure");
        }
        let again = gateway.run(&request).await;
        let spoken = again.snapshot().iter().filter(|message| message["role"] != "tool");
        let texts: Vec<_> = spoken.filter_map(|message| message["content"].as_str()).collect();
        assert_eq!(texts, ["unsure", &parked.text(), "still unsure", &again.text()]);
        assert_eq!(
            gateway.run(&resume(&again, json!("still unsure"))).await.text(),
            "Filed → People (0.45)"
        );
    }
    assert_eq!(gateway.items().await.len(), 2);
}

#[tokio::test]
async fn an_uncovered_interrupt_is_raised_again_until_it_is_answered() {
    let (gateway, _) = start("").await;
    let first = gateway.run(&input("t", "unsure one")).await;
    let filed = gateway.run(&with_message(input("t", ""), first.snapshot(), "new", "milk")).await;
    assert_eq!(
        (&filed.custom("CLASSIFIED")["bucket"], filed.interrupt_id()),
        (&json!("Admin"), first.interrupt_id())
    );

    let second = gateway.run(&input("t", "unsure two")).await;
    assert_eq!(second.last()["outcome"]["interrupts"].as_array().unwrap().len(), 2);
    assert_eq!(
        gateway.run(&resume(&second, json!("Ideas"))).await.interrupt_id(),
        first.interrupt_id()
    );
    assert_eq!(gateway.run(&resume(&first, json!("Ideas"))).await.end(), "success");
}

#[tokio::test]
async fn one_run_can_answer_two_questions() {
    let (gateway, _) = start("").await;
    let (first, second) = (
        gateway.run(&input("t", "unsure one")).await,
        gateway.run(&input("t", "unsure two")).await,
    );
    let mut request = resume(&first, json!("a chore"));
    request["resume"]
        .as_array_mut()
        .unwrap()
        .push(resume(&second, json!("Ideas"))["resume"][0].clone());
    let stream = gateway.run(&request).await;
    assert_eq!(
        (&*stream.text(), stream.end()),
        ("Filed → Admin (0.90)Filed → Ideas (0.85)", "success")
    );
}

#[tokio::test]
async fn an_old_client_answers_by_chat_and_can_then_capture_on_the_same_thread() {
    let (gateway, model) = start("").await;
    let parked = gateway.run(&mobile(1, "unsure")).await;
    let answer = || with_message(mobile(1, ""), parked.snapshot(), "answer", "a chore");
    for _retry in 0..2 {
        assert_eq!(
            gateway.run(&answer()).await.custom("CLASSIFIED")["inboxItemId"],
            parked.item_id()
        );
    }
    assert_eq!(model.classifier_calls().len(), 2);

    let next = gateway
        .run(&with_message(mobile(1, ""), answer()["messages"].as_array().unwrap(), "next", "milk"))
        .await;
    assert_ne!(next.item_id(), parked.item_id());
}

#[tokio::test]
async fn a_new_thought_beside_the_cancel_of_a_deleted_question_is_captured() {
    let (gateway, _) = start("").await;
    let parked = gateway.capture("unsure").await;
    gateway.delete(parked.item_id()).await;
    let mut request = with_message(resume(&parked, Value::Null), &[], "new", "milk");
    request["resume"][0]["status"] = json!("cancelled");
    assert_eq!(gateway.run(&request).await.text(), "Filed → Admin (0.90)");
}

#[tokio::test]
async fn a_repeated_resume_raises_what_is_open_now() {
    let (gateway, _) = start("").await;
    let (first, second) = (
        gateway.run(&input("t", "unsure one")).await,
        gateway.run(&input("t", "unsure two")).await,
    );
    gateway.respond(first.item_id(), "Ideas").await;
    assert_eq!(
        gateway.run(&resume(&first, json!("Ideas"))).await.interrupt_id(),
        second.interrupt_id()
    );
    gateway.respond(second.item_id(), "Ideas").await;
    assert_eq!(gateway.run(&resume(&first, json!("Ideas"))).await.end(), "success");
}

#[tokio::test]
async fn a_chat_answer_finds_its_capture_though_the_item_has_been_edited() {
    let (gateway, _model) = start("").await;
    let parked = gateway.run(&mobile(1, "unsure about the kiln")).await;
    gateway.edit(parked.item_id(), json!({"text": "unsure about the glaze"})).await.ok();
    let answer = with_message(mobile(1, ""), parked.snapshot(), "answer", "Ideas");
    assert_eq!(gateway.run(&answer).await.item_id(), parked.item_id());
    assert_eq!(gateway.items().await.len(), 1);
}

#[tokio::test]
async fn a_chat_answer_that_failed_can_be_tried_again_in_a_new_message() {
    let (gateway, model) = start("").await;
    for (clock, retry) in [(1, "a chore"), (2, "Ideas")] {
        let parked = gateway.run(&mobile(clock, &format!("unsure {clock}"))).await;
        let say = |id, text| with_message(mobile(clock, ""), parked.snapshot(), id, text);
        model.script([Script::Status(400, None)]);
        assert_eq!(gateway.run(&say("first", "a chore")).await.end(), "model_unavailable");
        assert_eq!(
            gateway.run(&say("second", retry)).await.custom("CLASSIFIED")["inboxItemId"],
            parked.item_id()
        );
    }
}
