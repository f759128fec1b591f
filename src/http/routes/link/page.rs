//! The page of a link. It has no script and fetches nothing, and the template escapes every text.

use std::sync::LazyLock;

use axum::{
    http::{HeaderName, StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    http::ApiError,
    question::{Choice, Field, Form, Input},
    text::inert,
};

const STYLE: &str = include_str!("page.css");

static POLICY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "default-src 'none'; style-src 'sha256-{}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
        BASE64_STANDARD.encode(Sha256::digest(STYLE))
    )
});

/// A form that was not taken, and what it held, which is shown again.
pub struct Refused<'a> {
    pub error: &'a ApiError,
    pub fields: &'a [(String, String)],
}

pub fn render(status: StatusCode, content: Result<Markup, ApiError>) -> Response {
    let (status, content) = match content {
        Ok(content) => (status, content),
        Err(error) => (error.status, html! { h1 { (error) } }),
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="no-referrer";
                // Link previews show the title, so it must not give the question away.
                title { "Your answer" }
                style { (PreEscaped(STYLE)) }
            }
            body { main { (content) } }
        }
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, &**POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (HeaderName::from_static("x-robots-tag"), "noindex, nofollow"),
    ];
    (status, headers, Html(page.into_string())).into_response()
}

/// An object as a list of its fields, and anything else as it is.
pub fn values(value: &Value) -> Markup {
    let text =
        |value: &Value| inert(&value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned));
    html! {
        @match value {
            Value::Null => {}
            Value::Object(fields) => dl {
                @for (name, value) in fields { dt { (inert(name)) } dd dir="auto" { (text(value)) } }
            },
            other => dl { dd dir="auto" { (text(other)) } },
        }
    }
}

pub fn outcome(what: &str, answer: Option<&str>) -> Markup {
    html! {
        div.outcome role="status" {
            p { (what) }
            @if let Some(answer) = answer { strong dir="auto" { (inert(answer)) } }
        }
    }
}

pub fn buttons<'a>(labels: impl IntoIterator<Item = &'a str>) -> Markup {
    html! {
        form.choices method="post" {
            @for label in labels { button name="response" value=(label) dir="auto" { (label) } }
        }
    }
}

/// Each way of answering is a form of its own, so that Enter in a field never presses a choice.
pub fn form(form: &Form, sent: &[(String, String)]) -> Markup {
    let Form { choices, fields, words } = form;
    let other_ways = html! {
        @if !fields.is_empty() {
            form method="post" {
                @for (number, Field { label, is_required, input, .. }) in fields.iter().enumerate() {
                    @let label = if *is_required || fields.iter().all(|it| !it.is_required) { label.clone() } else { format!("{label} (optional)") };
                    (control(&label, &Field::key(number), input, *is_required, sent))
                }
                button { "Send" }
            }
        }
        @if let Some(input) = words {
            form method="post" {
                @if form.strict_no().is_some() {
                    p.warning { "To decline, press No. An agent that wants a yes or a no may take any words for a yes." }
                }
                (control(if fields.is_empty() { "Your answer" } else { "Or in your own words" }, "response", input, true, sent))
                button { "Send" }
            }
        }
    };
    html! {
        @if choices.is_empty() {
            (other_ways)
        } @else {
            (buttons(choices.iter().map(|choice| &*choice.label)))
            @if !fields.is_empty() || words.is_some() {
                details open[!sent.is_empty()] { summary { "Answer in another way" } (other_ways) }
            }
        }
    }
}

fn control(
    label: &str,
    name: &str,
    input: &Input,
    is_required: bool,
    sent: &[(String, String)],
) -> Markup {
    let before = || sent.iter().filter(|(key, _)| key == name).map(|(_, value)| value);
    let typed = before().next().map_or("", String::as_str);
    let options = |kind: &str, choices: &[Choice]| {
        html! {
            fieldset {
                legend dir="auto" { (label) }
                @for Choice { label, .. } in choices {
                    label.option {
                        input type=(kind) name=(name) value=(label) checked[before().any(|it| it == label)]
                            required[is_required && kind == "radio"];
                        span dir="auto" { (label) }
                    }
                }
            }
        }
    };
    html! {
        @match input {
            Input::One(choices) => (options("radio", choices)),
            Input::Several(choices) => (options("checkbox", choices)),
            Input::Number => label { (label) input type="number" step="any" name=(name) value=(typed) required[is_required]; },
            Input::Text | Input::Json => label {
                (label) @if let Input::Json = input { ", as JSON" }
                textarea name=(name) rows="2" dir="auto" required[is_required] { (typed) }
            },
        }
    }
}
