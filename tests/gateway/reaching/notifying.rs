//! Notifications of questions. `tests/clients` has a real ntfy server, and Web Push.

use super::*;
use crate::support::stores::on_every_store;

on_every_store!("runs.lease_seconds = 1"; it_outlasts_a_kill_and_comes_once_from_two_replicas);

async fn it_outlasts_a_kill_and_comes_once_from_two_replicas(setup: Setup) {
    let (gateway, ntfy) = with_ntfy(setup, 5).await;
    gateway.capture("unsure about the kiln").await;
    let answered = gateway.capture("unsure, but not for long").await;
    gateway.respond(answered.item_id(), "Admin").await;
    let setup = gateway.kill().await;
    let (gateway, _other) = tokio::join!(setup.start(), setup.start());
    let message = messages(&ntfy, 1).await.remove(0);
    until_sent(&setup).await;

    assert_eq!(ntfy.received().len(), 1);
    assert_eq!(ntfy.received()[0].0["authorization"], "Bearer tk_1");
    assert!(
        message["topic"] == "phone" && message["message"].as_str().unwrap().contains("the kiln")
    );
    let labels = sessions::each(&message["actions"], "label");
    let guess = &gateway.items().await[1]["classificationMeta"]["bucket"];
    assert_eq!((labels.len(), &labels[0]), (3, guess));
    press(&message, guess.as_str().unwrap()).await.ok();
    assert!(gateway.pending().await.is_empty());
}

#[tokio::test]
async fn it_is_tried_again_until_it_is_taken_or_answered() {
    let (gateway, ntfy) = with_ntfy(Setup::new(""), 0).await;
    ntfy.answer(503, Value::Null);
    let asked = ask(&gateway, json!({"message": "Ship?"})).await;
    let tries = messages(&ntfy, 2).await;
    assert_eq!(tries[0], tries[1]);
    post(&asked["answerUrl"], json!("yes")).await.ok();
    until_sent(&gateway.setup).await;
    assert!(!gateway.setup.log().contains("phone"));
}

#[tokio::test]
async fn settings_are_checked_and_a_user_with_no_channel_is_told() {
    let (gateway, ntfy) = with_ntfy(Setup::new(""), 0).await;
    assert_eq!(gateway.post("/api/notifications/test", &Value::Null).await.status, 202);
    assert_eq!(messages(&ntfy, 1).await[0]["title"], "It works");
    for (time, read) in [
        ("7:30", "07:30"),
        ("07:30:05", "07:30:05"),
        ("7 pm", "19:00"),
        ("7:30AM", "07:30"),
        ("7.30", "07:30"),
    ] {
        assert_eq!(edit_me(&gateway, json!({"digestAt": time})).await.ok()["digestAt"], read);
    }
    for bad in [
        json!({"digestAt": "25:00"}),
        json!({"digestAt": 7}),
        json!({"ntfyTopic": "https://ntfy.sh/a"}),
    ] {
        edit_me(&gateway, bad).await.refused(422, "invalid_request");
    }
    let me = edit_me(&gateway, json!({"ntfy_topic": "", "digest_at": null})).await.ok();
    assert_eq!(
        [&me["ntfyTopic"], &me["digestAt"], &me["ntfyUrl"]],
        [&Value::Null, &Value::Null, &json!(ntfy.url)]
    );
    gateway.post("/api/notifications/test", &Value::Null).await.refused(409, "no_channel");
}

#[tokio::test]
async fn the_ntfy_server_is_named_with_its_path_and_without_its_credentials() {
    let (_socket, url) = closed_port();
    let configured = format!("{}/ntfy/?auth=secret", url.replace("//", "//al:secret@"));
    let gateway = Setup::new(&format!("notify.ntfy_url = '{configured}'")).start().await;
    assert_eq!(gateway.get("/api/me").await.ok()["ntfyUrl"], format!("{url}/ntfy"));
}
