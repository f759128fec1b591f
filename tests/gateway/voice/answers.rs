//! Spoken answers, which go by the same table as typed ones.

use super::*;

async fn asked(config: &str) -> (Gateway, Speech, MockModel, String) {
    let (gateway, speech, model) = listening(Setup::new(config), "").await;
    let item = gateway.capture("unsure").await.item_id().to_owned();
    (gateway, speech, model, item)
}

fn answer(gateway: &Client, item: &str, seed: u64) -> RequestBuilder {
    upload(
        gateway,
        FOLLOW_UP_VOICE,
        &noise(seed, 1),
        &[("inbox_item_id", item), ("follow_up_round", "1")],
    )
}

async fn say(gateway: &Client, item: &str, seed: u64) -> Stream {
    Live::open(answer(gateway, item, seed)).await.finish().await
}

#[tokio::test]
async fn a_spoken_answer_is_taken_once_and_kept_with_its_item() {
    let (gateway, speech, _model, item) = asked("").await;
    speech.hears("I am still unsure.");
    let again = say(&gateway, &item, 1).await;
    assert_eq!(customs(&again), ["TRANSCRIBED", "MISUNDERSTOOD"]);
    assert_eq!((again.end(), &say(&gateway, &item, 1).await), ("interrupt", &again));

    speech.hears("Projects.");
    let filed = say(&gateway, &item, 2).await;
    assert_eq!(names(&filed, "STEP_STARTED", "stepName"), ["Perception", "Classifier"]);
    assert_eq!(
        (&*filed.text(), &say(&gateway, &item, 2).await),
        ("Filed → Projects (0.85)", &filed)
    );
    Reply::to(answer(&gateway, &item, 3)).await.refused(409, "already_answered");
    assert!(
        Reply::to(answer(&gateway, "gone", 3))
            .await
            .refused(404, "not_found")
            .contains("not found")
    );

    let stored = gateway.item(&item).await;
    assert_eq!(stored["clarifications"][0]["answer"], "I am still unsure.");
    assert_eq!(
        stored["spokenAnswers"],
        json!(vec![json!({"contentType": "audio/wav", "seconds": 1.0}); 2])
    );
    assert!(play(&gateway, &item, "?answer=1").await.bytes().await.unwrap() == noise(2, 1));
    assert_eq!(
        (play(&gateway, &item, "").await.status().as_u16(), speech.0.received().len()),
        (404, 2)
    );
    gateway.delete(&item).await;
    assert_eq!(stored_parts(&gateway.setup), 0);
}

#[tokio::test]
async fn one_that_is_not_heard_leaves_its_question_open() {
    let (gateway, speech, _model, item) = asked("").await;
    let question = gateway.question_id().await;
    let silent = say(&gateway, &item, 1).await;
    let asked = silent.custom("MISUNDERSTOOD")["questionText"].as_str().unwrap();
    assert_eq!(silent.text(), format!("No speech was heard. {asked}"));

    speech.0.answer(400, json!({}));
    assert_eq!(say(&gateway, &item, 2).await.end(), "transcription_failed");
    assert_eq!(gateway.question_id().await, question);
    speech.hears("Ideas");
    assert_eq!(say(&gateway, &item, 2).await.bucket(), Some("Ideas"));
    assert_eq!(stored_parts(&gateway.setup), 2);
}

#[tokio::test]
async fn it_does_not_answer_a_question_that_was_asked_after_it_was_spoken() {
    let (gateway, speech, model, item) = asked("").await;
    speech.hears("It is about the garden.");
    speech.0.hold(true);
    let spoken = Live::open(answer(&gateway, &item, 1)).await;
    assert_eq!(gateway.respond(&item, "still unsure").await.end(), "interrupt");
    let (question, calls) = (gateway.question_id().await, model.calls().len());
    speech.0.hold(false);

    assert_eq!(customs(&spoken.finish().await), ["TRANSCRIBED", "MISUNDERSTOOD"]);
    assert_eq!((gateway.question_id().await, model.calls().len()), (question, calls));
}

#[tokio::test]
async fn it_outlives_a_kill_during_its_transcription() {
    let (gateway, speech, _model, item) = asked(QUICK).await;
    speech.hears("Projects");
    speech.0.hold(true);
    let run = Live::open(answer(&gateway, &item, 1)).await.stream.run;
    speech.0.until(1).await;
    let gateway = gateway.restart().await;
    speech.0.hold(false);

    assert_eq!(gateway.rejoin(&run).await.finish().await.bucket(), Some("Projects"));
    assert_eq!(gateway.statuses("").await, ["answered"]);
}
