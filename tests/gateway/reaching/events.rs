//! The webhook's other events.

use super::*;

async fn hooked(events: &str, agent_config: &str) -> (Gateway, MockAgent, Receiver) {
    let receiver = Receiver::start(200, Value::Null).await;
    let webhook =
        format!("[webhook]\nurl = '{}'\nsecret = 'sixteen or more bytes'\n{events}", receiver.url);
    let (gateway, agent) = start_relay(&format!("{agent_config}\n{webhook}")).await;
    (gateway, agent, receiver)
}

/// Once all is sent: the type of each, in their order by name, with its data.
async fn sent(gateway: &Gateway, receiver: &Receiver, count: usize) -> (Vec<Value>, Vec<Value>) {
    receiver.until(count).await;
    until_sent(&gateway.setup).await;
    let mut all = messages(receiver, count).await;
    all.sort_by_key(|event| format!("{} {}", event["type"], event["data"]["status"]));
    all.iter().map(|event| (event["type"].clone(), event["data"].clone())).unzip()
}

#[tokio::test]
async fn they_are_off_by_default() {
    let (gateway, _agent, receiver) = hooked("", "").await;
    chore(&gateway, "milk", in_seconds(0)).await;
    let asked = ask(&gateway, json!({"message": "Ship?"})).await;
    let (types, data) = sent(&gateway, &receiver, 1).await;
    assert_eq!(types, ["run.parked"]);
    assert_eq!(
        (&data[0]["runId"], &data[0]["questions"][0]["answerUrl"]),
        (&Value::Null, &asked["answerUrl"])
    );
}

#[tokio::test]
async fn a_run_tells_how_it_ended() {
    let (gateway, agent, receiver) = hooked("events = ['run.finished', 'run.failed']", "").await;
    let pause = Turn::of([]).pause(json!([{"id": "a", "reason": "r"}]));
    agent.script([Turn::of([]).finish(), Turn::of([]), pause]);
    let finished = gateway.remote(&input("one", "hi")).await;
    let failed = gateway.remote(&input("two", "hi")).await;
    gateway.remote(&input("three", "hi")).await;
    let (types, data) = sent(&gateway, &receiver, 2).await;
    assert_eq!(types, ["run.failed", "run.finished"]);
    assert_eq!([&data[0]["runId"], &data[1]["runId"]], [&failed.run, &finished.run]);
    assert_eq!(data[0]["error"]["code"], failed.end());
}

#[tokio::test]
async fn a_question_whose_time_runs_out_is_told_once_and_one_that_is_answered_is_not() {
    let (gateway, agent, receiver) =
        hooked("events = ['question.expired']", "answer_within_seconds = 0.2\non_timeout = 'no'")
            .await;
    agent.script([Turn::of([]).pause(json!([{"id": "a", "reason": "r"}]))]);
    gateway.remote(&input("t", "hi")).await;
    post(
        &ask(&gateway, json!({"message": "Now?", "timeoutSeconds": 60})).await["answerUrl"],
        json!("yes"),
    )
    .await
    .ok();
    let asked = ask(&gateway, json!({"message": "Later?", "timeoutSeconds": 0.2})).await;
    let (types, data) = sent(&gateway, &receiver, 2).await;
    assert_eq!(types, ["question.expired"; 2]);
    assert_eq!(sessions::each(&json!(data), "status"), ["answered", "expired"]);
    assert_eq!(data[1]["questionId"], asked["questionId"]);
}

#[tokio::test]
async fn an_item_is_told_of_each_time_that_it_is_filed_and_when_it_is_due() {
    let receiver = Receiver::start(200, Value::Null).await;
    let webhook = format!(
        "webhook = {{ url = '{}', secret = 'sixteen or more bytes', events = ['item.filed', 'item.due'] }}",
        receiver.url
    );
    let (gateway, _model) = start(&webhook).await;
    let request = input("t", "milk");
    let milk = gateway.run(&request).await;
    gateway.run(&request).await;
    gateway.recategorize(milk.item_id(), "Ideas").await.ok();
    let unsure = gateway.capture("unsure").await;
    for _ in 0..2 {
        gateway.respond(unsure.item_id(), "People").await;
    }
    let id = chore(&gateway, "Vote", in_seconds(0)).await;
    let (types, data) = sent(&gateway, &receiver, 5).await;
    assert_eq!(types, ["item.due", "item.filed", "item.filed", "item.filed", "item.filed"]);
    assert_eq!((&data[0]["inboxItemId"], &data[0]["bucket"]), (&json!(id), &json!("Admin")));
}
