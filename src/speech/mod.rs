//! Audio to text, by the embedded Whisper or by a transcription server. It needs no run.

mod decode;
mod format;
mod server;
#[cfg(feature = "whisper")]
mod whisper;

use std::{fs::File, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use url::Url;

pub use decode::{AudioError, inspect};
pub use format::Format;

use crate::{diagnosis::Diagnosis, ids::UserId, model::Credentials};

#[derive(Clone)]
pub struct Settings {
    /// Without one, the embedded model transcribes.
    pub server: Option<ServerSettings>,
    pub embedded: EmbeddedSettings,
    /// An ISO 639-1 code. Without one, each recording's language is found from its speech.
    pub language: Option<String>,
}

#[derive(Clone)]
pub struct ServerSettings {
    pub url: Url,
    pub name: String,
    pub credentials: Credentials,
    /// For one request.
    pub timeout: Duration,
}

#[derive(Clone)]
#[cfg_attr(not(feature = "whisper"), expect(dead_code))]
pub struct EmbeddedSettings {
    pub size: Size,
    /// Holds the model's files, so that nothing is downloaded.
    pub folder: Option<PathBuf>,
    pub mirror: String,
    /// How many passages are transcribed at once.
    pub threads: usize,
}

/// Which Whisper is embedded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Size {
    Tiny,
    #[default]
    Base,
    Small,
}

/// Audio that has been [inspected](inspect), in a file so that its length costs no memory.
pub struct Clip {
    pub file: File,
    pub format: Format,
}

/// Why there is no text. It is safe to show: it holds no URL, key, path or reply.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TranscriptionError(pub String);

#[async_trait]
pub trait Transcriber: Send + Sync {
    /// False if it can only fail, as it is built and configured.
    fn is_available(&self) -> bool {
        true
    }

    /// What is said in `clip`, which is nothing if it holds no speech. Dropping it stops the work.
    /// `likely` are words that it may well hold, and that are hard to make out alone.
    async fn transcribe(
        &self,
        user: &UserId,
        clip: Clip,
        likely: &[&str],
    ) -> Result<String, TranscriptionError>;
}

/// It downloads and loads nothing until it is first used.
pub fn transcriber(settings: Settings) -> anyhow::Result<Arc<dyn Transcriber>> {
    Ok(match settings.server {
        Some(server) => Arc::new(server::Server::new(server, settings.language)?),
        #[cfg(feature = "whisper")]
        None => Arc::new(whisper::Whisper::new(settings.embedded, settings.language)),
        #[cfg(not(feature = "whisper"))]
        None => Arc::new(Missing),
    })
}

/// It downloads nothing.
pub async fn diagnose(Settings { server, language, embedded }: &Settings) -> Diagnosis {
    match server.clone().map(|server| server::Server::new(server, language.clone())) {
        Some(Ok(server)) => server.diagnose().await,
        Some(Err(error)) => Diagnosis::broken(error, "check speech.url"),
        #[cfg(feature = "whisper")]
        None => whisper::diagnose(embedded, language.clone()).await,
        #[cfg(not(feature = "whisper"))]
        None => Diagnosis::doubtful(
            format!(
                "this build lacks Whisper {:?}, so recordings are not transcribed",
                embedded.size
            ),
            "set speech.url and speech.name",
        ),
    }
}

#[cfg(not(feature = "whisper"))]
struct Missing;

#[cfg(not(feature = "whisper"))]
#[async_trait]
impl Transcriber for Missing {
    fn is_available(&self) -> bool {
        false
    }

    async fn transcribe(
        &self,
        _: &UserId,
        _: Clip,
        _: &[&str],
    ) -> Result<String, TranscriptionError> {
        Err(TranscriptionError("this build has no speech model, and speech.url is not set".into()))
    }
}
