//! A remote AG-UI agent that follows a script. Unscripted, it says "done" and finishes.

use std::{collections::VecDeque, convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{model::Call, *};

/// In an event, stands for the thread id that the agent was given.
pub const THEIR_THREAD: &str = "THEIR-THREAD";

#[derive(Clone)]
pub enum Part {
    Event(Value),
    Bytes(Vec<u8>),
    /// Stalls until the agent is released.
    Hold,
    EndlessLine,
}

pub struct Turn {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub parts: Vec<Part>,
}

impl Turn {
    /// These parts and nothing else.
    pub fn raw(parts: impl IntoIterator<Item = Part>) -> Self {
        let headers = vec![("content-type", "text/event-stream; charset=utf-8".into())];
        Self { status: 200, headers, parts: parts.into_iter().collect() }
    }

    /// `RUN_STARTED`, and then these.
    pub fn of(events: impl IntoIterator<Item = Value>) -> Self {
        let started = json!({"type": "RUN_STARTED", "threadId": THEIR_THREAD, "runId": "theirs"});
        Self::raw([started].into_iter().chain(events).map(Part::Event))
    }

    pub fn and(mut self, events: impl IntoIterator<Item = Value>) -> Self {
        self.parts.extend(events.into_iter().map(Part::Event));
        self
    }

    pub fn hold(mut self) -> Self {
        self.parts.push(Part::Hold);
        self
    }

    pub fn finish(self) -> Self {
        self.and([json!({"type": "RUN_FINISHED", "threadId": THEIR_THREAD, "runId": "theirs"})])
    }

    pub fn pause(self, interrupts: Value) -> Self {
        let outcome = json!({"type": "interrupt", "interrupts": interrupts});
        self.and([json!({"type": "RUN_FINISHED", "threadId": THEIR_THREAD, "runId": "theirs", "outcome": outcome})])
    }
}

/// A whole message with no name, a delta for each word.
pub fn says(id: &str, text: &str) -> Vec<Value> {
    let delta = |delta| json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": delta});
    [json!({"type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant"})]
        .into_iter()
        .chain(text.split_inclusive(' ').map(delta))
        .chain([json!({"type": "TEXT_MESSAGE_END", "messageId": id})])
        .collect()
}

pub fn step(name: &str, inside: Vec<Value>) -> Vec<Value> {
    let edge = |kind| vec![json!({"type": kind, "stepName": name})];
    [edge("STEP_STARTED"), inside, edge("STEP_FINISHED")].concat()
}

pub fn calls_tool(id: &str, name: &str) -> Vec<Value> {
    vec![
        json!({"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": name}),
        json!({"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": "{}"}),
        json!({"type": "TOOL_CALL_END", "toolCallId": id}),
    ]
}

/// As LangGraph asks with its defaults.
pub fn on_interrupt(id: &str, question: &str) -> Value {
    let value = json!({"message": question}).to_string();
    json!({"type": "CUSTOM", "name": "on_interrupt", "value": value, "rawEvent": {"id": id}})
}

#[derive(Clone)]
pub struct MockAgent {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    turns: Arc<Mutex<VecDeque<Turn>>>,
    released: watch::Sender<()>,
}

impl MockAgent {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/run", listener.local_addr().unwrap());
        let agent = Self {
            url,
            calls: Arc::default(),
            turns: Arc::default(),
            released: Default::default(),
        };
        let router = Router::new()
            .fallback(reply)
            .layer(DefaultBodyLimit::disable())
            .with_state(agent.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        agent
    }

    /// A set-up that has it as the agent `remote`. `config` goes on in that agent's table.
    pub fn behind(&self, setup: Setup, config: &str) -> Setup {
        setup.and(&format!("[agents.remote]\nurl = '{}'\n{config}", self.url))
    }

    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        self.turns.lock().extend(turns);
    }

    pub fn release(&self) {
        self.released.send_replace(());
    }

    /// Waits until exactly this many replies are unfinished and have a gateway listening to them.
    pub async fn until_streaming(&self, count: usize) {
        let is_reached = async || (self.released.receiver_count() == count).then_some(());
        eventually("the agent's open replies", is_reached).await;
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().clone()
    }

    /// The `command.resume` of each call that had one.
    pub fn commands(&self) -> Vec<Value> {
        let resume = |call: &Call| call.body["forwardedProps"]["command"].get("resume").cloned();
        self.calls().iter().filter_map(resume).collect()
    }

    /// The messages of its last call.
    pub fn last_messages(&self) -> Vec<Value> {
        self.calls().pop().unwrap().body["messages"].as_array().unwrap().clone()
    }

    /// The `resume` of each call that had one, as `ID=PAYLOAD` or `ID cancelled`.
    pub fn resumes(&self) -> Vec<String> {
        let entry =
            |entry: &Value| match (entry["interruptId"].as_str().unwrap(), &entry["payload"]) {
                (id, _) if entry["status"] == "cancelled" => format!("{id} cancelled"),
                (id, payload) => format!("{id}={}", payload.to_string().trim_matches('"')),
            };
        let resume = |call: &Call| {
            Some(call.body["resume"].as_array()?.iter().map(entry).collect::<Vec<_>>().join(", "))
        };
        self.calls().iter().filter_map(resume).collect()
    }
}

