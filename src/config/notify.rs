//! How people and their apps are told of things: `public_url`, `[notify]` and `[webhook]`.

use serde::{Deserialize, de::value::StrDeserializer};
use url::Url;

use super::{
    section::{Environment, Section},
    values::{DAY, credential, web_url},
};
use crate::{
    agents::relay,
    notify::{Rules, Settings, Signer, Topic, ntfy, push, webhook},
};

pub fn read(
    root: &mut Section,
    agents: &[relay::Settings],
    environment: Environment,
) -> (Settings, Rules) {
    root.replace("public_url", environment("AGUI_PUBLIC_URL"));
    let (mut notify, (webhook, topics)) =
        (root.section("notify"), webhook(root.section("webhook")));
    if notify.has("ntfy_token") {
        notify.require(&["ntfy_url"]);
    }
    let (url, token) =
        (notify.parsed("ntfy_url", web_url), notify.parsed("ntfy_token", credential));
    let approval = |agent: &relay::Settings| Some((agent.name.clone(), agent.approval.clone()?));
    let settings = Settings {
        public_url: root.parsed("public_url", public_url),
        link_lifetime: notify.seconds("link_seconds", 7.0 * DAY, 0.05..=365.0 * DAY),
        ntfy: url.map(|url| ntfy::Settings { url, token }),
        push: push::Settings {
            origins: notify
                .each_parsed("push_origins", |text| web_url(text).map(|url| url.origin())),
            contact: notify.parsed("contact", contact),
        },
        approvals: agents.iter().filter_map(approval).collect(),
        webhook,
    };
    let delay = notify.seconds("delay_seconds", 20.0, 0.0..=DAY);
    let has_ntfy = settings.ntfy.is_some();
    (settings, Rules { topics, delay, has_ntfy })
}

fn webhook(mut webhook: Section) -> (Option<webhook::Settings>, Vec<Topic>) {
    if !webhook.is_empty() {
        webhook.require(&["url", "secret"]);
    }
    let (url, signer) = (webhook.parsed("url", web_url), webhook.parsed("secret", Signer::new));
    let names = webhook.optional_texts("events");
    let topic = |name: &String| {
        Topic::deserialize(StrDeserializer::<serde::de::value::Error>::new(name))
            .map_err(|error| webhook.complain("events", format!("has an {error}")))
            .ok()
    };
    let topics =
        names.map_or(vec![Topic::default()], |names| names.iter().filter_map(topic).collect());
    match url.zip(signer) {
        Some((url, signer)) => (Some(webhook::Settings { url, signer }), topics),
        None => (None, Vec::new()),
    }
}

fn public_url(text: &str) -> Result<Url, &'static str> {
    let url = web_url(text)?;
    let is_bare = url.query().or(url.fragment()).is_none() && !url.authority().contains('@');
    is_bare
        .then_some(url)
        .ok_or("must have no query, fragment or password, since links begin with it")
}

fn contact(text: &str) -> Result<String, &'static str> {
    match text.split_once(':') {
        Some(("mailto" | "https", _)) => Ok(text.to_owned()),
        None if text.contains('@') => Ok(format!("mailto:{text}")),
        _ => Err("must be an email address, or a URL that starts with https://"),
    }
}
