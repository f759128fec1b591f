//! Agents and their threads, on the routes that CopilotKit's clients use.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, extract::State, http::StatusCode, response::Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use utoipa::ToSchema;

use super::{Listing, Time, capture::RepeatHeaders};
use crate::{
    http::{
        ApiError, App,
        auth::Caller,
        body::{Body, Input, Submitted},
        params::{AgentPath, PageParams},
        stream::{Streamed, stream},
    },
    protocol::{self, Interrupt, Message, RunInput},
    store::Paging,
    thread::Thread,
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Info {
    version: &'static str,
    protocol_version: &'static str,
    mode: &'static str,
    /// Tells CopilotKit's clients not to report to their maker.
    telemetry_disabled: bool,
    /// Has CopilotKit's chat show its microphone button.
    audio_file_transcription_enabled: bool,
    agents: BTreeMap<String, AgentInfo>,
}

#[derive(Serialize, ToSchema)]
struct AgentInfo {
    name: String,
    description: String,
    /// False if it needs a model and none is configured.
    available: bool,
    /// What the gateway gives every agent.
    capabilities: Value,
}

/// List the agents that the caller may use.
#[utoipa::path(get, path = "/api/info", tag = "agents", responses((status = 200, description = "The gateway and its agents", body = Info)))]
pub async fn info(State(app): State<App>, Caller(user): Caller) -> Json<Info> {
    let capabilities = json!({
        "transport": {"streaming": true, "resumable": true},
        "humanInTheLoop": {"supported": true, "interrupts": true},
    });
    let engine = &app.services.engine;
    let agents = engine
        .agents()
        .filter(|agent| engine.settings.access.allows(&user, agent.name()))
        .map(|agent| {
            let (name, description) = (agent.name().to_owned(), agent.description().to_owned());
            (
                name.clone(),
                AgentInfo {
                    name,
                    description,
                    available: agent.is_available(),
                    capabilities: capabilities.clone(),
                },
            )
        });
    Json(Info {
        version: env!("CARGO_PKG_VERSION"),
        protocol_version: protocol::VERSION,
        mode: "sse",
        telemetry_disabled: true,
        audio_file_transcription_enabled: app.services.transcriber.is_available(),
        agents: agents.collect(),
    })
}

/// Run an agent. Except for `capture`, a thread has one run at a time.
#[utoipa::path(
    post, path = "/api/agent/{name}/run", tag = "agents", params(("name" = String, Path), RepeatHeaders),
    request_body = RunInput, responses(Streamed)
)]
pub async fn run_agent(
    State(app): State<App>,
    path: AgentPath,
    Submitted(submission, Input(input, body)): Submitted<Input>,
) -> Result<Response, ApiError> {
    let follow = app.services.admitter.run(&submission, &path.name, &input, &body).await?;
    Ok(stream(&app, &submission.user, follow))
}

/// Restate a thread as one stream: its history, any live run, and its open interrupts.
#[utoipa::path(post, path = "/api/agent/{name}/connect", tag = "agents", params(("name" = String, Path)), request_body = RunInput, responses(Streamed))]
pub async fn connect(
    State(app): State<App>,
    path: AgentPath,
    Body(Input(input, _)): Body<Input>,
) -> Result<Response, ApiError> {
    let follow = app.services.threads.connect(&path.user, &path.name, &input).await?;
    Ok(stream(&app, &path.user, follow))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    /// Stop only the run with this `runId`.
    run_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Stopped {
    /// False if there was nothing to stop.
    stopped: bool,
}

/// Cancel a thread's live run.
#[utoipa::path(
    post, path = "/api/agent/{name}/stop/{threadId}", tag = "agents", params(("name" = String, Path), ("threadId" = String, Path)),
    request_body = Option<Stop>, responses((status = 200, description = "Whether a run was stopped", body = Stopped))
)]
pub async fn stop(
    State(app): State<App>,
    path: AgentPath,
    body: Option<Body<Stop>>,
) -> Result<Json<Stopped>, ApiError> {
    let (threads, AgentPath { user, name, thread_id }) = (&app.services.threads, path);
    let run_id = body.and_then(|Body(stop)| stop.run_id);
    let stopped = threads.stop(&user, &name, &thread_id, run_id.as_deref()).await? > 0;
    let is_known = stopped || threads.read(&user, &name, &thread_id).await?.exists();
    is_known.then_some(Json(Stopped { stopped })).ok_or_else(not_found)
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSummary {
    thread_id: String,
    agent: String,
    created_at: Time,
}

impl From<Thread> for ThreadSummary {
    fn from(thread: Thread) -> Self {
        Self {
            thread_id: thread.id.into(),
            agent: thread.agent,
            created_at: Time(thread.created_at),
        }
    }
}

/// List an agent's threads, newest first.
#[utoipa::path(
    get, path = "/api/agent/{name}/threads", tag = "agents", params(("name" = String, Path), PageParams),
    responses((status = 200, description = "A page of threads", body = Listing<ThreadSummary>))
)]
pub async fn list_threads(
    State(app): State<App>,
    path: AgentPath,
    paging: Paging,
) -> Result<Json<Listing<ThreadSummary>>, ApiError> {
    Ok(Json(app.services.threads.list(&path.user, &path.name, paging).await?.into()))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Thread)]
pub struct ThreadView {
    thread_id: String,
    agent: String,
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
}

/// Read a thread's messages, state and open interrupts.
#[utoipa::path(
    get, path = "/api/agent/{name}/threads/{threadId}", tag = "agents", params(("name" = String, Path), ("threadId" = String, Path)),
    responses((status = 200, description = "The thread", body = ThreadView))
)]
pub async fn get_thread(
    State(app): State<App>,
    AgentPath { user, name, thread_id }: AgentPath,
) -> Result<Json<ThreadView>, ApiError> {
    let contents = Some(app.services.threads.read(&user, &name, &thread_id).await?)
        .filter(|contents| contents.exists())
        .ok_or_else(not_found)?;
    let replaced = app.services.threads.replaced(&user, &contents).await?;
    Ok(Json(ThreadView {
        thread_id: thread_id.into(),
        agent: name,
        messages: contents.snapshot.messages.to_vec(),
        replaced: replaced.to_vec(),
        state: contents.snapshot.state,
        interrupts: contents.interrupts,
        live_run_id: contents.live_run.map(Into::into),
    }))
}

/// Delete a thread, with its runs and questions. A thread of captures loses only its messages.
#[utoipa::path(
    delete, path = "/api/agent/{name}/threads/{threadId}", tag = "agents", params(("name" = String, Path), ("threadId" = String, Path)),
    responses((status = 204, description = "It is deleted"))
)]
pub async fn delete_thread(
    State(app): State<App>,
    path: AgentPath,
) -> Result<StatusCode, ApiError> {
    let deleted = app.services.threads.delete(&path.user, &path.name, &path.thread_id).await?;
    deleted.then_some(StatusCode::NO_CONTENT).ok_or_else(not_found)
}

fn not_found() -> ApiError {
    ApiError::not_found("thread")
}
