//! The change feed.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use super::*;

on_every_store!("runs.heartbeat_seconds = 0.1"; a_client_that_applies_it_ends_with_what_the_server_holds);

type Copy = BTreeMap<String, Value>;

async fn cursor(client: &Client) -> String {
    let page = client.get("/api/changes").await.ok();
    assert_eq!((&page["changes"], &page["more"]), (&json!([]), &json!(false)));
    page["cursor"].as_str().unwrap().into()
}

async fn listen(client: &Client, cursor: &str) -> Live {
    let request = client.request(Method::GET, "/api/changes").header("accept", "text/event-stream");
    Live::unnamed(request.header("last-event-id", cursor).send().await.unwrap())
}

/// With its id.
async fn next_change(live: &mut Live) -> (String, Value) {
    while live.stream.events.is_empty() {
        assert!(live.read().await);
    }
    (live.stream.ids.remove(0), live.stream.events.remove(0))
}

fn apply(copy: &mut Copy, change: &Value) {
    let key = format!("{} {}", change["kind"], change["id"]);
    match change["deleted"] == true {
        true => copy.remove(&key),
        false => copy.insert(key, change["item"].clone()),
    };
}

async fn held(client: &Client) -> Copy {
    let mut held = Copy::new();
    for (kind, id, path) in [
        ("item", "id", "inbox"),
        ("question", "questionId", "questions"),
        ("thread", "threadId", "agent/capture/threads"),
    ] {
        let all = client.walk(&format!("/api/{path}?limit=100")).await;
        held.extend(all.into_iter().map(|one| (format!("{kind:?} {}", one[id]), one)));
    }
    held
}

async fn a_client_that_applies_it_ends_with_what_the_server_holds(setup: Setup) {
    let setup = setup.env("AGUI_PUBLIC_URL", "https://notes.example");
    let setup = setup.with_model(&MockModel::start().await);
    let replicas: [Gateway; 2] = tokio::join!(setup.start(), setup.start()).into();
    let start = cursor(&replicas[0]).await;
    let live = async |number: usize| {
        let (here, there) = (&replicas[number % 2], &replicas[1 - number % 2]);
        let id = here.capture(&format!("unsure {number}")).await.item_id().to_owned();
        match number % 4 {
            0 => drop(there.respond(&id, "Ideas").await),
            1 => drop(there.delete(&id).await),
            2 => drop(tokio::join!(
                here.edit(&id, json!({"done": true})),
                there.recategorize(&id, "People")
            )),
            _ => {}
        }
    };
    let writing = async {
        join_all((0..16).map(live)).await;
        filed(&replicas[0], "Admin", "first").await;
        replicas[0]
            .edit(&filed(&replicas[0], "Admin", "last").await, json!({"title": "The end"}))
            .await
            .ok();
    };
    // It is cut off after every third event, and comes back to the other replica.
    let listening = async {
        let (mut copy, mut cursor) = (Copy::new(), start.clone());
        for replica in replicas.iter().cycle() {
            let mut live = listen(replica, &cursor).await;
            for _ in 0..3 {
                let change;
                (cursor, change) = next_change(&mut live).await;
                apply(&mut copy, &change);
                if change["item"]["title"] == "The end" {
                    return (copy, cursor);
                }
            }
        }
        unreachable!()
    };
    let (listened, ()) = tokio::join!(listening, writing);

    let wanted = held(&replicas[1]).await;
    assert_eq!(wanted.len(), 14 + 12 + 14);
    for (mut copy, mut cursor) in [listened, (Copy::new(), start)] {
        loop {
            let page = replicas[1].get(&format!("/api/changes?since={cursor}")).await.ok();
            page["changes"].as_array().unwrap().iter().for_each(|change| apply(&mut copy, change));
            cursor = page["cursor"].as_str().unwrap().into();
            if page["more"] == false {
                break;
            }
        }
        assert_eq!(copy, wanted);
    }
}

#[tokio::test]
async fn a_cursor_that_has_missed_what_is_no_longer_kept_has_expired() {
    let gateway = Setup::new("runs.retention_seconds = 1").start().await;
    let first = cursor(&gateway).await;
    filed(&gateway, "Admin", "milk").await;
    let since = async |cursor: &str| gateway.get(&format!("/api/changes?since={cursor}")).await;
    let expired = eventually("the log to be trimmed", async || {
        Some(since(&first).await).filter(|reply| reply.status != 200)
    })
    .await;
    expired.refused(410, "expired");
    for cursor in ["nonsense", &first[1..]] {
        since(cursor).await.refused(400, "bad_cursor");
    }
}

#[tokio::test]
async fn a_listener_hears_only_of_its_user_and_is_let_go_at_an_erasure_or_a_shutdown() {
    let gateway = Setup::new(r#"keys = [{ user = "ana", key = "a" }, { user = "bo", key = "b" }]"#)
        .start()
        .await;
    let [ana, bo] = ["Bearer a", "Bearer b"].map(|key| gateway.with("authorization", key));
    let (mut hers, his) =
        (listen(&ana, &cursor(&ana).await).await, listen(&bo, &cursor(&bo).await).await);
    let id = filed(&ana, "Admin", "milk").await;
    let (seen, change) = next_change(&mut hers).await;
    assert_eq!(change["id"], id);
    bo.get(&format!("/api/changes?since={seen}")).await.refused(410, "expired");

    Reply::to(ana.request(Method::DELETE, "/api/me?confirm=ana")).await;
    hers.rest().await;
    ana.get(&format!("/api/changes?since={seen}")).await.refused(410, "expired");
    gateway.terminate().await;
    assert!(his.rest().await.events.is_empty());
}

#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn on_postgresql_idle_listeners_ask_nothing_and_still_miss_nothing() {
    let (setup, cluster) = stores::postgres("runs.heartbeat_seconds = 0.1").await;
    cluster.log_statements().await;
    let (one, other) = tokio::join!(setup.start(), setup.start());
    let mut socket = one.socket(json!({"type": "subscribe_all"})).await;
    let mut live = listen(&one, &cursor(&one).await).await;
    let reads = || ["'change'", "'session'"].map(|kind| cluster.log().matches(kind).count());
    eventually("twenty heartbeats with no read", async || {
        let (before, until) = (reads(), live.stream.comments + 20);
        while live.stream.comments < until {
            assert!(live.read().await);
            socket.sync().await;
        }
        (reads() == before && !before.contains(&0)).then_some(())
    })
    .await;

    let mut until =
        async |text: &str| while next_change(&mut live).await.1["item"]["rawText"] != text {};
    filed(&other, "Admin", "from a replica").await;
    until("from a replica").await;
    std::fs::write(setup.path("notes.txt"), "Admin: from a command").unwrap();
    setup.succeed(&["import", "--notes", "notes.txt"]).await;
    until("Admin: from a command").await;

    let place = cursor(&one).await;
    cluster.crash_and_restart().await;
    eventually("the store", async || {
        Some(one.get("/api/changes").await).filter(|reply| reply.status == 200)
    })
    .await;
    let mut live = listen(&one, &place).await;
    eventually("a capture", async || {
        Some(try_capture(&other, "Admin: after", json!({})).await)
            .filter(|reply| reply.status == 200)
    })
    .await;
    while next_change(&mut live).await.1["item"]["rawText"] != "Admin: after" {}
}
