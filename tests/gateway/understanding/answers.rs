//! Answers in words, which are read before either classifier sees them.

use super::*;

const QUESTION: &str = "Does this belong in Ideas or Admin?";

fn guess(bucket: &str, confidence: f64) -> Script {
    let mut scores = json!({"Ideas": 0.2, "Admin": 0.2, "Projects": 0.1, "People": 0.05});
    scores[bucket] = json!(confidence);
    Script::file(json!({"bucket": bucket, "confidence": confidence, "scores": scores}))
}

async fn park(gateway: &Client, model: &MockModel) -> Stream {
    model.script([guess("Ideas", 0.45)]);
    let parked = gateway.capture("pottery").await;
    assert_eq!(parked.text(), QUESTION);
    parked
}

#[tokio::test]
async fn a_choice_in_any_words_is_filed_by_the_user_with_no_model_call() {
    let (gateway, model) = start("").await;
    let answers = [
        ("Admin, not Ideas", "Admin"),
        ("It's an idea, not urgent", "Ideas"),
        ("2", "Admin"),
        ("the second one", "Admin"),
        ("person", "People"),
        ("amdin", "Admin"),
    ];
    for (answer, bucket) in answers {
        let parked = park(&gateway, &model).await;
        assert_eq!(gateway.respond(parked.item_id(), answer).await.bucket(), Some(bucket));
        let item = gateway.item(parked.item_id()).await;
        assert_eq!(item["classificationMeta"]["classifiedBy"], "User");
        assert_eq!(item["clarifications"][0]["answer"], answer);
    }
    assert_eq!(model.classifier_calls().len(), answers.len());
}

#[tokio::test]
async fn a_position_counts_in_a_resume_too_and_once() {
    let (gateway, model) = start("").await;
    let parked = park(&gateway, &model).await;
    for _ in 0..2 {
        let filed = gateway.run(&resume(&parked, json!("the latter"))).await;
        assert_eq!(filed.bucket(), Some("Admin"));
    }
    assert_eq!(gateway.items().await.len(), 1);
}

#[tokio::test]
async fn neither_offers_the_other_two_and_twice_files_nothing() {
    let (gateway, model) = start("").await;
    let parked = park(&gateway, &model).await;
    let again = gateway.respond(parked.item_id(), "neither").await;
    assert_eq!(again.text(), "Does this belong in Projects or People?");

    let gateway = gateway.restart().await;
    let last = gateway.run(&resume(&again, json!("neither"))).await;
    assert_eq!(last.bucket(), None);
    assert_eq!(gateway.item(parked.item_id()).await["status"], "unresolved");
}

#[tokio::test]
async fn a_model_cannot_file_in_a_bucket_that_was_ruled_out_even_as_its_last_guess() {
    let (gateway, model) = start("").await;
    let parked = park(&gateway, &model).await;
    model.script([guess("Admin", 0.99), guess("Admin", 0.99)]);
    for answer in ["anything but admin, it's for my sister", "she turns forty soon"] {
        assert_ne!(gateway.respond(parked.item_id(), answer).await.bucket(), Some("Admin"));
    }
    assert!(gateway.walk("/api/inbox?bucket=Admin").await.is_empty());
}

#[tokio::test]
async fn the_embedded_classifier_never_files_in_a_bucket_that_was_ruled_out() {
    let gateway = Setup::new("capture.embedded_threshold = 1.0").start().await;
    let parked = gateway.capture("bill for the pottery class").await;
    assert!(parked.text().contains("Admin"));
    let again = gateway.respond(parked.item_id(), "anything but admin").await;
    let last = gateway.respond(parked.item_id(), "I have to pay the invoice").await;
    assert!(!again.text().contains("Admin") && !last.text().contains("Admin"));
}

#[tokio::test]
async fn what_is_not_understood_is_asked_again_and_the_question_says_so() {
    let (gateway, model) = start("").await;
    for answer in ["I have no idea what this is", "asdfgh", "both?", "7"] {
        let parked = park(&gateway, &model).await;
        assert_eq!(
            gateway.respond(parked.item_id(), answer).await.text(),
            format!("Sorry, I did not understand that. {QUESTION}")
        );
    }
}

#[tokio::test]
async fn a_dismissal_ends_the_question_and_deletes_nothing() {
    let (gateway, model) = start("").await;
    let parked = park(&gateway, &model).await;
    for _ in 0..2 {
        assert_eq!(gateway.respond(parked.item_id(), "delete it").await.bucket(), None);
    }
    let item = gateway.item(parked.item_id()).await;
    assert_eq!([&item["status"], &item["rawText"]], ["unresolved", "pottery"]);
    assert!(gateway.pending().await.is_empty());
    gateway.recategorize(parked.item_id(), "Ideas").await.ok();
}

#[tokio::test]
async fn a_question_that_is_open_when_the_buckets_change_offers_the_new_ones() {
    let (gateway, model) = start("").await;
    let (tapped, typed) = (park(&gateway, &model).await, park(&gateway, &model).await);
    gateway.setup.clone().and(
        "buckets = [{ name = 'Admin' }, { name = 'Hobbies', description = 'What I do for fun.' }]",
    );
    let gateway = gateway.restart().await;
    let pending = json!(gateway.pending().await).to_string();
    assert!(pending.contains("Hobbies") && !pending.contains(QUESTION), "{pending}");

    // The phone may still show the old buttons.
    for parked in [&tapped, &typed] {
        model.script([Script::file(json!({"bucket": "Hobbies", "confidence": 0.9}))]);
        let again = match parked == &tapped {
            true => gateway.run(&resume(parked, json!({"bucket": "Ideas"}))).await,
            false => gateway.respond(parked.item_id(), "Ideas").await,
        };
        assert_eq!(
            again.text(),
            "That bucket no longer exists. Does this belong in Hobbies or Admin?"
        );
        assert_eq!(gateway.respond(parked.item_id(), "hobby").await.bucket(), Some("Hobbies"));
    }
}
