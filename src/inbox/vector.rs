//! A text's meaning, as an encoder gives it and as it is stored.

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::ids::UserId;

/// Makes the vectors by which texts are compared, if it has an encoder.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// The name of the encoder in use. Another's vectors cannot be compared with its own.
    async fn encoder(&self) -> Option<&'static str> {
        None
    }

    /// The same, once a download that is under way has ended.
    async fn eventual_encoder(&self) -> Option<&'static str> {
        None
    }

    /// A signed byte for each dimension.
    async fn embed(&self, _user: &UserId, _text: &str) -> Option<Vec<u8>> {
        None
    }

    /// How to read the cosines between that encoder's vectors.
    async fn scale(&self) -> Option<Scale> {
        None
    }
}

/// The cosines between a query and an item.
#[derive(Clone, Copy)]
pub struct Scale {
    /// Below this they have nothing to do with each other.
    pub unrelated: f32,
    /// Here they say the same.
    pub same: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vector {
    pub(super) encoder: String,
    base64: String,
}

impl Vector {
    pub(super) async fn of(text: &str, user: &UserId, embedder: &dyn Embedder) -> Option<Self> {
        let encoder = embedder.encoder().await?.to_owned();
        Some(Self { encoder, base64: BASE64_STANDARD.encode(embedder.embed(user, text).await?) })
    }

    pub(super) fn bytes_by(&self, encoder: &str) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(&self.base64).ok().filter(|_| self.encoder == encoder)
    }
}
