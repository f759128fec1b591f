//! `stream: false`.

use super::*;
use crate::support::agent::*;

#[tokio::test]
async fn a_capture_and_its_answer_each_get_one_reply() {
    let (gateway, model) = start("").await;
    let once = gateway.with("idempotency-key", "k");
    let asked = try_capture(&once, "unsure", json!({})).await.ok();
    assert_eq!(
        (&asked["items"], &asked["text"]),
        (&json!(gateway.items().await), &asked["question"]["questionText"])
    );
    assert_eq!(try_capture(&once, "unsure", json!({})).await.ok(), asked);

    let answer = json!({"question_id": asked["question"]["questionId"], "response": "a chore", "stream": false});
    model.script([Script::Status(400, None)]);
    let failed = gateway.post(RESPOND, &answer).await;
    assert!(failed.refused(502, "model_unavailable").starts_with("Your answer is saved"));

    let answer =
        json!({"question_id": gateway.question_id().await, "response": "Ideas", "stream": false});
    let reply = gateway.post(RESPOND, &answer).await.ok();
    assert_eq!(
        reply,
        json!({"items": gateway.items().await, "question": null, "text": "Filed → Ideas (0.85)"})
    );
}

#[tokio::test]
async fn an_answer_to_another_agent_gets_its_words_and_its_next_question() {
    let (gateway, agent) = start_relay("").await;
    let pause = |id: &str| {
        Turn::of(says(id, id)).pause(json!([{"id": id, "reason": "input_required", "message": id}]))
    };
    agent.script([pause("Pay?"), pause("Really?")]);
    gateway.remote(&input("t", "hi")).await;
    let reply = gateway
        .post(RESPOND, &json!({"thread_id": "t", "response": "yes", "stream": false}))
        .await
        .ok();
    assert_eq!(
        [&reply["items"], &reply["text"], &reply["question"]["questionText"]],
        [&json!([]), &json!("Really?"), &json!("Really?")]
    );
}
