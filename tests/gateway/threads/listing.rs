//! Finding threads and runs again: names, archiving, filters, and CopilotKit's routes.

use reqwest::Method;

use super::*;
use crate::support::{agent::*, sessions::each, stores::on_every_store};

on_every_store!(""; threads_are_listed_by_last_use_renamed_archived_and_deleted);

async fn names(gateway: &Client, query: &str) -> Vec<Value> {
    let (mut names, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = gateway.get(&format!("/api/threads?limit=2&cursor={cursor}&{query}")).await.ok();
        names.extend(each(&page["threads"], "name"));
        let Some(next) = page["nextCursor"].as_str() else { return names };
        cursor = next.into();
    }
}

async fn threads_are_listed_by_last_use_renamed_archived_and_deleted(setup: Setup) {
    let gateway = MockAgent::start().await.behind(setup, "").start().await;
    for (thread, text) in
        [("a/é", " Plan\n the  trip"), ("b", "Bread"), ("c", "Cheese"), ("a/é", "More")]
    {
        gateway.remote(&input(thread, text)).await;
    }
    assert_eq!(names(&gateway, "agentId=remote").await, ["Plan the trip", "Cheese", "Bread"]);

    let (path, owner) = ("/api/threads/a%2F%C3%A9", json!({"agentId": "remote"}));
    let renamed = gateway
        .call(Method::PATCH, path, &json!({"agentId": "remote", "name": " <b>Rome "}))
        .await
        .ok();
    assert_eq!(
        [&renamed["id"], &renamed["agentId"], &renamed["name"]],
        ["a/é", "remote", "<b>Rome"]
    );
    gateway.post(&format!("{path}/archive"), &owner).await.ok();
    gateway.remote(&input("a/é", "Still more")).await;
    assert_eq!(names(&gateway, "agentId=remote").await, ["Cheese", "Bread"]);
    assert_eq!(names(&gateway, "includeArchived=true").await, ["<b>Rome", "Cheese", "Bread"]);
    let own_list = gateway.walk("/api/agent/remote/threads?").await;
    assert_eq!(each(&json!(own_list), "archived"), [false, false, true]);

    gateway.call(Method::PATCH, path, &json!({"archived": false})).await.ok();
    assert_eq!(gateway.call(Method::DELETE, "/api/threads/c", &owner).await.status, 204);
    assert_eq!(names(&gateway, "agentId=remote").await, ["<b>Rome", "Bread"]);
}

#[tokio::test]
async fn a_change_that_names_no_one_thread_of_the_callers_is_refused() {
    let keys = "keys = [{ user = 'ana', key = 'a' }, { user = 'ben', key = 'b' }]";
    let gateway = MockAgent::start().await.behind(Setup::new(keys), "").start().await;
    let [ana, ben] = ["a", "b"].map(|key| gateway.with("authorization", &format!("Bearer {key}")));
    ana.remote(&input("t", "hi")).await;
    ana.run(&input("t", "Pay the rent")).await;
    for (user, body, status, code) in [
        (&ben, json!({"agentId": "remote", "name": "Mine"}), 404, "not_found"),
        (&ana, json!({"agentId": "nobody", "name": "x"}), 404, "unknown_agent"),
        (&ana, json!({"name": "Whose?"}), 422, "invalid_request"),
        (&ana, json!({"agentId": "remote", "name": " "}), 422, "invalid_request"),
        (&ana, json!({"agentId": "remote", "name": "é".repeat(201)}), 422, "invalid_request"),
    ] {
        user.call(Method::PATCH, "/api/threads/t", &body).await.refused(status, code);
    }
    assert!(names(&ben, "").await.is_empty());
}

#[tokio::test]
async fn an_empty_body_leaves_the_query_to_say_whose_thread_is_deleted() {
    let (gateway, _) = start_relay("").await;
    gateway.remote(&input("t", "hi")).await;
    gateway.run(&input("t", "Admin: pay the rent")).await;
    let deleted = gateway.call(Method::DELETE, "/api/threads/t?agentId=remote", &json!({})).await;
    assert_eq!(deleted.status, 204);
    assert_eq!(names(&gateway, "").await, ["Admin: pay the rent"]);
}

#[tokio::test]
async fn a_name_follows_an_edit_and_does_not_outlive_its_capture() {
    let (gateway, _) = start_relay("").await;
    for text in ["Pay Al", "Pay Bo"] {
        gateway.remote(&turn(&[said("u", "user", text)])).await;
    }
    assert_eq!(gateway.stored("name").await, "Pay Bo");

    let first = gateway.run(&input("c", "Admin: a secret errand")).await;
    let second = gateway.run(&input("c", "Admin: pay the rent")).await;
    assert_eq!(names(&gateway, "agentId=capture").await, ["Admin: a secret errand"]);
    gateway.delete(first.item_id()).await;
    let thread = gateway.thread("capture", "c").await.ok();
    assert_eq!(
        json!([thread["name"], thread["lastRun"]["id"], thread["agentThreadId"]]),
        json!(["Admin: pay the rent", second.run, null])
    );
    assert!(!gateway.setup.succeed(&["export"]).await.contains("secret"));
}

#[tokio::test]
async fn failed_runs_are_found_by_agent_with_their_titles() {
    let (gateway, agent) = start_relay("").await;
    agent.script([Turn::of([]), Turn::of([]).finish(), Turn::of([])]);
    for text in ["One", "Two", "Three"] {
        gateway.remote(&input("t", text)).await;
    }
    gateway.capture("Admin: pay the rent").await;
    let titles = async |query| {
        each(&json!(gateway.walk(&format!("/api/runs?limit=1&{query}")).await), "title")
    };
    assert_eq!(titles("status=failed&agent=remote").await, ["Three", "One"]);
    assert_eq!(titles("agent=capture").await, ["Admin: pay the rent"]);
    gateway.get("/api/runs?status=broken").await.refused(400, "invalid_query");

    let last = gateway.stored("lastRun").await;
    assert_eq!([&last["status"], &last["error"]["code"]], ["failed", "upstream_closed"]);
}

#[tokio::test]
async fn a_hidden_agent_is_not_listed_and_still_works() {
    let setup = Setup::new("hide_agents = ['capture', 'brainstorm', 'panel']");
    let gateway = MockAgent::start().await.behind(setup, "").start().await;
    let info = gateway.get("/api/info").await.ok();
    assert_eq!(Vec::from_iter(info["agents"].as_object().unwrap().keys()), ["remote"]);
    assert_eq!(gateway.capture("Admin: pay the rent").await.bucket(), Some("Admin"));
    assert!(
        !Setup::new("hide_agents = ['captur']").run(&["config", "check"]).await.status.success()
    );
}
