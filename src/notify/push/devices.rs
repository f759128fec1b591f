//! The browsers that a user has subscribed, and the key that those know the gateway by.

use std::fmt;

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use web_push_native::{Auth, p256::PublicKey};

use crate::{clock, text::digest};

/// A new one pushes the oldest out.
const MAX_SUBSCRIPTIONS: usize = 10;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Devices {
    /// Each user has their own, so that it moves with their subscriptions in an export.
    pub key: Option<VapidKey>,
    pub subscriptions: Vec<Subscription>,
}

impl fmt::Debug for Devices {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} devices", self.subscriptions.len())
    }
}

impl Devices {
    pub fn find(&self, id: &str) -> Option<&Subscription> {
        self.subscriptions.iter().find(|subscription| subscription.id() == id)
    }

    pub fn subscribe(&mut self, subscription: Subscription) {
        self.unsubscribe(&subscription.id());
        self.subscriptions.push(subscription);
        self.subscriptions.drain(..self.subscriptions.len().saturating_sub(MAX_SUBSCRIPTIONS));
    }

    pub fn unsubscribe(&mut self, id: &str) {
        self.subscriptions.retain(|subscription| subscription.id() != id);
    }
}

/// Both halves are in base64url.
#[derive(Clone, Serialize, Deserialize)]
pub struct VapidKey {
    pub public: String,
    pkcs8: String,
}

impl VapidKey {
    pub fn generate() -> Option<Self> {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).ok()?;
        Some(Self {
            public: BASE64_URL_SAFE_NO_PAD.encode(pair.public_key()),
            pkcs8: BASE64_URL_SAFE_NO_PAD.encode(pair.to_pkcs8v1().ok()?),
        })
    }

    pub(super) fn sign(&self, claims: &Value) -> Option<String> {
        let key = EncodingKey::from_ec_der(&decode(&self.pkcs8)?);
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), claims, &key).ok()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Subscription {
    pub endpoint: Url,
    p256dh: String,
    auth: String,
    pub created_at: Timestamp,
}

impl Subscription {
    /// Nothing if the keys are not a browser's.
    pub fn new(endpoint: Url, p256dh: String, auth: String) -> Option<Self> {
        let subscription = Self { endpoint, p256dh, auth, created_at: clock::now() };
        subscription.keys().is_some().then_some(subscription)
    }

    pub fn id(&self) -> String {
        digest(&[self.endpoint.as_str()])
    }

    pub(super) fn encrypt(&self, payload: String) -> Option<Vec<u8>> {
        let (public, auth) = self.keys()?;
        web_push_native::encrypt(payload.into(), &public, &auth).ok()
    }

    fn keys(&self) -> Option<(PublicKey, Auth)> {
        let auth: [u8; 16] = decode(&self.auth)?.try_into().ok()?;
        Some((PublicKey::from_sec1_bytes(&decode(&self.p256dh)?).ok()?, auth.into()))
    }
}

/// Also takes standard base64, since pages that encode the keys themselves use `btoa`.
fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD
        .decode(text.trim_end_matches('=').replace('+', "-").replace('/', "_"))
        .ok()
}
