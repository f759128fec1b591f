//! A session through its REST routes.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::{agent::*, model::fragment, sessions::*, stores::on_every_store, *};

on_every_store!("";
    a_conversation_goes_from_a_question_to_a_handoff,
    messages_sent_at_once_to_two_replicas_never_share_a_number,
);

const DESIGN: &str = "docs/plans/seeds.md";

async fn a_conversation_goes_from_a_question_to_a_handoff(setup: Setup) {
    let (model, builder) = (MockModel::start().await, MockAgent::start().await);
    let gateway =
        builder.behind(setup.with_model(&model), "[brainstorm]\nhandoff = 'remote'").start().await;
    let item = gateway.capture("A seed library").await;
    let created = gateway
        .post(SESSIONS, &json!({"profile_id": "p", "inbox_item_id": item.item_id()}))
        .await
        .body;
    assert_eq!(
        [&created["topic"], &created["status"], &created["driver_session_id"]],
        [&json!("A seed library"), &json!("active"), &Value::Null]
    );
    let id = created["id"].as_str().unwrap();
    model.script_talk([asks_which()]);
    let asked = gateway.say(id, "Help me plan it").await;
    assert_eq!(
        gateway.pending().await[0]["interrupt"]["metadata"]["questions"][0]["options"][1]["label"],
        "Blue"
    );

    let gateway = gateway.restart().await;
    assert_eq!(gateway.session(id).await["questions"][0]["id"], asked.interrupt_id());
    let mut socket = gateway.socket(json!({"type": "subscribe", "workflow_id": id})).await;
    let thought = Script::Deltas(
        vec![
            json!({"reasoning_content": "Hm."}),
            json!({"content": "Writing."}),
            fragment(
                0,
                "write_file",
                &json!({"path": DESIGN, "content": "# Seeds\nBlue."}).to_string(),
            ),
        ],
        "tool_calls",
    );
    model.script_talk([thought, Script::prose("Ready.")]);
    let written = gateway.say(id, "Blue").await;
    assert!(gateway.pending().await.is_empty());

    let detail = gateway.session(id).await;
    let messages = &detail["messages"];
    assert_eq!(each(messages, "sequence"), [1, 2, 3, 4]);
    assert_eq!(
        each(messages, "content"),
        ["Help me plan it", &asked.text(), "Blue", "Writing.\n\nReady."]
    );
    assert_eq!([&messages[1]["id"], &messages[3]["id"]], [&asked.run, &written.run]);
    assert_eq!(
        each(&messages[3]["parts"], "type"),
        ["reasoning", "text", "tool-call", "tool-result", "text"]
    );
    assert_eq!(
        [
            &detail["artifacts"][0]["type"],
            &detail["artifacts"][0]["title"],
            &detail["session"]["status"]
        ],
        ["design", "Seeds", "ready_for_handoff"]
    );

    let other = gateway.setup.start().await;
    let replies = join_all(
        [&gateway, &other].repeat(5).into_iter().map(|gateway| gateway.hand_off(id, DESIGN)),
    )
    .await;
    let replies: Vec<_> = replies.into_iter().map(Reply::ok).collect();
    assert!(replies.iter().all(|reply| *reply == replies[0] && reply["status"] == "created"));
    assert_eq!(
        other.rejoin(replies[0]["workflow_id"].as_str().unwrap()).await.finish().await.text(),
        "done"
    );
    assert_eq!(
        (builder.calls().len(), &builder.calls()[0].body["messages"][0]["content"]),
        (1, &json!("Seeds\n\nBy spring\n\n# Seeds\nBlue."))
    );
    gateway.send(id, "One more thing").await.refused(409, "session_completed");
    assert_eq!(
        kinds(&socket.until("session_completed").await),
        [
            "reasoning",
            "text",
            "tool_call",
            "artifact_created",
            "tool_result",
            "text",
            "message_complete",
            "session_completed"
        ]
    );
}

async fn messages_sent_at_once_to_two_replicas_never_share_a_number(setup: Setup) {
    let setup = setup.with_model(&MockModel::start().await);
    let (one, other) = tokio::join!(setup.start(), setup.start());
    let id = &one.new_session().await;
    let insist = async |(number, gateway): (usize, &Gateway)| {
        let taken = eventually("a turn", async || {
            Some(gateway.send(id, &number.to_string()).await)
                .filter(|reply| reply.body["code"] != "thread_busy")
        })
        .await;
        gateway.rejoin(taken.body["message_id"].as_str().unwrap()).await.finish().await;
    };
    join_all([&one, &other].repeat(3).into_iter().enumerate().map(insist)).await;
    let messages = &one.session(id).await["messages"];
    assert_eq!(
        (json!(each(messages, "sequence")), json!(each(messages, "role"))),
        (json!(Vec::from_iter(1..=12)), json!(["user", "assistant"].repeat(6)))
    );
}

