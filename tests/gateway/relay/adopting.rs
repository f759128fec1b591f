//! `keep_thread_ids`.

use crate::support::{agent::*, *};

#[tokio::test]
async fn new_threads_keep_the_clients_id_and_earlier_ones_the_id_that_the_agent_knows() {
    let (gateway, agent) = start_relay("").await;
    gateway.remote(&input("old", "hi")).await;
    let gateway = gateway.kill().await.and("keep_thread_ids = true").start().await;
    for thread in ["old", "theirs"] {
        gateway.remote(&input(thread, "again")).await;
        let known = gateway.thread("remote", thread).await.ok()["agentThreadId"].take();
        assert_eq!(known, agent.calls().pop().unwrap().body["threadId"]);
    }
    let ids: Vec<_> = agent.calls().iter().map(|call| call.body["threadId"].clone()).collect();
    assert!(ids[0] != "old" && ids[1] == ids[0] && ids[2] == "theirs", "{ids:?}");
}

#[tokio::test]
async fn a_pause_from_before_the_gateway_is_answered_once() {
    let (gateway, agent) = start_relay("keep_thread_ids = true").await;
    for _ in 0..2 {
        let mut body = input("theirs", "hi");
        body["resume"] = json!([{"interruptId": "i", "payload": "yes"}]);
        assert_eq!(gateway.remote(&body).await.text(), "done");
    }
    assert_eq!(agent.resumes(), ["i=yes"]);
}

#[tokio::test]
async fn so_is_one_of_langgraphs_and_a_retry_does_not_answer_the_next() {
    let (gateway, agent) = start_relay("keep_thread_ids = true").await;
    agent.script([Turn::of([on_interrupt("i", "And Bo?")]).finish()]);
    for _ in 0..2 {
        let mut body = input("theirs", "hi");
        body["forwardedProps"] = json!({"command": {"resume": "yes"}});
        assert!(gateway.remote(&body).await.mentions("And Bo?"));
    }
    assert_eq!(agent.commands(), ["yes"]);
}
