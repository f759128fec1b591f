//! Agents and their runs, on the routes that CopilotKit's clients use.

use std::collections::BTreeMap;

use axum::{Json, extract::State, response::Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{capture::RepeatHeaders, threads::not_found};
use crate::{
    admit::{Submission, asks_for_suggestions},
    http::{
        ApiError, App,
        auth::Caller,
        body::{Body, Input, Submitted},
        params::AgentPath,
        stream::{Frame, Streamed, events, stream},
    },
    protocol::{self, RunInput},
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
    /// Has CopilotKit ask for suggestions on their own route.
    suggestions: bool,
    thread_endpoints: ThreadEndpoints,
    agents: BTreeMap<String, AgentInfo>,
}

/// Which of CopilotKit's thread routes are served.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ThreadEndpoints {
    list: bool,
    inspect: bool,
    mutations: bool,
    realtime_metadata: bool,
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
        .filter(|agent| app.settings.hidden_agents.iter().all(|hidden| hidden != agent.name()))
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
        suggestions: true,
        thread_endpoints: ThreadEndpoints {
            list: true,
            inspect: false,
            mutations: true,
            realtime_metadata: false,
        },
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
    Submitted(submission, input): Submitted<Input>,
) -> Result<Response, ApiError> {
    run(&app, &submission, &path.name, input).await
}

pub async fn run(
    app: &App,
    submission: &Submission,
    agent: &str,
    input: Input,
) -> Result<Response, ApiError> {
    if asks_for_suggestions(&input.1) {
        return suggestions(app, submission, agent, input);
    }
    let follow = app.services.admitter.run(submission, agent, &input.0, &input.1).await?;
    Ok(stream(app, &submission.user, follow))
}

/// Ask an agent what its user could say next. Nothing is stored, and the stream cannot be rejoined.
#[utoipa::path(
    post, path = "/api/agent/{name}/suggest", tag = "agents", params(("name" = String, Path)), request_body = RunInput,
    responses((status = 200, description = "AG-UI events, as for a run", content_type = "text/event-stream", body = Frame))
)]
pub async fn suggest(
    State(app): State<App>,
    path: AgentPath,
    Submitted(submission, input): Submitted<Input>,
) -> Result<Response, ApiError> {
    suggestions(&app, &submission, &path.name, input)
}

fn suggestions(
    app: &App,
    submission: &Submission,
    agent: &str,
    Input(input, body): Input,
) -> Result<Response, ApiError> {
    Ok(events(
        app,
        &submission.user,
        app.services.admitter.suggest(submission, agent, &input, &body)?,
    ))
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