#[tokio::test]
async fn a_failure_in_mid_reply_keeps_both_messages_and_the_session_goes_on() {
    let (gateway, model) = start("").await;
    let id = &gateway.new_session().await;
    let mut socket = gateway.socket(json!({"type": "subscribe_all"})).await;
    model.script_talk([Script::Raw(
        "data: {\"choices\": [{\"delta\": {\"content\": \"First, \"}}]}\n\n".into(),
    )]);
    assert_eq!(gateway.say(id, "Begin").await.end(), "model_unavailable");
    assert_eq!(kinds(&socket.until("message_failed").await), ["text", "message_failed"]);
    gateway.say(id, "Again").await;
    let detail = gateway.session(id).await;
    assert_eq!(
        (each(&detail["messages"], "content"), &detail["session"]["status"]),
        (["Begin", "First, ", "Again", "Go on."].map(Value::from).into(), &json!("active"))
    );
}

#[tokio::test]
async fn a_reply_under_way_can_be_read_and_is_finished_after_a_kill() {
    let (gateway, model) = start("runs.lease_seconds = 1").await;
    let (id, other) = (&gateway.new_session().await, gateway.setup.start().await);
    model.script_talk([Script::Stall("So far")]);
    let reply = gateway.send(id, "Begin").await.body["message_id"].clone();
    for replica in [&gateway, &other] {
        let has_both = |detail: &Value| each(&detail["messages"], "content") == ["Begin", "So far"];
        let detail = eventually("the partial reply", async || {
            Some(replica.session(id).await).filter(has_both)
        })
        .await;
        assert_eq!([&detail["messages"][1]["id"], &detail["live_run_id"]], [&reply; 2]);
        replica.send(id, "Hurry").await.refused(409, "thread_busy");
    }
    gateway.kill().await;
    assert_eq!(other.rejoin(reply.as_str().unwrap()).await.finish().await.end(), "success");
    assert_eq!(each(&other.session(id).await["messages"], "content"), ["Begin", "Go on."]);
}

#[tokio::test]
async fn sessions_are_listed_last_updated_first_by_link() {
    let (gateway, _) = start("").await;
    let ids = [gateway.new_session().await, gateway.new_session().await];
    gateway.open("/api/agent/brainstorm/run", &input("a thread/é", "Kites")).await.finish().await;
    gateway.say(&ids[0], "Hello").await;

    let first = gateway.get(&format!("{SESSIONS}?profile_id=p&status=active&limit=1")).await;
    let second = gateway
        .get(first.headers["link"].to_str().unwrap().split(['<', '>']).nth(1).unwrap())
        .await;
    assert!(!second.headers.contains_key("link"));
    assert_eq!([each(&first.ok(), "id"), each(&second.ok(), "id")].concat(), ids);
    assert_eq!(gateway.get(SESSIONS).await.ok()[1]["topic"], "Kites");
    assert_eq!(gateway.session("a%20thread%2F%C3%A9").await["messages"][0]["content"], "Kites");
    for query in ["limit=0", "limit=101", "status=lost"] {
        gateway.get(&format!("{SESSIONS}?{query}")).await.refused(400, "invalid_query");
    }
}

#[tokio::test]
async fn a_session_moves_with_an_export_and_deleting_it_leaves_nothing() {
    let (gateway, model) = start("").await;
    let ids = [gateway.new_session().await, gateway.new_session().await];
    for id in &ids {
        model.script_talk([writes(DESIGN, "secret"), asks_which()]);
        gateway.say(id, "secret").await;
    }
    let before = gateway.session(&ids[0]).await;
    let setup = gateway.terminate().await;
    setup.succeed(&["export", "backup.jsonl"]).await;
    let setup = setup.env("AGUI_STORE", "sqlite:other.db");
    setup.succeed(&["import", "backup.jsonl"]).await;
    let gateway = setup.start().await;
    assert_eq!(
        (gateway.session(&ids[0]).await, &*gateway.artifact(&ids[0], DESIGN).await),
        (before, "secret")
    );

    for path in
        [format!("{SESSIONS}/{}", ids[0]), format!("/api/agent/brainstorm/threads/{}", ids[1])]
    {
        assert_eq!(Reply::to(gateway.request(Method::DELETE, &path)).await.status, 204);
    }
    assert_eq!((gateway.get(SESSIONS).await.ok(), gateway.pending().await.len()), (json!([]), 0));
    assert!(!setup.succeed(&["export"]).await.contains("secret"));
}

