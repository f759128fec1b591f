//! The errors that each operation can give.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::id_of;

/// Each code with its status, and an example of its sentence.
#[rustfmt::skip]
const ERRORS: &[(u16, &str, &str)] = &[
    (400, "invalid_json", "The body is not valid JSON: expected value at line 1 column 1."),
    (400, "json_too_deep", "The body nests deeper than limits.json_depth."),
    (400, "invalid_query", "The query is not valid: limit: invalid digit found in string."),
    (400, "invalid_form", "The form cannot be read: it was cut short. Nothing was kept."),
    (400, "bad_cursor", "The cursor is not one that this gateway gave out for this list."),
    (400, "unknown_bucket", "There is no such bucket."),
    (401, "unauthorized", "The API key is not valid."),
    (403, "forbidden", "The request comes from a foreign Origin, and this gateway has no keys."),
    (404, "not_found", "The item was not found."),
    (404, "unknown_agent", "There is no such agent. /api/info lists them."),
    (408, "body_timeout", "The body did not arrive in time."),
    (409, "already_answered", "The question was already answered. It was cancelled."),
    (409, "ambiguous_question", "The answer fits more than one question, so it was not sent."),
    (409, "thread_busy", "The thread has a run under way."),
    (409, "item_busy", "The item is still being filed."),
    (409, "session_completed", "The session was handed off. Start a new one."),
    (409, "handoff_not_configured", "No agent takes handoffs. Name one in brainstorm.handoff."),
    (409, "no_channel", "There is nowhere to send it."),
    (410, "deleted", "This request was handled before, and what it made has since been deleted."),
    (410, "expired", "The question has expired."),
    (412, "stale", "The item has changed since it was read. Read it again, and send its new ETag."),
    (413, "body_too_large", "The body is larger than limits.body_bytes."),
    (413, "text_too_long", "The text is longer than limits.text_bytes."),
    (413, "audio_too_long", "The recording is longer than limits.audio_seconds."),
    (413, "thread_full", "The thread has passed limits.run_bytes. Start a new thread."),
    (413, "too_large", "This would take more memory than one user may have of limits.memory_bytes."),
    (415, "unsupported_audio", "Send MP4 with AAC, WAV, MP3, FLAC, or Opus in WebM or Ogg."),
    (416, "bad_range", "The range is outside the recording."),
    (422, "invalid_request", "The field text is not valid: expected a string."),
    (422, "id_too_long", "threadId is longer than limits.id_bytes."),
    (422, "empty_capture", "There is no text to capture."),
    (422, "empty_answer", "The answer is empty. Send a bucket's name or some text."),
    (422, "empty_message", "The message is empty."),
    (422, "idempotency_key_reused", "This Idempotency-Key was already used with a different request."),
    (422, "unknown_push_service", "The endpoint is not at a known push service."),
    (429, "rate_limited", "You are sending requests faster than limits.requests_per_second."),
    (429, "too_many_runs", "You already have as many runs under way as limits.runs_per_user."),
    (502, "model_unavailable", "Your answer is saved, but the model did not answer in time."),
    (502, "cancelled", "The run was cancelled."),
    (503, "store_unavailable", "The store is unavailable. Send the same request again shortly."),
    (503, "auth_unavailable", "The identity provider's keys could not be fetched."),
    (503, "overloaded", "What is under way fills limits.memory_bytes. Send the request again shortly."),
    (503, "shutting_down", "The gateway is shutting down. Send the request again."),
    (503, "run_moved", "The run was taken over and goes on elsewhere."),
    (503, "model_not_configured", "This agent needs a model."),
    (503, "transcription_failed", "The recording is not transcribed."),
    // Only `400:invalid_request` finds this, since the code alone finds the one above.
    (400, "invalid_request", "This route takes only a WebSocket."),
];

const SIGNED_IN: &str =
    "unauthorized forbidden rate_limited store_unavailable auth_unavailable overloaded";
const ANY_BODY: &str = "body_timeout body_too_large too_large invalid_request id_too_long";
const RUN: &str = "too_many_runs shutting_down";
const REPEATABLE: &str = "bad_cursor deleted idempotency_key_reused";
const CAPTURE: &str = "unknown_bucket empty_capture text_too_long";
const ANSWER: &str = "unknown_bucket not_found already_answered expired empty_answer text_too_long";
const TURN: &str =
    "thread_busy session_completed thread_full text_too_long empty_message model_not_configured";
/// With `stream: false`, a run's own error is the reply.
const AWAITED: &str = "model_unavailable cancelled run_moved";

