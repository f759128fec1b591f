//! `/api/questions`.

use super::*;
use crate::support::{sessions::each, stores::on_every_store};

on_every_store!("";
    questions_are_filtered_and_paged,
    a_wait_ends_when_another_replica_takes_the_answer,
);

async fn questions_are_filtered_and_paged(setup: Setup) {
    let agent = MockAgent::start().await;
    let gateway = agent.behind(setup.with_model(&MockModel::start().await), "").start().await;
    for number in 0..7 {
        agent.script([asks(&["i"])]);
        let thread = format!("ü/{number}");
        gateway.remote(&input(&thread, "hi")).await;
        if number % 3 == 0 {
            gateway.answer(json!({"thread_id": thread, "response": {"n": number}})).await;
        }
    }
    gateway.recategorize(gateway.capture("unsure").await.item_id(), "Ideas").await.ok();

    let answered = json!(gateway.questions("status=answered&agent=remote&limit=1").await);
    assert_eq!(each(&answered, "threadId"), ["ü/6", "ü/3", "ü/0"]);
    assert_eq!(
        [&answered[1]["answer"]["payload"], &answered[1]["answer"]["via"]],
        [&json!({"n": 3}), &json!("api")]
    );
    let page = gateway.get("/api/questions?status=answered&offset=2&limit=2").await.ok();
    assert_eq!(
        (each(&page["items"], "threadId"), &page["nextCursor"]),
        (vec![json!("ü/3"), json!("ü/0")], &Value::Null)
    );
    assert_eq!(gateway.questions("agent=capture").await[0]["answer"]["payload"], "Ideas");
    assert_eq!(gateway.statuses("thread_id=%C3%BC%2F1&status=").await, ["open"]);

    let mut open = gateway.questions("status=open&limit=3").await;
    for question in &mut open {
        let [answer, previous, _] = ["answer", "previous", "status"]
            .map(|name| question.as_object_mut().unwrap().remove(name));
        assert_eq!([answer, previous], [Some(Value::Null), Some(Value::Null)]);
    }
    assert_eq!((open.len(), open), (4, gateway.pending().await));
    gateway.get("/api/questions?status=gone").await.refused(400, "invalid_query");
}

async fn a_wait_ends_when_another_replica_takes_the_answer(setup: Setup) {
    let setup = setup.with_model(&MockModel::start().await);
    let (one, other) = tokio::join!(setup.start(), setup.start());
    let parked = one.capture("unsure").await;
    let path = format!("/api/questions/{}", one.question_id().await.as_str().unwrap());
    assert_eq!(one.get(&format!("{path}?wait=0.05")).await.ok()["status"], "open");
    for bad in ["-1", "soon", "NaN"] {
        one.get(&format!("{path}?wait={bad}")).await.refused(400, "invalid_query");
    }

    let waiting = format!("{path}?wait=9999");
    let (closed, _) = tokio::join!(one.get(&waiting), other.respond(parked.item_id(), "Ideas"));
    assert_eq!(closed.ok()["answer"]["payload"], "Ideas");
    other.delete(parked.item_id()).await;
    one.get(&waiting).await.refused(404, "not_found");
}
