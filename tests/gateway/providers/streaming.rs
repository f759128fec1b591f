//! The ways in which servers stream a reply, and end one.

use super::*;

const ARGUMENTS: &str =
    r#"{"bucket": "Ideas", "confidence": 0.8, "scores": {}, "title": "A {kite}"}"#;
const IDEAS: &str = "Filed → Ideas (0.80)";

fn events(chunks: &[Value]) -> Script {
    Script::Raw(chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect())
}

#[tokio::test]
async fn arguments_are_gathered_however_a_proxy_cuts_them_up() {
    let (gateway, model) = start("").await;
    let ends = (1..=ARGUMENTS.len()).collect::<Vec<_>>();
    let letters: Vec<_> = ends.iter().map(|&end| &ARGUMENTS[end - 1..end]).collect();
    let so_far: Vec<_> = ends.iter().map(|&end| &ARGUMENTS[..end]).collect();
    let mut captures = 0;
    for pieces in [letters.clone(), [vec!["{}"], letters].concat(), so_far, vec!["{}", ARGUMENTS]] {
        for (has_new_ids, repeats_name) in
            [(false, false), (true, false), (false, true), (true, true)]
        {
            let fragment = |(place, piece): (usize, &&str)| {
                let id = (place == 0 || has_new_ids).then(|| format!("id{place}"));
                let name = (place == 0 || repeats_name).then_some("classify_and_file");
                json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": piece}}]})
            };
            model.script([Script::Deltas(
                pieces.iter().enumerate().map(fragment).collect(),
                "tool_calls",
            )]);
            let stream = gateway.capture(&unique()).await;
            captures += 1;
            assert_eq!((&*stream.text(), model.classifier_calls().len()), (IDEAS, captures));
            assert_eq!(stream.all("TOOL_CALL_ARGS")[1]["delta"], ARGUMENTS);
        }
    }
}

#[tokio::test]
async fn mistrals_content_in_parts_is_spoken() {
    let (gateway, model) = start("").await;
    let text = |text| json!({"type": "text", "text": text});
    let deltas = [
        json!([{"type": "thinking", "thinking": [text("Hm.")]}]),
        json!([text("Tell ")]),
        json!("me."),
    ];
    model.script_talk([Script::Deltas(
        deltas.map(|content| json!({"content": content})).into(),
        "stop",
    )]);
    let stream = gateway.open("/api/agent/brainstorm/run", &input("t", "Hi")).await.finish().await;
    assert_eq!(stream.text(), "Tell me.");
    assert_eq!(stream.all("REASONING_MESSAGE_CONTENT")[0]["delta"], "Hm.");
}

#[tokio::test]
async fn a_finish_reason_of_error_is_tried_again_and_is_never_a_success() {
    let (gateway, model) = start("").await;
    let choice = json!({"delta": {}, "finish_reason": "error", "error": {"code": 502, "message": "Upstream fell over"}});
    model.script([Script::Deltas(vec![], "error"), events(&[json!({"choices": [choice]})])]);
    assert_eq!(gateway.capture("milk").await.text(), FILED);
    assert!(gateway.setup.log().contains("HTTP 502: Upstream fell over"));

    let session = gateway.new_session().await;
    model.script_talk([
        Script::Deltas(vec![json!({"content": "Half a"})], "error"),
        writes("a.md", "A"),
    ]);
    model.script_talk(vec![Script::Deltas(vec![], "error"); 3]);
    for said in ["One", "Two"] {
        assert_eq!(gateway.say(&session, said).await.last()["code"], "model_unavailable");
    }
}

#[tokio::test]
async fn a_call_that_groq_rejects_is_corrected_and_not_repeated() {
    let rejection = json!({"error": {
        "code": "tool_use_failed",
        "message": "tool call validation failed: missing properties: 'bucket'",
        "failed_generation": r#"{"name": "classify_and_file", "arguments": {"title": "Xylophone"}}"#,
    }});
    for is_in_stream in [false, true] {
        let (gateway, model) = start("").await;
        let rejection = rejection.clone();
        match is_in_stream {
            true => model.script([events(&[rejection])]),
            false => model
                .refuse(move |call| (call.messages().len() == 2).then(|| (400, rejection.clone()))),
        }
        assert_eq!(gateway.capture("milk").await.text(), FILED);
        let last = model.calls().pop().unwrap();
        let [.., made, told] = last.messages() else { panic!() };
        assert!(made.to_string().contains("Xylophone") && told.to_string().contains("'bucket'"));
        assert_eq!(model.calls().len() + model.refused().len(), 2);
        assert!(!gateway.setup.log().contains("Xylophone"));
    }
}

#[tokio::test]
async fn a_server_that_does_not_stream_is_understood() {
    let call =
        json!({"id": "c", "function": {"name": "classify_and_file", "arguments": ARGUMENTS}});
    let choice =
        json!({"message": {"content": null, "tool_calls": [call]}, "finish_reason": "tool_calls"});
    let server = Receiver::start(200, json!({"choices": [choice]})).await;
    let gateway =
        Setup::new(&format!("model = {{ url = '{}', name = 'm' }}", server.url)).start().await;
    assert_eq!(gateway.capture("a kite").await.text(), IDEAS);
}

#[tokio::test]
async fn a_model_that_never_stops_is_cut_off() {
    let (gateway, model) = start("").await;
    model.script([Script::Deltas(vec![json!({"content": "la ".repeat(9999)}); 99], "stop")]);
    assert!(gateway.capture("milk").await.text().contains("cut off at its token limit"));
}
