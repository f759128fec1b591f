//! From a recording to a filed item.

use super::*;

#[tokio::test]
async fn each_format_is_known_by_its_bytes_filed_and_given_back_unchanged() {
    let (gateway, speech, _model) = listening(Setup::new(""), " Pay the bill.\n").await;
    for (name, content_type) in ERRANDS {
        let stream = speak(&gateway, &clip(name)).await;
        let id = stream.item_id();
        assert_eq!(
            names(&stream, "STEP_STARTED", "stepName"),
            ["Perception", "Orchestrator", "Classifier"]
        );
        assert_eq!(
            *stream.custom("TRANSCRIBED"),
            json!({"inboxItemId": id, "text": "Pay the bill."})
        );
        assert_eq!(stream.text(), "Filed → Admin (0.90)");

        let item = gateway.item(id).await;
        assert_eq!([&item["rawText"], &item["source"]], ["Pay the bill.", "voice"]);
        assert_eq!(item["audio"]["contentType"], content_type);
        assert!((item["audio"]["seconds"].as_f64().unwrap() - 2.05).abs() < 0.1, "{name}: {item}");
        assert_eq!(play(&gateway, id, "").await.headers()["content-type"], content_type);
        assert_plays(&gateway, id, &clip(name)).await;
        let (_, sent) = speech.0.received().pop().unwrap();
        assert!(memchr::memmem::find(&sent, &clip(name)).is_some());
    }
}

#[tokio::test]
async fn each_route_asks_by_the_event_that_its_build_knows() {
    let (gateway, _speech, _model) = listening(Setup::new(""), "unsure").await;
    let current = [("protocolVersion", "1.0")];
    for (seed, path, fields, event) in [
        (1, VOICE_CAPTURE, &[][..], "HITL_REQUIRED"),
        (2, CAPTURE_VOICE, &[], "MISUNDERSTOOD"),
        (3, CAPTURE_VOICE, &current, "HITL_REQUIRED"),
    ] {
        let stream = send(&gateway, path, &noise(seed, 1), fields).await;
        assert_eq!(
            (customs(&stream), stream.end()),
            (vec!["TRANSCRIBED".into(), event.into()], "interrupt")
        );
        assert_eq!(stream.snapshot()[0]["content"], "unsure");
    }
    let typed = async |body| gateway.open("/api/capture", &body).await.finish().await;
    assert_eq!(
        customs(&typed(json!({"text": "unsure"})).await),
        ["HITL_REQUIRED", "MISUNDERSTOOD"]
    );
    assert_eq!(
        customs(&typed(json!({"text": "unsure", "protocolVersion": "1.0"})).await),
        ["HITL_REQUIRED"]
    );

    // A retry by another build must not be shown the first one's event.
    assert_eq!(customs(&send(&gateway, CAPTURE_VOICE, &noise(1, 1), &[]).await), ["MISUNDERSTOOD"]);
    gateway.run(&mobile(1, "unsure too")).await;
    assert_eq!(
        customs(&typed(json!({"text": "unsure too"})).await),
        ["HITL_REQUIRED", "MISUNDERSTOOD"]
    );
    assert_eq!(gateway.items().await.len(), 6);
}

#[tokio::test]
async fn the_same_upload_is_one_capture_unless_its_client_says_that_it_is_new() {
    let (gateway, speech, _model) = listening(Setup::new(""), "milk").await;
    let audio = noise(1, 1);
    let all = futures_util::future::join_all((0..4).map(|_| speak(&gateway, &audio))).await;
    assert!(all.iter().all(|stream| stream.events == all[0].events));
    assert_eq!((speech.0.received().len(), stored_parts(&gateway.setup)), (1, 1));

    let keyed = gateway.with("idempotency-key", "a");
    let second = speak(&keyed, &audio).await;
    assert_ne!(second.item_id(), all[0].item_id());
    assert_eq!(speak(&keyed, &audio).await.item_id(), second.item_id());
    Reply::to(upload(&keyed, VOICE_CAPTURE, &noise(2, 1), &[]))
        .await
        .refused(422, "idempotency_key_reused");

    gateway.delete(second.item_id()).await;
    assert_eq!(speak(&gateway, &audio).await.bucket(), Some("Admin"));
}

