//! An answer whose continuation fails.

use super::*;
use crate::support::{sessions::asks_which, stores::on_every_store};

on_every_store!("runs.lease_seconds = 1"; an_answer_cut_off_by_a_kill_is_sent_again_only_if_that_is_asked_for);

async fn an_answer_cut_off_by_a_kill_is_sent_again_only_if_that_is_asked_for(setup: Setup) {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(setup, "").start().await;
    agent.script([asks(&["i"]), Turn::of(says("m", "Paying")).hold()]);
    gateway.remote(&input("t", "hi")).await;
    gateway.open(RESPOND, &on_thread("yes")).await.until_text().await;
    let gateway = gateway.restart().await;

    for _ in 0..2 {
        assert_eq!(gateway.answer(on_thread("yes")).await.end(), "run_interrupted");
    }
    let open = gateway.questions("status=open").await.remove(0);
    assert_eq!(
        (&open["previous"]["error"]["code"], agent.resumes().len()),
        (&json!("run_interrupted"), 1)
    );
    let again = gateway.answer(json!({"question_id": open["questionId"], "response": "yes"})).await;
    assert_eq!((again.end(), agent.resumes().len()), ("success", 2));
}

#[tokio::test]
async fn after_a_cut_stream_a_new_key_or_run_id_or_another_answer_is_sent() {
    let proxy = Turn { status: 504, ..Turn::raw([]) };
    let (gateway, agent, parked) =
        after_first_of([asks(&["i"]), Turn::of([]), proxy, Turn::of([])]).await;
    let keyed = |key| gateway.with("idempotency-key", key);
    let first = keyed("one").answer(on_thread("yes")).await;
    assert_eq!((keyed("one").answer(on_thread("yes")).await, agent.resumes().len()), (first, 1));
    keyed("two").answer(on_thread("yes")).await;
    assert_eq!(gateway.answer(on_thread("yes")).await.end(), "upstream_error");
    gateway.remote(&resume(&parked, json!("yes"))).await;
    assert_eq!(gateway.answer(on_thread("no")).await.end(), "success");
    assert_eq!(agent.resumes(), ["i=yes", "i=yes", "i=yes", "i=no"]);
}

#[tokio::test]
async fn a_question_whose_answer_is_refused_is_open_again() {
    for (refusal, code) in
        [(Turn { status: 500, ..Turn::raw([]) }, "upstream_error"), (fails(), "theirs")]
    {
        let (gateway, agent, _) = after_first_of([asks(&["i"]), refusal]).await;
        let first = gateway.question_id().await;
        assert_eq!(gateway.answer(on_thread("yes")).await.end(), code);

        let open = gateway.questions("status=open").await.remove(0);
        assert_ne!(open["questionId"], first);
        assert_eq!(
            [
                &open["interruptId"],
                &open["previous"]["payload"],
                &open["previous"]["error"]["code"]
            ],
            ["i", "yes", code]
        );
        assert_eq!(gateway.connect("remote", "t").await.finish().await.interrupt_id(), "i");
        assert_eq!(gateway.answer(on_thread("yes")).await.end(), "success");
        assert_eq!((agent.resumes().len(), gateway.history("t").await.len()), (2, 4));
    }
}

#[tokio::test]
async fn an_answer_to_an_agent_that_is_down_is_sent_when_it_is_back() {
    let (gateway, agent, _) = after_first_of([asks(&["i"])]).await;
    let (_socket, url) = closed_port();
    let store = format!("sqlite:{}", gateway.setup.path("data/gateway.db").display());
    let config = format!("[agents.remote]\nurl = '{url}'");
    let cut_off = Setup::new(&config).env("AGUI_STORE", &store).start().await;

    assert_eq!(cut_off.answer(on_thread("yes")).await.end(), "upstream_unreachable");
    assert_eq!(gateway.answer(on_thread("yes")).await.end(), "success");
    assert_eq!(agent.resumes(), ["i=yes"]);
}

#[tokio::test]
async fn a_cancel_gets_the_user_free_of_an_agent_that_keeps_failing() {
    let (gateway, agent, parked) = after_first_of([asks(&["i"]), fails(), fails()]).await;
    gateway.answer(on_thread("yes")).await;
    assert_eq!(
        gateway.answer(json!({"thread_id": "t", "status": "cancelled"})).await.end(),
        "theirs"
    );
    assert_eq!(gateway.statuses("").await, ["cancelled", "answered"]);

    let mut cancel = resume(&parked, Value::Null);
    cancel["resume"][0]["status"] = json!("cancelled");
    assert_eq!(gateway.remote(&cancel).await.end(), "success");
    assert_eq!(agent.resumes(), ["i=yes", "i cancelled"]);
}

