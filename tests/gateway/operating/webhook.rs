//! The webhook for a run that parks.

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};

use crate::support::{stores::on_every_store, *};

const SECRET: &[u8] = b"twenty-four bytes of key";

on_every_store!("runs.lease_seconds = 1"; it_is_signed_and_outlasts_a_failing_receiver_and_a_kill);

async fn hooked(setup: Setup, status: u16) -> (Gateway, Receiver) {
    let receiver = Receiver::start(status, Value::Null).await;
    let config = format!(
        "[webhook]\nurl = '{}'\nsecret = 'whsec_{}'",
        receiver.url,
        BASE64_STANDARD.encode(SECRET)
    );
    (setup.and(&config).with_model(&MockModel::start().await).start().await, receiver)
}

async fn until_the_outbox_is_empty(setup: &Setup) {
    eventually("the outbox to empty", async || {
        (!setup.succeed(&["export"]).await.contains(r#""notice""#)).then_some(())
    })
    .await;
}

async fn it_is_signed_and_outlasts_a_failing_receiver_and_a_kill(setup: Setup) {
    let (gateway, receiver) = hooked(setup, 500).await;
    gateway.capture("milk").await;
    let parked = gateway.capture("unsure").await;
    let question_id = gateway.pending().await[0]["questionId"].clone();
    receiver.until(2).await;
    let setup = gateway.kill().await;
    let failures = receiver.received().len();
    receiver.answer(200, Value::Null);
    let _gateway = setup.start().await;
    until_the_outbox_is_empty(&setup).await;

    let received = receiver.until(failures + 1).await;
    for (headers, body) in received {
        let [id, time, signature] = ["webhook-id", "webhook-timestamp", "webhook-signature"]
            .map(|name| headers[name].to_str().unwrap());
        let signed = [format!("{id}.{time}.").as_bytes(), &body].concat();
        let signature = BASE64_STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap();
        hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, SECRET), &signed, &signature).unwrap();

        let body: Value = serde_json::from_slice(&body).unwrap();
        assert_eq!(
            (id, &body["type"], &body["data"]["user"]),
            (&*parked.run, &json!("run.parked"), &json!("default"))
        );
        let question = json!({"questionId": question_id, "interruptId": parked.interrupt_id(), "questionText": parked.text(), "inboxItemId": parked.item_id(), "isOpen": true});
        assert_eq!(body["data"]["questions"], json!([question]));
    }
}

#[tokio::test]
async fn restating_a_pause_sends_nothing_and_deleting_its_item_ends_the_tries() {
    let (gateway, receiver) = hooked(Setup::new("runs.lease_seconds = 1"), 500).await;
    let parked = gateway.run(&input("t", "unsure")).await;
    gateway.connect("capture", "t").await.finish().await;
    gateway.run(&input("t", "milk")).await;
    receiver.until(2).await;
    gateway.delete(parked.item_id()).await;
    until_the_outbox_is_empty(&gateway.setup).await;
    assert!(receiver.received().iter().all(|(headers, _)| headers["webhook-id"] == parked.run));
}
