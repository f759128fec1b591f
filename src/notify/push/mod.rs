//! Web Push: encrypted for the browser (RFC 8291), and signed for its push service (RFC 8292).

mod devices;

use std::time::Duration;

use reqwest::{Client, Response};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use url::{Origin, Url};

pub use devices::{Devices, Subscription, VapidKey};

use super::message::{Button, LIFETIME, Message};
use crate::{clock, outbound, text::digest};

/// Those of Chrome, Firefox, Safari and Edge, and of the browsers that use theirs.
const SERVICES: [&str; 5] = [
    "fcm.googleapis.com",
    "jmt17.google.com",
    "push.services.mozilla.com",
    "push.apple.com",
    "notify.windows.com",
];
/// Push services refuse a VAPID token that lasts over a day.
const TOKEN_LIFETIME: Duration = Duration::from_secs(12 * 3600);

#[derive(Clone)]
pub struct Settings {
    /// Services that may be called besides the known ones.
    pub origins: Vec<Origin>,
    /// How a service can reach the operator.
    pub contact: Option<String>,
}

impl Settings {
    /// An address comes from a user, and could otherwise be any on the gateway's network.
    pub fn allows(&self, endpoint: &Url) -> bool {
        let is_of = |service: &&str| {
            let rest = endpoint.domain().and_then(|host| host.strip_suffix(service));
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let is_known =
            endpoint.scheme() == "https" && endpoint.port().is_none() && SERVICES.iter().any(is_of);
        let has_no_credentials = endpoint.username().is_empty() && endpoint.password().is_none();
        has_no_credentials && (is_known || self.origins.contains(&endpoint.origin()))
    }
}

pub struct Push {
    settings: Settings,
    contact: String,
    /// One client is for remote services and one for loopback, which takes no proxy. Each is built
    /// on first use, since most gateways need neither.
    clients: [OnceCell<Client>; 2],
}

impl Push {
    /// `home` is the gateway's address.
    pub fn new(settings: Settings, home: &str) -> Self {
        let contact = settings.contact.clone().unwrap_or_else(|| home.to_owned());
        Self { settings, contact, clients: Default::default() }
    }

    /// Nothing if there is no such subscription, or its service is no longer allowed.
    pub(super) async fn send(
        &self,
        devices: &Devices,
        device: &str,
        id: &str,
        message: Message,
    ) -> Option<Result<Response, String>> {
        let subscription = devices.find(device).filter(|it| self.settings.allows(&it.endpoint))?;
        // A second copy under the same tag takes the place of the first.
        let tag = digest(&[id]);
        let payload = message.fitted(|Message { title, body, url, buttons }| {
            let action =
                |Button { label, request }: &Button| json!({"title": label, "body": request});
            let actions: Value = buttons.iter().map(action).collect();
            json!({"title": title, "body": body, "url": url, "tag": tag, "actions": actions})
        });
        Some(self.post(devices.key.as_ref()?, subscription, &tag, payload).await)
    }

    async fn post(
        &self,
        key: &VapidKey,
        subscription: &Subscription,
        tag: &str,
        payload: String,
    ) -> Result<Response, String> {
        let url = &subscription.endpoint;
        let claims = json!({
            "aud": url.origin().ascii_serialization(),
            "exp": (clock::now() + TOKEN_LIFETIME).as_second(),
            "sub": self.contact,
        });
        let token = key.sign(&claims).ok_or("its key cannot sign")?;
        let body = subscription.encrypt(payload).ok_or("it cannot be encrypted")?;
        let client = &self.clients[usize::from(outbound::is_local(url))];
        let client = client.get_or_try_init(async || outbound::client_for(url).build()).await;
        let request = client
            .map_err(outbound::cause)?
            .post(url.clone())
            .header("authorization", format!("vapid t={token}, k={}", key.public))
            .header("content-encoding", "aes128gcm")
            .header("content-type", "application/octet-stream")
            .header("ttl", LIFETIME.as_secs())
            .header("urgency", "high")
            .header("topic", tag);
        request.body(body).send().await.map_err(outbound::cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_push_services_and_listed_origins_are_called() {
        let listed = Url::parse("http://127.0.0.1:9000").unwrap().origin();
        let settings = Settings { origins: vec![listed], contact: None };
        for (endpoint, is_allowed) in [
            ("https://fcm.googleapis.com/fcm/send/a", true),
            ("https://updates.push.services.mozilla.com:443/wpush/v2/a", true),
            ("https://WEB.push.apple.com/a", true),
            ("https://wns2-par02p.notify.windows.com/w/?token=a", true),
            ("http://127.0.0.1:9000/a", true),
            ("http://127.0.0.1:9001/a", false),
            ("http://fcm.googleapis.com/a", false),
            ("https://fcm.googleapis.com:8443/a", false),
            ("https://fcm.googleapis.com.example.com/a", false),
            ("https://notfcm.googleapis.com/a", false),
            ("https://fcm.googleapis.com@example.com/a", false),
            ("https://ana@fcm.googleapis.com/a", false),
        ] {
            assert_eq!(settings.allows(&endpoint.parse().unwrap()), is_allowed, "{endpoint}");
        }
    }
}
