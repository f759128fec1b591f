//! Servers that refuse, and stream, what each provider is documented or reported to.

mod failures;
mod reasoning;
mod refusals;
mod streaming;

use crate::support::{model::Call, sessions::*, *};

const FILED: &str = "Filed → Admin (0.90)";

fn error(status: u16, message: &str) -> (u16, Value) {
    (status, json!({"error": {"message": message, "type": "invalid_request_error"}}))
}

fn blaming(param: &str, message: &str) -> (u16, Value) {
    (400, json!({"error": {"message": message, "param": param, "code": null}}))
}

/// Gemini's are in an array.
fn googles(message: &str) -> (u16, Value) {
    (400, json!([{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]))
}

/// OpenAI's current models take tools in Chat Completions only with their reasoning off.
fn reasons_only_in_responses(model: &MockModel) {
    model.refuse(|call| {
        let message =
            "Function tools with reasoning_effort are not supported in /v1/chat/completions.";
        (!call.is_responses() && call.body["reasoning_effort"] != "none")
            .then(|| blaming("reasoning_effort", message))
    });
}

fn of_the_assistant(call: &Call) -> impl Iterator<Item = &Value> {
    call.messages().iter().filter(|message| message["role"] == "assistant")
}

async fn run_panel(gateway: &Client) -> Stream {
    let body = input(&unique(), "A seed library --yes --ui-explore");
    gateway.open("/api/agent/panel/run", &body).await.finish().await
}

/// A tool round, a question and its answer, a restart, and two more turns. Five replies in all.
async fn brainstorm(gateway: Gateway, model: &MockModel) -> (Gateway, String) {
    let session = gateway.new_session().await;
    model.script_talk([writes("notes.md", "Seeds"), asks_which()]);
    assert_eq!(gateway.say(&session, "Begin").await.end(), "interrupt");
    model.script_talk([writes("notes.md", "Red seeds"), Script::prose("Red it is.")]);
    assert_eq!(gateway.say(&session, "Red").await.text(), "Red it is.");
    let gateway = gateway.restart().await;
    assert_eq!(gateway.say(&session, "And then?").await.text(), "Go on.");
    (gateway, session)
}