#[tokio::test]
async fn sessions_are_listed_by_the_item_that_they_came_from() {
    let (gateway, _model) = start("").await;
    let (item, mut ids) = (gateway.capture("A seed library").await, Vec::new());
    for _ in 0..2 {
        let body = json!({"profile_id": "p", "inbox_item_id": item.item_id()});
        ids.push(gateway.post(SESSIONS, &body).await.body["id"].take());
        gateway.new_session().await;
    }
    let first = gateway.get(&format!("{SESSIONS}?limit=1&inbox_item_id={}", item.item_id())).await;
    let link = first.headers["link"].to_str().unwrap().split(['<', '>']).nth(1).unwrap();
    let second = gateway.get(link).await;
    assert!(!second.headers.contains_key("link"));
    assert_eq!([each(&second.body, "id"), each(&first.body, "id")].concat(), ids);
}

#[tokio::test]
async fn each_file_in_the_zip_is_dated_when_it_was_last_written() {
    let (gateway, model) = start("").await;
    let id = &gateway.new_session().await;
    model.script_talk([writes(DESIGN, "One"), writes("other.md", "Two")]);
    gateway.say(id, "Write them").await;
    gateway.setup.query::<i64>(
        "UPDATE agui_documents SET body = json_set(body, '$.artifacts[0].created_at', '2020-03-04T05:06:08Z',
        '$.artifacts[1].created_at', '2020-03-04T05:06:08Z') WHERE kind = 'session' RETURNING 1",
    );
    model.script_talk([writes("other.md", "Three")]);
    gateway.say(id, "Again").await;
    let archive = gateway.download(id, "export").await.bytes().await.unwrap();
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(archive)).unwrap();
    let mut time = |path| archive.by_name(path).unwrap().last_modified().unwrap();
    assert_eq!(time(DESIGN).to_string(), "2020-03-04 05:06:08");
    assert!(time("other.md").year() > 2020);
}

#[tokio::test]
async fn a_handoff_closes_the_open_question() {
    let (model, builder) = (MockModel::start().await, MockAgent::start().await);
    let gateway = builder
        .behind(Setup::new("brainstorm.handoff = 'remote'").with_model(&model), "")
        .start()
        .await;
    let id = &gateway.new_session().await;
    model.script_talk([writes(DESIGN, "# Seeds"), asks_which()]);
    let asked = gateway.say(id, "Write it").await;
    gateway.hand_off(id, DESIGN).await.ok();
    assert!(gateway.pending().await.is_empty());
    assert_eq!(
        gateway
            .open("/api/agent/brainstorm/run", &resume(&asked, json!("Red")))
            .await
            .finish()
            .await
            .end(),
        "success"
    );
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_and_changes_nothing() {
    let (gateway, model) = start("").await;
    let id = &gateway.new_session().await;
    model.script_talk([writes(DESIGN, "# Seeds")]);
    gateway.say(id, "Write it").await;
    let before = gateway.session(id).await;
    gateway.hand_off(id, DESIGN).await.refused(409, "handoff_not_configured");
    gateway.hand_off(id, "other.md").await.refused(404, "not_found");
    gateway.send(id, " \n").await.refused(422, "empty_message");
    gateway.send(id, &"a".repeat(70_000)).await.refused(413, "text_too_long");
    gateway
        .post(SESSIONS, &json!({"profile_id": "p", "inbox_item_id": "none"}))
        .await
        .refused(404, "not_found");
    assert_eq!(gateway.session(id).await, before);

    let bare = Setup::new("").start().await;
    assert!(
        bare.send(&bare.new_session().await, "Hello")
            .await
            .refused(503, "model_not_configured")
            .contains("AGUI_MODEL_URL")
    );
    bare.post("/api/agent/panel/run", &input("t", "Kites"))
        .await
        .refused(503, "model_not_configured");
}