/// The codes that an operation's parameters and body do not imply.
fn own_codes(operation_id: &str) -> &'static [&'static str] {
    match operation_id {
        "capture_text" => &[RUN, CAPTURE, AWAITED],
        "run_capture" => &[RUN, CAPTURE, AWAITED, "empty_answer thread_full"],
        "respond" => &[RUN, ANSWER, TURN, AWAITED, "ambiguous_question"],
        "follow_up" | "follow_up_capture" => &[RUN, ANSWER],
        "voice_capture" | "capture_voice" => &[RUN, AWAITED, "unknown_bucket"],
        "follow_up_voice" => &[RUN, "not_found already_answered"],
        "transcribe" => &["transcription_failed"],
        "get_audio" => &["bad_range"],
        "ask" => &["text_too_long"],
        "edit_item" => &["unknown_bucket item_busy text_too_long"],
        "recategorize" => &["unknown_bucket"],
        "create_session" => &["not_found text_too_long"],
        "list_changes" => &["bad_cursor expired"],
        "run_agent" => &[RUN, CAPTURE, TURN, "empty_answer"],
        "suggest" => &[RUN],
        "list_threads_by_use" | "edit_thread" | "archive_thread" | "remove_thread" => {
            &["unknown_agent"]
        }
        "subscribe" => &["unknown_push_service"],
        "send_test" => &["no_channel"],
        "send_message" => &[RUN, REPEATABLE, TURN],
        "hand_off" => &[RUN, "thread_busy session_completed handoff_not_configured thread_full"],
        "open_socket" => &["400:invalid_request"],
        "ready" => &["store_unavailable shutting_down"],
        _ => &[],
    }
}

fn implied_codes(operation: &Value) -> Vec<&'static str> {
    let of_parameter = |parameter: &Value| match parameter["name"].as_str().unwrap_or_default() {
        "name" if parameter["in"] == "path" => "unknown_agent",
        _ if parameter["in"] == "path" => "not_found",
        "cursor" | "after" => "invalid_query bad_cursor",
        _ if parameter["in"] == "query" => "invalid_query",
        "idempotency-key" => REPEATABLE,
        "if-match" => "stale",
        _ => "",
    };
    let parameters = operation["parameters"].as_array().into_iter().flatten();
    let mut codes: Vec<_> = parameters.map(of_parameter).collect();
    // An operation names its own security only to have none.
    codes.extend(operation["security"].is_null().then_some(SIGNED_IN));
    codes.extend(match &operation["requestBody"]["content"] {
        Value::Null => ["", ""],
        content if content["application/json"].is_null() => {
            [ANY_BODY, "invalid_form audio_too_long unsupported_audio"]
        }
        _ => [ANY_BODY, "invalid_json json_too_deep"],
    });
    codes
}

/// Lists an operation's errors by status. Operations with the same codes share one component.
pub fn describe(operation: &mut Value, components: &mut Value) {
    let lists = implied_codes(operation).into_iter().chain(own_codes(&id_of(operation)).to_vec());
    let mut by_status = BTreeMap::<_, BTreeSet<_>>::new();
    for (status, code, detail) in lists.flat_map(str::split_whitespace).filter_map(find) {
        by_status.entry(status).or_default().insert((code, detail));
    }
    for (status, errors) in by_status {
        let mut examples = Map::new();
        for (code, detail) in &errors {
            let name = format!("{status}.{code}");
            components["examples"][&name] = json!({"value": {"detail": detail, "code": code}});
            let reference = json!({"$ref": format!("#/components/examples/{name}")});
            examples.insert((*code).to_owned(), reference);
        }
        let codes: Vec<_> = errors.into_iter().map(|(code, _)| code).collect();
        let or_else =
            if status == 502 { ", or any other code that the run failed with" } else { "" };
        let description = format!("`{}`{or_else}", codes.join("`, `"));
        let name = format!("{status}.{}", codes.join("."));
        operation["responses"][status.to_string()] =
            share(&name, &description, examples, components);
    }
    let example = json!({"value": {"detail": "The request crashed.", "code": "internal_error"}});
    let examples = Map::from_iter([("internal_error".to_owned(), example)]);
    operation["responses"]["default"] =
        share("other", "The request was refused, or could not be served", examples, components);
}

fn find(name: &str) -> Option<(u16, &'static str, &'static str)> {
    let mut errors = ERRORS.iter().copied();
    errors.find(|(status, code, _)| name == *code || name == format!("{status}:{code}"))
}

fn share(
    name: &str,
    description: &str,
    examples: Map<String, Value>,
    components: &mut Value,
) -> Value {
    let body = json!({"schema": {"$ref": "#/components/schemas/Error"}, "examples": examples});
    components["responses"][name] =
        json!({"description": description, "content": {"application/json": body}});
    json!({"$ref": format!("#/components/responses/{name}")})
}
