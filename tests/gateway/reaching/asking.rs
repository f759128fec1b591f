//! `/api/ask` and `agui-gateway ask`.

use std::process::Stdio;

use super::*;
use crate::support::stores::on_every_store;

on_every_store!(""; a_question_with_no_run_is_asked_once_and_answered_once);

async fn a_question_with_no_run_is_asked_once_and_answered_once(setup: Setup) {
    let gateway = setup.start().await;
    let (body, keyed) = (
        json!({"message": "Which?", "options": ["Blue", "Green"]}),
        gateway.with("idempotency-key", "k"),
    );
    let (asked, again) = tokio::join!(ask(&keyed, body.clone()), ask(&keyed, body));
    assert_eq!((&asked, &asked["runId"], &asked["status"]), (&again, &Value::Null, &json!("open")));
    assert_eq!(gateway.pending().await.len(), 1);

    let answer = |response| json!({"question_id": asked["questionId"], "response": response});
    assert!(
        gateway
            .post(RESPOND, &answer("Red"))
            .await
            .refused(422, "invalid_request")
            .contains("Blue")
    );
    for _ in 0..2 {
        assert_eq!(gateway.answer(answer(" green")).await.end(), "success");
    }
    gateway.post(RESPOND, &answer("Blue")).await.refused(409, "already_answered");
    assert_eq!(gateway.questions("").await[0]["answer"]["payload"], "Green");
}

#[tokio::test]
async fn silence_expires_and_bad_questions_are_refused() {
    let (gateway, _model) = start("").await;
    let asked = ask(&gateway, json!({"message": "Ship?", "timeout_seconds": 0.2})).await;
    let closed = gateway
        .get(&format!("/api/questions/{}?wait=60", asked["questionId"].as_str().unwrap()))
        .await
        .ok();
    assert_eq!((&closed["status"], &closed["answer"]), (&json!("expired"), &Value::Null));
    gateway
        .post(RESPOND, &json!({"questionId": asked["questionId"], "response": "yes"}))
        .await
        .refused(410, "expired");

    for body in [
        json!({"message": " "}),
        json!({"message": "?", "options": [""]}),
        json!({"message": "?", "options": "a"}),
        json!({"message": "?", "options": ["a"], "responseSchema": {}}),
        json!({"message": "?", "timeoutSeconds": 0}),
        json!({"message": "?", "timeoutSeconds": 1e300}),
    ] {
        gateway.post("/api/ask", &body).await.refused(422, "invalid_request");
    }
}

#[tokio::test]
async fn a_schema_becomes_a_form_that_keeps_what_was_typed() {
    let (gateway, _model) = start("").await;
    let fields = json!({"seats": {"type": "integer"}, "note": {"type": "string"}});
    let schema = json!({"type": "object", "properties": fields, "required": ["seats", "note"]});
    let url =
        &ask(&gateway, json!({"message": "Book?", "responseSchema": schema})).await["answerUrl"];
    Page::at(url, Some("field0=2.5&field1=Zo%C3%AB+%7B")).await.says(422, &["integer", ">Zoë {<"]);
    Page::at(url, Some("field0=2&field1=Aisle")).await.says(200, &["seats: 2"]);
    assert_eq!(
        gateway.questions("").await[0]["answer"]["payload"],
        json!({"seats": 2, "note": "Aisle"})
    );
}

#[tokio::test]
async fn the_command_prints_the_answer_and_only_a_yes_confirms() {
    let (gateway, _model) = start("").await;
    for (arguments, answer, code, printed) in [
        (&["Which", "one?", "-o", "a", "-o", "b"][..], Some(json!({"response": "B"})), 0, "b\n"),
        (&["Ship?", "--confirm", "--timeout", "10m"], Some(json!({"response": "yes"})), 0, "yes\n"),
        (&["Ship?", "--confirm"], Some(json!({"response": "no"})), 3, "no\n"),
        (&["Ship?"], Some(json!({"status": "cancelled"})), 3, ""),
        (&["Ship?", "--confirm", "--timeout", "0.2"], None, 4, ""),
    ] {
        let arguments = [&["ask", "--url", &gateway.url], arguments].concat();
        let answering = async {
            if let Some(answer) = answer {
                let open = eventually("the question", async || gateway.pending().await.pop()).await;
                Client::new(open["answerUrl"].as_str().unwrap()).post("", &answer).await.ok();
            }
        };
        let (output, ()) = tokio::join!(gateway.setup.run(&arguments), answering);
        assert_eq!((output.status.code(), &*output.stdout), (Some(code), printed.as_bytes()));
        assert!(!String::from_utf8(output.stderr).unwrap().contains("/answer/"));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_that_is_stopped_withdraws_its_question() {
    let (gateway, _model) = start("").await;
    let mut command = gateway.setup.command();
    let mut asking =
        command.args(["ask", "Ship?", "--url", &gateway.url]).stdin(Stdio::null()).spawn().unwrap();
    eventually("the question", async || gateway.pending().await.pop()).await;
    let kill = format!("kill {}", asking.id().unwrap());
    tokio::process::Command::new("sh").args(["-c", &kill]).status().await.unwrap();
    assert_eq!(asking.wait().await.unwrap().code(), Some(130));
    assert_eq!(gateway.statuses("").await, ["cancelled"]);
}
