//! Models as they really behave.

use crate::support::{model::fragment, *};

fn filing(bucket: &str, confidence: Value) -> Script {
    Script::file(json!({"bucket": bucket, "confidence": confidence, "title": "T"}))
}

/// The text of a capture's run, and how often the Classifier was called for it.
async fn outcome(scripts: impl IntoIterator<Item = Script>) -> (String, usize) {
    let (gateway, model) = start("").await;
    model.script(scripts);
    let stream = gateway.capture("a thought").await;
    let item = gateway.item(stream.item_id()).await;
    let filed = &item["classificationMeta"];
    match stream.end() {
        "success" => assert_eq!(
            stream.text(),
            format!(
                "Filed → {} ({:.2})",
                filed["bucket"].as_str().unwrap(),
                filed["confidence"].as_f64().unwrap()
            )
        ),
        _ => assert_eq!([&item["status"], &item["clarificationText"]], ["pending", &stream.text()]),
    }
    (stream.text(), model.classifier_calls().len())
}

fn asked(cause: &str) -> String {
    format!("This is saved, but {cause}. Where should it go?")
}

#[tokio::test]
async fn when_both_agents_say_the_same_only_the_orchestrators_words_are_dropped() {
    let (gateway, model) = start(ASKING_ORCHESTRATOR).await;
    model.script_orchestrator([Script::Deltas(
        vec![json!({"content": "Call Sam"}), fragment(0, "handoff_to_classifier", "{}")],
        "tool_calls",
    )]);
    model.script([Script::prose("Call Sam about what?")]);
    let stream = gateway.capture("Call Sam").await;
    assert_eq!(stream.text(), "Call Sam about what?");

    let starts = stream.all("TEXT_MESSAGE_START");
    assert_eq!((starts.len(), &starts[0]["name"]), (1, &json!("Classifier")));
    assert_ne!(starts[0]["messageId"], stream.all("TOOL_CALL_START")[0]["parentMessageId"]);
}

