//! The brainstorm model's tools, and its limits.

use crate::support::{sessions::*, *};

fn results(stream: &Stream) -> Vec<&str> {
    stream
        .all("TOOL_CALL_RESULT")
        .iter()
        .map(|result| result["content"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn it_searches_its_users_inbox_and_reads_back_what_it_wrote() {
    let (gateway, model) =
        start("keys = [{ user = 'ana', key = 'a' }, { user = 'ben', key = 'b' }]").await;
    let [ana, ben] = ["Bearer a", "Bearer b"].map(|key| gateway.with("authorization", key));
    tokio::join!(ana.capture("Tomato seeds from Ida"), ben.capture("Ben's seeds"));
    let id = &ana.new_session().await;
    let path = "notes/<b>ü.html";
    model.script_talk([
        Script::call("search_inbox", json!({"query": "heirloom TOMATOES seed"})),
        writes(path, "one"),
    ]);
    let first = ana.say(id, "Begin").await;
    assert!(first.mentions("from Ida") && !first.mentions("Ben's"));

    model.script_talk([
        writes(&format!("./{path}"), "<script>two"),
        Script::call("read_file", json!({"path": path})),
    ]);
    let second = ana.say(id, "Again").await;
    assert_eq!(
        (results(&second)[1], &second.custom("ARTIFACT_CREATED")["id"]),
        ("<script>two", &first.custom("ARTIFACT_CREATED")["id"])
    );
    for path in [path, "notes%2F%3Cb%3E%C3%BC.html"] {
        let headers = ana.download(id, &format!("artifacts/{path}")).await.headers().clone();
        assert_eq!(
            ["content-disposition", "x-content-type-options", "content-security-policy"]
                .map(|name| &headers[name]),
            [
                "attachment; filename*=UTF-8''%3Cb%3E%C3%BC.html",
                "nosniff",
                "sandbox; default-src 'none'"
            ]
        );
    }
}

#[tokio::test]
async fn a_path_that_climbs_out_and_an_oversized_file_are_refused_by_name() {
    let (gateway, model) = start("").await;
    let id = &gateway.new_session().await;
    let read = Script::call("read_file", json!({"path": "../gateway.toml"}));
    model.script_talk([
        writes("../escape.md", "x"),
        read,
        writes("big.md", &"x".repeat(300_000)),
        Script::call("ask_user", json!({})),
    ]);
    let stream = gateway.say(id, "Begin").await;
    for (result, cause) in results(&stream).iter().zip([
        "stay inside the session",
        "no such file",
        "262144 bytes",
        "missing field `question`",
    ]) {
        assert!(result.starts_with("Error") && result.contains(cause), "{result}");
    }
    assert_eq!(
        (results(&stream).len(), stream.end(), &gateway.session(id).await["artifacts"]),
        (4, "success", &json!([]))
    );
}

#[tokio::test]
async fn a_model_that_calls_tools_for_ever_is_stopped() {
    let (gateway, model) = start("brainstorm.tool_rounds = 3").await;
    let id = &gateway.new_session().await;
    model.script_talk([0; 3].map(|_| Script::call("search_inbox", json!({"query": "more"}))));
    let stream = gateway.say(id, "Begin").await;
    assert!(stream.end() == "tool_limit" && stream.mentions("after 3 replies"));
    assert_eq!(gateway.say(id, "Stop searching").await.end(), "success");
}

#[tokio::test]
async fn a_conversation_longer_than_the_context_goes_on() {
    let (gateway, model) = start("").await;
    model.limit_context(12_000);
    let id = &gateway.new_session().await;
    for turn in 0..12 {
        model.script_talk([writes("a.md", &"long ".repeat(300))]);
        let text =
            format!("Decision {turn}. {}", "words ".repeat(if turn == 11 { 5000 } else { 200 }));
        assert_eq!(gateway.say(id, &text).await.end(), "success");
    }
    let sent = model.calls().pop().unwrap().body["messages"].clone();
    assert_eq!(each(&sent, "role"), ["system", "user", "assistant", "tool"]);
    assert!(
        ["A seed library", "Decision 10", "Decision 11"]
            .iter()
            .all(|words| sent.to_string().contains(words)),
        "{sent}"
    );
    assert_eq!(gateway.session(id).await["messages"].as_array().unwrap().len(), 24);
}

#[tokio::test]
async fn a_folder_replaces_prompts_and_a_misnamed_file_stops_the_start() {
    let model = MockModel::start().await;
    let setup = Setup::new("brainstorm.prompts = '.'").with_model(&model);
    let output = setup.run(&["config", "check"]).await;
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains("\"gateway.toml\", which is not the name of a prompt")
    );

    let setup = Setup::new("brainstorm.prompts = 'own'").with_model(&model);
    std::fs::create_dir(setup.path("own")).unwrap();
    std::fs::write(setup.path("own/brainstorm.md"), "\u{feff}Be brief.\r\n").unwrap();
    let gateway = setup.start().await;
    gateway.say(&gateway.new_session().await, "Begin").await;
    assert!(
        model.calls()[0].body["messages"][0]["content"]
            .as_str()
            .unwrap()
            .starts_with("Be brief.\n")
    );
}

#[tokio::test]
async fn no_name_is_both_a_file_and_a_folder() {
    let (gateway, model) = start("").await;
    let id = &gateway.new_session().await;
    model.script_talk(["a/b.md", "a/b.md/c.md", "a", "a/b.md2"].map(|path| writes(path, "x")));
    let stream = gateway.say(id, "Begin").await;
    let clashes: Vec<_> =
        results(&stream).iter().map(|result| result.contains("clashes")).collect();
    assert_eq!(clashes, [false, true, true, false]);
}
