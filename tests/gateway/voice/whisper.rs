//! The embedded model, on clips that a speech synthesiser spoke.

use super::*;

/// With no model for chat and no server for speech, as a newcomer starts it.
async fn embedded(config: &str) -> Gateway {
    Setup::new(config).with_downloads().start().await
}

fn words(text: &Value) -> String {
    text.as_str().unwrap().to_lowercase().replace(['.', ','], "")
}

#[tokio::test]
async fn without_its_model_a_recording_is_kept_and_nothing_is_fetched_before_one_comes() {
    let mirror = Receiver::start(404, json!({})).await;
    let setup = Setup::new(&format!("encoder.mirror = '{}'", mirror.url));
    let home = setup.path("home").display().to_string();
    let gateway = setup.env("HOME", &home).start().await;
    assert_eq!(
        (gateway.capture("Admin: milk").await.end(), mirror.received().len()),
        ("success", 0)
    );

    mirror.hold(true);
    let waiting = Live::open(upload(&gateway, VOICE_CAPTURE, &clip("errand.ogg"), &[])).await;
    mirror.until(1).await;
    assert_eq!(gateway.items().await[0]["status"], "processing");
    assert_eq!(gateway.capture("Admin: eggs").await.end(), "success");
    mirror.hold(false);

    let stream = waiting.finish().await;
    assert!(stream.text().contains("the speech model is unavailable"), "{}", stream.text());
    assert!(gateway.setup.log().contains("cannot download tokenizer.json"));
    assert_plays(
        &gateway,
        stream.custom("UNRESOLVED")["inboxItemId"].as_str().unwrap(),
        &clip("errand.ogg"),
    )
    .await;
}

#[tokio::test]
#[ignore = "needs Whisper, which it downloads"]
async fn speech_is_filed_in_every_format_and_silence_is_given_no_words() {
    let gateway = embedded("").await;
    for (name, _) in ERRANDS {
        let stream = speak(&gateway, &clip(name)).await;
        assert_eq!(
            words(&stream.custom("TRANSCRIBED")["text"]),
            "pay the electricity bill",
            "{name}"
        );
        assert_eq!(stream.bucket(), Some("Admin"));
    }
    let beeps = (0..48_000).flat_map(|step| {
        let level = if step / 4000 % 3 == 1 { 8000.0 } else { 0.0 };
        ((level * (step as f32 * 0.3).sin()) as i16).to_le_bytes()
    });
    for audio in [wav(&[0; 96_000]), noise(1, 3), wav(&beeps.collect::<Vec<_>>())] {
        assert_eq!(customs(&speak(&gateway, &audio).await), ["UNRESOLVED"]);
    }
    let asked = gateway.capture("pottery").await;
    let fields = [("inbox_item_id", asked.item_id())];
    let answered = send(&gateway, FOLLOW_UP_VOICE, &clip("answer.m4a"), &fields).await;
    assert_eq!(answered.bucket(), Some("Projects"), "{:?}", answered.custom("TRANSCRIBED"));
}

#[tokio::test]
#[ignore = "needs Whisper, which it downloads"]
async fn a_long_recording_is_heard_whole_after_a_kill_and_lets_a_short_one_pass() {
    let gateway = embedded(QUICK).await;
    let request = upload(&gateway, VOICE_CAPTURE, &clip("long.ogg"), &[("split", "false")]);
    let run = Live::open(request).await.stream.run;
    let gateway = gateway.restart().await;
    let long = gateway.rejoin(&run).await;
    eventually("the model", async || {
        gateway.setup.log().contains("speech is transcribed by").then_some(())
    })
    .await;

    speak(&gateway, &clip("errand.ogg")).await;
    assert_eq!(gateway.items().await[1]["rawText"], "");
    let heard = words(&long.finish().await.custom("TRANSCRIBED")["text"]);
    for phrase in [
        "car insurance",
        "coffee with",
        "green roof",
        "kitchen renovation",
        "dentist appointment",
        "allergic to peanuts",
        "want to buy",
    ] {
        assert_eq!(heard.matches(phrase).count(), 1, "{phrase}: {heard}");
    }
}

#[tokio::test]
#[ignore = "needs Whisper, which it downloads"]
async fn a_sentence_that_is_said_over_and_over_is_written_each_time() {
    let gateway = embedded("").await;
    let stream = speak(&gateway, &clip("again.ogg")).await;
    let heard = words(&stream.custom("TRANSCRIBED")["text"]);
    assert_eq!(heard.matches("car insurance").count(), 3, "{heard}");
}