#[tokio::test]
async fn an_answer_that_failed_is_not_sent_once_the_agent_has_moved_on() {
    for next in [asks(&["pay-5000"]), Turn::of([]).finish()] {
        let (gateway, agent, parked) = after_first_of([asks(&["pay-13"]), fails(), next]).await;
        gateway.answer(to_interrupt("pay-13", "yes")).await;
        let reopened = gateway.question_id().await;
        let later = gateway.remote(&input("t", "And the other invoice?")).await;
        assert!(!later.mentions("pay-13"));
        assert_eq!(gateway.questions("status=superseded").await[0]["questionId"], reopened);

        for stale in
            [to_interrupt("pay-13", "yes"), json!({"question_id": reopened, "response": "no"})]
        {
            assert!(
                gateway
                    .post(RESPOND, &stale)
                    .await
                    .refused(409, "already_answered")
                    .contains("moved on")
            );
        }
        assert!(gateway.remote(&resume(&parked, json!("yes"))).await.text().contains("moved on"));
        gateway.post(RESPOND, &on_thread("yes")).await.refused(409, "already_answered");
        assert_eq!(agent.resumes(), ["pay-13=yes"]);
    }
}

#[tokio::test]
async fn a_new_turn_supersedes_a_question_only_by_pausing() {
    let chats = Turn::of([]).finish();
    let (gateway, _, _) = after_first_of([asks(&["a"]), chats, asks(&["b"])]).await;
    assert_eq!(gateway.remote(&input("t", "What for?")).await.interrupt_id(), "a");
    let moved_on = gateway.remote(&input("t", "Pay the other one")).await;
    assert_eq!(moved_on.last()["outcome"]["interrupts"].as_array().unwrap().len(), 1);
    assert_eq!(gateway.statuses("").await, ["open", "superseded"]);
}

#[tokio::test]
async fn a_brainstorms_question_is_open_again_when_its_model_fails() {
    let (gateway, model) = start("").await;
    model.script_talk([asks_which(), Script::Status(400, None)]);
    let session = gateway.new_session().await;
    let asked = gateway.say(&session, "Begin").await;
    assert_eq!(gateway.say(&session, "Red").await.end(), "model_unavailable");
    assert_eq!(gateway.pending().await[0]["interruptId"], asked.interrupt_id());
    assert_eq!(gateway.say(&session, "Blue").await.end(), "success");
    assert_eq!(gateway.statuses("").await, ["answered"; 2]);
}

#[tokio::test]
async fn a_capture_keeps_an_answer_that_failed_beside_the_next() {
    let (gateway, model) = start("").await;
    let parked = gateway.capture("unsure").await;
    model.script([Script::Status(400, None)]);
    gateway.respond(parked.item_id(), "about my sister").await;
    assert_eq!(gateway.respond(parked.item_id(), "still unsure").await.end(), "interrupt");
    let answers = sessions::each(&gateway.item(parked.item_id()).await["clarifications"], "answer");
    assert_eq!(json!(answers), json!(["about my sister", "still unsure", null]));
}

#[tokio::test]
async fn an_error_after_the_agent_has_begun_work_leaves_the_answer_in_doubt() {
    let pays =
        Turn::of(step("pay", Vec::new())).and([json!({"type": "RUN_ERROR", "message": "Oops"})]);
    let (gateway, agent, _) = after_first_of([asks(&["i"]), pays]).await;
    assert_eq!(gateway.answer(on_thread("yes")).await, gateway.answer(on_thread("yes")).await);
    assert_eq!((agent.resumes().len(), gateway.pending().await.len()), (1, 1));
}

#[tokio::test]
async fn a_cancel_that_the_agent_never_took_is_asked_for_again_when_the_next_turn_fails() {
    let down = Turn { status: 503, ..Turn::raw([]) };
    let (gateway, agent, _) = after_first_of([asks(&["i"]), down, fails(), fails()]).await;
    let cancel = json!({"thread_id": "t", "status": "cancelled"});
    gateway.answer(cancel.clone()).await;
    for text in ["Hello?", "Anybody?"] {
        gateway.remote(&input("t", text)).await;
        assert_eq!(gateway.statuses("").await, ["open", "cancelled"]);
    }
    assert_eq!(gateway.answer(cancel).await.end(), "success");
    agent.script([fails()]);
    gateway.remote(&input("t", "Something else")).await;
    assert_eq!((agent.resumes().len(), gateway.pending().await.len()), (2, 0));
}

#[tokio::test]
async fn an_agent_that_ends_its_own_run_as_cancelled_is_not_asked_again() {
    let gives_up = json!({"type": "RUN_FINISHED", "threadId": "t", "runId": "theirs", "outcome": {"type": "cancelled"}});
    let (gateway, _, _) = after_first_of([asks(&["i"]), Turn::of([gives_up])]).await;
    gateway.answer(on_thread("no")).await;
    assert_eq!(gateway.statuses("").await, ["answered"]);
}

#[tokio::test]
async fn a_question_can_be_answered_though_a_snapshot_dropped_the_message_that_asked_it() {
    let (gateway, agent, parked) = after_first_of([asks(&["i"]), asks(&["i"])]).await;
    let before = gateway.thread("remote", "t").await.ok()["messages"].clone();
    gateway.answer(on_thread("one")).await;
    let rewinds = json!({"type": "MESSAGES_SNAPSHOT", "messages": before});
    agent.script([Turn::of([rewinds, json!({"type": "RUN_ERROR", "message": "No"})])]);
    gateway.answer(on_thread("two")).await;
    let mut answer = resume(&parked, json!("three"));
    answer["messages"] = before;
    gateway.remote(&answer).await;
    assert_eq!(agent.resumes(), ["i=one", "i=two", "i=three"]);
}
