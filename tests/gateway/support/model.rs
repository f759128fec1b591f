//! An OpenAI-compatible server that follows a script.
//!
//! Unscripted, the Orchestrator echoes and hands over. The Classifier files under Admin, unless the
//! last message says "unsure" or "junk". The brainstorm says "Go on.", and the panel's forms are sound.
//! It speaks both APIs, and can be made to refuse and to stream as a given provider does.

use std::{collections::VecDeque, convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::*;

pub const ECHO: &str = "ORCHESTRATOR-ECHO";

#[derive(Clone)]
pub enum Script {
    /// These deltas, and then a proper end with this finish reason.
    Deltas(Vec<Value>, &'static str),
    /// This body as it is.
    Raw(String),
    Status(u16, Option<&'static str>),
    /// These words, and then nothing for ever.
    Stall(&'static str),
}

impl Script {
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::Deltas(vec![fragment(0, name, &arguments.to_string())], "tool_calls")
    }

    pub fn file(arguments: Value) -> Self {
        Self::call("classify_and_file", arguments)
    }

    pub fn prose(text: &str) -> Self {
        Self::Deltas(vec![json!({"content": text})], "stop")
    }
}

/// Part of a tool call. The first part names the tool.
pub fn fragment(index: u32, name: &str, arguments: &str) -> Value {
    let call = match name {
        "" => json!({"index": index, "function": {"arguments": arguments}}),
        _ => {
            json!({"index": index, "id": format!("call_{index}"), "function": {"name": name, "arguments": arguments}})
        }
    };
    json!({"tool_calls": [call]})
}

#[derive(Clone)]
pub struct Call {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Call {
    pub fn is_responses(&self) -> bool {
        self.uri.path().ends_with("/responses")
    }

    /// Its messages, or its input.
    pub fn messages(&self) -> &[Value] {
        self.body[if self.is_responses() { "input" } else { "messages" }].as_array().unwrap()
    }

    fn is_classifier(&self) -> bool {
        self.body["tools"].to_string().contains("classify_and_file")
    }
}

type Override = Box<dyn Fn(&Call) -> Option<Script> + Send>;
type Rule = Box<dyn Fn(&Call) -> Option<(u16, Value)> + Send>;
type Style = Box<dyn Fn(usize, Vec<Value>) -> Vec<Value> + Send>;

#[derive(Clone)]
pub struct MockModel {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    classifier: Arc<Mutex<VecDeque<Script>>>,
    orchestrator: Arc<Mutex<VecDeque<Script>>>,
    talk: Arc<Mutex<VecDeque<Script>>>,
    forms: Arc<Mutex<Option<Override>>>,
    rules: Arc<Mutex<Vec<Rule>>>,
    refused: Arc<Mutex<Vec<Call>>>,
    style: Arc<Mutex<Style>>,
    /// Past this it reads no more of a prompt, and counts only that much.
    context_tokens: Arc<Mutex<Option<usize>>>,
    /// While true, the Classifier's replies stall after their first chunk.
    held: watch::Sender<bool>,
}

impl MockModel {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model = Self {
            url,
            calls: Arc::default(),
            classifier: Arc::default(),
            orchestrator: Arc::default(),
            talk: Arc::default(),
            forms: Arc::default(),
            rules: Arc::default(),
            refused: Arc::default(),
            style: Arc::new(Mutex::new(Box::new(|_, deltas| deltas))),
            context_tokens: Arc::default(),
            held: watch::Sender::new(false),
        };
        tokio::spawn(
            axum::serve(listener, Router::new().fallback(reply).with_state(model.clone()))
                .into_future(),
        );
        model
    }

    /// What the Classifier says next.
    pub fn script(&self, scripts: impl IntoIterator<Item = Script>) {
        self.classifier.lock().extend(scripts);
    }

    pub fn script_orchestrator(&self, scripts: impl IntoIterator<Item = Script>) {
        self.orchestrator.lock().extend(scripts);
    }

    /// What the brainstorm says next.
    pub fn script_talk(&self, scripts: impl IntoIterator<Item = Script>) {
        self.talk.lock().extend(scripts);
    }

    /// From now on, answers the panel's forms with whatever this gives.
    pub fn fill_forms(&self, script: impl Fn(&Call) -> Option<Script> + Send + 'static) {
        *self.forms.lock() = Some(Box::new(script));
    }

    /// Refuses a request whose messages are larger than this, and no other.
    pub fn limit_context(&self, bytes: usize) {
        self.relent();
        self.refuse(move |call| {
            (json!(call.messages()).to_string().len() > bytes)
                .then(|| (400, json!({"error": {"code": "context_length_exceeded"}})))
        });
    }

    pub fn cut_prompts_to(&self, tokens: usize) {
        *self.context_tokens.lock() = Some(tokens);
    }

    /// From now on, answers with the status and the body that this gives. No script is used up.
    pub fn refuse(&self, rule: impl Fn(&Call) -> Option<(u16, Value)> + Send + 'static) {
        self.rules.lock().push(Box::new(rule));
    }

    pub fn relent(&self) {
        self.rules.lock().clear();
    }

    pub fn refused(&self) -> Vec<Call> {
        self.refused.lock().clone()
    }

    /// From now on, passes each reply's deltas through this, with the reply's number.
    pub fn restyle(&self, style: impl Fn(usize, Vec<Value>) -> Vec<Value> + Send + 'static) {
        *self.style.lock() = Box::new(style);
    }

    fn next_script(&self, call: &Call) -> Script {
        match call.form() {
            "classify_and_file" => {
                self.classifier.lock().pop_front().unwrap_or_else(|| unscripted(call))
            }
            "handoff_to_classifier" => {
                self.orchestrator.lock().pop_front().unwrap_or_else(|| unscripted(call))
            }
            "ask_user" => self.talk.lock().pop_front().unwrap_or_else(|| Script::prose("Go on.")),
            form => {
                let scripted = self.forms.lock().as_ref().and_then(|script| script(call));
                scripted.unwrap_or_else(|| Script::call(form, forms::fill(call)))
            }
        }
    }

    pub fn hold(&self) {
        self.held.send_replace(true);
    }

    pub fn release(&self) {
        self.held.send_replace(false);
    }

    /// Waits until exactly this many held replies have a gateway listening to them.
    pub async fn until_holding(&self, count: usize) {
        eventually("the model's held calls", async || {
            (self.held.receiver_count() == count).then_some(())
        })
        .await;
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().clone()
    }

    pub fn classifier_calls(&self) -> Vec<Call> {
        self.calls().into_iter().filter(Call::is_classifier).collect()
    }
}

fn unscripted(call: &Call) -> Script {
    let said = call.messages().last().unwrap()["content"].as_str().unwrap_or_default();
    if !call.is_classifier() {
        let echo = json!({"content": format!("{ECHO} {said}")});
        Script::Deltas(vec![echo, fragment(0, "handoff_to_classifier", "")], "tool_calls")
    } else if said.contains("unsure") {
        Script::file(
            json!({"bucket": "People", "confidence": 0.45, "title": "A doubt", "scores": {"People": 0.45, "Ideas": 0.4}}),
        )
    } else if said.contains("junk") {
        Script::call("mark_as_junk", json!({}))
    } else {
        Script::file(json!({"bucket": "Admin", "confidence": 0.9, "title": "A chore"}))
    }
}

async fn reply(
    State(model): State<MockModel>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let call = Call { uri, headers, body };
    if let Some((status, error)) = model.rules.lock().iter().find_map(|rule| rule(&call)) {
        model.refused.lock().push(call);
        return (StatusCode::from_u16(status).unwrap(), Json(error)).into_response();
    }
    let script = model.next_script(&call);
    let stalls = matches!(script, Script::Stall(_));
    let held = call.is_classifier().then(|| model.held.subscribe());
    let is_responses = call.is_responses();
    let counted = |most: usize| most.min(json!(call.messages()).to_string().len() / 4);
    let tokens = model.context_tokens.lock().map_or(100, counted);
    let number = {
        let mut calls = model.calls.lock();
        calls.push(call);
        calls.len()
    };

    let event = |delta: Value, finish: Option<&str>| {
        format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": finish}]}))
    };
    let rest = match script {
        Script::Status(status, retry_after) => {
            let headers =
                axum::response::AppendHeaders(retry_after.map(|seconds| ("retry-after", seconds)));
            let error = json!({"error": {"message": "The key model-secret is not welcome"}});
            return (StatusCode::from_u16(status).unwrap(), headers, Json(error)).into_response();
        }
        Script::Raw(text) => text,
        Script::Stall(words) => event(json!({"content": words}), None),
        Script::Deltas(deltas, _) if is_responses => responses::stream(number, &deltas),
        Script::Deltas(deltas, finish) => {
            let usage = json!({"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}});
            let deltas = model.style.lock()(number, deltas);
            let deltas: String = deltas.into_iter().map(|delta| event(delta, None)).collect();
            format!("{deltas}{}data: {usage}\n\ndata: [DONE]\n\n", event(json!({}), Some(finish)))
        }
    };
    let opening = match is_responses {
        true => responses::event("response.created", json!({})),
        false => event(json!({"role": "assistant", "content": null}), None),
    };
    let body = async_stream::stream! {
        yield Ok::<_, Infallible>(opening);
        if let Some(mut held) = held {
            let _ = held.wait_for(|held| !held).await.map(drop);
        }
        yield Ok(rest);
        if stalls {
            std::future::pending::<()>().await;
        }
    };
    ([("content-type", "text/event-stream")], Body::from_stream(body)).into_response()
}
