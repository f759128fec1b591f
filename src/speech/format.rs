//! The containers that audio may come in.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Aac,
    Flac,
    M4a,
    Mp3,
    Ogg,
    Wav,
    Webm,
}

impl Format {
    /// From symphonia's name for it.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "aac" => Self::Aac,
            "flac" => Self::Flac,
            "isomp4" => Self::M4a,
            "mp3" => Self::Mp3,
            "ogg" => Self::Ogg,
            "wave" => Self::Wav,
            "matroska" => Self::Webm,
            _ => return None,
        })
    }

    pub fn extension(self) -> &'static str {
        self.into()
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Aac => "audio/aac",
            Self::Flac => "audio/flac",
            Self::M4a => "audio/mp4",
            Self::Mp3 => "audio/mpeg",
            Self::Ogg => "audio/ogg",
            Self::Wav => "audio/wav",
            Self::Webm => "audio/webm",
        }
    }
}
