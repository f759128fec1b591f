//! Example requests. They are a chain: each works after those that the page shows before it.

use serde_json::{Value, json};

use super::id_of;

/// The thread of the capture that is asked about, and that of the agent's run.
const HOBBY: &str = "hobby";
const ERRANDS: &str = "errands";
const AGENT: &str = "capture";
const DESIGN: &str = "docs/plans/design.md";
const ITEM_ID: &str = "AN_ID_FROM_GET_/api/inbox";

/// An operation's example body, and what it does or needs.
fn body(operation_id: &str) -> Option<(&'static str, Value)> {
    let input = |thread_id: &str, texts: &[&str]| {
        let message = |text| json!({"role": "user", "content": text});
        let messages: Value = texts.iter().map(message).collect();
        json!({"threadId": thread_id, "protocolVersion": "1.0", "messages": messages})
    };
    Some(match operation_id {
        "capture_text" => (
            "Too vague to file, so it is asked about",
            json!({"text": "pottery", "threadId": HOBBY, "protocolVersion": "1.0", "stream": false}),
        ),
        "respond" => (
            "Answers the example of POST /api/capture",
            json!({"threadId": HOBBY, "response": "Ideas", "stream": false}),
        ),
        "run_capture" => ("Asked about too", input("house", &["Maria and the roof"])),
        "follow_up" | "follow_up_capture" => (
            "Needs the id of the item that POST /api/ag-ui made",
            json!({"inboxItemId": ITEM_ID, "followUpText": "Projects"}),
        ),
        "ask" => ("A choice", json!({"message": "Tea or coffee?", "options": ["Tea", "Coffee"]})),
        "voice_capture" | "capture_voice" => {
            ("Needs a recording", json!({"split": true, "stream": false}))
        }
        "follow_up_voice" => {
            ("Needs a recording, and a pending item's id", json!({"inboxItemId": ITEM_ID}))
        }
        "transcribe" => ("Needs a recording", json!({})),
        "edit_item" => ("A title and a date", json!({"title": "Book a class", "due": "Friday"})),
        "recategorize" => ("Makes it a task", json!({"newBucket": "Admin"})),
        "withdraw" => ("A request that never arrived", json!({"idempotencyKey": "lost-request-1"})),
        "run_agent" => ("A first turn", input(ERRANDS, &["Renew the car insurance by Friday"])),
        "connect" | "suggest" => ("On the thread of that turn", input(ERRANDS, &[])),
        "stop" => ("Whichever run is live", json!({})),
        "edit_thread" => ("A new name", json!({"agentId": AGENT, "name": "Hobbies"})),
        "archive_thread" | "remove_thread" => ("The capture agent's", json!({"agentId": AGENT})),
        "create_session" => {
            ("With a topic", json!({"profile_id": "me", "topic": "A tool library"}))
        }
        "send_message" => ("Needs a model", json!({"content": "For one street, to begin with"})),
        "hand_off" => {
            ("Needs a document, and brainstorm.handoff", json!({"artifact_path": DESIGN}))
        }
        "subscribe" => (
            "Needs a browser's own subscription",
            json!({
                "endpoint": "https://push.example.com/send/1",
                "keys": {
                    "p256dh": "BDziw9xzGPsRFSyblcvDrSdbndwfZJb8kvTggft2AQclzvSyw5HXmT9P4g-s6UrvLoEuZQcwRbuDJSoa4EeG0xc",
                    "auth": "B-z3k39mdg4O64P1QQCnlg",
                },
            }),
        ),
        "edit_me" => ("Reads 3/4 as the third of April", json!({"dateOrder": "dmy"})),
        "render" => ("A task list", json!({"texts": ["- [x] **Buy** clay\n- [ ] Book a class"]})),
        _ => return None,
    })
}

/// What a parameter is, and an example unless only the gateway can make one.
fn parameter(path: &str, name: &str) -> Option<(&'static str, Option<&'static str>)> {
    const THREAD: &str = "The `threadId` that its client chose.";
    let is_under = |prefix| path.starts_with(prefix);
    Some(match name {
        "name" => ("An agent, from `GET /api/info`.", Some(AGENT)),
        "threadId" if is_under("/api/agent") => (THREAD, Some(ERRANDS)),
        "id" if is_under("/api/threads") => (THREAD, Some(HOBBY)),
        "id" if is_under("/api/inbox") => ("An item's, from `GET /api/inbox`.", None),
        "id" if is_under("/api/tasks") => ("A task's, from `GET /api/tasks`.", None),
        "id" if is_under("/api/runs") => ("A run's, from `GET /api/runs`.", None),
        "id" if is_under("/api/questions") => ("A `questionId`, from `GET /api/questions`.", None),
        "id" if is_under("/api/push") => ("From `GET /api/push/subscriptions`.", None),
        "id" if is_under("/api/brainstorm") => ("From `GET /api/brainstorm/sessions`.", None),
        "path" => ("That of one of the session's `artifacts`.", Some(DESIGN)),
        "q" if is_under("/api/search") => ("Words in any order.", Some("pottery")),
        _ => return None,
    })
}

pub fn describe(path: &str, operation: &mut Value, components: &mut Value) {
    for given in operation.get_mut("parameters").and_then(Value::as_array_mut).into_iter().flatten()
    {
        let name = given["name"].as_str().unwrap_or_default();
        let Some((description, example)) = parameter(path, name) else { continue };
        if given["description"].is_null() {
            given["description"] = description.into();
        }
        if let Some(example) = example {
            given["example"] = example.into();
        }
    }
    let Some((summary, example)) = body(&id_of(operation)) else { return };
    let request = &mut operation["requestBody"];
    request["description"] = format!("**Example.** {summary}.").into();
    for (media_type, content) in request["content"].as_object_mut().into_iter().flatten() {
        if media_type == "multipart/form-data" {
            fill_form(&content["schema"], &example, components);
        }
        content["example"] = example.clone();
    }
}

/// Swagger UI fills in a form from each field's own example, and makes one up where there is none.
fn fill_form(schema: &Value, example: &Value, components: &mut Value) {
    let name = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let fields = components["schemas"][name]["properties"].as_object_mut();
    for (name, field) in fields.into_iter().flatten() {
        if field["$ref"].is_null() {
            field["examples"] = json!([example.get(name).unwrap_or(&json!(""))]);
        }
    }
}
