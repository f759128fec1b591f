//! A capture, from the request to the inbox.

use crate::support::{model::ECHO, *};

#[tokio::test]
async fn a_clear_capture_streams_the_handoff_and_is_filed() {
    let (gateway, model) = start(ASKING_ORCHESTRATOR).await;
    let request = input("t", "Renew the passport");
    let stream = gateway.run(&request).await;

    let expected = "RUN_STARTED, STEP_STARTED Orchestrator, TOOL_CALL_START handoff_to_classifier, TOOL_CALL_ARGS, \
        TOOL_CALL_END, TOOL_CALL_RESULT, STEP_FINISHED Orchestrator, STEP_STARTED Classifier, \
        TOOL_CALL_START classify_and_file, TOOL_CALL_ARGS, TOOL_CALL_END, TOOL_CALL_RESULT, \
        TEXT_MESSAGE_START Classifier, TEXT_MESSAGE_CONTENT, TEXT_MESSAGE_END, STEP_FINISHED Classifier, \
        CUSTOM CLASSIFIED, RUN_FINISHED";
    assert_eq!(stream.outline().join(", "), expected);
    assert_eq!(
        (&*stream.text(), stream.end(), &stream.last()["runId"]),
        ("Filed → Admin (0.90)", "success", &request["runId"])
    );
    assert_eq!(
        stream.last()["usage"],
        json!([{"model": "scripted", "inputTokens": 200, "outputTokens": 20, "totalTokens": 220}])
    );
    assert_eq!(model.calls().len(), 2);

    let item = gateway.item(stream.item_id()).await;
    assert_eq!(
        [&item["rawText"], &item["title"], &item["status"]],
        ["Renew the passport", "A chore", "classified"]
    );
    assert_eq!(item["classificationMeta"]["agentChain"], json!(["Orchestrator", "Classifier"]));
    assert_eq!(item.get("clarificationText"), Some(&Value::Null));
}

#[tokio::test]
async fn an_unsure_capture_parks_with_a_question_that_names_two_buckets() {
    let (gateway, _) = start("").await;
    let stream = gateway.run(&input("t", "unsure about Sam")).await;
    let question = "Does this belong in People or Ideas?";

    assert!(
        stream
            .outline()
            .join(", ")
            .ends_with("CUSTOM HITL_REQUIRED, STATE_SNAPSHOT, MESSAGES_SNAPSHOT, RUN_FINISHED")
    );
    assert_eq!(
        *stream.custom("HITL_REQUIRED"),
        json!({"threadId": "t", "inboxItemId": stream.item_id(), "questionText": question})
    );
    let interrupt = &stream.last()["outcome"]["interrupts"][0];
    assert_eq!([&interrupt["reason"], &interrupt["message"]], ["input_required", question]);
    assert_eq!(stream.snapshot()[0]["content"], "unsure about Sam");
    assert_eq!(stream.text(), question);

    let item = gateway.item(stream.item_id()).await;
    assert_eq!([&item["status"], &item["clarificationText"]], ["pending", question]);
    assert_eq!(gateway.pending().await[0]["interrupt"], *interrupt);
}

#[tokio::test]
async fn the_orchestrators_text_is_in_no_delta_snapshot_or_replay() {
    let (gateway, _) = start(ASKING_ORCHESTRATOR).await;
    let mut request = input("t", "unsure");
    let earlier =
        json!({"id": "old", "role": "assistant", "name": "Orchestrator", "content": ECHO});
    request["messages"].as_array_mut().unwrap().insert(0, earlier);
    let stream = gateway.run(&request).await;
    let restated = gateway.with("last-event-id", "9-9").rejoin(&stream.run).await.finish().await;
    assert!(!stream.mentions(ECHO) && !restated.mentions(ECHO));
    assert!(json!(stream.snapshot()).to_string().contains("handoff_to_classifier"));
}

#[tokio::test]
async fn junk_is_kept() {
    let (gateway, _) = start("").await;
    let stream = gateway.capture("junk").await;
    assert!(stream.text().contains("unclassified") && stream.end() == "success");
    assert_eq!(gateway.items().await[0]["status"], "unclassified");
}

#[tokio::test]
async fn the_text_is_stored_exactly_as_it_was_sent() {
    let (gateway, _) = start("").await;
    let body = r#"{"text": " unsure 日本語 😀\r\n\u0000 \u2028 <b>'; -- half \ud83d"}"#;
    let request =
        gateway.request(reqwest::Method::POST, "/api/capture").body(format!("\u{feff}{body}"));
    let stream = Live::open(request).await.finish().await;
    assert_eq!(
        gateway.item(stream.item_id()).await["rawText"],
        " unsure 日本語 😀\r\n\0 \u{2028} <b>'; -- half \u{fffd}"
    );
}

#[tokio::test]
async fn the_capture_is_the_text_of_the_last_user_message() {
    let (gateway, _) = start("").await;
    let parts = json!([{"type": "text", "text": "one"}, {"type": "image", "source": {}}, {"type": "text", "text": "two"}]);
    let messages = json!([{"role": "user", "content": "earlier"}, {"role": "user", "content": parts}, {"role": "system", "content": "x"}]);
    let stream = gateway
        .run(&json!({"messages": messages, "thread_id": 17, "tools": null, "novel": true}))
        .await;
    assert_eq!(stream.events[0]["threadId"], "17");
    assert_eq!(gateway.item(stream.item_id()).await["rawText"], "one\ntwo");
}

#[tokio::test]
async fn the_largest_capture_in_a_large_transcript_parks_and_replays() {
    let (gateway, _) = start("").await;
    let text = format!("unsure{}", "\0".repeat(65_530));
    let messages = json!([{"role": "assistant", "content": "\"".repeat(1_500_000)}, {"role": "user", "content": text}]);
    let stream = gateway.run(&json!({"messages": messages})).await;
    assert!(gateway.rejoin(&stream.run).await.finish().await == stream);
    assert_eq!(gateway.respond(stream.item_id(), "Ideas").await.end(), "success");
    assert!(gateway.item(stream.item_id()).await["rawText"] == text);
}

#[tokio::test]
async fn captures_with_colliding_ids_never_replace_one_another() {
    let (gateway, _) = start("").await;
    let requests = ["unsure one", "unsure two", "three"].map(|text| mobile(1, text));
    futures_util::future::join_all(requests.iter().map(|request| gateway.run(request))).await;
    assert_eq!((gateway.items().await.len(), gateway.pending().await.len()), (3, 2));
}

#[tokio::test]
async fn the_orchestrator_asks_the_model_only_when_there_is_a_choice_or_it_is_told_to() {
    let other = "capture.handoffs = ['other']\nagents.other.url = 'http://127.0.0.1:9'";
    let mut outlines = Vec::new();
    for (config, calls) in [
        ("", 1),
        ("capture.orchestrator = 'direct'", 1),
        (ASKING_ORCHESTRATOR, 2),
        (other, 2),
        (&format!("{other}\nagents.other.users = ['bo']"), 1),
    ] {
        let (gateway, model) = start(config).await;
        let mut outline = gateway.capture("milk").await.outline();
        assert_eq!(model.calls().len(), calls, "{config}");
        outline.dedup();
        outlines.push(outline);
    }
    assert_eq!(outlines[0][2], "TOOL_CALL_START handoff_to_classifier");
    assert!(outlines.iter().all(|outline| *outline == outlines[0]), "{outlines:?}");
}
