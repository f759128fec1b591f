//! Which user a credential stands for: an API key, or a token from an identity provider.

mod issuer;
mod jwks;
mod keys;

pub use issuer::Issuer;
pub use jwks::KeySet;
pub use keys::{KeyHash, Keys, new_key};

/// The only user of a gateway with no credentials, and the user of `AGUI_API_KEY`.
pub const DEFAULT_USER: &str = "default";

#[derive(Default)]
pub struct Auth {
    pub keys: Keys,
    pub issuers: Vec<Issuer>,
}

#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    #[error("The API key is not valid.")]
    UnknownKey,
    #[error("The token {0}.")]
    BadToken(&'static str),
    #[error("The identity provider's keys could not be fetched. Send the request again shortly.")]
    Unavailable,
}

impl Auth {
    pub fn is_open(&self) -> bool {
        self.keys.is_empty() && self.issuers.is_empty()
    }

    /// Whether any request can act for `user`.
    pub fn admits(&self, user: &str) -> bool {
        (self.is_open() && user == DEFAULT_USER)
            || self.keys.users().any(|owner| owner == user)
            || self.issuers.iter().any(|issuer| {
                issuer.scopes(user) || issuer.users.values().any(|mapped| mapped == user)
            })
    }

    pub async fn user_of(&self, credential: &str) -> Result<String, AuthError> {
        if let Some(user) = self.keys.user_of(&KeyHash::of(credential)) {
            return Ok(user.to_owned());
        }
        if self.issuers.is_empty() || credential.split('.').count() != 3 {
            return Err(AuthError::UnknownKey);
        }
        // Only picks whose keys to check it with. The claim itself is checked with the signature.
        let claims: serde_json::Value = jsonwebtoken::dangerous::insecure_decode_claims(credential)
            .map_err(|_| AuthError::BadToken("cannot be read"))?;
        let iss = claims["iss"].as_str().unwrap_or_default();
        match self.issuers.iter().find(|issuer| issuer.ids.iter().any(|id| id == iss)) {
            Some(issuer) => issuer.user_of(credential).await,
            None if self.issuers.iter().any(|issuer| issuer.shares_tenant_with(iss)) => {
                Err(AuthError::BadToken(
                    "is from an unknown issuer: Entra ID has one for each version of its tokens",
                ))
            }
            None => Err(AuthError::BadToken("is from an unknown issuer")),
        }
    }
}
