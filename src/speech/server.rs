//! A transcription server with OpenAI's API.

use std::{io::Seek, time::Duration};

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use reqwest::{
    Client, Response, StatusCode,
    header::HeaderMap,
    multipart::{Form, Part},
};
use serde::Deserialize;
use url::Url;

use super::{Clip, ServerSettings, Transcriber, TranscriptionError};
use crate::{
    ids::UserId,
    model::{KeyHeader, operation_url},
    outbound, telemetry,
};

/// Ten minutes of speech are about 10 KiB.
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const RETRIES: usize = 2;

pub struct Server {
    client: Client,
    url: Url,
    headers: HeaderMap,
    name: String,
    language: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the speech server could not be reached")]
    Unreachable,
    #[error("the speech server did not answer within speech.timeout_seconds")]
    TooSlow,
    #[error("the speech server refused speech.key")]
    WrongKey,
    #[error("the speech server answered with HTTP {}", .0.as_u16())]
    Status(StatusCode),
    #[error("the speech server's reply holds no transcript")]
    Unusable,
    #[error("it could not be read from its temporary file")]
    Io(#[from] std::io::Error),
}

impl Failure {
    fn may_pass(&self) -> bool {
        match self {
            Self::Status(status) => {
                status.is_server_error() || matches!(status.as_u16(), 408 | 429)
            }
            other => matches!(other, Self::Unreachable),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::TooSlow;
        }
        tracing::warn!(cause = outbound::cause(error), "could not reach the speech server");
        Self::Unreachable
    }
}

impl Server {
    pub fn new(settings: ServerSettings, language: Option<String>) -> anyhow::Result<Self> {
        let url = operation_url(&settings.url, "/audio/transcriptions");
        Ok(Self {
            client: outbound::client_for(&url).timeout(settings.timeout).build()?,
            headers: KeyHeader::usual_for(&url).with(settings.key.as_ref())?,
            url,
            name: settings.name,
            language,
        })
    }

    async fn ask(&self, Clip { file, format }: &Clip) -> Result<String, Failure> {
        let mut file = file.try_clone()?;
        file.rewind()?;
        let length = file.metadata()?.len();
        // OpenAI tells the format from the name.
        let audio = Part::stream_with_length(tokio::fs::File::from_std(file), length)
            .file_name(format!("recording.{}", format.extension()))
            .mime_str(format.content_type())?;
        let mut form = Form::new().text("model", self.name.clone()).text("response_format", "json");
        if let Some(language) = &self.language {
            form = form.text("language", language.clone());
        }
        let request = self.client.post(self.url.clone()).headers(self.headers.clone());
        let request = request.headers(telemetry::trace_headers());
        let response = request.multipart(form.part("file", audio)).send().await?;
        match response.status() {
            status if status.is_success() => text_of(response).await,
            StatusCode::UNAUTHORIZED => Err(Failure::WrongKey),
            status => Err(Failure::Status(status)),
        }
    }
}

async fn text_of(mut response: Response) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Reply {
        text: String,
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(Failure::Unusable);
        }
    }
    let Reply { text } = serde_json::from_slice(&body).map_err(|_| Failure::Unusable)?;
    Ok(text)
}

/// Whether `text` is more than the note by which Whisper describes a sound: `[BLANK_AUDIO]`, `(wind)`.
fn has_words(text: &str) -> bool {
    let mut unbracketed = text.split(['[', ']', '(', ')']).step_by(2);
    unbracketed.any(|part| part.contains(char::is_alphanumeric))
}

#[async_trait]
impl Transcriber for Server {
    /// It is sent no prompt of likely words, since servers give a prompt back for silence.
    async fn transcribe(
        &self,
        _: &UserId,
        clip: Clip,
        _: &[&str],
    ) -> Result<String, TranscriptionError> {
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500));
        let text = (|| self.ask(&clip))
            .retry(backoff.with_jitter().with_max_times(RETRIES))
            .when(Failure::may_pass)
            .await
            .map_err(|failure| TranscriptionError(failure.to_string()))?;
        Ok(if has_words(&text) { text.trim().to_owned() } else { String::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_of_a_sound_is_no_speech() {
        for text in ["", " [BLANK_AUDIO]\n", "(wind blowing) [Music]", "♪ ..."] {
            assert!(!has_words(text), "{text}");
        }
        for text in ["2", "(coughs) Call Bo", "買い物"] {
            assert!(has_words(text), "{text}");
        }
    }
}
