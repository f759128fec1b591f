use std::{sync::Arc, time::Instant};

use serde_json::json;

use super::*;
use crate::{
    store::{Batch, SYSTEM, Store, contract::Note},
    testing::cosmos::{BATCH_WAIT, Emulator, Trouble},
};

async fn provisioned() -> (Address, Emulator) {
    let emulator = Emulator::start().await;
    let address = emulator.url("gateway").parse().unwrap();
    provision(&address).await.unwrap();
    (address, emulator)
}

crate::store::contract::suite!([] async {
    let (address, emulator) = provisioned().await;
    (Arc::new(Cosmos::open(&address, Purpose::Writing).await.unwrap()), emulator)
});

#[test]
fn plain_http_is_for_loopback_only() {
    assert!("cosmos:http://localhost:8081/db/c".parse::<Address>().is_ok());
    for text in [
        "cosmos:http://example.com/db/c",
        "cosmos:https://example.com/db",
        "cosmos:https://example.com/db/c?key=1",
    ] {
        assert!(text.parse::<Address>().is_err(), "{text}");
    }
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_not_taken_for_a_conflict() {
    let (address, emulator) = provisioned().await;
    let store = Store::new(Arc::new(Cosmos::open(&address, Purpose::Writing).await.unwrap()));
    for (id, trouble) in [("a", Trouble::LostReply), ("b", Trouble::Throttled)] {
        let mut once = Some(trouble);
        emulator.disturb(move |is_write| once.take_if(|_| is_write));
        let mut batch = Batch::default();
        batch.insert(&Note::named(id));
        store.commit("ana", batch).await.unwrap();
    }
    assert_eq!(emulator.troubles(), 2);
}

#[tokio::test]
async fn an_operation_that_is_throttled_inside_a_batch_is_sent_again_when_the_service_says() {
    let (address, emulator) = provisioned().await;
    let store = Store::new(Arc::new(Cosmos::open(&address, Purpose::Writing).await.unwrap()));
    // As the service does, it throttles whoever comes back too soon.
    let mut first = None;
    emulator.disturb(move |is_write| {
        let is_early = is_write && first.get_or_insert_with(Instant::now).elapsed() < BATCH_WAIT;
        is_early.then_some(Trouble::ThrottledInBatch)
    });
    let mut batch = Batch::default();
    batch.insert(&Note::named("a")).insert(&Note::named("b"));
    store.commit("ana", batch).await.unwrap();
    assert_eq!(emulator.troubles(), 1);
}

#[tokio::test]
async fn a_version_that_another_client_read_can_still_be_written_back() {
    let (address, _emulator) = provisioned().await;
    let open =
        async || Store::new(Arc::new(Cosmos::open(&address, Purpose::Writing).await.unwrap()));
    let mut batch = Batch::default();
    batch.insert(&Note::named("a"));
    let first = open().await;
    first.commit("zoë", batch).await.unwrap();

    let mut batch = Batch::default();
    batch.update(&first.get::<Note>("zoë", "a").await.unwrap().unwrap());
    open().await.commit("zoë", batch.clone()).await.unwrap();
    assert_eq!(open().await.commit("zoë", batch).await, Err(StoreError::Conflict));
}

#[tokio::test]
async fn a_container_that_is_missing_foreign_or_newer_is_refused() {
    let (address, emulator) = provisioned().await;
    let refusal = async |address: &Address| {
        Cosmos::open(address, Purpose::Writing).await.err().unwrap().to_string()
    };
    assert!(refusal(&emulator.url("missing").parse().unwrap()).await.contains("store init"));

    let container = address.container().await.unwrap();
    container
        .create_item("ana", "1", json!({"id": "1", "userId": "ana", "rawText": "old"}), None)
        .await
        .unwrap();
    assert!(refusal(&address).await.contains("another program's data"));

    container
        .create_item(
            SYSTEM,
            "format",
            json!({"id": "format", "userId": SYSTEM, "format": 99}),
            None,
        )
        .await
        .unwrap();
    assert!(refusal(&address).await.contains("format 99"));
}
