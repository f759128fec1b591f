//! A recording is never lost, and goes wherever its item goes.

use super::*;
use crate::support::stores::on_every_store;

on_every_store!(QUICK; a_recording_outlives_a_kill_moves_with_its_item_and_goes_with_it);

/// The lines of an export that hold audio.
async fn exported_audio(setup: &Setup) -> usize {
    setup.succeed(&["export", "export.jsonl"]).await;
    let export = std::fs::read_to_string(setup.path("export.jsonl")).unwrap();
    let (audio, others): (Vec<_>, Vec<_>) =
        export.lines().partition(|line| line.contains(r#""kind":"audio""#));
    assert!(others.concat().len() < 20_000, "the recording was copied into another document");
    audio.len()
}

async fn a_recording_outlives_a_kill_moves_with_its_item_and_goes_with_it(setup: Setup) {
    let (gateway, speech, _model) = listening(setup, "milk").await;
    // More than one document or one batch of Cosmos DB holds.
    let audio = noise(1, 70);
    speech.0.hold(true);
    Live::open(upload(&gateway, CAPTURE_VOICE, &audio, &[])).await;
    speech.0.until(1).await;
    let gateway = gateway.restart().await;
    speech.0.hold(false);
    let [item] = &gateway.settled_items().await[..] else { panic!("it is not one capture") };
    assert_eq!([&item["status"], &item["rawText"]], ["classified", "milk"]);
    let id = item["id"].as_str().unwrap();
    assert_plays(&gateway, id, &audio).await;

    assert_eq!(exported_audio(&gateway.setup).await, audio.len().div_ceil(64 * 1024));
    let elsewhere = Setup::new("");
    elsewhere.succeed(&["import", gateway.setup.path("export.jsonl").to_str().unwrap()]).await;
    let elsewhere = elsewhere.start().await;
    assert_plays(&elsewhere, id, &audio).await;
    assert_eq!(speak(&elsewhere, &audio).await.item_id(), id);

    assert_eq!(gateway.delete(id).await.status, 204);
    assert_eq!(play(&gateway, id, "").await.status(), 404);
    assert_eq!(exported_audio(&gateway.setup).await, 0);
    elsewhere.delete(id).await;
    assert_eq!(stored_parts(&elsewhere.setup), 0);
}

#[tokio::test]
async fn a_shutdown_leaves_the_transcription_to_the_next_start() {
    let (gateway, speech, _model) = listening(Setup::new(QUICK), "milk").await;
    speech.0.hold(true);
    let live = Live::open(upload(&gateway, VOICE_CAPTURE, &noise(1, 1), &[])).await;
    let setup = gateway.terminate().await;
    assert_eq!(live.rest().await.end(), "shutting_down");
    speech.0.hold(false);
    assert_eq!(setup.start().await.settled_items().await[0]["status"], "classified");
}

#[tokio::test]
async fn the_parts_of_a_split_share_their_recording_until_the_last_is_deleted() {
    let text = "People: Bo got a dog. Admin: pay the rent. Ideas: a kite. Projects: the shed.";
    let (gateway, _speech, _model) = listening(Setup::new(""), text).await;
    let audio = noise(1, 1);
    speak(&gateway, &audio).await;
    let items = gateway.items().await;
    let ids: Vec<_> = items.iter().rev().map(|item| item["id"].as_str().unwrap()).collect();
    gateway.delete(ids[0]).await;
    assert_plays(&gateway, ids[3], &audio).await;
    futures_util::future::join_all(ids[1..].iter().map(|id| gateway.delete(id))).await;
    assert_eq!(stored_parts(&gateway.setup), 0);

    let last = speak(&gateway, &audio).await;
    let whole =
        gateway.post(&format!("/api/inbox/{}/unsplit", last.item_id()), &Value::Null).await.ok();
    assert_plays(&gateway, whole["id"].as_str().unwrap(), &audio).await;
}

#[tokio::test]
async fn a_player_can_ask_for_any_range_and_another_user_for_none() {
    let keys = r#"keys = [{ user = "ana", key = "ana-key" }, { user = "bo", key = "bo-key" }]"#;
    let (gateway, _speech, _model) = listening(Setup::new(keys), "milk").await;
    let (ana, audio) = (gateway.with("authorization", "Bearer ana-key"), noise(1, 5));
    let (id, size) = (speak(&ana, &audio).await.item_id().to_owned(), audio.len());
    for (asked, range) in [
        ("0-1", 0..2),
        ("65000-140000", 65_000..140_001),
        ("150000-", 150_000..size),
        ("-10", size - 10..size),
        ("7-999999", 7..size),
    ] {
        let response = play(&ana.with("range", &format!("bytes={asked}")), &id, "").await;
        assert_eq!(response.status(), 206);
        assert_eq!(
            response.headers()["content-range"],
            format!("bytes {}-{}/{size}", range.start, range.end - 1)
        );
        assert!(response.bytes().await.unwrap() == audio[range]);
    }
    for (asked, status) in
        [("bytes=999999-", 416), ("bytes=-0", 416), ("bytes=0-1,5-6", 200), ("seconds=1-2", 200)]
    {
        assert_eq!(play(&ana.with("range", asked), &id, "").await.status(), status, "{asked}");
    }
    let bo = gateway.with("authorization", "Bearer bo-key");
    assert_eq!(play(&bo, &id, "").await.status(), 404);
    assert_ne!(speak(&bo, &audio).await.item_id(), id);
}
