//! `forward_headers`.

use crate::support::{agent::*, *};

const TOKEN: &str = "token-of-the-end-user";
const CONFIG: &str =
    "forward_headers = ['Authorization', 'x-tenant']\nheaders = { x-tenant = 'none' }";

#[tokio::test]
async fn the_agent_gets_the_listed_headers_of_the_request_at_hand() {
    let (gateway, agent) = start_relay(CONFIG).await;
    agent.script([Turn::of([on_interrupt("i", "Pay?")]).finish()]);
    let first = gateway.with("authorization", "Bearer first").with("x-tenant", "north");
    first.with("cookie", "a=b").remote(&input("t", "hi")).await;
    gateway
        .with("authorization", "Bearer second")
        .answer(json!({"thread_id": "t", "response": "yes"}))
        .await;

    let calls = agent.calls();
    let sent =
        |call: usize| ["authorization", "x-tenant"].map(|name| calls[call].headers[name].clone());
    assert_eq!([sent(0), sent(1)], [["Bearer first", "north"], ["Bearer second", "none"]]);
    assert!(!calls[0].headers.contains_key("cookie"));
}

#[tokio::test]
async fn a_token_is_in_no_store_export_or_log_though_the_agent_repeats_it() {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(Setup::new(""), CONFIG).env("RUST_LOG", "trace").start().await;
    let state = json!({"type": "STATE_SNAPSHOT", "snapshot": {"auth": format!("Bearer {TOKEN}"), "tenant": "north"}});
    let refusal = json!({"type": "RUN_ERROR", "message": format!("{TOKEN} has expired")});
    agent.script([Turn::of([state, on_interrupt("i", "Pay?")]).finish(), Turn::of([refusal])]);
    let user = gateway.with("authorization", &format!("Bearer {TOKEN}")).with("x-tenant", "north");
    assert!(user.remote(&input("t", "hi")).await.mentions("north"));
    assert!(
        user.answer(json!({"thread_id": "t", "response": "yes"}))
            .await
            .mentions("[redacted] has expired")
    );

    let setup = gateway.kill().await;
    assert!(setup.store_holds("has expired") && !setup.store_holds(TOKEN));
    assert!(!setup.succeed(&["export"]).await.contains(TOKEN) && !setup.log().contains(TOKEN));
}

#[tokio::test]
async fn a_run_that_lost_its_headers_in_a_crash_does_not_call_the_agent_without_them() {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    model.script_orchestrator([Script::Stall(""), Script::call("handoff_to_remote", json!({}))]);
    let setup =
        Setup::new("capture.handoffs = ['remote']\nruns.lease_seconds = 1").with_model(&model);
    let gateway = agent.behind(setup, CONFIG).start().await;
    let _live =
        gateway.with("x-tenant", "north").open("/api/ag-ui", &input("t", "look up tides")).await;
    eventually("the Orchestrator", async || model.calls().pop()).await;

    let gateway = gateway.restart().await;
    assert_eq!(gateway.settled_items().await[0]["status"], "unresolved");
    assert!(agent.calls().is_empty());
}

#[tokio::test]
async fn a_mistake_in_these_keys_is_named() {
    for (config, problem) in [
        ("forward_headers = ['X-AGUI-User']", "which the gateway sets itself"),
        ("forward_headers = ['x-*']", "takes no pattern"),
        ("forward_headers = ['a, b']", "one header's whole name"),
        ("on_timeout = false", "needs answer_within_seconds"),
    ] {
        let setup = Setup::new(&format!("[agents.a]\nurl = 'http://127.0.0.1:1'\n{config}"));
        let said = String::from_utf8(setup.run(&["config", "check"]).await.stderr).unwrap();
        assert!(said.contains(problem), "{said}");
    }
}
