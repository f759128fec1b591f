//! `[model]`: the chat model's server.

use super::{
    credentials,
    section::{Environment, Section},
    sections::Frames,
    values::{DAY, web_url},
};
use crate::model::{Settings, context_bytes};

pub fn read(mut model: Section, frames: Frames, environment: Environment) -> Option<Settings> {
    for key in ["url", "name", "key", "api", "identity"] {
        model.replace(key, environment(&format!("AGUI_MODEL_{}", key.to_uppercase())));
    }
    if model.is_empty() {
        return None;
    }
    model.require(&["url", "name"]);
    let (url, name) = (model.parsed("url", web_url), model.text("name"));
    let credentials = credentials::read(&mut model);
    let api =
        model.parsed("api", |text| text.parse().map_err(|_| "must be \"chat\" or \"responses\""));
    let parameters = model.free_table("parameters");
    let context_tokens = model.number("context_tokens", 131_072, 1024..=10_000_000);
    let retries = model.number("retries", 2, 0..=10);
    let silence = model.seconds("silence_seconds", 60.0, 0.05..=DAY);
    Some(Settings {
        url: url?,
        name: name?,
        credentials,
        api,
        parameters,
        retries,
        context_bytes: context_bytes(context_tokens),
        silence,
        max_event_bytes: frames.max_event_bytes,
    })
}
