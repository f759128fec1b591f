//! The parts of the OpenAPI description that no one route owns.

mod errors;
mod examples;

use bytes::Bytes;
use serde_json::{Value, json};
use utoipa::{OpenApi, openapi};

use super::{ApiError, routes::Outcome, stream::Frame};
use crate::{agents::brainstorm::SessionStatus, inbox::Status, protocol::Event};

#[derive(OpenApi)]
#[openapi(
    info(description = include_str!("introduction.md")),
    tags(
        (name = "capture", description = "Capture a thought, and answer the questions of any agent"),
        (name = "voice", description = "Spoken captures and answers, and their recordings"),
        (name = "inbox", description = "What was captured: list, search, edit and follow it"),
        (name = "runs", description = "Look at, rejoin and stop what an agent is doing"),
        (name = "agents", description = "Run any agent over AG-UI, and manage its threads"),
        (name = "brainstorm", description = "Grow an idea into documents. These routes are in snake_case"),
        (name = "notifications", description = "Reach a user who has no app open"),
        (name = "service", description = "The caller's account, and the gateway's health"),
    ),
    security(("key" = [])),
    components(schemas(ApiError, Event, Frame, Outcome, SessionStatus, Status))
)]
pub struct Base;

pub fn render(description: openapi::OpenApi) -> Bytes {
    let mut description = serde_json::to_value(description).unwrap_or_default();
    let mut components = description["components"].take();
    components["securitySchemes"] = json!({"key": {
        "type": "http",
        "scheme": "bearer",
        "description": "An API key or a token. A gateway with no keys needs none.",
    }});
    for (path, operations) in description["paths"].as_object_mut().into_iter().flatten() {
        for (_, operation) in operations.as_object_mut().into_iter().flatten() {
            // A summary is plain text, though it comes from a comment in Markdown.
            operation["summary"] =
                operation["summary"].as_str().map(|it| it.replace('`', "")).into();
            errors::describe(operation, &mut components);
            examples::describe(path, operation, &mut components);
        }
    }
    description["components"] = components;
    format!("{description:#}\n").into()
}

fn id_of(operation: &Value) -> String {
    operation["operationId"].as_str().unwrap_or_default().to_owned()
}
