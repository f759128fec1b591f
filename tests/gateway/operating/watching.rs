//! Readiness, metrics, logs and traces.

use reqwest::Method;

use crate::support::{agent::*, *};

async fn scrape(client: &Client) -> String {
    client.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn ready_follows_the_store() {
    let (gateway, _) = start("").await;
    let store = rusqlite::Connection::open(gateway.setup.path("data/gateway.db")).unwrap();
    store.busy_timeout(PATIENCE).unwrap();
    for (from, to, status) in [("agui_documents", "gone", 503), ("gone", "agui_documents", 200)] {
        store.execute_batch(&format!("ALTER TABLE {from} RENAME TO {to}")).unwrap();
        eventually("readiness to change", async || {
            (gateway.get("/ready").await.status == status).then_some(())
        })
        .await;
        gateway.get("/health").await.ok();
    }
}

#[tokio::test]
async fn metrics_count_what_happened() {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    let gateway = agent.behind(Setup::new("").with_model(&model), "").start().await;
    let parked = gateway.capture("unsure").await;
    for _ in 0..2 {
        gateway.respond(parked.item_id(), "Admin").await;
    }
    agent.script([
        Turn::of([json!({"type": "STEP_FINISHED", "stepName": "s"})]),
        Turn::of([]).hold(),
    ]);
    gateway.remote(&input("t", "hi")).await;
    let mut open = gateway.open_remote(&input("t", "again")).await;
    open.read().await;

    let expected = [
        r#"agui_runs_total{agent="capture",outcome="interrupted"} 1"#,
        r#"agui_runs_total{agent="capture",outcome="finished"} 1"#,
        r#"agui_runs_total{agent="remote",outcome="failed"} 1"#,
        r#"agui_repairs_total{agent="remote",kind="stray_event"} 1"#,
        r#"agui_model_tokens_total{direction="input"} 100"#,
        r#"agui_requests_total{route="/api/ag-ui/respond",status="200"} 2"#,
        "agui_parks_total 1",
        "agui_answers_total 1",
        "agui_open_streams 1",
        "agui_live_runs 1",
        "agui_first_event_seconds_count 5",
    ];
    let is_complete =
        |text: &String| expected.iter().all(|line| text.lines().any(|found| found == *line));
    let text =
        eventually("the counts", async || Some(scrape(&gateway).await).filter(is_complete)).await;
    assert!(text.contains(r#"agui_store_seconds_count{operation="commit"}"#));
}

#[tokio::test]
async fn metrics_can_have_a_listener_of_their_own() {
    let gateway = Setup::new("metrics = { listen = '127.0.0.1:0', users = [] }")
        .env("AGUI_API_KEY", "k")
        .start()
        .await;
    gateway.with("authorization", "Bearer k").get("/metrics").await.refused(403, "forbidden");
    let line = gateway.welcome.lines().find_map(|line| line.strip_suffix("/metrics")).unwrap();
    let own = Client::new(line.rsplit(' ').next().unwrap());
    assert!(scrape(&own).await.contains("agui_open_streams 0"));
    assert_eq!(own.get("/api/inbox").await.status, 404);
}

#[tokio::test]
async fn json_logs_name_the_request_and_the_run_and_hold_no_text_or_secret() {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    let setup = Setup::new("log_format = 'json'").with_model(&model).env("RUST_LOG", "debug");
    let setup = setup.env("AGUI_API_KEY", "client-secret").env("AGUI_MODEL_KEY", "model-secret");
    let gateway = agent.behind(setup, "headers = { Key = 'agent-secret' }").start().await;
    let client = gateway.with("authorization", "Bearer client-secret");
    model.script([Script::Status(401, None)]);
    let parked = client
        .with("x-request-id", "from-the-proxy")
        .run(&input("private-thread", "private thought"))
        .await;
    client.respond(parked.item_id(), "private answer").await;
    agent.script([Turn::of([json!({"type": "RUN_ERROR", "message": "private words"})])]);
    client.remote(&input("private-thread", "private words")).await;
    client.thread("remote", "private-thread").await.ok();
    let reply = client.with("x-request-id", "\"}forged").get("/api/inbox?q=private").await;
    assert_eq!(reply.headers["x-request-id"].len(), 36);

    let log = gateway.terminate().await.log();
    assert!(!log.contains("private") && !log.contains("secret"), "{log}");
    let lines: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
    assert!(
        lines.iter().any(|line| line["status"] == 200 && line["spans"][0]["route"] == "/api/inbox")
    );
    let spans = &lines.iter().find(|line| line["outcome"] == "interrupted").unwrap()["spans"];
    assert_eq!(
        [&spans[0]["request_id"], &spans[0]["user"], &spans[1]["run_id"]],
        ["from-the-proxy", "default", &parked.run]
    );
}

#[cfg(feature = "traces")]
#[tokio::test]
async fn a_trace_goes_on_to_models_and_agents_and_reaches_the_collector() {
    const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    let collector = Receiver::start(200, json!({})).await;
    let setup = Setup::new("traces.headers = { Key = 'k' }")
        .with_model(&model)
        .env("AGUI_TRACES_URL", &collector.url);
    let gateway = agent.behind(setup, "").start().await;
    let parent = format!("00-{TRACE}-b7ad6b7169203331-01");
    let traced = gateway.with("traceparent", &parent);
    let run = traced.capture("private thought").await.run;
    traced.remote(&input("t", "private words")).await;
    for call in [model.calls(), agent.calls()].concat() {
        let sent = call.headers["traceparent"].to_str().unwrap();
        assert!(sent.contains(TRACE) && sent != parent, "{sent}");
    }

    gateway.terminate().await;
    let received = collector.until(1).await;
    let spans: Vec<u8> = received.iter().flat_map(|(_, body)| body.to_vec()).collect();
    let holds = |part: &[u8]| spans.windows(part.len()).any(|window| window == part);
    assert!(
        holds(&hex::decode(TRACE).unwrap())
            && holds(run.as_bytes())
            && holds(b"model")
            && !holds(b"private")
    );
    assert_eq!(
        [&received[0].0["key"], &received[0].0["content-type"]],
        ["k", "application/x-protobuf"]
    );
}
