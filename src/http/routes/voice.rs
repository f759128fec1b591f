//! Spoken captures and answers, and transcription on its own.

use axum::{Json, extract::State, response::Response};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    capture::RepeatHeaders,
    outcome::{Answered, reply},
};
use crate::{
    admit::{Source, Submission},
    agents::capture,
    http::{
        ApiError, App,
        stream::Streamed,
        upload::{Audio, Recorded},
    },
    protocol::{Dialect, RunInput},
    question::Cue,
    recording::Upload,
    store::new_id,
};

/// MP4 with AAC, WAV, MP3, FLAC, or Opus in WebM or Ogg. Its bytes decide, and not its label.
#[derive(Default, Deserialize, Serialize, ToSchema)]
#[schema(value_type = String, format = Binary)]
struct AudioFile(());

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct VoiceCapture {
    #[schema(required)]
    file: AudioFile,
    thread_id: String,
    run_id: String,
    protocol_version: Option<String>,
    /// File it there, with no classifier.
    bucket: Option<String>,
    /// Whether it may become several items. It may by default.
    #[serde(deserialize_with = "checkbox")]
    split: Option<bool>,
    /// When it was said, which "tomorrow" is counted from. The default is now.
    #[schema(format = DateTime)]
    captured_at: Option<String>,
    /// Where it was said. The default is the user's zone.
    time_zone: Option<String>,
    /// False waits for the run, and replies with its result as JSON.
    #[serde(deserialize_with = "checkbox")]
    stream: Option<bool>,
}

fn checkbox<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    match &*String::deserialize(deserializer)?.trim().to_lowercase() {
        "true" | "1" | "on" | "yes" => Ok(Some(true)),
        "false" | "0" | "off" | "no" => Ok(Some(false)),
        _ => Err(de::Error::custom("expected true or false")),
    }
}

/// Capture a recording. With no `protocolVersion`, a question comes as `HITL_REQUIRED`.
#[utoipa::path(
    post, path = "/api/voice-capture", tag = "voice", params(RepeatHeaders),
    request_body(content = VoiceCapture, content_type = "multipart/form-data"), responses(Answered)
)]
pub async fn voice_capture(
    State(app): State<App>,
    Recorded { submission, audio, fields }: Recorded<VoiceCapture>,
) -> Result<Response, ApiError> {
    let VoiceCapture {
        thread_id,
        run_id,
        protocol_version,
        bucket,
        split,
        captured_at,
        time_zone,
        stream,
        ..
    } = fields;
    let mut input = RunInput { thread_id, run_id, protocol_version, ..RunInput::default() };
    input.invent_missing_ids(new_id);
    let props = json!({"bucket": bucket, "split": split, "capturedAt": captured_at, "timeZone": time_zone, "stream": stream});
    let body = json!({"forwardedProps": props});
    admit(&app, submission, audio, &input, &body).await
}

/// Capture a recording. With no `protocolVersion`, a question comes as `MISUNDERSTOOD`.
#[utoipa::path(
    post, path = "/api/capture/voice", tag = "voice", params(RepeatHeaders),
    request_body(content = VoiceCapture, content_type = "multipart/form-data"), responses(Answered)
)]
pub async fn capture_voice(
    app: State<App>,
    mut recorded: Recorded<VoiceCapture>,
) -> Result<Response, ApiError> {
    if Dialect::declared_by(recorded.fields.protocol_version.as_deref()) == Dialect::Legacy {
        recorded.submission.cue = Cue::Words;
    }
    voice_capture(app, recorded).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VoiceFollowUp {
    #[schema(required)]
    #[serde(default)]
    #[expect(dead_code, reason = "it describes the part that `Recorded` takes out")]
    file: AudioFile,
    inbox_item_id: String,
}

/// Answer a question in spoken words. Any further question comes as `MISUNDERSTOOD`.
#[utoipa::path(
    post, path = "/api/capture/follow-up/voice", tag = "voice", params(RepeatHeaders),
    request_body(content = VoiceFollowUp, content_type = "multipart/form-data"), responses(Streamed)
)]
pub async fn follow_up_voice(
    State(app): State<App>,
    Recorded { submission, audio, fields }: Recorded<VoiceFollowUp>,
) -> Result<Response, ApiError> {
    // No two recordings are alike, so the same one again is surely a repeat.
    let submission = Submission { cue: Cue::Words, names_its_run: true, ..submission };
    let body = json!({"inboxItemId": fields.inbox_item_id});
    let input = RunInput { run_id: new_id(), ..RunInput::default() };
    admit(&app, submission, audio, &input, &body).await
}

async fn admit(
    app: &App,
    submission: Submission,
    Audio { clip, length, sha256, .. }: Audio,
    input: &RunInput,
    body: &Value,
) -> Result<Response, ApiError> {
    let (store, user) = (&app.services.engine.store, &submission.user.clone());
    let upload = Upload::store(store, user, clip, length, sha256).await?;
    let recording = upload.recording.clone();
    let submission = Submission { source: Source::Recorded(upload.into()), ..submission };
    let follow = app.services.admitter.run(&submission, capture::AGENT, input, body).await;
    // No item takes the recording of a repeated or refused request, so it is removed here.
    recording.remove_if_unowned(store, user).await;
    reply(app, user, follow?, body["forwardedProps"]["stream"].as_bool()).await
}

#[derive(Deserialize, ToSchema)]
pub struct Dictation {
    #[schema(required)]
    #[serde(default)]
    #[expect(dead_code, reason = "it describes the part that `Recorded` takes out")]
    audio: AudioFile,
}

#[derive(Serialize, ToSchema)]
pub struct Transcription {
    /// Empty if there was no speech.
    text: String,
    /// Of the file, in bytes.
    size: usize,
    /// The media type that it was sent with.
    r#type: String,
}

/// Transcribe a recording and keep nothing, as CopilotKit's microphone button asks.
#[utoipa::path(
    post, path = "/api/transcribe", tag = "voice",
    request_body(content = Dictation, content_type = "multipart/form-data"),
    responses((status = 200, description = "What was said", body = Transcription))
)]
pub async fn transcribe(
    State(app): State<App>,
    Recorded { submission, audio, .. }: Recorded<Dictation>,
) -> Result<Json<Transcription>, ApiError> {
    let r#type = audio.label.unwrap_or_else(|| audio.clip.format.content_type().to_owned());
    let text = app.services.transcriber.transcribe(&submission.user, audio.clip, &[]).await?;
    Ok(Json(Transcription { text, size: audio.bytes, r#type }))
}
