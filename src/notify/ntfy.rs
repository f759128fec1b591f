//! Publishing to an ntfy server.

use std::time::Duration;

use reqwest::{
    Response,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::message::{Button, Message};
use crate::{
    diagnosis::Diagnosis,
    outbound::{self, Connect, Endpoint},
};

#[derive(Clone)]
pub struct Settings {
    pub url: Url,
    pub token: Option<SecretString>,
}

pub struct Ntfy {
    endpoint: Box<dyn Endpoint>,
    headers: HeaderMap,
}

/// The error completes a sentence about the topic.
pub fn check_topic(topic: &str) -> Result<(), &'static str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let is_valid = (1..=64).contains(&topic.len()) && topic.bytes().all(is_plain);
    is_valid
        .then_some(())
        .ok_or("must be a topic's name alone: up to 64 ASCII letters, digits, - and _")
}

impl Ntfy {
    pub fn new(settings: &Settings, connect: Connect) -> reqwest::Result<Self> {
        Ok(Self { endpoint: connect(settings.url.clone())?, headers: settings.headers() })
    }

    /// A second copy under the same `id` takes the place of the first on the phone.
    pub(super) async fn send(
        &self,
        topic: &str,
        id: &str,
        message: Message,
    ) -> Result<Response, String> {
        let body = message.fitted(|Message { title, body, url, buttons }| {
            let action = |Button { label, request }: &Button| {
                json!({"action": "http", "label": label, "url": url, "method": "POST", "body": request, "clear": true})
            };
            let actions: Value = buttons.iter().map(action).collect();
            json!({"topic": topic, "sequence_id": id, "title": title, "message": body, "click": url, "actions": actions})
        });
        self.endpoint.post(self.headers.clone(), body.into()).await.map_err(|failed| failed.cause)
    }
}

impl Settings {
    fn headers(&self) -> HeaderMap {
        let bearer = self.token.iter().filter_map(|token| {
            let mut value =
                HeaderValue::try_from(format!("Bearer {}", token.expose_secret())).ok()?;
            value.set_sensitive(true);
            Some((AUTHORIZATION, value))
        });
        bearer.collect()
    }

    /// It publishes nothing.
    pub async fn diagnose(&self, has_public_url: bool) -> Diagnosis {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/v1/account", self.url.path().trim_end_matches('/')));
        let asked = async {
            let client = outbound::client_for(&url).timeout(Duration::from_secs(10)).build()?;
            client.get(url).headers(self.headers()).send().await
        };
        match asked.await.map(|response| response.status().as_u16()) {
            Ok(200) if has_public_url => Diagnosis::sound("it answers"),
            Ok(200) => Diagnosis::doubtful(
                "it answers, but a phone's buttons would lead to the listening address",
                "set public_url",
            ),
            Ok(401 | 403) => Diagnosis::broken("it refused the token", "check notify.ntfy_token"),
            Ok(status) => Diagnosis::broken(
                format!("it answered with HTTP {status}"),
                "check notify.ntfy_url, which names the server and no topic",
            ),
            Err(error) => Diagnosis::broken("it could not be reached", "check notify.ntfy_url")
                .because(Some(&outbound::cause(error))),
        }
    }
}
