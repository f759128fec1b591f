//! From the URL that a user pasted to the request that its server expects.

use percent_encoding::percent_decode_str;
use url::Url;

use super::Api;

const AZURE_DOMAINS: [&str; 4] =
    [".azure.com", ".azure.us", ".azure.cn", ".api.cognitive.microsoft.com"];
const DEPLOYMENTS: &str = "/openai/deployments/";
const CHAT: &str = "/chat/completions";
const RESPONSES: &str = "/responses";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum KeyHeader {
    Authorization,
    ApiKey,
}

/// Takes a base URL or the full one, and keeps its query.
pub fn operation_url(url: &Url, operation: &str) -> Url {
    let base = match url.path().trim_end_matches('/') {
        "" if is_azure_host(url) => "/openai/v1",
        path => [operation, CHAT, RESPONSES]
            .iter()
            .find_map(|operation| path.strip_suffix(operation))
            .unwrap_or(path),
    };
    let mut full = url.clone();
    full.set_path(&format!("{base}{operation}"));
    full
}

/// Where to send a request in this API, and what the model is called there.
pub fn route(url: &Url, name: &str, api: Api) -> (Url, String) {
    match (api, url.path().split_once(DEPLOYMENTS)) {
        (Api::Chat, _) => (operation_url(url, CHAT), name.to_owned()),
        (Api::Responses, None) => (operation_url(url, RESPONSES), name.to_owned()),
        // Azure serves it for the whole resource, with no version, and takes a deployment as the model.
        (Api::Responses, Some((root, rest))) => {
            let mut full = url.clone();
            full.set_path(&format!("{root}/openai/v1{RESPONSES}"));
            full.set_query(None);
            for (name, value) in url.query_pairs().filter(|(name, _)| name != "api-version") {
                full.query_pairs_mut().append_pair(&name, &value);
            }
            let deployment = rest.split('/').next().unwrap_or_default();
            (full, percent_decode_str(deployment).decode_utf8_lossy().into())
        }
    }
}

/// The API to try first. Nearly every server has Chat Completions.
pub fn likely_api(url: &Url) -> Api {
    if url.path().trim_end_matches('/').ends_with(RESPONSES) { Api::Responses } else { Api::Chat }
}

pub fn usual_key_header(url: &Url) -> KeyHeader {
    let is_azure = is_azure_host(url)
        || url.path().contains(DEPLOYMENTS)
        || url.query_pairs().any(|(name, _)| name == "api-version");
    if is_azure { KeyHeader::ApiKey } else { KeyHeader::Authorization }
}

/// Each of Azure's clouds has its own.
pub fn entra_scope(url: &Url) -> &'static str {
    match url.host_str().unwrap_or_default() {
        host if host.ends_with(".azure.us") => "https://cognitiveservices.azure.us/.default",
        host if host.ends_with(".azure.cn") => "https://cognitiveservices.azure.cn/.default",
        _ => "https://cognitiveservices.azure.com/.default",
    }
}

fn is_azure_host(url: &Url) -> bool {
    url.host_str().is_some_and(|host| AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain)))
}

#[cfg(test)]
mod tests {
    use super::{KeyHeader::*, *};

    #[test]
    fn each_usual_form_of_url_leads_to_the_right_request() {
        let local = ["http://localhost/v1/chat/completions", "http://localhost/v1/responses", "m"];
        let azure = [
            "https://a.openai.azure.com/openai/v1/chat/completions",
            "https://a.openai.azure.com/openai/v1/responses",
            "m",
        ];
        let deployment = [
            "http://proxy/openai/deployments/d/chat/completions?api-version=1&code=c",
            "http://proxy/openai/v1/responses?code=c",
            "d",
        ];
        for (given, expected, header) in [
            ("http://localhost/v1/", local, Authorization),
            ("http://localhost/v1/chat/completions", local, Authorization),
            ("http://localhost/v1/responses/", local, Authorization),
            ("https://a.openai.azure.com", azure, ApiKey),
            ("http://proxy/openai/deployments/d?api-version=1&code=c", deployment, ApiKey),
            (deployment[0], deployment, ApiKey),
        ] {
            let url = given.parse().unwrap();
            let [(chat, _), (responses, name)] =
                [Api::Chat, Api::Responses].map(|api| route(&url, "m", api));
            assert_eq!([chat.as_str(), responses.as_str(), &name], expected);
            assert_eq!(usual_key_header(&url), header);
        }
    }
}
