//! A transcription server with OpenAI's API.

use std::{
    io::{Seek, Write},
    time::Duration,
};

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use reqwest::{
    Client, Response,
    multipart::{Form, Part},
};
use serde::Deserialize;
use url::Url;

use super::{Clip, Format, ServerSettings, Transcriber, TranscriptionError};
use crate::{
    diagnosis::Diagnosis,
    ids::UserId,
    model::{Credentials, Denial, Redactor, Rejection, operation_url},
    outbound, telemetry,
};

/// Ten minutes of speech are about 10 KiB.
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const RETRIES: usize = 2;
const DIAGNOSIS_WAIT: Duration = Duration::from_secs(60);

pub struct Server {
    client: Client,
    url: Url,
    credentials: Credentials,
    name: String,
    language: Option<String>,
}

/// A failure's message is safe to show. The string inside is the reason, for the operator only.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the speech server could not be reached")]
    Unreachable(String),
    #[error("the speech server did not answer within speech.timeout_seconds")]
    TooSlow,
    #[error("the speech server refused speech.key")]
    WrongKey(String),
    #[error("the speech server {0}")]
    Denied(Denial, String),
    #[error("the gateway could not sign in to the speech server")]
    SignIn(String),
    #[error("the speech server answered with HTTP {0}")]
    Status(u16, String),
    #[error("the speech server's reply holds no transcript")]
    Unusable,
    #[error("it could not be read from its temporary file")]
    Io(#[from] std::io::Error),
}

impl Failure {
    fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Status(408 | 429 | 500.., _))
    }

    fn reason(&self) -> Option<&str> {
        match self {
            Self::Unreachable(reason)
            | Self::WrongKey(reason)
            | Self::Denied(_, reason)
            | Self::SignIn(reason)
            | Self::Status(_, reason) => Some(reason),
            _ => None,
        }
    }

    fn advice(&self) -> String {
        let advice = match self {
            Self::WrongKey(_) => return Denial::WrongKey.advice("speech"),
            Self::Denied(denial, _) => return denial.advice("speech"),
            Self::Unreachable(_) => "check speech.url, and that the server is running",
            Self::TooSlow => "raise speech.timeout_seconds",
            Self::SignIn(_) => "check speech.identity; \"developer\" needs `az login`",
            Self::Status(408 | 429 | 500.., _) => "wait, or look at the server's own log",
            Self::Status(..) | Self::Unusable => {
                "check speech.name, speech.language, and speech.url, which often ends in /v1"
            }
            Self::Io(_) => "check that the temporary folder can be written",
        };
        advice.to_owned()
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() { Self::TooSlow } else { Self::Unreachable(outbound::cause(error)) }
    }
}

impl Server {
    pub fn new(settings: ServerSettings, language: Option<String>) -> anyhow::Result<Self> {
        let url = operation_url(&settings.url, "/audio/transcriptions");
        Ok(Self {
            client: outbound::client_for(&url).timeout(settings.timeout).build()?,
            credentials: settings.credentials,
            url,
            name: settings.name,
            language,
        })
    }

    /// Sends it a second of silence.
    pub async fn diagnose(&self) -> Diagnosis {
        let asked = async { self.ask(&silence()?).await };
        match tokio::time::timeout(DIAGNOSIS_WAIT, asked).await {
            Ok(Ok(_)) => Diagnosis::sound(format!("{} transcribed a recording", self.name)),
            Ok(Err(failure)) => {
                Diagnosis::broken(&failure, failure.advice()).because(failure.reason())
            }
            Err(_) => Diagnosis::broken("it did not answer within a minute", "look at its own log"),
        }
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
        let headers = self.credentials.headers(&self.url).await.map_err(Failure::SignIn)?;
        let request = self.client.post(self.url.clone()).headers(headers.clone());
        let request = request.headers(telemetry::trace_headers());
        let response = request.multipart(form.part("file", audio)).send().await?;
        if response.status().is_success() {
            return text_of(response).await;
        }
        let rejection = Rejection::of_response(response).await;
        let reason = rejection.reason(&Redactor::new(&headers, &self.url, std::iter::empty()));
        Err(match rejection.denial(&self.credentials) {
            Some(Denial::WrongKey) => Failure::WrongKey(reason),
            Some(denial) => Failure::Denied(denial, reason),
            None => Failure::Status(rejection.status, reason),
        })
    }
}

/// One second, as a WAV file of 16 kHz, 16 bits and one channel.
fn silence() -> std::io::Result<Clip> {
    const BYTES: u32 = 32_000;
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let format = words(&[16, 0x0001_0001, 16_000, BYTES, 0x0010_0002]);
    let (whole, data) = (words(&[36 + BYTES]), words(&[BYTES]));
    let mut file = tempfile::tempfile()?;
    file.write_all(&[&b"RIFF"[..], &whole, b"WAVEfmt ", &format, b"data", &data].concat())?;
    file.set_len((44 + BYTES).into())?;
    Ok(Clip { file, format: Format::Wav })
}

async fn text_of(mut response: Response) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Reply {
        text: String,
    }
    let mut body = Vec::new();
    if !outbound::read_body(&mut response, MAX_REPLY_BYTES, &mut body).await? {
        return Err(Failure::Unusable);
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
            .inspect_err(|it| tracing::warn!(reason = it.reason(), advice = it.advice(), "{it}"))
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
