//! The change feed: the user's change log, with each thing as it is now.

use std::{pin::pin, sync::Arc};

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, interval_at};
use utoipa::{IntoParams, ToSchema};

use super::{item::InboxItem, questions::QuestionView, threads::ThreadSummary};
use crate::{
    budget,
    http::{
        ApiError, App,
        auth::{self, Caller},
        load::OpenStream,
        params::Params,
        stream::event_stream,
    },
    ids::UserId,
    inbox::Item,
    protocol::{json, sse},
    question::Question,
    store::{self, ChangePage, Document, Position},
    thread::Thread,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChangeParams {
    /// The `cursor` of an earlier reply, or the id of an event. `Last-Event-ID` beats it.
    #[serde(alias = "cursor")]
    since: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Changes {
    changes: Vec<Change>,
    /// Where to go on from.
    cursor: String,
    /// Whether more can be had at once.
    more: bool,
}

#[derive(Serialize, ToSchema)]
struct Change {
    /// `item`, `question` or `thread`.
    kind: String,
    id: String,
    /// Of a thread, whose id is unique only with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    deleted: bool,
    /// As its own route gives it now. Absent if it is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    item: Option<Changed>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Changed {
    Item(Box<InboxItem>),
    Question(Box<QuestionView>),
    Thread(Box<ThreadSummary>),
}

/// Read what has changed since a cursor or, with `Accept: text/event-stream`, follow it.
///
/// With no cursor it gives today's. One that is too old is 410 `expired`: take a new one, and read the lists again.
#[utoipa::path(
    get, path = "/api/changes", tag = "inbox", params(ChangeParams),
    responses((status = 200, description = "The changes", content((Changes = "application/json"), ("text/event-stream"))))
)]
pub async fn list_changes(
    State(app): State<App>,
    Caller(user): Caller,
    Params(ChangeParams { since }): Params<ChangeParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let header = |name: &str| {
        headers.get(name).and_then(|value| value.to_str().ok()).filter(|value| !value.is_empty())
    };
    let store = &app.services.engine.store;
    let since = header("last-event-id").or(since.as_deref());
    let position: Position = match since {
        Some(cursor) => cursor.parse()?,
        None => store.log_end(&user).await?,
    };
    let ChangePage { changes, end, has_more } =
        store.log_after(&user, position).await?.ok_or_else(expired)?;
    if header(header::ACCEPT.as_str()).is_some_and(|types| types.contains("text/event-stream")) {
        // An id with no data fires no event, but gives a client that is cut off a place to resume.
        let opening =
            since.map_or_else(|| format!("id: {position}\n\n"), |_| sse::HEARTBEAT.to_owned());
        let events = follow(app.clone(), user, position, auth::credential(&headers).ok());
        return Ok(event_stream(stream::iter([opening]).chain(events).map(Ok)));
    }
    let mut page = Changes { changes: Vec::new(), cursor: end.to_string(), more: has_more };
    for change in changes {
        page.changes.extend(Change::read(&app, &user, change).await?);
    }
    Ok(Json(page).into_response())
}

/// The stream ends when it cannot go on, and a client that comes back with its last id learns why.
fn follow(
    app: App,
    user: UserId,
    position: Position,
    credential: Option<String>,
) -> impl Stream<Item = String> {
    let counted = OpenStream::new(&app, &user);
    async_stream::stream! {
        let (_counted, engine, period) = (counted, &app.services.engine, app.settings.heartbeat);
        let mut pages = pin!(engine.store.follow_log(&user, position));
        let mut heartbeats = interval_at(Instant::now() + period, period);
        loop {
            let page = tokio::select! {
                page = pages.next() => page,
                _ = heartbeats.tick() => {
                    if !auth::is_still_signed_in(&app, credential.as_deref()).await {
                        return;
                    }
                    yield sse::HEARTBEAT.to_owned();
                    continue;
                }
                () = engine.stopped() => return,
            };
            let Some(Ok(Some(page))) = page else { return };
            for change in page.changes {
                let (cursor, hold) = (change.position, Arc::new(engine.settings.memory.modest_hold().of(&user)));
                match budget::charged_to(&hold, Change::read(&app, &user, change)).await {
                    Ok(Some(change)) => yield change.event(cursor),
                    Ok(None) => {}
                    Err(_) => return,
                }
            }
        }
    }
}

impl Change {
    /// Nothing for a kind that clients do not see, or for what is not there and is not said to be deleted.
    async fn read(
        app: &App,
        user: &UserId,
        change: store::Change,
    ) -> Result<Option<Self>, ApiError> {
        let (store, store::Change { kind, name: mut id, is_deletion, .. }) =
            (&app.services.engine.store, change);
        let mut agent = None;
        let item = match &*kind {
            Item::KIND => store
                .get::<Item>(user, &id)
                .await?
                .map(|item| Changed::Item(Box::new(item.into_inner().into()))),
            Question::KIND => store.get::<Question>(user, &id).await?.map(|question| {
                Changed::Question(Box::new(QuestionView::of(app, user, question.into_inner())))
            }),
            Thread::KIND => {
                let (name, thread_id) = Thread::named_in_log(&id);
                let thread = Thread::get(store, user, name, &thread_id).await?;
                (agent, id) = (Some(name.to_owned()), thread_id.into());
                match thread {
                    Some(thread) => {
                        let summary =
                            app.services.threads.summary(user, thread.into_inner()).await?;
                        Some(Changed::Thread(Box::new(
                            ThreadSummary::of(app, user, summary).await?,
                        )))
                    }
                    None => None,
                }
            }
            _ => return Ok(None),
        };
        Ok((item.is_some() || is_deletion).then(|| Self {
            kind,
            id,
            agent,
            deleted: item.is_none(),
            item,
        }))
    }

    fn event(&self, cursor: Position) -> String {
        let mut text = String::new();
        sse::begin(&mut text, cursor);
        text + &json::to_line(self) + sse::END
    }
}

fn expired() -> ApiError {
    let detail = "The changes since that cursor are no longer kept. Take a new cursor, and read the lists again.";
    ApiError::new(StatusCode::GONE, "expired", detail)
}