#[tokio::test]
async fn speech_follows_directions_and_is_split_by_default() {
    let text = "People: Bo got a dog. Admin: pay the rent.";
    let (gateway, _speech, _model) = listening(Setup::new(""), text).await;
    let split = speak(&gateway, &noise(1, 1)).await;
    assert_eq!(split.text(), "Filed → People, Admin");
    assert_eq!(split.custom("TRANSCRIBED")["text"], text);
    let whole =
        send(&gateway, VOICE_CAPTURE, &noise(2, 1), &[("split", "False"), ("bucket", "")]).await;
    assert_eq!(customs(&whole), ["TRANSCRIBED", "CLASSIFIED"]);
    let given =
        send(&gateway, VOICE_CAPTURE, &noise(3, 1), &[("bucket", "ideas"), ("thread_id", "t")])
            .await;
    assert_eq!(given.text(), "Filed → Ideas (0.85)");
    let thread = gateway.get("/api/agent/capture/threads/t").await.ok();
    assert_eq!([&thread["messages"][0]["role"], &thread["messages"][0]["content"]], ["user", text]);

    let dictating = gateway.with("x-capture-source", "voice");
    let dictated = dictating.open("/api/capture", &json!({"text": text})).await.finish().await;
    let item = gateway.item(dictated.item_id()).await;
    assert_eq!(
        (&item["source"], &item["audio"], &item["split"]["index"]),
        (&json!("voice"), &Value::Null, &json!(1))
    );
}

#[tokio::test]
async fn a_recording_with_no_speech_is_kept_unresolved() {
    let (gateway, speech, model) = listening(Setup::new(""), "[BLANK_AUDIO]").await;
    let stream = speak(&gateway, &noise(1, 1)).await;
    assert_eq!(customs(&stream), ["UNRESOLVED"]);
    assert_eq!(stream.text(), "No speech was heard. The recording is kept in the inbox.");
    let item = gateway.item(stream.item_id()).await;
    assert_eq!(
        [&item["status"], &item["rawText"], &item["title"]],
        ["unresolved", "", "Recording with no speech"]
    );
    assert_eq!(speak(&gateway, &noise(1, 1)).await.item_id(), stream.item_id());
    assert_eq!((speech.0.received().len(), model.calls().len()), (1, 0));
    assert_eq!(gateway.respond(stream.item_id(), "Ideas").await.bucket(), Some("Ideas"));
}

#[tokio::test]
async fn one_that_could_not_be_transcribed_is_kept_and_tried_again_when_it_is_sent_again() {
    let setup = Setup::new("").env("AGUI_SPEECH_KEY", "a-secret");
    let (gateway, speech, _model) = listening(setup, "").await;
    let audio = noise(1, 1);
    for (status, reply, cause, requests) in [
        (401, json!({"error": "a-secret is wrong"}), "the speech server refused speech.key", 1),
        (200, json!({"words": []}), "the speech server's reply holds no transcript", 2),
        (503, json!({}), "the speech server answered with HTTP 503", 5),
    ] {
        speech.0.answer(status, reply);
        let stream = speak(&gateway, &audio).await;
        assert_eq!(
            (customs(&stream), speech.0.received().len()),
            (vec!["UNRESOLVED".into()], requests)
        );
        assert!(stream.text().contains(cause));
        assert_eq!(gateway.item(stream.item_id()).await["transcriptionError"], cause);
        assert_plays(&gateway, stream.item_id(), &audio).await;
    }
    assert_eq!(speech.0.received()[0].0["authorization"], "Bearer a-secret");
    assert!(!gateway.setup.log().contains("a-secret"));

    speech.hears("milk");
    let filed = speak(&gateway, &audio).await;
    assert_eq!((filed.bucket(), &speak(&gateway, &audio).await), (Some("Admin"), &filed));
    let [item] = &gateway.items().await[..] else { panic!("it is not one capture") };
    assert_eq!((&item["rawText"], &item["transcriptionError"]), (&json!("milk"), &Value::Null));
}

