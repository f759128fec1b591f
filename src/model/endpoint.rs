//! From the URL that a user pasted to the request that its server expects.

use anyhow::Context;
use reqwest::header::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

const AZURE_DOMAINS: [&str; 4] =
    [".azure.com", ".azure.us", ".azure.cn", ".api.cognitive.microsoft.com"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum KeyHeader {
    Authorization,
    ApiKey,
}

impl KeyHeader {
    pub fn usual_for(url: &Url) -> Self {
        let is_azure = is_azure_host(url)
            || url.path().contains("/openai/deployments/")
            || url.query_pairs().any(|(name, _)| name == "api-version");
        if is_azure { Self::ApiKey } else { Self::Authorization }
    }

    /// The header that carries `key`, if there is one.
    pub fn with(self, key: Option<&SecretString>) -> anyhow::Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        if let Some(key) = key.map(ExposeSecret::expose_secret) {
            let (name, value) = match self {
                Self::Authorization => ("authorization", format!("Bearer {key}")),
                Self::ApiKey => ("api-key", key.to_owned()),
            };
            let value: HeaderValue = value.parse().context("a key cannot be sent in a header")?;
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

/// Takes a base URL or the full one, and keeps its query.
pub fn operation_url(url: &Url, operation: &str) -> Url {
    let base = match url.path().trim_end_matches('/') {
        "" if is_azure_host(url) => "/openai/v1",
        path => path.strip_suffix(operation).unwrap_or(path),
    };
    let mut full = url.clone();
    full.set_path(&format!("{base}{operation}"));
    full
}

fn is_azure_host(url: &Url) -> bool {
    url.host_str().is_some_and(|host| AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain)))
}

#[cfg(test)]
mod tests {
    use super::{KeyHeader::*, *};

    #[test]
    fn each_usual_form_of_url_leads_to_the_right_request() {
        let cases = [
            (
                "http://localhost:8080/v1/",
                "http://localhost:8080/v1/chat/completions",
                Authorization,
            ),
            (
                "http://localhost/v1/chat/completions",
                "http://localhost/v1/chat/completions",
                Authorization,
            ),
            (
                "https://a.openai.azure.com",
                "https://a.openai.azure.com/openai/v1/chat/completions",
                ApiKey,
            ),
            (
                "http://proxy/openai/deployments/d?api-version=1",
                "http://proxy/openai/deployments/d/chat/completions?api-version=1",
                ApiKey,
            ),
        ];
        for (given, expected, header) in cases {
            let url = given.parse().unwrap();
            assert_eq!(
                (operation_url(&url, "/chat/completions").as_str(), KeyHeader::usual_for(&url)),
                (expected, header)
            );
        }
    }
}
