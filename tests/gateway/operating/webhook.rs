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
    let (gateway, receiver) =
        hooked(setup.env("AGUI_PUBLIC_URL", "https://notes.example"), 500).await;
    gateway.capture("milk").await;
    let parked = gateway.capture("unsure").await;
    let pending = gateway.pending().await.remove(0);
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
        let question = json!({"questionId": pending["questionId"], "answerUrl": pending["answerUrl"], "interruptId": parked.interrupt_id(), "questionText": parked.text(), "inboxItemId": parked.item_id(), "isOpen": true});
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

#[tokio::test]
async fn a_receiver_that_compares_the_whole_header_to_a_plain_secrets_signature_still_gets_it() {
    let (secret, receiver) =
        ("00112233445566778899aabbccddeeff", Receiver::start(401, Value::Null).await);
    let (gateway, _model) =
        start(&format!("webhook = {{ url = '{}', secret = '{secret}' }}", receiver.url)).await;
    let takes = |(headers, body): &(reqwest::header::HeaderMap, bytes::Bytes)| {
        let [id, time] =
            ["webhook-id", "webhook-timestamp"].map(|name| headers[name].to_str().unwrap());
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let signature = hmac::sign(&key, &[format!("{id}.{time}.").as_bytes(), body].concat());
        headers["webhook-signature"] == format!("v1,{}", BASE64_STANDARD.encode(signature))
    };
    receiver.hold(true);
    gateway.capture("unsure").await;
    receiver.until(1).await;
    receiver.answer(200, Value::Null);
    receiver.hold(false);
    receiver.until(2).await;
    gateway.capture("unsure again").await;
    assert_eq!(receiver.until(3).await.iter().map(takes).collect::<Vec<_>>(), [false, true, true]);
}

#[tokio::test]
async fn it_waits_for_as_long_as_the_receiver_asks() {
    let in_an_hour = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 + 3600;
    let date = jiff::Timestamp::from_second(in_an_hour).unwrap().strftime("%a, %d %b %Y %T GMT");
    for wait in ["3600".to_owned(), date.to_string()] {
        let (gateway, receiver) = hooked(Setup::new(""), 429).await;
        receiver.add_header("retry-after", &wait);
        gateway.capture("unsure").await;
        let due = "SELECT unixepoch(body ->> 'due_at') FROM agui_documents WHERE kind = 'notice'";
        eventually("the notice to be put off", async || {
            (gateway.setup.query::<i64>(due) >= in_an_hour - 1).then_some(())
        })
        .await;
        assert_eq!(receiver.received().len(), 1);
    }
}

#[tokio::test]
async fn a_receiver_that_is_gone_is_sent_no_more_until_a_restart() {
    let (gateway, receiver) = hooked(Setup::new(""), 410).await;
    for text in ["unsure", "unsure again"] {
        gateway.capture(text).await;
        until_the_outbox_is_empty(&gateway.setup).await;
    }
    assert_eq!((receiver.received().len(), gateway.pending().await.len()), (1, 2));
    assert!(gateway.setup.log().contains("410 Gone"));
    let gateway = gateway.restart().await;
    gateway.capture("unsure still").await;
    receiver.until(2).await;
}

#[tokio::test]
async fn a_failing_receiver_goes_on_getting_both_signatures_of_a_plain_secret_and_one_alone() {
    let receiver = Receiver::start(500, Value::Null).await;
    let config = format!("webhook = {{ url = '{}', secret = 'my-webhook-secret' }}", receiver.url);
    let (gateway, _model) = start(&config).await;
    gateway.capture("unsure").await;
    let received = receiver.until(4).await;
    let counts = received
        .iter()
        .map(|(headers, _)| headers["webhook-signature"].to_str().unwrap().split(' ').count());
    assert_eq!(counts.take(4).collect::<Vec<_>>(), [2, 2, 1, 2]);
}
