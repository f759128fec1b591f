//! A refused parameter or API is adapted to once, remembered and logged.

use super::*;

/// Three captures are filed. Returns the last request, and what the log says was changed.
async fn adapted(gateway: &Gateway, model: &MockModel, refusals: usize) -> (Call, Vec<String>) {
    for text in ["milk", "eggs", "jam"] {
        assert_eq!(gateway.capture(text).await.text(), FILED);
    }
    assert_eq!((model.refused().len(), model.calls().len()), (refusals, 3));
    let log = gateway.setup.log();
    let changes =
        log.lines().filter_map(|line| line.split_once("adapted to the model's server by "));
    (model.calls().pop().unwrap(), changes.map(|(_, change)| change.to_owned()).collect())
}

#[tokio::test]
async fn openai_is_spoken_to_in_the_responses_api_and_in_its_words() {
    let parameters = "{ max_tokens = 900, reasoning_effort = 'low', temperature = 0 }";
    let (gateway, model) = start(&format!("model.parameters = {parameters}")).await;
    reasons_only_in_responses(&model);
    model.refuse(|call| {
        let known =
            "model stream store include instructions input tools max_output_tokens reasoning";
        let mut fields = call.body.as_object().unwrap().keys();
        let unknown = fields.find(|name| !known.split(' ').any(|known| known == *name))?;
        Some(blaming(unknown, "Unsupported parameter."))
    });
    let (call, changes) = adapted(&gateway, &model, 2).await;
    assert_eq!(changes, ["using the Responses API", "leaving out temperature"]);
    let sent = ["store", "max_output_tokens", "reasoning"].map(|name| &call.body[name]);
    assert_eq!(json!(sent), json!([false, 900, {"effort": "low"}]));
    assert_eq!(
        (call.uri.path(), &call.body["tools"][0]["strict"]),
        ("/v1/responses", &json!(false))
    );
    assert_eq!(gateway.capture("tea").await.last()["usage"][0]["inputTokens"], 100);
    assert_eq!(run_panel(&gateway).await.end(), "success");
}

#[tokio::test]
async fn reasoning_is_turned_off_where_the_responses_api_is_missing_or_not_wanted() {
    for (config, refusals) in [("", 2), ("model.api = 'chat'", 1)] {
        let (gateway, model) = start(config).await;
        reasons_only_in_responses(&model);
        model.refuse(|call| call.is_responses().then(|| (404, json!({"detail": "Not Found"}))));
        let (call, changes) = adapted(&gateway, &model, refusals).await;
        assert_eq!(changes, ["setting reasoning_effort to \"none\""]);
        assert!(!call.is_responses());
    }
}

#[tokio::test]
async fn a_model_or_a_server_that_has_only_the_responses_api_is_found_out() {
    let only = "This model is only supported in v1/responses and not in v1/chat/completions.";
    for refusal in [error(404, only), (404, json!("404 page not found")), error(405, "")] {
        let (gateway, model) = start("").await;
        model.refuse(move |call| (!call.is_responses()).then(|| refusal.clone()));
        assert_eq!(adapted(&gateway, &model, 1).await.1, ["using the Responses API"]);
    }
}

#[tokio::test]
async fn an_azure_deployment_is_reached_by_name_in_the_responses_api() {
    let model = MockModel::start().await;
    reasons_only_in_responses(&model);
    let url = format!("{}/openai/deployments/notes?api-version=2024-10-21", model.url);
    let setup = Setup::new(&format!("model = {{ url = '{url}', name = 'any', key = 'k' }}"));
    let (call, _) = adapted(&setup.start().await, &model, 1).await;
    assert_eq!(
        (call.uri.to_string(), &call.body["model"]),
        ("/openai/v1/responses".into(), &json!("notes"))
    );
    assert_eq!(call.headers["api-key"], "k");
}

#[tokio::test]
async fn a_model_that_does_not_reason_is_not_asked_for_its_reasoning() {
    let (gateway, model) = start("model.api = 'responses'").await;
    let refusal = blaming("include", "Encrypted content is not supported with this model.");
    model.refuse(move |call| call.body.get("include").map(|_| refusal.clone()));
    assert_eq!(adapted(&gateway, &model, 1).await.1, ["leaving out include"]);
}

#[tokio::test]
async fn a_refused_parameter_is_left_out_or_renamed() {
    let (gateway, model) = start("model.parameters = { max_tokens = 900, top_p = 0.5 }").await;
    let fault = json!({"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"});
    model.refuse(move |call| {
        call.body.get("stream_options").map(|_| (422, json!({"message": {"detail": [fault]}})))
    });
    let refusal = blaming("max_tokens", "Not supported. Use 'max_completion_tokens' instead.");
    model.refuse(move |call| call.body.get("max_tokens").map(|_| refusal.clone()));
    let (call, changes) = adapted(&gateway, &model, 2).await;
    assert_eq!(
        changes,
        ["leaving out stream_options", "sending max_tokens as max_completion_tokens"]
    );
    assert_eq!(json!([call.body["max_completion_tokens"], call.body["top_p"]]), json!([900, 0.5]));
}

#[tokio::test]
async fn a_change_that_did_not_help_is_not_remembered() {
    let (gateway, model) = start("model.parameters.temperature = 0").await;
    model.refuse(|_| Some(error(400, "The room's temperature is wrong")));
    assert_eq!(gateway.capture("milk").await.end(), "interrupt");
    model.relent();
    gateway.capture("eggs").await;
    assert_eq!(model.calls()[0].body["temperature"], 0);
}

