//! Removing all of a user's data.

use reqwest::Method;

use crate::support::{agent::*, stores::on_every_store, *};

const KEYS: &str =
    "keys = [{ user = 'ana|1', key = 'a' }, { user = 'ana', key = 'b' }]\nruns.lease_seconds = 1";

on_every_store!(KEYS; nothing_of_an_erased_user_is_left_or_comes_back);

fn user(gateway: &Gateway, key: &str) -> Client {
    gateway.with("authorization", &format!("Bearer {key}"))
}

/// An item, a session, a large paused thread, and a run that is still under way.
async fn live_in(user: &Client, agent: &MockAgent) -> Live {
    agent.script([
        Turn::of([on_interrupt("i", "Private?")]).finish(),
        Turn::of(says("m", "Private")).hold().finish(),
    ]);
    user.capture("Admin: a private errand").await;
    user.new_session().await;
    user.remote(&input("paused", &"private ".repeat(100_000))).await;
    user.open_remote(&input("live", "private")).await.until_text().await
}

async fn owners(setup: &Setup) -> Vec<String> {
    let export = String::from_utf8(setup.run(&["export"]).await.stdout).unwrap();
    let owner = |line: &str| Some(line.parse::<Value>().unwrap()["user"].as_str()?.to_owned());
    export
        .lines()
        .filter_map(owner)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

async fn nothing_of_an_erased_user_is_left_or_comes_back(setup: Setup) {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(setup, "").start().await;
    let (leaving, staying) = (user(&gateway, "a"), user(&gateway, "b"));
    staying.capture("Admin: pay the rent").await;

    let live = live_in(&leaving, &agent).await;
    for query in ["", "?confirm=ana", "?confirm=true"] {
        let reply = leaving.call(Method::DELETE, &format!("/api/me{query}"), &Value::Null).await;
        assert!(reply.refused(400, "invalid_query").contains("ana|1"));
    }
    assert_eq!(owners(&gateway.setup).await, ["ana", "ana|1"]);
    assert_eq!(
        leaving.call(Method::DELETE, "/api/me?confirm=ana%7C1", &Value::Null).await.status,
        204
    );
    assert_eq!(live.finish().await.end(), "deleted");
    assert_eq!(owners(&gateway.setup).await, ["ana"]);

    let live = live_in(&leaving, &agent).await;
    assert!(gateway.setup.succeed(&["user", "erase", "ana|1"]).await.contains("Erased the"));
    agent.release();
    assert_eq!(live.finish().await.end(), "deleted");
    assert!(gateway.setup.succeed(&["user", "erase", "ana|1"]).await.contains("Nothing is stored"));
    assert_eq!(staying.items().await.len(), 1);
}

#[tokio::test]
async fn their_words_leave_the_stores_files() {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(Setup::new(KEYS), "").start().await;
    let _live = live_in(&user(&gateway, "a"), &agent).await;
    assert!(gateway.setup.store_holds("private"));
    user(&gateway, "a").call(Method::DELETE, "/api/me?confirm=ana%7C1", &Value::Null).await;
    eventually("the log to be emptied", async || {
        (!gateway.setup.store_holds("rivate")).then_some(())
    })
    .await;
}

#[tokio::test]
async fn the_command_erases_no_missing_store_and_not_the_gateways_own_data() {
    let setup = Setup::new("");
    for (name, problem) in [("ana", "there is no store"), ("$system", "no leading $")] {
        let said = String::from_utf8(setup.run(&["user", "erase", name]).await.stderr).unwrap();
        assert!(said.contains(problem), "{said}");
    }
}
