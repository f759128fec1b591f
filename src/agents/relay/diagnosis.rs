//! Trying a remote agent without giving it anything to do.

use std::time::Duration;

use reqwest::Response;
use serde_json::json;
use tokio::time::timeout;

use super::{Settings, forwarding::USER_HEADER};
use crate::{
    clock,
    diagnosis::Diagnosis,
    outbound,
    protocol::{json, sse},
};

const PATIENCE: Duration = Duration::from_secs(20);

/// Starts a run with no messages on a new thread, and hangs up at its first event.
pub async fn diagnose(settings: &Settings) -> Diagnosis {
    let patience = PATIENCE.min(settings.silence);
    timeout(patience, start_run(settings)).await.unwrap_or_else(|_| {
        let advice = "look at its log, and at any proxy that may be buffering its stream";
        Diagnosis::broken(format!("it sent no event within {patience:?}"), advice)
    })
}

async fn start_run(settings: &Settings) -> Diagnosis {
    let key = |name: &str| format!("agents.{}.{name}", settings.name);
    let check_url = format!("check that {} is its AG-UI endpoint, with the whole path", key("url"));
    let (thread, run) = (clock::uuid().to_string(), clock::uuid().to_string());
    let input = json!({
        "threadId": thread, "runId": run,
        "messages": [], "tools": [], "context": [], "state": {}, "forwardedProps": {},
    });
    let mut headers = settings.headers.clone();
    headers.extend("doctor".parse().ok().map(|user| (USER_HEADER, user)));
    let sent = match outbound::over_http(settings.url.clone()) {
        Ok(server) => {
            server.post(headers, input.to_string().into()).await.map_err(|error| error.cause)
        }
        Err(error) => Err(outbound::cause(error)),
    };
    let response = match sent {
        Ok(response) => response,
        Err(cause) => {
            let advice = format!("check {}, and that the agent is running", key("url"));
            return Diagnosis::broken("it could not be reached", advice).because(Some(&cause));
        }
    };
    let status = response.status().as_u16();
    let answered = format!("it answered with HTTP {status}");
    let try_it = "send it a message, since it may only mind that the run had none";
    match status {
        200..300 => match first_event(response, settings).await.as_deref() {
            Some("RUN_ERROR") => Diagnosis::doubtful("it ended an empty run with an error", try_it),
            Some(_) => Diagnosis::sound("it started a run"),
            None => Diagnosis::broken("it did not answer with AG-UI events", check_url),
        },
        400 | 422 => Diagnosis::doubtful(answered, try_it),
        401 | 403 => {
            Diagnosis::broken(answered, format!("put its credential in {}", key("headers")))
        }
        408 | 429 | 500.. => Diagnosis::broken(answered, "look at its own log"),
        _ => Diagnosis::broken(answered, check_url),
    }
}

/// The type of the response's first event.
async fn first_event(mut response: Response, settings: &Settings) -> Option<String> {
    let (mut reader, mut events) = (sse::Reader::new(settings.max_event_bytes), Vec::new());
    while events.is_empty() {
        reader.feed(&response.chunk().await.ok()??, &mut events).ok()?;
    }
    let event = json::parse(events[0].as_bytes(), settings.max_json_depth).ok()?;
    event["type"].as_str().map(str::to_owned)
}