#[tokio::test]
async fn the_panel_works_where_a_call_cannot_be_forced() {
    for refusal in [
        error(400, "Thinking mode does not support this tool_choice"),
        error(400, "tool_choice 'required' is incompatible with thinking enabled"),
        error(400, "tool_choice: type \"tool\" and \"any\" are not supported for this model."),
        error(400, "Tool choice must be auto"),
        error(404, "No endpoints found that support the provided 'tool_choice' value."),
    ] {
        let (gateway, model) = start("").await;
        model.refuse(move |call| (call.body["tool_choice"] == "required").then(|| refusal.clone()));
        // Left to itself, a model may talk before it calls.
        model.fill_forms(|call| (call.messages().len() == 2).then(|| Script::prose("Gladly!")));
        assert_eq!((run_panel(&gateway).await.end(), model.refused().len()), ("success", 1));
    }
}

#[tokio::test]
async fn gemini_is_sent_no_object_without_properties() {
    fn has_empty_object(schema: &Value) -> bool {
        let is_empty = schema["properties"].as_object().is_none_or(|fields| fields.is_empty());
        let mut inside = schema.as_object().into_iter().flat_map(|fields| fields.values());
        (schema["type"] == "object" && is_empty)
            || inside.any(has_empty_object)
            || schema.as_array().is_some_and(|all| all.iter().any(has_empty_object))
    }
    let (gateway, model) = start("capture.split = true").await;
    let refusal = googles(
        "function_declarations[0].parameters.properties: should be non-empty for OBJECT type",
    );
    model.refuse(move |call| has_empty_object(&call.body["tools"]).then(|| refusal.clone()));
    let (_, changes) = adapted(&gateway, &model, 1).await;
    assert_eq!(changes, ["leaving out the parameters of a tool that has none"]);
    assert_eq!(run_panel(&gateway).await.end(), "success");
    brainstorm(gateway, &model).await;
}

#[tokio::test]
async fn a_session_goes_on_after_a_turn_that_ended_on_a_tools_result_or_on_nothing() {
    let (gateway, model) = start("model.retries = 0").await;
    model.refuse(|call| {
        call.messages().windows(2).find_map(|pair| match [&pair[0]["role"], &pair[1]["role"]] {
            [first, second] if first == "tool" && second == "user" => {
                Some(error(400, "Unexpected role 'user' after role 'tool'"))
            }
            [first, second] if first == second && first != "tool" => Some(error(
                400,
                "Conversation roles must alternate user/assistant/user/assistant/...",
            )),
            _ => None,
        })
    });
    let session = gateway.new_session().await;
    model.script_talk([writes("a.md", "A"), Script::Status(500, None), Script::Status(500, None)]);
    for said in ["One", "Two"] {
        assert_eq!(gateway.say(&session, said).await.last()["code"], "model_unavailable");
    }
    assert!(model.refused().is_empty());
    assert_eq!(gateway.say(&session, "Three").await.text(), "Go on.");
    assert_eq!(model.calls().pop().unwrap().messages().last().unwrap()["content"], "Two\n\nThree");
}

#[tokio::test]
async fn extra_headers_go_with_every_request() {
    let config = "model = { key = 'k', headers = { anthropic-workspace-id = 'wrkspc_1' } }";
    let (gateway, model) = start(config).await;
    let refusal = error(400, "anthropic-workspace-id is required");
    model.refuse(move |call| {
        (!call.headers.contains_key("anthropic-workspace-id")).then(|| refusal.clone())
    });
    assert_eq!(adapted(&gateway, &model, 0).await.0.headers["authorization"], "Bearer k");
}

/// Ten turns of 600 words. Returns the last request.
async fn long_talk(gateway: &Client, model: &MockModel) -> Call {
    let session = gateway.new_session().await;
    for turn in 0..10 {
        let said = format!("Turn {turn}: {}", "people lend seeds ".repeat(200));
        assert_eq!(gateway.say(&session, &said).await.text(), "Go on.");
    }
    model.calls().pop().unwrap()
}

#[tokio::test]
async fn geminis_overflow_is_met_with_a_shorter_prompt() {
    let (gateway, model) = start("").await;
    let refusal = googles(
        "The input token count (9000) exceeds the maximum number of tokens allowed (4000).",
    );
    model.refuse(move |call| (call.body.to_string().len() > 16_000).then(|| refusal.clone()));
    assert!(long_talk(&gateway, &model).await.instructions().contains("It went, in short"));
}

#[tokio::test]
async fn a_server_that_cuts_prompts_silently_is_sent_what_fits_with_a_recap() {
    let (gateway, model) = start("").await;
    model.cut_prompts_to(4096);
    let last = long_talk(&gateway, &model).await;
    assert!(json!(last.messages()).to_string().len() < 4 * 4096);
    assert!(last.instructions().contains("user: \"Turn 1"), "{}", last.instructions());
    assert_eq!(gateway.setup.log().matches("cut a prompt to 4096 tokens").count(), 1);
}

#[tokio::test]
async fn a_capture_is_not_filed_on_a_reading_that_was_cut_silently() {
    let (gateway, model) = start("").await;
    model.cut_prompts_to(4096);
    model.script([Script::file(json!({"bucket": "Ideas", "confidence": 1}))]);
    assert_eq!(gateway.capture(&"people lend seeds ".repeat(3000)).await.text(), FILED);
    assert!(model.calls()[1].body.to_string().len() < 4 * 4096);
}
