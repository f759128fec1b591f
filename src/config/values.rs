//! Kinds of value that several keys take. An error completes a sentence about the key.

use std::net::{Ipv4Addr, SocketAddr};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::SecretString;
use url::Url;

use super::section::Section;
use crate::text::is_plain_name;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;
pub const DAY: f64 = 86_400.0;

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let local =
        || Some((Ipv4Addr::LOCALHOST, text.strip_prefix("localhost:")?.parse().ok()?).into());
    text.parse().ok().or_else(local).ok_or("must be an address and a port, such as 127.0.0.1:8003")
}

pub fn web_url(text: &str) -> Result<Url, &'static str> {
    let url = text.parse::<Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("must be a URL that starts with http:// or https://")
}

/// A credential travels in a header, so it must be fit for one.
pub fn credential(text: &str) -> Result<SecretString, &'static str> {
    match text.trim() {
        "" => Err("is empty"),
        text if text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') => Ok(text.into()),
        _ => Err("must be printable ASCII"),
    }
}

pub fn plain_name(text: &str) -> Result<String, &'static str> {
    is_plain_name(text, 48)
        .then(|| text.to_owned())
        .ok_or("must be a name of up to 48 ASCII letters, digits, - and _")
}

pub fn headers(section: &mut Section) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in section.free_table("headers") {
        let text = value.as_str().map(str::trim).filter(|text| !text.is_empty());
        match (name.parse::<HeaderName>(), text.map(HeaderValue::from_str)) {
            (Ok(name), Some(Ok(mut value))) => {
                value.set_sensitive(true);
                headers.insert(name, value);
            }
            _ => section.complain(
                &format!("headers.{name}"),
                "must be a header's name, set to a string on one line",
            ),
        }
    }
    headers
}
