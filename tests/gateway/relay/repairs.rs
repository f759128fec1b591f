//! Whatever an agent sends, its client gets a valid stream.

use crate::support::{agent::*, *};

fn bytes(text: &str) -> Part {
    Part::Bytes(text.into())
}

async fn repairs(gateway: &Gateway, stream: &Stream) -> Value {
    gateway.get(&format!("/api/runs/{}", stream.run)).await.ok()["repairs"].clone()
}

#[tokio::test]
async fn a_sound_event_is_forwarded_byte_for_byte() {
    let (gateway, agent) = start_relay("").await;
    let event = r#"{"value": 1.50,  "type": "CUSTOM", "name": "\u0061", "later": {"x": null}}"#;
    agent.script([Turn::raw([bytes(&format!("data: {event}\n\n"))]).finish()]);
    let request =
        gateway.request(reqwest::Method::POST, "/api/agent/remote/run").json(&input("t", "hi"));
    let text = request.send().await.unwrap().text().await.unwrap();
    assert!(text.contains(&format!("data: {event}\n")), "{text}");
}

#[tokio::test]
async fn an_agent_that_falls_silent_is_given_up() {
    let (gateway, agent) = start_relay("silence_seconds = 0.2").await;
    agent.script([0; 2].map(|_| Turn::of([]).hold()));
    for text in ["hi", "again"] {
        assert_eq!(gateway.remote(&input("t", text)).await.end(), "upstream_silent");
    }
    agent.until_streaming(0).await;
}

