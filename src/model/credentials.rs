//! How the gateway shows a model's server, or a speech server, who it is.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{Denial, KeyHeader, endpoint};

#[derive(Clone, Default)]
pub struct Credentials {
    pub key: Option<SecretString>,
    /// Absent to tell from the URL.
    pub key_header: Option<KeyHeader>,
    /// Used if there is no key.
    pub identity: Option<Arc<dyn TokenSource>>,
    /// Sent with every request.
    pub headers: HeaderMap,
}

#[async_trait]
pub trait TokenSource: Send + Sync {
    /// A bearer token, or why there is none.
    async fn token(&self, scope: &str) -> Result<SecretString, String>;
}

impl Credentials {
    /// The headers of a request to `url`.
    pub async fn headers(&self, url: &Url) -> Result<HeaderMap, String> {
        let (header, secret) = match (&self.key, &self.identity) {
            (Some(key), _) => {
                (self.key_header.unwrap_or_else(|| endpoint::usual_key_header(url)), key.clone())
            }
            (None, Some(identity)) => {
                (KeyHeader::Authorization, identity.token(endpoint::entra_scope(url)).await?)
            }
            (None, None) => return Ok(self.headers.clone()),
        };
        let secret = secret.expose_secret();
        let (name, value) = match header {
            KeyHeader::Authorization => (AUTHORIZATION, format!("Bearer {secret}")),
            KeyHeader::ApiKey => (HeaderName::from_static("api-key"), secret.to_owned()),
        };
        let mut value =
            HeaderValue::try_from(value).map_err(|_| "the credential is unfit for a header")?;
        value.set_sensitive(true);
        let mut headers = self.headers.clone();
        headers.entry(name).or_insert(value);
        Ok(headers)
    }

    /// What it means that a server does not accept these.
    pub(super) fn refused(&self) -> Denial {
        match (&self.key, &self.identity) {
            (None, Some(_)) => Denial::WrongIdentity,
            (None, None) if self.headers.is_empty() => Denial::NoKey,
            _ => Denial::WrongKey,
        }
    }
}
