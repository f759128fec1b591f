//! Failures that a person can act on, and the embedded classifier as a stand-in.

use super::*;

const KEY: &str = "sk-proj-4f9a8b7c6d5e";
const CHORE: &str = "Renew the car insurance by Friday";

#[tokio::test]
async fn a_wrong_key_is_called_a_wrong_key() {
    for refusal in [
        error(401, &format!("Incorrect API key provided: {:.10}****6d5e.", KEY)),
        googles(&format!("API key not valid ({KEY}). Please pass a valid API key.")),
    ] {
        let (gateway, model) = start(&format!("model.key = '{KEY}'")).await;
        model.refuse(move |_| Some(refusal.clone()));
        let asked = gateway.capture("milk").await.text();
        let log = gateway.setup.log();
        assert!(asked.contains("API key is wrong") && log.contains("API key is wrong"), "{log}");
        assert!(
            log.contains("AGUI_MODEL_KEY") && !log.contains("6d5e") && !log.contains("sk-proj")
        );
        assert_eq!(model.refused().len(), 1);
    }
}

#[tokio::test]
async fn the_log_has_the_providers_reason_and_no_word_of_the_users() {
    let (gateway, model) = start("model.headers.x-team = 'hush-hush-team'").await;
    model.refuse(|call| {
        let said = &call.messages().last().unwrap()["content"];
        Some(googles(&format!(
            "Cached context is unavailable for hush-hush-team, near {said} today."
        )))
    });
    let stream = gateway.capture("Ring Dr Okafor about\nthe biopsy, naïve as I am").await;
    assert!(stream.text().contains("HTTP 400") && !stream.mentions("Cached"));
    let log = gateway.setup.log();
    assert!(
        log.contains("INVALID_ARGUMENT: Cached context is unavailable for … near … today."),
        "{log}"
    );
}

#[tokio::test]
async fn an_account_without_credit_is_not_tried_again() {
    let (gateway, model) = start("").await;
    model.refuse(|_| Some((429, json!({"error": {"code": "insufficient_quota"}}))));
    assert!(gateway.capture("milk").await.text().contains("no credit left"));
    assert_eq!(model.refused().len(), 1);
}

#[tokio::test]
async fn the_embedded_classifier_files_while_the_model_fails() {
    let (gateway, model) = start("capture.fallback = 'embedded'\nmodel.retries = 0").await;
    model.refuse(|_| Some(error(503, "Down")));
    assert_eq!(gateway.capture(CHORE).await.bucket(), Some("Admin"));
    assert!(gateway.setup.log().contains("the embedded classifier stands in"));

    let parked = gateway.capture("pottery").await;
    assert_eq!(parked.end(), "interrupt");
    assert!(!parked.text().contains("model"), "{}", parked.text());
    let answered =
        gateway.respond(parked.item_id(), "pay the bill for the course and renew it").await;
    assert_eq!(answered.bucket(), Some("Admin"));

    model.relent();
    assert_eq!(gateway.capture("milk").await.text(), FILED);
}

#[tokio::test]
async fn the_embedded_classifier_files_when_either_model_call_stalls() {
    let (gateway, model) = start(
        "capture = { orchestrator = 'model', fallback = 'embedded', deadline_seconds = 0.5 }",
    )
    .await;
    model.script([Script::Stall("")]);
    assert_eq!(gateway.capture(CHORE).await.bucket(), Some("Admin"));
    model.script_orchestrator([Script::Stall("")]);
    let stream = gateway.capture(&format!("{CHORE}!")).await;
    assert_eq!((stream.bucket(), stream.all("STEP_FINISHED").len()), (Some("Admin"), 2));
}

#[tokio::test]
async fn the_embedded_classifier_is_held_to_its_own_threshold() {
    let config = "capture = { fallback = 'embedded', threshold = 0, embedded_threshold = 1 }";
    let (gateway, model) = start(config).await;
    model.refuse(|_| Some(error(401, "")));
    assert!(gateway.capture("sort out the garage").await.text().starts_with("Does this belong"));
}

#[tokio::test]
async fn a_filter_is_called_a_filter_however_it_stops_a_reply() {
    let (gateway, model) = start("").await;
    model.script([Script::Deltas(vec![], "content_filter: PROHIBITED_CONTENT")]);
    assert!(gateway.capture("milk").await.text().contains("content filter"));
    model.refuse(|_| Some(error(403, "It requires moderation. Your input was flagged.")));
    assert!(gateway.capture("eggs").await.text().contains("content filter"));
    assert_eq!(gateway.setup.log().matches("content filter refused").count(), 2);
}

#[tokio::test]
async fn what_the_model_made_of_a_capture_stays_out_of_the_log_too() {
    let (gateway, model) = start("").await;
    let unparsed =
        error(500, r#"Failed to parse input at pos 0: <tool_call>{"title": "Xylophone""#);
    model.refuse(move |call| (call.messages().len() == 2).then(|| unparsed.clone()));
    assert_eq!(gateway.capture("milk").await.text(), FILED);

    model.relent();
    let thought = json!({"reasoning_content": "Xylophone"});
    model.restyle(move |_, deltas| [thought.clone()].into_iter().chain(deltas).collect());
    let session = gateway.new_session().await;
    gateway.say(&session, "One").await;
    model.refuse(|call| Some(error(400, &format!("Choked on {}", call.messages()[2]))));
    gateway.say(&session, "Two").await;
    assert!(gateway.setup.log().contains("Choked") && !gateway.setup.log().contains("Xylophone"));
}
