//! Spoken captures and answers.

mod answers;
mod captures;
mod keeping;
mod refusals;
#[cfg(feature = "whisper")]
mod whisper;

use reqwest::{
    Method, RequestBuilder,
    multipart::{Form, Part},
};

use crate::support::*;

const VOICE_CAPTURE: &str = "/api/voice-capture";
const CAPTURE_VOICE: &str = "/api/capture/voice";
const FOLLOW_UP_VOICE: &str = "/api/capture/follow-up/voice";
const QUICK: &str = "runs = { lease_seconds = 1, drain_seconds = 0.2 }";
/// The same errand, as phones and browsers encode it.
const ERRANDS: [(&str, &str); 7] = [
    ("errand.m4a", "audio/mp4"),
    ("errand-fragmented.mp4", "audio/mp4"),
    ("errand.mp3", "audio/mpeg"),
    ("errand.ogg", "audio/ogg"),
    ("errand.webm", "audio/webm"),
    ("errand.wav", "audio/wav"),
    ("errand-floats.wav", "audio/wav"),
];

pub fn clip(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/audio/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// 16-bit samples at 16 kHz.
fn wav(samples: &[u8]) -> Vec<u8> {
    let length = samples.len() as u32;
    let format = [16, 0x0001_0001, 16_000, 32_000, 0x0010_0002].map(u32::to_le_bytes).concat();
    let (all, data) = ((length + 36).to_le_bytes(), length.to_le_bytes());
    [b"RIFF", &all[..], b"WAVEfmt ", &format, b"data", &data, samples].concat()
}

/// A recording that is like no other with another seed.
fn noise(seed: u64, seconds: usize) -> Vec<u8> {
    let mut samples = vec![0; 32_000 * seconds];
    fastrand::Rng::with_seed(seed).fill(&mut samples);
    wav(&samples)
}

/// Labelled as the mobile app labels it, whatever it is.
pub fn upload(
    client: &Client,
    path: &str,
    audio: &[u8],
    fields: &[(&str, &str)],
) -> RequestBuilder {
    let file = Part::bytes(audio.to_vec()).file_name("voice-capture.m4a").mime_str("audio/m4a");
    let form =
        fields.iter().fold(Form::new().part("file", file.unwrap()), |form, (name, value)| {
            form.text(name.to_string(), value.to_string())
        });
    client.request(Method::POST, path).multipart(form)
}

pub async fn send(client: &Client, path: &str, audio: &[u8], fields: &[(&str, &str)]) -> Stream {
    Live::open(upload(client, path, audio, fields)).await.finish().await
}

pub async fn speak(client: &Client, audio: &[u8]) -> Stream {
    send(client, VOICE_CAPTURE, audio, &[]).await
}

async fn play(client: &Client, item: &str, query: &str) -> reqwest::Response {
    let path = format!("/api/inbox/{item}/audio{query}");
    client.request(Method::GET, &path).send().await.unwrap()
}

pub async fn assert_plays(client: &Client, item: &str, audio: &[u8]) {
    assert!(play(client, item, "").await.bytes().await.unwrap() == audio);
}

fn names(stream: &Stream, kind: &str, field: &str) -> Vec<String> {
    stream.all(kind).iter().map(|event| event[field].as_str().unwrap().to_owned()).collect()
}

fn customs(stream: &Stream) -> Vec<String> {
    names(stream, "CUSTOM", "name")
}

fn stored_parts(setup: &Setup) -> i64 {
    setup.query("SELECT count(*) FROM agui_documents WHERE kind LIKE '%audio'")
}

/// A transcription server that hears the same in every recording.
pub struct Speech(Receiver);

impl Speech {
    fn hears(&self, text: &str) {
        self.0.answer(200, json!({"text": text}));
    }
}

pub async fn listening(setup: Setup, text: &str) -> (Gateway, Speech, MockModel) {
    let (speech, model) =
        (Receiver::start(200, json!({"text": text})).await, MockModel::start().await);
    let setup = setup.env("AGUI_SPEECH_URL", &speech.url).env("AGUI_SPEECH_NAME", "listener");
    (setup.with_model(&model).start().await, Speech(speech), model)
}
