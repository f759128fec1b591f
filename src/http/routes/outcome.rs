//! A run as one JSON reply, for clients that cannot read a stream.

use std::{collections::BTreeMap, pin::pin};

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use serde::Serialize;
use utoipa::{
    IntoResponses, ToSchema,
    openapi::{self, Content, Ref, RefOr},
};

use super::{item::InboxItem, questions::QuestionView};
use crate::{
    budget,
    http::{
        ApiError, App,
        load::OpenStream,
        stream::{Streamed, stream},
    },
    ids::UserId,
    protocol::{Event, json},
    question::Question,
    run::Follow,
    store::Versioned,
};

#[derive(Serialize, ToSchema)]
#[schema(as = RunResult)]
pub struct Outcome {
    /// What the capture became: one item, or its parts. Empty for another agent's question.
    pub items: Vec<InboxItem>,
    /// The question that is open now, if there is one.
    pub question: Option<QuestionView>,
    /// What the run said, with a line for each message.
    pub text: String,
}

/// Describes both replies in the OpenAPI file.
pub struct Answered;

impl IntoResponses for Answered {
    fn responses() -> BTreeMap<String, RefOr<openapi::Response>> {
        let mut responses = Streamed::responses();
        if let Some(RefOr::T(success)) = responses.get_mut("200") {
            let json = Content::new(Some(Ref::from_schema_name(Outcome::name())));
            success.content.insert("application/json".to_owned(), json.into());
        }
        responses
    }
}

/// The run as a stream or, if `wants_stream` is false, its outcome once it has ended.
pub async fn reply(
    app: &App,
    user: &UserId,
    follow: Follow,
    wants_stream: Option<bool>,
) -> Result<Response, ApiError> {
    if wants_stream.unwrap_or(true) {
        return Ok(stream(app, user, follow));
    }
    let location = [(header::LOCATION, format!("/api/runs/{}/events", follow.run_id))];
    Ok((location, Outcome::of(app, user, follow).await.map(Json)).into_response())
}

impl Outcome {
    /// Waits for the run to end.
    pub async fn of(app: &App, user: &UserId, follow: Follow) -> Result<Self, ApiError> {
        let (engine, run_id, _counted) =
            (&app.services.engine, follow.run_id.clone(), OpenStream::new(app, user));
        let text = what_is_said(app, user, Follow { after: None, ..follow }).await?;
        let run = engine.find(user, &run_id).await?;
        let Some(subject) = run.and_then(|run| run.into_inner().subject) else {
            return Ok(Self { items: Vec::new(), question: None, text });
        };
        let items = match app.services.inbox.get(user, &subject).await? {
            Some(part) if part.split.is_some() && part.last_answer.is_none() => {
                part.parts(&engine.store, user).await?
            }
            item => Vec::from_iter(item),
        };
        let waiting = Question::waiting(&engine.store, user, &subject).await?;
        let open = waiting.into_iter().map(Versioned::into_inner).rfind(Question::is_open);
        Ok(Self {
            items: items.into_iter().map(|item| item.into_inner().into()).collect(),
            question: open.map(|question| QuestionView::of(app, user, question)),
            text,
        })
    }
}

async fn what_is_said(app: &App, user: &UserId, follow: Follow) -> Result<String, ApiError> {
    let (mut groups, mut text) = (pin!(app.services.engine.follow(user, follow)), String::new());
    while let Some(entries) = groups.next().await {
        for event in entries.iter().filter_map(|entry| json::parse_own(&entry.json())) {
            match event {
                Event::TextMessageStart { .. } if !text.is_empty() => text.push('\n'),
                Event::TextMessageContent { delta, .. } => {
                    budget::charge(2 * delta.len()).await?;
                    text += &delta;
                }
                Event::RunError { message, code, .. } => {
                    let code = code.as_deref().unwrap_or("run_failed");
                    let status = match code {
                        "deleted" => StatusCode::GONE,
                        "store_unavailable" | "shutting_down" | "run_moved" | "overloaded" => {
                            StatusCode::SERVICE_UNAVAILABLE
                        }
                        _ => StatusCode::BAD_GATEWAY,
                    };
                    return Err(ApiError::new(status, code, message));
                }
                _ => {}
            }
        }
    }
    Ok(text)
}
