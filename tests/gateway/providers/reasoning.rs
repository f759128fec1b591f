//! Reasoning state is kept with the thread, and goes back in later turns.

use super::*;

const RUN: &str = "/api/agent/brainstorm/run";

fn thinks_as_deepseek(model: &MockModel) {
    model.restyle(|number, deltas| {
        let pieces = ["Thought ".to_owned(), number.to_string()];
        pieces.into_iter().map(|piece| json!({"reasoning_content": piece})).chain(deltas).collect()
    });
    model.refuse(|call| {
        let refusal =
            "The `reasoning_content` in the thinking mode must be passed back to the API.";
        let lacks_it =
            |message: &Value| message["reasoning_content"].as_str().is_none_or(str::is_empty);
        of_the_assistant(call).any(lacks_it).then(|| error(400, refusal))
    });
}

fn signs_as_gemini(model: &MockModel) {
    model.restyle(|number, mut deltas| {
        if let Some(call) = deltas[0].pointer_mut("/tool_calls/0") {
            call["extra_content"] =
                json!({"google": {"thought_signature": format!("sig-{number}")}});
        }
        deltas
    });
    model.refuse(|call| {
        let mut calls =
            of_the_assistant(call).filter_map(|message| message.pointer("/tool_calls/0"));
        let refusal =
            googles("Function call is missing a thought_signature in functionCall parts.");
        calls.any(|call| call["extra_content"].is_null()).then_some(refusal)
    });
}

/// One field of each of the assistant's messages in the last request.
fn sent_back(model: &MockModel, pointer: &str) -> Value {
    let last = model.calls().pop().unwrap();
    of_the_assistant(&last).map(|message| json!(message.pointer(pointer))).collect()
}

#[tokio::test]
async fn deepseek_gets_its_reasoning_content_back() {
    let (gateway, model) = start("").await;
    thinks_as_deepseek(&model);
    brainstorm(gateway, &model).await;
    // The third message is the gateway's wording of the question.
    let expected = json!(["Thought 1", "Thought 2", "(none)", "Thought 3", "Thought 4"]);
    assert_eq!((sent_back(&model, "/reasoning_content"), model.refused().len()), (expected, 0));
}

#[tokio::test]
async fn deepseek_takes_the_answer_to_a_captures_question() {
    let (gateway, model) = start("").await;
    thinks_as_deepseek(&model);
    for text in ["unsure", "unsure again"] {
        let parked = gateway.capture(text).await;
        assert_eq!(gateway.respond(parked.item_id(), "a chore").await.text(), FILED);
    }
    assert_eq!(model.refused().len(), 1);
}