async fn reply(
    State(agent): State<MockAgent>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let thread = body["threadId"].as_str().unwrap().to_owned();
    let turn = agent.turns.lock().pop_front();
    let turn = turn.unwrap_or_else(|| Turn::of(says(&unique(), "done")).finish());
    agent.calls.lock().push(Call { uri, headers, body });
    let mut released = agent.released.subscribe();
    let body = async_stream::stream! {
        for part in turn.parts {
            match part {
                Part::Event(event) => {
                    let data = event.to_string().replace(THEIR_THREAD, &thread);
                    yield Ok::<_, Infallible>(format!("data: {data}\n\n").into_bytes());
                }
                Part::Bytes(bytes) => {
                    yield Ok(bytes);
                    // Lets it go out as a write of its own.
                    tokio::task::yield_now().await;
                }
                Part::Hold => released.changed().await.unwrap(),
                Part::EndlessLine => loop {
                    yield Ok(b"data: ".repeat(100));
                },
            }
        }
    };
    let mut response = Body::from_stream(body).into_response();
    *response.status_mut() = StatusCode::from_u16(turn.status).unwrap();
    for (name, value) in turn.headers {
        response.headers_mut().insert(name, value.parse().unwrap());
    }
    response
}

/// A gateway on SQLite in front of a scripted agent. `config` goes on in that agent's table.
pub async fn start_relay(config: &str) -> (Gateway, MockAgent) {
    let agent = MockAgent::start().await;
    (agent.behind(Setup::new(""), config).start().await, agent)
}

impl Client {
    pub async fn open_remote(&self, body: &Value) -> Live {
        self.open("/api/agent/remote/run", body).await
    }

    pub async fn remote(&self, body: &Value) -> Stream {
        self.open_remote(body).await.finish().await
    }

    pub async fn connect(&self, agent: &str, thread: &str) -> Live {
        let body = json!({"threadId": thread, "runId": unique(), "protocolVersion": "1.0", "messages": []});
        self.open(&format!("/api/agent/{agent}/connect"), &body).await
    }

    pub async fn thread(&self, agent: &str, thread: &str) -> Reply {
        self.get(&format!("/api/agent/{agent}/threads/{thread}")).await
    }

    /// What each message of a thread of `remote` says.
    pub async fn history(&self, thread: &str) -> Vec<String> {
        contents(self.thread("remote", thread).await.ok()["messages"].as_array().unwrap())
    }
}

pub fn contents(messages: &[Value]) -> Vec<String> {
    messages.iter().filter_map(|message| message["content"].as_str()).map(Into::into).collect()
}
