//! Keys, users kept apart, the open mode, and each user's limits.

use crate::{support::*, voice};

const KEYS: &str =
    "keys = [{ user = 'ana', key = 'ana-key' }, { user = 'ben', key = 'ben-key' }]\n";

fn users(gateway: &Client) -> [Client; 2] {
    ["Bearer ana-key", "bearer  ben-key"].map(|key| gateway.with("authorization", key))
}

#[tokio::test]
async fn every_route_but_the_probes_needs_the_right_key() {
    let (gateway, _) = start(KEYS).await;
    assert_eq!(gateway.get("/health").await.ok()["status"], "ok");
    let description = gateway.get("/openapi.json").await.ok();
    for (path, operations) in description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| !["/health", "/ready"].contains(&path.as_str()))
    {
        for method in operations.as_object().unwrap().keys() {
            for client in [
                gateway.client.clone(),
                gateway.with("authorization", "Bearer ana-ke"),
                gateway.with("authorization", "ana-key"),
            ] {
                let reply =
                    Reply::to(client.request(method.to_uppercase().parse().unwrap(), path)).await;
                reply.refused(401, "unauthorized");
                assert_eq!(reply.headers["www-authenticate"], "Bearer");
            }
        }
    }
}

#[tokio::test]
async fn another_users_question_cannot_be_answered() {
    let (gateway, _) = start(KEYS).await;
    let [ana, ben] = users(&gateway);
    let parked = ana.run(&mobile(1, "unsure")).await;
    let item = parked.item_id();
    for (field, id) in [
        ("thread_id", "thread-1"),
        ("inbox_item_id", item),
        ("interrupt_id", parked.interrupt_id()),
    ] {
        ben.post("/api/ag-ui/respond", &json!({field: id, "response": "Admin"}))
            .await
            .refused(404, "not_found");
    }
    assert!(!ben.run(&resume(&parked, json!("Admin"))).await.mentions(item));
    assert_eq!((ben.items().await.len(), ben.pending().await.len()), (0, 0));
    assert_ne!(ben.run(&mobile(1, "unsure")).await.item_id(), item);
    assert_eq!(ana.item(item).await["status"], "pending");
}

#[tokio::test]
async fn every_route_that_takes_an_id_gives_404_for_another_users() {
    let (gateway, _speech, model) = voice::listening(Setup::new(KEYS), "unsure").await;
    let [ana, ben] = users(&gateway);
    let parked = voice::speak(&ana, &voice::clip("errand.ogg")).await;
    let (task, session) = (ana.capture("Admin: milk").await, ana.new_session().await);
    model.script_talk([sessions::writes("a.md", "# A")]);
    ana.say(&session, "Begin").await;
    let body = json!({"new_bucket": "Admin", "content": "Hello", "artifact_path": "a.md", "agentId": "brainstorm", "done": true});

    let description = gateway.get("/openapi.json").await.ok();
    let paths = description["paths"].as_object().unwrap().iter();
    // Deleting comes last, since each request is then made by its owner, to show that it was sound.
    let mut routes: Vec<_> = paths
        .flat_map(|(path, methods)| {
            methods.as_object().unwrap().keys().map(move |method| (method, path))
        })
        .collect();
    routes.retain(|(_, path)| path.contains("{id}") || path.contains("{threadId}"));
    routes.sort_by_key(|(method, _)| *method == "delete");
    for (method, template) in routes {
        let thread = ana.new_session().await;
        let id = match template.split('/').nth(2).unwrap() {
            "inbox" => parked.item_id(),
            "tasks" => task.item_id(),
            "runs" => &parked.run,
            "questions" => parked.interrupt_id(),
            "threads" => &thread,
            _ => &session,
        };
        let path = template
            .replace("{id}", id)
            .replace("{threadId}", &thread)
            .replace("{name}", "brainstorm")
            .replace("{path}", "a.md");
        let call = async |client: &Client| {
            Reply::to(client.request(method.to_uppercase().parse().unwrap(), &path).json(&body))
                .await
        };
        call(&ben).await.refused(404, "not_found");
        assert_ne!(call(&ana).await.status, 404, "{method} {template}");
    }
}

#[tokio::test]
async fn with_no_keys_only_local_programs_are_served() {
    let (gateway, _) = start("").await;
    let refused = [
        ("host", "evil.example"),
        ("host", "127.0.0.1.evil.example"),
        ("origin", "https://evil.example"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("forwarded", "for=192.0.2.1"),
        ("x-forwarded-proto", "https"),
    ];
    for (header, value) in refused {
        gateway
            .with(header, value)
            .post("/api/capture", &json!({"text": "milk"}))
            .await
            .refused(403, "forbidden");
    }
    for (header, value) in [
        ("host", "localhost:8003"),
        ("host", "[::1]"),
        ("origin", &gateway.url),
        ("authorization", "Bearer any"),
    ] {
        assert!(gateway.with(header, value).items().await.is_empty());
    }
}

#[tokio::test]
async fn one_users_limits_do_not_touch_another() {
    let (gateway, model) =
        start(&format!("{KEYS}limits = {{ requests_per_second = 1, runs_per_user = 1 }}")).await;
    let [ana, ben] = users(&gateway);
    model.hold();
    let _running = ana.open("/api/ag-ui", &input("t", "one")).await;
    ana.post("/api/ag-ui", &input("t", "two")).await.refused(429, "too_many_runs");
    let flooded = eventually("the rate limit", async || {
        Some(ana.get("/api/inbox").await).filter(|reply| reply.status != 200)
    })
    .await;
    flooded.refused(429, "rate_limited");
    assert!(flooded.headers.contains_key("retry-after"));

    let running = ben.open("/api/ag-ui", &input("t", "three")).await;
    model.release();
    assert_eq!(running.finish().await.end(), "success");
}
