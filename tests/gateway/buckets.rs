//! Users' own buckets.

use crate::support::*;

const OWN: &str = r#"
[[buckets]]
name = "Admin"
[[buckets]]
name = "Recipes"
description = "Dishes to cook, and how to make them."
examples = ["bake sourdough with rye flour", "pasta with garlic and lemon", "lentil soup recipe with cumin", "roast chicken with garlic"]
"#;

#[tokio::test]
async fn the_embedded_classifier_files_in_them() {
    let gateway = Setup::new(OWN).start().await;
    let listed = gateway.get("/api/buckets").await.ok()["items"].clone();
    assert_eq!(
        listed[0],
        json!({"name": "Admin", "description": "Single chores, errands and logistics."})
    );
    for (text, bucket) in
        [("tomato soup recipe with garlic", "Recipes"), ("pay the electricity bill", "Admin")]
    {
        assert_eq!(gateway.capture(text).await.custom("CLASSIFIED")["bucket"], bucket);
    }
    assert_eq!(gateway.setup.log().matches("fewer than 5 examples").count(), 1);
}

#[tokio::test]
async fn an_answer_that_says_nothing_does_not_make_the_embedded_classifier_sure() {
    let gateway = Setup::new("").start().await;
    for shrug in ["hmm", "No idea!", "I don’t know"] {
        let parked = gateway.capture("pottery").await;
        let again = gateway.respond(parked.item_id(), shrug).await;
        assert_eq!(again.text(), format!("Sorry, I did not understand that. {}", parked.text()));

        gateway.respond(parked.item_id(), "not sure").await;
        let filed = &gateway.item(parked.item_id()).await["classificationMeta"];
        let shares = filed["allScores"].as_object().unwrap().values().filter_map(Value::as_f64);
        assert!(shares.sum::<f64>() > 0.9, "{filed}");
    }
}

#[tokio::test]
async fn the_model_is_offered_them_and_a_default_that_is_gone_is_refused() {
    let (gateway, model) = start(OWN).await;
    model.script([Script::file(json!({"bucket": "recipes", "confidence": 0.5}))]);
    let parked = gateway.capture("soup").await;
    assert_eq!(parked.text(), "Does this belong in Recipes or Admin?");
    let request = &model.classifier_calls()[0].body;
    assert_eq!(
        request["tools"][0]["function"]["parameters"]["properties"]["bucket"]["enum"],
        json!(["Admin", "Recipes"])
    );
    assert!(request["messages"][0]["content"].as_str().unwrap().contains("lentil soup"));

    let answer = json!({"inbox_item_id": parked.item_id(), "response": "People"});
    gateway.post("/api/ag-ui/respond", &answer).await.refused(400, "unknown_bucket");
    assert_eq!(gateway.respond(parked.item_id(), "recipes").await.text(), "Filed → Recipes (0.85)");
}

#[tokio::test]
async fn items_in_a_bucket_that_was_removed_stay_readable() {
    let gateway = Setup::new(OWN).start().await;
    let filed = gateway.capture("pay the electricity bill").await;
    gateway.recategorize(filed.item_id(), "Recipes").await.ok();
    std::fs::write(gateway.setup.path("gateway.toml"), "").unwrap();

    let gateway = gateway.restart().await;
    assert_eq!(gateway.walk("/api/inbox?bucket=Recipes").await[0]["id"], filed.item_id());
    assert_eq!(
        gateway.capture("pay the electricity bill").await.custom("CLASSIFIED")["bucket"],
        "Admin"
    );
}

#[tokio::test]
async fn buckets_that_cannot_be_told_apart_stop_the_start() {
    let output =
        Setup::new("buckets = [{ name = 'Admin' }, { name = 'admin!' }, { name = 'Mine' }]")
            .run(&[])
            .await;
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        said.contains("buckets[1].name is the name of another")
            && said.contains("buckets[2].description is missing"),
        "{said}"
    );
}