#[tokio::test]
async fn what_its_user_does_during_transcription_stands() {
    let (gateway, speech, _model) = listening(Setup::new(""), "milk").await;
    speech.0.hold(true);
    let (mut runs, mut ids) = (Vec::new(), Vec::new());
    for seed in 0..3 {
        runs.push(Live::open(upload(&gateway, VOICE_CAPTURE, &noise(seed, 1), &[])).await);
        ids.push(gateway.items().await[0]["id"].as_str().unwrap().to_owned());
    }
    speech.0.until(3).await;
    assert_eq!(gateway.capture("typed meanwhile").await.bucket(), Some("Admin"));
    gateway.recategorize(&ids[0], "Ideas").await.ok();
    gateway.cancel(&runs[1].stream.run).await;
    gateway.delete(&ids[2]).await;
    speech.0.hold(false);

    let mut ends = Vec::new();
    for run in runs {
        ends.push(run.finish().await.end().to_owned());
    }
    assert_eq!(ends, ["success", "cancelled", "deleted"]);
    let filed = gateway.item(&ids[0]).await;
    assert_eq!([&filed["rawText"], &filed["classificationMeta"]["bucket"]], ["milk", "Ideas"]);
    assert_eq!(gateway.item(&ids[1]).await["status"], "unresolved");
    assert_eq!(stored_parts(&gateway.setup), 2);
}

#[tokio::test]
async fn transcribing_alone_keeps_nothing() {
    let (gateway, speech, _model) = listening(Setup::new(""), "Hello.").await;
    let audio = clip("errand.webm");
    let request = || {
        let part = Part::bytes(audio.clone()).file_name("recording.webm").mime_str("audio/webm");
        gateway
            .request(Method::POST, "/api/transcribe")
            .multipart(Form::new().part("audio", part.unwrap()))
    };
    assert_eq!(
        Reply::to(request()).await.ok(),
        json!({"text": "Hello.", "size": audio.len(), "type": "audio/webm"})
    );
    assert_eq!((gateway.items().await.len(), stored_parts(&gateway.setup)), (0, 0));
    speech.0.answer(400, json!({}));
    Reply::to(request()).await.refused(503, "transcription_failed");
}

#[tokio::test]
async fn the_terminal_client_sends_a_recording() {
    let (gateway, _speech, _model) = listening(Setup::new(""), "Pay the \u{1b}[2Jbill.").await;
    std::fs::write(gateway.setup.path("a note.m4a"), clip("errand.m4a")).unwrap();
    let capture =
        async |file| gateway.setup.run(&["capture", "--url", &gateway.url, "--audio", file]).await;
    assert_eq!(
        capture("a note.m4a").await.stdout,
        "“Pay the \u{fffd}[2Jbill.”\nFiled → Admin (0.90)\n".as_bytes()
    );
    for (file, cause) in
        [("gateway.toml", "The file is empty"), ("missing.wav", "cannot read missing.wav")]
    {
        let output = capture(file).await;
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn a_field_that_a_form_leaves_empty_counts_as_absent() {
    let (gateway, ..) = listening(Setup::new(""), "milk").await;
    let fields = ["threadId", "runId", "bucket", "split", "stream"].map(|name| (name, ""));
    let stream = send(&gateway, VOICE_CAPTURE, &noise(1, 1), &fields).await;
    assert_eq!(stream.bucket(), Some("Admin"));
}