#[tokio::test]
async fn prose_beside_a_call_is_reasoning_which_old_clients_are_spared() {
    let (gateway, model) = start("").await;
    let call = fragment(0, "classify_and_file", r#"{"bucket": "Ideas", "confidence": 0.7}"#);
    model.script(vec![
        Script::Deltas(
            vec![json!({"content": "I filed it under People"}), call],
            "tool_calls"
        );
        2
    ]);
    let (current, old) = (gateway.capture("a").await, gateway.run(&mobile(1, "b")).await);
    assert_eq!([current.text(), old.text()], ["Filed → Ideas (0.70)"; 2]);
    assert_eq!(current.all("REASONING_MESSAGE_CONTENT")[0]["delta"], "I filed it under People");
    assert!(!old.mentions("REASONING"));
}

#[tokio::test]
async fn fragments_of_interleaved_calls_are_gathered_for_each_call() {
    let fragments = vec![
        fragment(0, "classify_and_file", r#"{"bucket": "Pro"#),
        fragment(1, "classify_and_file", r#"{"bucket": "Ide"#),
        fragment(0, "", r#"jects", "confid"#),
        fragment(1, "", r#"as", "confidence": 0.99}"#),
        fragment(0, "", r#"ence": 0.8}"#),
    ];
    assert_eq!(
        outcome([Script::Deltas(fragments, "tool_calls")]).await,
        ("Filed → Projects (0.80)".into(), 1)
    );
}

#[tokio::test]
async fn plain_slips_are_normalised() {
    assert_eq!(outcome([filing("ideas", json!(85))]).await, ("Filed → Ideas (0.85)".into(), 1));
    assert_eq!(
        outcome([filing("People", json!("0.9"))]).await,
        ("Filed → People (0.90)".into(), 1)
    );
}

#[tokio::test]
async fn a_bad_call_gets_one_correction_and_then_the_user_is_asked() {
    let (gateway, model) = start("").await;
    model.script([filing("Shopping", json!(0.9))]);
    assert_eq!(gateway.capture("milk").await.text(), "Filed → Admin (0.90)");
    let correction = &model.classifier_calls()[1].body["messages"][3];
    assert_eq!([&correction["role"], &correction["tool_call_id"]], ["tool", "call_0"]);
    assert!(correction["content"].as_str().unwrap().contains("People, Projects, Ideas, Admin"));

    let cut_short = Script::Deltas(vec![fragment(0, "classify_and_file", "{\"buck")], "length");
    assert_eq!(
        outcome([cut_short, filing("Admin", json!("high"))]).await,
        (asked("the model gave no usable answer"), 2)
    );
}

#[tokio::test]
async fn a_call_goes_back_with_the_reasoning_and_the_signature_that_came_with_it() {
    let (gateway, model) = start("").await;
    let mut signed = fragment(0, "classify_and_file", "{}");
    signed["tool_calls"][0]["extra_content"] = json!({"signature": "s"});
    let thought = json!({"reasoning_content": "Hm."});
    model.script([Script::Deltas(vec![thought, signed], "tool_calls")]);
    gateway.capture("milk").await;
    let made = &model.classifier_calls()[1].body["messages"][2];
    assert_eq!(made["reasoning_content"], "Hm.");
    assert_eq!(made["tool_calls"][0]["extra_content"], json!({"signature": "s"}));
}

#[tokio::test]
async fn an_error_inside_a_stream_is_read_for_its_cause() {
    let error = |error: Value| Script::Raw(format!("data: {}\n\n", json!({"error": error})));
    assert_eq!(
        outcome([error(json!({"message": "longer than the model's context length"}))]).await,
        (asked("the request does not fit the model's context (see model.context_tokens)"), 1)
    );
    assert_eq!(
        outcome([error(json!({"code": "content_filter"}))]).await,
        (asked("the model's content filter refused it"), 1)
    );
    assert_eq!(
        outcome([
            error(json!("context deadline exceeded")),
            error(json!({"message": "The wait was too long", "code": 504})),
        ])
        .await,
        ("Filed → Admin (0.90)".into(), 3)
    );
}

#[tokio::test]
async fn the_request_for_token_counts_can_be_left_out() {
    for (config, is_sent) in [("", true), ("model.parameters.stream_options = false", false)] {
        let (gateway, model) = start(config).await;
        gateway.capture("milk").await;
        assert_eq!(model.calls()[0].body.get("stream_options").is_some(), is_sent);
    }
}

#[tokio::test]
async fn the_models_own_question_is_used_only_if_it_names_just_the_two_likeliest() {
    let unsure = |question: &str| {
        Script::file(
            json!({"bucket": "Admin", "confidence": 0.5, "scores": {"Ideas": 0.3}, "question": question}),
        )
    };
    assert_eq!(
        outcome([unsure("A chore for Admin, or one of your Ideas?")]).await.0,
        "A chore for Admin, or one of your Ideas?"
    );
    assert_eq!(
        outcome([unsure("People, Admin or Ideas?")]).await.0,
        "Does this belong in Admin or Ideas?"
    );
}

#[tokio::test]
async fn a_rambling_model_leaves_a_short_question() {
    let ramble =
        |finish| Script::Deltas(vec![json!({"content": "and then ".repeat(50)}); 40], finish);
    assert_eq!(
        outcome([ramble("length")]).await,
        (asked("the model's reply was cut off at its token limit"), 1)
    );
    assert!(outcome([ramble("stop")]).await.0.chars().count() <= 240);
}

#[tokio::test]
async fn passing_faults_are_retried() {
    let cut =
        Script::Raw("data: {\"choices\": [{\"delta\": {\"content\": \"Half a\"}}]}\n\n".into());
    let filed = "Filed → Admin (0.90)".to_owned();
    assert_eq!(
        outcome([Script::Status(429, Some("0")), Script::Status(500, None)]).await,
        (filed.clone(), 3)
    );
    assert_eq!(outcome([cut, Script::Raw("data: {nonsense\n\n".into())]).await, (filed, 3));
}

#[tokio::test]
async fn retries_are_bounded_and_not_made_where_they_cannot_help() {
    let http = |status: u16| asked(&format!("the model's server answered with HTTP {status}"));
    assert_eq!(outcome(vec![Script::Status(500, None); 9]).await, (http(500), 3));
    assert_eq!(
        outcome([Script::Status(401, None)]).await,
        (asked("the model's server wants an API key, and the gateway has none (HTTP 401)"), 1)
    );
    assert_eq!(outcome([Script::Status(429, Some("3600"))]).await, (http(429), 1));
    assert_eq!(
        outcome([Script::Deltas(vec![], "content_filter")]).await,
        (asked("the model's content filter refused it"), 1)
    );
}

#[tokio::test]
async fn a_stalled_model_parks_the_capture() {
    let cases = [
        ("capture.deadline_seconds = 0.5", "the model did not answer in time"),
        ("model = { silence_seconds = 0.5, retries = 0 }", "the model went silent"),
        ("runs.timeout_seconds = 0.5", "filing it took too long"),
    ];
    for (config, cause) in cases {
        let (gateway, model) = start(config).await;
        model.hold();
        assert_eq!(
            gateway.capture("milk").await.custom("HITL_REQUIRED")["questionText"],
            asked(cause)
        );
        model.until_holding(0).await;
    }
}

#[tokio::test]
async fn an_unreachable_model_parks_the_capture() {
    let (_socket, url) = closed_port();
    let config = format!("model = {{ url = '{url}', name = 'm', retries = 0 }}");
    let gateway = Setup::new(&config).start().await;
    assert_eq!(gateway.capture("milk").await.text(), asked("the model could not be reached"));
}

#[tokio::test]
async fn a_run_that_says_too_much_is_stopped_and_its_capture_kept() {
    let (gateway, model) = start("limits.run_bytes = 4096").await;
    model.script([Script::file(
        json!({"bucket": "Admin", "confidence": 1, "title": "x".repeat(9999)}),
    )]);
    assert_eq!(gateway.capture("milk").await.text(), asked("filing it failed"));
}

#[tokio::test]
async fn if_the_orchestrator_picks_nobody_the_classifier_goes_next() {
    let (gateway, model) = start(ASKING_ORCHESTRATOR).await;
    model.script_orchestrator([
        Script::prose("Noted!"),
        Script::call("dance", json!({})),
        Script::Status(400, None),
    ]);
    for _ in 0..3 {
        assert_eq!(gateway.capture("milk").await.text(), "Filed → Admin (0.90)");
    }
}

#[tokio::test]
async fn the_key_goes_in_the_right_header_and_nowhere_else() {
    let model = MockModel::start().await;
    let forms = [
        ("/v1", "/v1/chat/completions", "authorization", "Bearer model-secret"),
        (
            "/openai/deployments/d?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
            "api-key",
            "model-secret",
        ),
    ];
    for (base, path, header, value) in forms {
        let config = format!(
            "[model]\nurl = '{}{base}'\nname = 'm'\nkey = 'model-secret'\nparameters.temperature = 0",
            model.url
        );
        let gateway = Setup::new(&config).start().await;
        model.script([Script::Status(401, None)]);
        let stream = gateway.capture("milk").await;
        let call = model.calls().pop().unwrap();
        assert_eq!((&*call.uri.to_string(), call.headers[header].to_str().unwrap()), (path, value));
        assert_eq!(call.body["temperature"], 0);
        assert!(
            gateway.setup.log().contains("401")
                && !gateway.setup.log().contains("model-secret")
                && !stream.mentions("model-secret")
        );
    }
}
