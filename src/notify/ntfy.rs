//! Publishing to an ntfy server.

use reqwest::{
    Response,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::{
    message::{Button, Message},
    outbox::TIMEOUT,
};
use crate::{
    diagnosis::Diagnosis,
    outbound::{self, Connect, Endpoint},
    store::new_id,
    text::is_plain_name,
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
    is_plain_name(topic, 64)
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
    /// Without its user, password and query, which may be credentials.
    pub fn url_to_show(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path().trim_end_matches('/')
    }

    fn headers(&self) -> HeaderMap {
        let bearer = self.token.iter().filter_map(|token| {
            let mut value =
                HeaderValue::try_from(format!("Bearer {}", token.expose_secret())).ok()?;
            value.set_sensitive(true);
            Some((AUTHORIZATION, value))
        });
        bearer.collect()
    }

    /// Publishes a word that the server does not keep, to a topic that nobody reads.
    pub async fn diagnose(&self, has_public_url: bool) -> Diagnosis {
        let topic = format!("agui-doctor-{}", new_id());
        let published = async {
            let client = outbound::client_for(&self.url).timeout(TIMEOUT).build()?;
            let request =
                client.post(self.url.clone()).headers(self.headers()).header("cache", "no");
            let response = request.json(&json!({"topic": topic, "message": "Test"})).send().await?;
            Ok((response.status().as_u16(), response.json::<Value>().await.unwrap_or_default()))
        };
        match published.await {
            Ok((200, reply)) if reply["topic"] == topic => match has_public_url {
                true => Diagnosis::sound("it took a message"),
                false => Diagnosis::doubtful(
                    "it took a message, but a phone's buttons would lead to the listening address",
                    "set public_url",
                ),
            },
            Ok((403, _)) if self.token.is_some() => Diagnosis::doubtful(
                "the token may not publish to every topic",
                "check that it may to those of your users",
            ),
            Ok((401 | 403, _)) => {
                Diagnosis::broken("it refused a message", "set notify.ntfy_token to a valid token")
            }
            Ok((status, _)) => Diagnosis::broken(
                format!("it did not answer as ntfy does (HTTP {status})"),
                "check notify.ntfy_url, which names the server and no topic",
            ),
            Err(error) => Diagnosis::broken("it could not be reached", "check notify.ntfy_url")
                .because(Some(&outbound::cause(error))),
        }
    }
}
