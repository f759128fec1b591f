//! `answer_within_seconds` and `on_timeout`.

use super::*;

const DECLINES: &str = "answer_within_seconds = 0.3\non_timeout = { approved = false }";

async fn until_called(agent: &MockAgent, count: usize) {
    eventually("the agent to be called", async || (agent.calls().len() == count).then_some(()))
        .await;
}

#[tokio::test]
async fn the_deadline_answers_once_across_a_crash_and_two_replicas() {
    let (gateway, agent) = start_relay(&DECLINES.replace("0.3", "2")).await;
    agent.script([asks(&["a", "b"])]);
    gateway.remote(&input("t", "hi")).await;
    assert!(gateway.pending().await[0]["expiresAt"].is_string());
    gateway.answer(to_interrupt("a", "yes")).await;
    let setup = gateway.kill().await;
    let (gateway, _other) = tokio::join!(setup.start(), setup.start());

    until_called(&agent, 2).await;
    assert_eq!(agent.resumes(), [r#"a=yes, b={"approved":false}"#]);
    let answers = sessions::each(&json!(gateway.questions("").await), "answer");
    assert_eq!(sessions::each(&json!(answers), "via"), ["deadline", "api"]);
    gateway.post(RESPOND, &to_interrupt("b", "yes")).await.refused(409, "already_answered");
}

#[tokio::test]
async fn with_no_payload_it_cancels_in_the_agents_own_way() {
    let (gateway, agent) = start_relay("answer_within_seconds = 0.1").await;
    agent.script([Turn::of([on_interrupt("i", "Pay?")]).finish()]);
    gateway.remote(&input("t", "hi")).await;
    until_called(&agent, 2).await;
    assert_eq!(
        (agent.commands(), gateway.statuses("").await),
        (vec![json!(false)], vec![json!("cancelled")])
    );
}

#[tokio::test]
async fn its_answer_is_sent_again_only_if_the_agent_surely_did_not_act() {
    let (gateway, agent) = start_relay(DECLINES).await;
    agent.script([asks(&["a"]), fails(), Turn::of([])]);
    gateway.remote(&input("t", "hi")).await;
    until_called(&agent, 4).await;
    assert_eq!(
        agent.resumes(),
        [r#"a={"approved":false}"#, r#"a={"approved":false}"#, "a cancelled"]
    );
}

#[tokio::test]
async fn nor_is_one_that_was_wrapped_to_fit_its_interrupt() {
    let (gateway, agent) = start_relay("answer_within_seconds = 0.1\non_timeout = 'Skip it'").await;
    let schema = json!({"type": "array", "items": {"type": "object"}});
    let asks = Turn::of([]).pause(json!([{"id": "a", "reason": "r", "responseSchema": schema}]));
    agent.script([asks, Turn::of([])]);
    gateway.remote(&input("t", "hi")).await;
    until_called(&agent, 3).await;
    let resumes = agent.resumes();
    assert!(resumes[0].starts_with("a=[") && resumes[1] == "a cancelled", "{resumes:?}");
}

#[tokio::test]
async fn an_answer_that_is_too_late_does_not_approve_what_the_agent_asked_next() {
    let (gateway, agent) = start_relay(&DECLINES.replace("0.3", "3")).await;
    agent.script([asks(&["a"]), asks(&["a"])]);
    gateway.remote(&input("t", "hi")).await;
    eventually("the next question", async || (gateway.statuses("").await.len() == 2).then_some(()))
        .await;
    let next = gateway.question_id().await;
    for late in [on_thread("yes"), to_interrupt("a", "yes")] {
        gateway.post(RESPOND, &late).await.refused(409, "ambiguous_question");
    }
    gateway.answer(json!({"question_id": next, "response": "yes"})).await;
    assert_eq!(agent.resumes(), [r#"a={"approved":false}"#, "a=yes"]);
}
