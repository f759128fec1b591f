//! Search by words, which needs no encoder.

use super::*;

on_every_store!(""; what_one_replica_changes_the_other_finds);

async fn what_one_replica_changes_the_other_finds(setup: Setup) {
    let setup = setup.with_model(&MockModel::start().await);
    let (one, other) = tokio::join!(setup.start(), setup.start());
    let gary = filed(&one, "People", "Plumber Gary").await;
    assert_eq!(other.search("Gary plumber").await, ["Plumber Gary"]);

    let tap = filed(&one, "Admin", "ask the plumbers about the tap").await;
    let parked = one.capture("unsure").await;
    one.respond(parked.item_id(), "it is for the café").await;
    assert_eq!(other.search("cafe").await, ["unsure"]);
    assert_eq!(other.search("plubmer&limit=1").await, ["Plumber Gary"]);
    assert_eq!(other.search("plumber&bucket=admin").await.len(), 1);

    one.edit(&gary, json!({"text": "Roofer Gary", "done": true})).await.ok();
    one.delete(&tap).await;
    assert!(
        other.search("plumber").await.is_empty()
            && other.search("gary&done=false").await.is_empty()
    );
    assert_eq!(other.search("roofers&done=true").await, ["Roofer Gary"]);

    assert_eq!(Reply::to(one.request(Method::DELETE, "/api/me?confirm=default")).await.status, 204);
    filed(&one, "People", "Baker Gary").await;
    assert_eq!(other.search("gary").await, ["Baker Gary"]);
}

#[tokio::test]
async fn a_search_finds_nothing_of_anothers_and_takes_any_text() {
    let keys = r#"keys = [{ user = "ana", key = "a" }, { user = "bo", key = "b" }]"#;
    let gateway = Setup::new(keys).start().await;
    let [ana, bo] = ["Bearer a", "Bearer b"].map(|key| gateway.with("authorization", key));
    filed(&ana, "Admin", "secret").await;
    assert_eq!((ana.search("secret").await.len(), bo.search("secret").await.len()), (1, 0));
    for query in ["%25", "%00%0A'\"", &"é".repeat(4000), &"a b ".repeat(1000)] {
        assert!(ana.search(query).await.is_empty());
    }
    for query in ["", "q=%20", "q=a&limit=0", "q=a&done=2"] {
        ana.get(&format!("/api/search?{query}")).await.refused(400, "invalid_query");
    }
}

#[tokio::test]
async fn an_inbox_that_is_too_large_for_its_index_says_so() {
    let setup = Setup::new("limits.search_bytes = 16777216");
    let item = |number: usize| {
        let words: String = (0..1000).map(|word| format!("{number}{word:03} ")).collect();
        let created = format!("2026-01-01T00:{number:02}:00Z");
        json!({"id": number.to_string(), "userId": "default", "rawText": words, "status": "unresolved", "createdAt": created})
    };
    std::fs::write(setup.path("old.json"), json!(Vec::from_iter((1..50).map(item))).to_string())
        .unwrap();
    setup.succeed(&["import", "old.json"]).await;
    let gateway = setup.start().await;
    let (newest, oldest) = (
        gateway.get("/api/search?q=49999").await.ok(),
        gateway.get("/api/search?q=1999&id=1").await.ok(),
    );
    assert_eq!((&newest["items"][0]["id"], &newest["partial"]), (&json!("49"), &json!(true)));
    assert!(!each(&oldest["items"], "id").contains(&json!("1")));
}

#[tokio::test]
async fn with_a_model_nothing_is_downloaded_for_search_unless_it_is_asked_for() {
    let (mirror, model) = (Receiver::start(404, json!({})).await, MockModel::start().await);
    let config = format!("encoder.mirror = {:?}", mirror.url);
    let setup = Setup::new(&config).with_model(&model).env("AGUI_ENCODER_ENABLED", "true");
    let setup = setup.clone().env("XDG_CACHE_HOME", setup.path("cache").to_str().unwrap());
    let gateway = setup.start().await;
    gateway.capture("milk").await;
    assert_eq!((gateway.search("milk").await.len(), mirror.received().len()), (1, 0));

    #[cfg(feature = "encoder")]
    {
        let gateway = gateway.kill().await.and("search.meaning = true").start().await;
        eventually("a download", async || mirror.received().pop()).await;
        assert_eq!(gateway.search("milk").await, ["milk"]);
    }
}
