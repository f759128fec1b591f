//! One thread, with all that a client needs to show it.

use std::{collections::HashMap, sync::Arc};

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use utoipa::{IntoParams, ToSchema};

use super::{
    item::InboxItem,
    threads::{ThreadSummary, not_found},
};
use crate::{
    http::{
        ApiError, App,
        params::{AgentPath, Params},
    },
    ids::UserId,
    inbox::Item,
    protocol::{Interrupt, Message},
    question::Question,
    run::{Failure, RunStatus},
    store::Store,
    thread::{BadEnding, Capture, Thread},
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Thread)]
pub struct ThreadView {
    #[serde(flatten)]
    summary: ThreadSummary,
    /// Up to the start of the live run, if there is one.
    #[schema(value_type = Vec<Message>)]
    messages: Vec<Arc<RawValue>>,
    /// What an edit, a regenerated reply or an agent's snapshot has taken out, oldest first.
    #[schema(value_type = Vec<Message>)]
    replaced: Vec<Arc<RawValue>>,
    #[schema(value_type = Option<Value>)]
    state: Option<Arc<RawValue>>,
    /// The open ones.
    interrupts: Vec<Interrupt>,
    live_run_id: Option<String>,
    /// The last 100 runs that failed or were stopped, oldest first.
    endings: Vec<EndingView>,
    /// For each message that the gateway wrote in for an answer.
    answers: Vec<AnswerView>,
    /// Empty unless asked for.
    captures: Vec<CaptureView>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ThreadEnding)]
struct EndingView {
    run_id: String,
    /// `failed` or `cancelled`.
    status: RunStatus,
    error: Option<Failure>,
    /// The thread's last message, as the run left it.
    after_message_id: Option<String>,
}

impl From<BadEnding> for EndingView {
    fn from(BadEnding { run_id, error, after }: BadEnding) -> Self {
        let status = if error.is_some() { RunStatus::Failed } else { RunStatus::Cancelled };
        Self { run_id: run_id.into(), status, error, after_message_id: after }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ThreadAnswer)]
struct AnswerView {
    message_id: String,
    question_text: Option<String>,
    interrupt: Interrupt,
    payload: Option<Value>,
}

impl From<(String, Question)> for AnswerView {
    fn from((message_id, Question { interrupt, answer, .. }): (String, Question)) -> Self {
        let payload = answer.and_then(|given| given.payload);
        Self { message_id, question_text: interrupt.message.clone(), interrupt, payload }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ThreadCapture)]
struct CaptureView {
    message_ids: Vec<String>,
    /// Its item as that now is, or the parts that remain if it was split.
    items: Vec<InboxItem>,
}

impl CaptureView {
    async fn all(
        store: &Store,
        user: &UserId,
        captures: Vec<Capture>,
    ) -> Result<Vec<Self>, ApiError> {
        let ids = captures.iter().map(|capture| capture.item_id.clone()).collect();
        let items = store.get_all::<Item>(user, ids).await?.into_iter();
        let mut items: HashMap<_, _> = items.map(|item| (item.id.clone(), item)).collect();
        let mut views = Vec::new();
        for Capture { item_id, message_ids } in captures {
            if let Some(item) = items.remove(&item_id) {
                let parts = item.into_inner().into_capture(store, user).await?;
                views.push(Self { message_ids, items: all_into(parts) });
            }
        }
        Ok(views)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Extras {
    /// For a thread of captures: also give each capture's items, as they now are.
    captures: Option<bool>,
}

/// Read a thread's messages, state and open interrupts, and how its runs went wrong.
#[utoipa::path(
    get, path = "/api/agent/{name}/threads/{threadId}", tag = "agents", params(("name" = String, Path), ("threadId" = String, Path), Extras),
    responses((status = 200, description = "The thread", body = ThreadView))
)]
pub async fn get_thread(
    State(app): State<App>,
    AgentPath { user, name, thread_id }: AgentPath,
    Params(extras): Params<Extras>,
) -> Result<Json<ThreadView>, ApiError> {
    let threads = &app.services.threads;
    let contents = Some(threads.read(&user, &name, &thread_id).await?)
        .filter(|contents| contents.exists())
        .ok_or_else(not_found)?;
    let thread = contents.thread.clone().unwrap_or_else(|| Thread::new(&name, &thread_id));
    let summary = threads.summary(&user, thread).await?;
    let replaced = threads.replaced(&user, &contents).await?;
    let answers = threads.answers(&user, &contents).await?;
    let captures = match extras.captures {
        Some(true) => {
            CaptureView::all(&app.services.engine.store, &user, contents.captures).await?
        }
        _ => Vec::new(),
    };
    Ok(Json(ThreadView {
        summary: ThreadSummary::of(&app, &user, summary).await?,
        messages: contents.snapshot.messages.to_vec(),
        replaced: replaced.to_vec(),
        state: contents.snapshot.state,
        interrupts: contents.interrupts,
        live_run_id: contents.live_run.map(Into::into),
        endings: all_into(contents.endings),
        answers: all_into(answers),
        captures,
    }))
}

fn all_into<S, T: From<S>>(list: Vec<S>) -> Vec<T> {
    list.into_iter().map(T::from).collect()
}
