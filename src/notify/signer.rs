//! Signing a webhook as Standard Webhooks describes.

use base64::{
    Engine as _, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
    prelude::BASE64_STANDARD,
};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const LEAST_BYTES: usize = 16;
/// A signature by a shorter key would give that part of the secret away.
const LEAST_DECODED_BYTES: usize = 10;
/// As forgiving as the Standard Webhooks libraries are.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

#[derive(Clone)]
pub struct Signer {
    key: Hmac<Sha256>,
    /// A plain secret is its own bytes to a receiver that was written by hand, but the libraries
    /// decode it as base64, and so have this key.
    decoded_key: Option<Hmac<Sha256>>,
    pub(super) suits_libraries: bool,
}

impl Signer {
    pub fn new(secret: &str) -> Result<Self, &'static str> {
        let key = |bytes: Vec<u8>, least| {
            Hmac::new_from_slice(&bytes).ok().filter(|_| bytes.len() >= least)
        };
        let (bytes, decoded) = match secret.strip_prefix("whsec_") {
            Some(encoded) => {
                (BASE64.decode(encoded).map_err(|_| "must be base64 after whsec_")?, None)
            }
            None => {
                let is_skipped =
                    |letter: char| !(letter.is_ascii_alphanumeric() || "+/".contains(letter));
                (secret.into(), BASE64.decode(secret.replace(is_skipped, "")).ok())
            }
        };
        let decoded_key = decoded.and_then(|bytes| key(bytes, LEAST_DECODED_BYTES));
        Ok(Self {
            key: key(bytes, LEAST_BYTES).ok_or("must be at least 16 bytes")?,
            suits_libraries: decoded_key.is_some() || secret.starts_with("whsec_"),
            decoded_key,
        })
    }

    /// The header is a list, of which a receiver needs one to match. With `is_single` it has only the first.
    pub(super) fn sign(&self, id: &str, time: i64, body: &str, is_single: bool) -> String {
        let signature = |key: &Hmac<Sha256>| {
            let mac = key.clone().chain_update(format!("{id}.{time}.{body}"));
            format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
        };
        let keys = [&self.key].into_iter().chain(self.decoded_key.as_ref().filter(|_| !is_single));
        keys.map(signature).collect::<Vec<_>>().join(" ")
    }
}
