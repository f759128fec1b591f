//! Uploads that are wrong. Each is one capture or a refusal that names its cause.

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

const FILE_PART: &str =
    "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\n";

/// Sends all of a body that claims `length` before it reads anything, as a phone does.
async fn send_raw(gateway: &Client, key: &str, length: usize, body: &[u8]) -> String {
    let mut socket = TcpStream::connect(gateway.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST {VOICE_CAPTURE} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nConnection: close\r\n\
         Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {length}\r\n\r\n"
    );
    socket.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
    if body.len() < length {
        socket.shutdown().await.unwrap();
    }
    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn what_is_not_audio_or_is_too_long_is_refused_and_leaves_nothing() {
    let (gateway, speech, _model) = listening(Setup::new(""), "milk").await;
    let mut random = vec![0; 500_000];
    fastrand::Rng::with_seed(1).fill(&mut random);
    let picture = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/console.png")).unwrap();
    for (audio, status, code, cause) in [
        (Vec::new(), 415, "unsupported_audio", "is empty"),
        (b"Buy milk\n".repeat(500), 415, "unsupported_audio", "is not audio"),
        (random, 415, "unsupported_audio", "The file is"),
        (picture, 415, "unsupported_audio", "The file is"),
        (wav(&[]), 415, "unsupported_audio", "holds no sound"),
        (clip("errand.m4a")[..5000].to_vec(), 415, "unsupported_audio", "is cut short"),
        (clip("hours.flac"), 413, "audio_too_long", "limits.audio_seconds, which is 600"),
    ] {
        let reply = Reply::to(upload(&gateway, VOICE_CAPTURE, &audio, &[])).await;
        assert!(reply.refused(status, code).contains(cause), "{}", reply.body);
    }
    assert!(!gateway.setup.log().contains("ERROR"), "{}", gateway.setup.log());
    let audio = noise(1, 1);
    let with = async |fields| Reply::to(upload(&gateway, VOICE_CAPTURE, &audio, fields)).await;
    with(&[("bucket", "Nowhere")]).await.refused(400, "unknown_bucket");
    assert!(with(&[("split", "maybe")]).await.refused(422, "invalid_request").contains("split"));
    assert!(
        with(&[("file", "again")]).await.refused(422, "invalid_request").contains("two recordings")
    );
    let no_file =
        gateway.request(Method::POST, VOICE_CAPTURE).multipart(Form::new().text("text", "milk"));
    assert!(Reply::to(no_file).await.refused(422, "invalid_request").contains("no recording"));
    let no_item = Reply::to(upload(&gateway, FOLLOW_UP_VOICE, &audio, &[])).await;
    assert!(no_item.refused(422, "invalid_request").contains("inboxItemId"));
    assert!(
        gateway
            .post(VOICE_CAPTURE, &json!({}))
            .await
            .refused(415, "unsupported_audio")
            .contains("multipart")
    );

    assert_eq!(
        (gateway.items().await.len(), stored_parts(&gateway.setup), speech.0.received().len()),
        (0, 0, 0)
    );
}

#[tokio::test]
async fn a_header_that_lies_about_the_length_is_not_believed() {
    let (gateway, _speech, _model) = listening(Setup::new(""), "milk").await;
    for claimed in [u32::MAX, 0x7fff_0000, 64_000] {
        let mut audio = noise(1, 1);
        audio[4..8].copy_from_slice(&claimed.saturating_add(36).to_le_bytes());
        audio[40..44].copy_from_slice(&claimed.to_le_bytes());
        let item = gateway.item(speak(&gateway, &audio).await.item_id()).await;
        assert!(
            (item["audio"]["seconds"].as_f64().unwrap() - 1.0).abs() < 0.1,
            "{claimed}: {item}"
        );
    }
    for name in ["errand.mp3", "errand.webm"] {
        let item = gateway.item(speak(&gateway, &clip(name)[..4000]).await.item_id()).await;
        assert!((0.5..1.5).contains(&item["audio"]["seconds"].as_f64().unwrap()), "{name}: {item}");
    }
}

#[tokio::test]
async fn a_client_that_is_still_sending_can_read_its_refusal() {
    let setup = Setup::new("limits.audio_bytes = 4194304").env("AGUI_API_KEY", "k");
    let (gateway, _speech, _model) = listening(setup, "milk").await;
    let form = |audio: &[u8]| [FILE_PART.as_bytes(), audio, b"\r\n--b--\r\n"].concat();
    let (large, small) = (form(&vec![0; 30_000_000]), form(&noise(1, 1)));
    let no_boundary = vec![b'-'; 4_000_000];
    for (key, length, body, code) in [
        ("k", large.len(), &large[..], "limits.audio_bytes, which is 4194304"),
        ("wrong", large.len(), &large, "unauthorized"),
        ("k", 20_000, &small[..20_000], "cut short"),
        ("k", no_boundary.len(), &no_boundary, "too much besides its recording"),
    ] {
        let response = send_raw(&gateway, key, length, body).await;
        assert!(response.contains(code), "{response}");
    }
    assert!(!send_raw(&gateway, "k", small.len(), &small[..20_000]).await.contains("200 OK"));
    assert_eq!(stored_parts(&gateway.setup), 0);
    assert!(send_raw(&gateway, "k", small.len(), &small).await.contains("RUN_FINISHED"));
}
