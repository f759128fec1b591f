//! `[speech]`: a transcription server, or else the embedded model.

use super::{
    credentials,
    section::{Environment, Section},
    values::{DAY, web_url},
};
use crate::speech::{EmbeddedSettings, ServerSettings, Settings, Size};

/// `mirror` is the encoder's, which serves for both unless this section names another.
pub fn read(mut speech: Section, mirror: &str, environment: Environment) -> Settings {
    for key in ["url", "name", "key", "model", "folder", "language"] {
        speech.replace(key, environment(&format!("AGUI_SPEECH_{}", key.to_uppercase())));
    }
    if ["url", "name", "key", "identity", "headers"].iter().any(|key| speech.has(key)) {
        speech.require(&["url", "name"]);
    }
    let (url, name) = (speech.parsed("url", web_url), speech.text("name"));
    let credentials = credentials::read(&mut speech);
    let timeout = speech.seconds("timeout_seconds", 300.0, 0.05..=DAY);
    Settings {
        server: url.zip(name).map(|(url, name)| ServerSettings { url, name, credentials, timeout }),
        embedded: EmbeddedSettings {
            size: speech.parsed("model", size).unwrap_or_default(),
            folder: speech.text("folder").map(Into::into),
            mirror: speech.parsed("mirror", web_url).map_or(mirror.to_owned(), Into::into),
            threads: speech.number("threads", 1, 1..=64),
        },
        language: speech.parsed("language", language),
    }
}

fn size(text: &str) -> Result<Size, &'static str> {
    let size =
        text.to_lowercase().trim_start_matches("openai/").trim_start_matches("whisper-").parse();
    size.map_err(|_| "must be \"whisper-tiny\", \"whisper-base\" or \"whisper-small\"")
}

/// A locale such as `pt-BR` stands for its language.
fn language(text: &str) -> Result<String, &'static str> {
    let code = text.split(['-', '_']).next().unwrap_or_default().to_lowercase();
    let is_code =
        (2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_lowercase());
    is_code.then_some(code).ok_or("must be a language's code, such as \"en\" or \"de\"")
}
