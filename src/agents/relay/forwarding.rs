//! The client's headers that an agent is sent.

use reqwest::header::{HeaderMap, HeaderName};

pub const USER_HEADER: HeaderName = HeaderName::from_static("x-agui-user");
use crate::run::{Failure, Run};

/// These headers describe one hop or one body, so they cannot be forwarded.
const PER_REQUEST: [&str; 12] = [
    "accept",
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "te",
    "transfer-encoding",
    "upgrade",
];
/// The last word in the name of a header that holds a secret.
const CREDENTIAL_WORDS: [&str; 8] =
    ["apikey", "assertion", "auth", "authorization", "jwt", "key", "secret", "token"];
/// A shorter value could be a word of the conversation.
const SHORTEST_CREDENTIAL: usize = 12;
/// Cookies also hold preferences, such as a time zone.
const SHORTEST_SECRET_COOKIE: usize = 24;

/// An error completes a sentence about the configuration key.
pub fn check_forwardable(name: &str) -> Result<HeaderName, String> {
    match name.parse::<HeaderName>() {
        Ok(name) if name.as_str().contains('*') => {
            Err(format!("takes no pattern such as {name}; list each header"))
        }
        Ok(name) if name == USER_HEADER || PER_REQUEST.contains(&name.as_str()) => {
            Err(format!("names {name}, which the gateway sets itself"))
        }
        Ok(name) => Ok(name),
        Err(_) => Err(format!("must each be one header's whole name, which {name:?} is not")),
    }
}

/// Those of the run's headers that are in `names`. Without them the agent might act for the wrong tenant.
pub fn headers_of(run: &Run, names: &[HeaderName]) -> Result<HeaderMap, Failure> {
    let Some(headers) = &run.spec.headers else {
        let message = "The gateway crashed before it called the agent, and forwarded headers are \
                       never stored. Send the request again, with a new runId.";
        return names
            .is_empty()
            .then(HeaderMap::new)
            .ok_or(Failure::new("run_interrupted", message));
    };
    let listed = headers.iter().filter(|(name, _)| names.contains(name));
    Ok(listed.map(|(name, value)| (name.clone(), value.clone())).collect())
}

/// The secrets among `headers`, which an agent may quote in an error or echo in its state.
pub fn credentials_in(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    headers.iter().flat_map(|(name, value)| {
        let shortest = match name.as_str().rsplit(['-', '_']).next().unwrap_or_default() {
            "cookie" => SHORTEST_SECRET_COOKIE,
            word if CREDENTIAL_WORDS.contains(&word) => SHORTEST_CREDENTIAL,
            _ => usize::MAX,
        };
        // An agent may quote the token without its scheme, or one cookie of several.
        let parts = value.to_str().unwrap_or_default().split([' ', ';', ',', '=', '"', '\\']);
        parts.filter(move |part| part.len() >= shortest)
    })
}
