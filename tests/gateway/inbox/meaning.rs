//! Search by meaning. Run with `--nocapture` to see the manual's figures.

use std::collections::BTreeMap;

use super::*;

const VECTORS: &str = "SELECT count(*) FROM agui_documents WHERE kind = 'vector'";

async fn until_vectors(setup: &Setup, count: usize) {
    eventually("the vectors", async || (setup.query::<i64>(VECTORS) == count as i64).then_some(()))
        .await;
}

#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn the_wanted_item_is_among_the_first_three() {
    let cases: Vec<Value> =
        include_str!("../../data/search.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let old = |(number, case): (usize, &Value)| json!({"id": number.to_string(), "userId": "default", "rawText": case["text"], "status": "unresolved", "createdAt": SAID});
    let setup = Setup::new("").with_encoder();
    std::fs::write(
        setup.path("old.json"),
        json!(Vec::from_iter(cases.iter().enumerate().map(old))).to_string(),
    )
    .unwrap();
    setup.succeed(&["import", "old.json"]).await;
    // The queue goes on from where a crash leaves it.
    let gateway = setup.start().await;
    eventually("a first vector", async || (setup.query::<i64>(VECTORS) > 0).then_some(())).await;
    let gateway = gateway.restart().await;
    until_vectors(&setup, cases.len()).await;

    let mut kinds = BTreeMap::<&str, [usize; 2]>::new();
    for case in cases.iter().filter(|case| case["query"].is_string()) {
        let query: String =
            url::form_urlencoded::byte_serialize(case["query"].as_str().unwrap().as_bytes())
                .collect();
        let is_found = gateway.search(&format!("{query}&limit=3")).await.contains(&case["text"]);
        for kind in [case["kind"].as_str().unwrap(), "all"] {
            let [found, asked] = kinds.entry(kind).or_default();
            (*found, *asked) = (*found + usize::from(is_found), *asked + 1);
        }
    }
    println!("Found, of those asked: {kinds:?}");
    assert!(kinds["all"][0] * 100 >= kinds["all"][1] * 85);
}

#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn a_vector_follows_its_item() {
    let setup =
        Setup::new("search.meaning = true").with_model(&MockModel::start().await).with_encoder();
    let gateway = setup.start().await;
    let id = filed(&gateway, "Admin", "take the puppy to the vet").await;
    filed(&gateway, "Admin", "renew the car insurance").await;
    until_vectors(&setup, 2).await;
    assert_eq!(gateway.search("dog doctor").await[0], "take the puppy to the vet");

    gateway.edit(&id, json!({"text": "book flights to Lisbon"})).await.ok();
    assert_eq!(gateway.search("Portugal trip").await[0], "book flights to Lisbon");
    gateway.delete(&id).await;
    until_vectors(&setup, 1).await;
    let backlogs = "SELECT count(*) FROM agui_documents WHERE kind = 'vector_backlog'";
    eventually("an empty queue", async || (setup.query::<i64>(backlogs) == 0).then_some(())).await;
}
