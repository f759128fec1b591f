//! CopilotKit's suggestions.

use reqwest::Method;

use crate::support::{agent::*, *};

const WORDS: &str = "What could I say next";

async fn suggest(gateway: &Client, path: &str, body: &Value) -> Stream {
    let response = gateway.request(Method::POST, path).json(body).send().await.unwrap();
    assert!(!response.headers().contains_key("location"));
    Live::unnamed(response).finish().await
}

#[tokio::test]
async fn they_store_nothing_and_leave_the_thread_and_its_question_alone() {
    let (gateway, agent) = start_relay("keep_thread_ids = true\nmute = ['router']").await;
    let mut reply =
        [step("router", says("e", "ECHO")), calls_tool("c", "copilotkitSuggest")].concat();
    reply.pop();
    agent.script([Turn::of([on_interrupt("i", "Pay?")]).finish(), Turn::of(reply).finish()]);
    gateway.remote(&input("t", "hi")).await;
    let before = gateway.setup.succeed(&["export"]).await;

    let mut body = input("t", WORDS);
    body["resume"] = json!([{"interruptId": "i", "payload": "yes"}]);
    body["forwardedProps"] = json!({"command": {"resume": "yes"}});
    let stream = suggest(&gateway, "/api/agent/remote/suggest", &body).await;
    assert!(
        stream.end() == "success"
            && stream.mentions("copilotkitSuggest")
            && !stream.mentions("ECHO")
    );
    assert_ne!(agent.calls()[1].body["threadId"], "t");
    assert!(agent.commands().is_empty() && agent.resumes().is_empty());
    assert_eq!(gateway.setup.succeed(&["export"]).await, before);
}

#[tokio::test]
async fn they_never_become_captures_or_threads_on_any_route() {
    let (gateway, _) = start_relay("").await;
    let mut body = input("t", WORDS);
    for agent in ["capture", "brainstorm", "panel"] {
        assert_eq!(
            suggest(&gateway, &format!("/api/agent/{agent}/suggest"), &body).await.end(),
            "success"
        );
    }
    body["forwardedProps"] =
        json!({"toolChoice": {"type": "function", "function": {"name": "copilotkitSuggest"}}});
    for path in ["/api/ag-ui", "/api/agent/capture/run", "/api/agent/remote/run"] {
        assert_eq!(suggest(&gateway, path, &body).await.end(), "success");
    }
    assert!(gateway.setup.succeed(&["export"]).await.contains("Exported 0 documents"));
}

#[tokio::test]
async fn a_failure_or_a_pause_is_one_error() {
    let (gateway, agent) = start_relay("").await;
    agent.script([
        Turn::of(says("m", "cut")),
        Turn::of([]).pause(json!([{"id": "i", "reason": "r"}])),
    ]);
    for code in ["upstream_closed", "cannot_pause"] {
        assert_eq!(
            suggest(&gateway, "/api/agent/remote/suggest", &input("t", WORDS)).await.end(),
            code
        );
    }
    assert!(gateway.pending().await.is_empty());
}

#[tokio::test]
async fn they_count_as_runs_until_their_client_leaves_and_are_only_for_the_agents_users() {
    let agent = MockAgent::start().await;
    let setup = Setup::new("limits.runs_per_user = 1\ncapture.users = []");
    let gateway = agent.behind(setup, "").start().await;
    gateway.post("/api/agent/capture/suggest", &input("t", WORDS)).await.refused(403, "forbidden");

    agent.script([Turn::of([]).hold()]);
    let request = gateway.request(Method::POST, "/api/agent/remote/suggest");
    let open = request.json(&input("t", WORDS)).send().await.unwrap();
    agent.until_streaming(1).await;
    assert_eq!(gateway.post("/api/agent/remote/suggest", &input("t", WORDS)).await.status, 429);
    drop(open);
    agent.until_streaming(0).await;
    assert_eq!(gateway.remote(&input("t", "hi")).await.text(), "done");
}