#[tokio::test]
async fn openrouter_gets_its_details_back_whole_and_with_their_calls() {
    let (gateway, model) = start("").await;
    model.restyle(|number, mut deltas| {
        if let Some(call) = deltas[0].pointer_mut("/tool_calls/0") {
            call["id"] = format!("tool_{number}").into();
        }
        let text = |text: &str| json!({"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text}]});
        let rest = json!({"reasoning_details": [
            {"type": "reasoning.text", "index": 0, "signature": format!("sig-{number}")},
            {"type": "reasoning.encrypted", "index": 0, "id": format!("tool_{number}"), "data": "x"},
        ]});
        [text("Let me "), text("see."), rest].into_iter().chain(deltas).collect()
    });
    let (gateway, session) = brainstorm(gateway, &model).await;
    let details = json!([
        {"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "sig-1"},
        {"type": "reasoning.encrypted", "index": 0, "id": "tool_1", "data": "x"},
    ]);
    assert_eq!(sent_back(&model, "/reasoning_details")[0], details);
    assert_eq!(
        sent_back(&model, "/tool_calls/0/id"),
        json!(["tool_1", "tool_2", null, "tool_3", null])
    );
    let stream = gateway.say(&session, "More").await;
    assert_eq!(each(&json!(stream.all("REASONING_MESSAGE_CONTENT")), "delta"), ["Let me ", "see."]);
}

#[tokio::test]
async fn gemini_gets_each_calls_signature_back() {
    let (gateway, model) = start("").await;
    signs_as_gemini(&model);
    brainstorm(gateway, &model).await;
    let signatures = sent_back(&model, "/tool_calls/0/extra_content/google/thought_signature");
    assert_eq!(
        (signatures, model.refused().len()),
        (json!(["sig-1", "sig-2", null, "sig-3", null]), 0)
    );
}

#[tokio::test]
async fn the_responses_api_gets_each_reasoning_item_back_before_the_item_that_followed_it() {
    let (gateway, model) = start("model.api = 'responses'").await;
    brainstorm(gateway, &model).await;
    let last = model.calls().pop().unwrap();
    let name = |item: &Value| {
        ["id", "role", "call_id"].iter().find_map(|name| item[name].as_str().map(str::to_owned))
    };
    let expected = "user rs_1 item_1_0 call_1 rs_2 item_2_0 call_2 assistant user rs_3 item_3_0 call_3 rs_4 item_4_0 user";
    assert_eq!(last.messages().iter().filter_map(name).collect::<Vec<_>>().join(" "), expected);
    assert_eq!(last.messages()[1], responses::reasoning(1));
    let said = &last.messages()[13];
    assert_eq!([&said["phase"], &said["content"][0]["text"]], ["final_answer", "Red it is."]);
}

#[tokio::test]
async fn a_thread_goes_on_with_another_model_which_gets_none_of_the_first_ones_state() {
    let (gateway, first) = start("").await;
    thinks_as_deepseek(&first);
    let (gateway, session) = brainstorm(gateway, &first).await;
    let second = MockModel::start().await;
    signs_as_gemini(&second);
    let setup = gateway.kill().await.with_model(&second).env("AGUI_MODEL_NAME", "another");
    assert_eq!(setup.start().await.say(&session, "Still there?").await.text(), "Go on.");
    assert!(!second.calls()[0].body.to_string().contains("Thought"));
}

#[tokio::test]
async fn state_that_a_server_no_longer_takes_costs_that_thread_its_state_and_nothing_else() {
    let (gateway, model) = start("model.api = 'responses'").await;
    let (gateway, session) = brainstorm(gateway, &model).await;
    let refusal = json!({"error": {"code": "invalid_encrypted_content", "message": "It could not be verified."}});
    model.refuse(move |call| {
        call.body.to_string().contains("sealed-1\"").then(|| (400, refusal.clone()))
    });
    assert_eq!(gateway.say(&session, "Again").await.text(), "Go on.");

    let other = gateway.new_session().await;
    gateway.say(&other, "One").await;
    gateway.say(&other, "Two").await;
    assert_eq!(model.calls().pop().unwrap().messages()[1], responses::reasoning(7));
}

#[tokio::test]
async fn a_server_that_sends_reasoning_and_refuses_it_back_is_not_sent_it() {
    let (gateway, model) = start("").await;
    model.restyle(|_, deltas| {
        [json!({"reasoning_content": "Hm."})].into_iter().chain(deltas).collect()
    });
    model.refuse(|call| {
        let refusal = error(400, "'messages.2': property 'reasoning_content' is unsupported");
        call.body.to_string().contains("reasoning_content").then_some(refusal)
    });
    brainstorm(gateway, &model).await;
    // Once before the restart, and once after.
    assert_eq!(model.refused().len(), 2);
}

#[tokio::test]
async fn state_outlasts_a_client_that_drops_it_and_junk_in_its_place_is_passed_over() {
    let (gateway, model) = start("").await;
    thinks_as_deepseek(&model);
    let first = gateway.open(RUN, &input("t", "One")).await.finish().await;
    let id = &first.all("TEXT_MESSAGE_START")[0]["messageId"];
    let forged =
        json!({"model": "scripted", "outline": [{"type": "function_call_output"}]}).to_string();
    for (state, expected) in
        [(Value::Null, "Thought 1"), (json!("[[["), "(none)"), (json!(forged), "(none)")]
    {
        let mut body = input("t", "One");
        let reply =
            json!({"id": id, "role": "assistant", "content": "Go on.", "encryptedValue": state});
        let next = json!({"id": unique(), "role": "user", "content": "Two"});
        body["messages"].as_array_mut().unwrap().extend([reply, next]);
        assert_eq!(gateway.open(RUN, &body).await.finish().await.text(), "Go on.");
        assert_eq!(sent_back(&model, "/reasoning_content"), json!([expected]));
    }
}

#[tokio::test]
async fn old_reasoning_gives_way_before_anything_that_was_said() {
    let (gateway, model) = start("model.context_tokens = 8000").await;
    let thought = json!({"reasoning_content": "Hm. ".repeat(1000)});
    model.restyle(move |_, deltas| [thought.clone()].into_iter().chain(deltas).collect());
    let session = gateway.new_session().await;
    for turn in 0..9 {
        gateway.say(&session, &format!("Turn {turn}")).await;
    }
    let kept = sent_back(&model, "/reasoning_content");
    assert_eq!((kept.as_array().unwrap().len(), &kept[0]), (8, &json!("(none)")));
    assert_eq!(kept[7].as_str().unwrap().len(), 4000);
}