#[tokio::test]
async fn what_is_not_a_whole_stream_is_one_error_and_leaves_the_thread_usable() {
    let (gateway, agent) = start_relay("[limits]\nevent_bytes = 65536").await;
    let page = |kind: &str, body| Turn {
        headers: vec![("content-type", kind.into())],
        ..Turn::raw([bytes(body)])
    };
    let cases = [
        (Turn::of(says("cut", "one two")[..2].to_vec()), "upstream_closed"),
        (Turn::raw([]), "upstream_closed"),
        (page("application/json", r#"{"ok": true}"#), "upstream_invalid"),
        (page("text/html", "<h1>Sign in</h1>"), "upstream_invalid"),
        (Turn { status: 500, ..Turn::of([]).finish() }, "upstream_error"),
        (Turn::raw([Part::EndlessLine]), "event_too_large"),
        (
            Turn::of([]).finish().and([json!({"type": "RUN_ERROR", "message": "No"})]),
            "upstream_error",
        ),
        (
            Turn::of([json!({"type": "RUN_ERROR", "message": "No", "code": "theirs"})]).finish(),
            "theirs",
        ),
    ];
    let mut body = input("t", "hi");
    for (turn, code) in cases {
        agent.script([turn]);
        let stream = gateway.remote(&body).await;
        (body["runId"], body["messages"]) = (json!(unique()), json!([]));
        assert_eq!((stream.last()["type"].as_str(), stream.end()), (Some("RUN_ERROR"), code));
    }
    agent.until_streaming(0).await;
    assert_eq!(gateway.remote(&input("t", "again")).await.end(), "success");
    let joined = gateway.connect("remote", "t").await.finish().await;
    assert_eq!(
        (contents(joined.snapshot()), joined.end()),
        (["hi", "one ", "again", "done"].map(String::from).into(), "success")
    );
}

#[tokio::test]
async fn a_replay_of_earlier_runs_is_not_taken_for_the_requested_one() {
    let (gateway, agent) = start_relay("").await;
    let body = input("t", "hi");
    let edge = |kind, run: &Value| json!({"type": kind, "threadId": THEIR_THREAD, "runId": run});
    let turn = Turn::of([])
        .pause(json!([{"id": "old", "reason": "r"}]))
        .and([edge("RUN_STARTED", &json!("failed")), json!({"type": "RUN_ERROR", "message": "No"})])
        .and([edge("RUN_STARTED", &body["runId"])])
        .and(says("m", "the answer"))
        .and([edge("RUN_FINISHED", &body["runId"])]);
    agent.script([turn.hold()]);
    let stream = gateway.remote(&body).await;
    assert_eq!((&*stream.text(), stream.end()), ("the answer", "success"));

    // Its own run id, and a stream that stays open.
    agent.script([Turn::of([]).finish().and(says("n", "late")).hold()]);
    assert_eq!(
        gateway.remote(&input("t", "more")).await.outline(),
        ["RUN_STARTED", "RUN_FINISHED"]
    );
}

#[tokio::test]
async fn an_agent_that_is_down_is_named_without_its_address() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let gateway =
        Setup::new(&format!("agents.remote.url = 'http://{closed}/?key=hunter2'")).start().await;
    let stream = gateway.remote(&input("t", "hi")).await;
    assert_eq!(stream.last()["message"], "The agent remote could not be reached.");
    assert!(!gateway.setup.log().contains("hunter2"));
}

#[tokio::test]
async fn faults_are_repaired_counted_and_logged_once() {
    let (gateway, agent) = start_relay("").await;
    let started = json!({"type": "RUN_STARTED", "threadId": "", "runId": "", "parentRunId": null});
    let turn = Turn::raw([Part::Event(started), bytes("data: {broken\n\n")])
        .and(step("twice", calls_tool("c", "f")))
        .and([
            json!({"type": "TOOL_CALL_ARGS", "toolCallId": "c", "delta": "late"}),
            json!({"type": "STEP_FINISHED", "stepName": "twice"}),
            json!({"type": "STEP_STARTED", "stepName": "open", "timestamp": null}),
        ]);
    agent.script([turn.pause(json!([{"id": "i", "reason": "r", "message": null}]))]);
    let body = input("t", "hi");
    let stream = gateway.remote(&body).await;

    assert_eq!([&stream.events[0]["runId"], &stream.last()["runId"]], [&body["runId"]; 2]);
    assert_eq!(stream.last()["outcome"]["interrupts"], json!([{"id": "i", "reason": "r"}]));
    assert!(!stream.mentions("late"));
    assert_eq!(
        repairs(&gateway, &stream).await,
        json!({"left_open": 1, "malformed_event": 1, "null_field": 3, "stray_event": 2})
    );
    let log = eventually("the log", async || {
        Some(gateway.setup.log()).filter(|log| log.contains("repaired"))
    })
    .await;
    assert_eq!(log.matches("repaired a stream").count(), 1);
}

#[tokio::test]
async fn a_stop_in_mid_step_is_no_repair() {
    let (gateway, agent) = start_relay("").await;
    agent.script([Turn::of(step("open", says("a", "So"))[..3].to_vec()).hold()]);
    let live = gateway.open_remote(&input("t", "hi")).await.until_text().await;
    gateway.cancel(&live.stream.run).await.ok();
    let stream = live.finish().await;
    assert_eq!((stream.end(), repairs(&gateway, &stream).await), ("cancelled", json!({})));
}

#[tokio::test]
async fn every_framing_is_read_a_byte_at_a_time() {
    let (gateway, agent) = start_relay("").await;
    let text = concat!(
        "\u{feff}data: {\"type\":\"RUN_STARTED\"}\r\n\r\n",
        "event: message\rdata: {\"type\":\"TEXT_MESSAGE_CHUNK\",\rdata: \"messageId\":\"m\",\"delta\":\"日本😀\"}\r\r",
        "data:{\"type\":\"TEXT_MESSAGE_CONTENT\",\"messageId\":\"m\",\"delta\":\"\u{2028}\u{2029}\u{85}\"}\n\n",
        "data: [DONE]\n\ndata: {\"type\":\"RUN_FINISHED\"}",
    );
    agent.script([Turn::raw(text.bytes().map(|byte| Part::Bytes(vec![byte])))]);
    let stream = gateway.remote(&input("t", "hi")).await;
    assert_eq!((&*stream.text(), stream.end()), ("日本😀\u{2028}\u{2029}\u{85}", "success"));
    assert_eq!(repairs(&gateway, &stream).await, json!({}));
}

#[tokio::test]
async fn what_comes_from_a_later_version_reaches_only_clients_that_can_skip_it() {
    let (gateway, agent) = start_relay("").await;
    let novelty = json!({"type": "SUBAGENT_CHUNK", "depth": 3});
    let finish = json!({"type": "RUN_FINISHED", "result": {"n": 1}, "later": true});
    agent.script([0, 1].map(|_| Turn::of([novelty.clone(), finish.clone()])));
    let current = gateway.remote(&input("t", "hi")).await;
    assert_eq!(current.events[1], novelty);
    assert_eq!(
        [&current.last()["result"], &current.last()["later"]],
        [&finish["result"], &finish["later"]]
    );
    assert_eq!(gateway.remote(&mobile(1, "hi")).await.outline(), ["RUN_STARTED", "RUN_FINISHED"]);
}

#[tokio::test]
async fn heartbeats_keep_a_quiet_stream_open() {
    let (gateway, agent) = start_relay("[runs]\nheartbeat_seconds = 0.05").await;
    agent.script([Turn::of([]).hold().finish()]);
    let mut live = gateway.open_remote(&input("t", "hi")).await;
    agent.until_streaming(1).await;
    while live.stream.comments < 2 {
        assert!(live.read().await);
    }
    agent.release();
    assert_eq!(live.finish().await.end(), "success");
}

#[tokio::test]
async fn a_muted_speaker_stays_out_of_deltas_snapshots_and_later_runs() {
    let config =
        "mute = ['Router']\ndrop_steps = ['superstep:*']\ndrop_events = ['activity_snapshot']";
    let (gateway, agent) = start_relay(config).await;
    let activity = json!({"type": "ACTIVITY_SNAPSHOT", "messageId": "a", "activityType": "t", "content": {"said": "ECHO"}});
    let work = [
        step("router", [says("echo", "ECHO"), calls_tool("c", "hand_off")].concat()),
        vec![activity],
        step("writer", says("kept", "Hello")),
    ];
    let snapshot = json!({"type": "MESSAGES_SNAPSHOT", "messages": [
        {"id": "echo", "role": "assistant", "content": "ECHO"},
        {"id": "named", "role": "assistant", "name": "router", "content": "ECHO"},
        {"id": "kept", "role": "assistant", "content": "Hello"},
    ]});
    agent.script([
        Turn::of(step("superstep:1", work.concat())).finish(),
        Turn::of([snapshot]).finish(),
    ]);

    let first = gateway.remote(&input("t", "hi")).await;
    assert!(!first.mentions("superstep") && first.mentions("hand_off"));
    let gateway = gateway.restart().await;
    let second = gateway.remote(&input("t", "more")).await;
    let joined = gateway.connect("remote", "t").await.finish().await;
    for stream in [first, second, joined] {
        assert!(!stream.mentions("ECHO") && stream.mentions("Hello"), "{stream:?}");
    }
}
