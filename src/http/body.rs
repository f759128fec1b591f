//! Request bodies: bounded, parsed leniently, and fingerprinted.

use std::time::Duration;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, request::Parts},
};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    ApiError, App, Settings,
    auth::Caller,
    incoming::{Bounds, Incoming, too_large},
    params::last_event_id,
};
use crate::{
    admit::{Source, Submission},
    budget,
    protocol::{
        RunInput,
        json::{self, JsonError},
    },
    store::{digest, new_id},
};

const LINGER: Duration = Duration::from_secs(2);

/// While its run is admitted, a body exists three times as a tree (the JSON, its typed form and the
/// thread's new messages) and twice as text (the task and what is stored).
const TREE_COPIES: usize = 3;
const TEXT_COPIES: usize = 2;

/// The fields that may also be written in snake_case. Any other is left as it is, for a remote agent.
const ALIASED: [&str; 18] = [
    "ntfyTopic",
    "digestAt",
    "responseSchema",
    "timeoutSeconds",
    "capturedAt",
    "timeZone",
    "dateOrder",
    "threadId",
    "runId",
    "protocolVersion",
    "parentRunId",
    "forwardedProps",
    "inboxItemId",
    "interruptId",
    "questionId",
    "followUpText",
    "newBucket",
    "profileId",
];
/// The fields that hold an id of the client's choosing, besides those inside a `RunAgentInput`.
const IDS: [&str; 6] =
    ["profileId", "threadId", "runId", "inboxItemId", "interruptId", "questionId"];

/// What can be made of a JSON object.
pub trait Payload: Sized {
    /// Whether a null field is kept. Otherwise it counts as absent.
    const KEEPS_NULLS: bool = false;

    /// The key of the limit on its size, and that limit.
    fn limit(app: &App) -> (&'static str, usize) {
        ("body_bytes", app.settings.max_body_bytes)
    }

    fn read(json: Value, app: &App) -> Result<Self, ApiError>;
}

impl<T: DeserializeOwned> Payload for T {
    fn read(json: Value, _: &App) -> Result<Self, ApiError> {
        typed(&json)
    }
}

/// Changes to something, in which null clears a field.
pub struct Patch<T>(pub T);

impl<T: DeserializeOwned> Payload for Patch<T> {
    const KEEPS_NULLS: bool = true;

    fn read(json: Value, _: &App) -> Result<Self, ApiError> {
        typed(&json).map(Self)
    }
}

/// For a field of a [`Patch`], where null must be told from absent.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// A `RunAgentInput` with no id missing, and the body that it was read from.
pub struct Input(pub RunInput, pub Value);

impl Payload for Input {
    fn limit(app: &App) -> (&'static str, usize) {
        let Settings { max_body_bytes, max_input_bytes, .. } = app.settings;
        (
            if max_input_bytes == max_body_bytes { "body_bytes" } else { "input_bytes" },
            max_input_bytes,
        )
    }

    fn read(json: Value, app: &App) -> Result<Self, ApiError> {
        let mut input: RunInput = typed(&json)?;
        input.ids().try_for_each(|(field, id)| check_id(field, id, app))?;
        // Answers are read with every list of questions, so they get no room for photos.
        if !input.resume.is_empty()
            && json::to_line(&input.resume).len() > app.settings.max_body_bytes
        {
            return Err(too_large("resume", "body_bytes", app.settings.max_body_bytes));
        }
        name_resumed_messages(&mut input);
        input.invent_missing_ids(new_id);
        Ok(Self(input, json))
    }
}

/// In a request with `resume`, a message with no id gets one derived from its content. With a
/// random id, a retry would look like the same answer with a new message.
fn name_resumed_messages(RunInput { messages, resume, .. }: &mut RunInput) {
    if !resume.is_empty() {
        let answers = digest(&[&json::to_line(resume)]);
        for (position, message) in
            messages.iter_mut().enumerate().filter(|(_, message)| message.id.is_empty())
        {
            message.id = digest(&[&answers, &position.to_string(), &json::to_line(message)]);
        }
    }
}

/// A JSON object with camelCase or snake_case fields, whatever the `Content-Type` says.
pub struct Body<T>(pub T);

impl<T: Payload> FromRequest<App> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        T::read(parse::<T>(read_bytes::<T>(request, app).await?, app).await?, app).map(Self)
    }
}

impl<T: Payload> axum::extract::OptionalFromRequest<App> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Option<Self>, ApiError> {
        let bytes = read_bytes::<T>(request, app).await?;
        if matches!(bytes.trim_ascii(), b"" | b"null") {
            return Ok(None);
        }
        T::read(parse::<T>(bytes, app).await?, app).map(|body| Some(Self(body)))
    }
}

/// The body of a request that starts a run, with its caller and what marks it as a repeat.
pub struct Submitted<T>(pub Submission, pub T);

impl<T: Payload> FromRequest<App> for Submitted<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let (mut parts, body) = request.into_parts();
        let mut submission = submission(&mut parts, app).await?;
        let path = parts.uri.path().to_owned();
        let json =
            parse::<T>(read_bytes::<T>(Request::from_parts(parts, body), app).await?, app).await?;
        identify(&mut submission, &path, &json);
        Ok(Self(submission, T::read(json, app)?))
    }
}

/// What the headers say of a request that starts a run.
pub async fn submission(parts: &mut Parts, app: &App) -> Result<Submission, ApiError> {
    let Caller(user) = Caller::from_request_parts(parts, app).await?;
    let header = |name| parts.headers.get(name).filter(|value| !value.is_empty());
    let is_dictated = header("x-capture-source")
        .is_some_and(|source| source.as_bytes().eq_ignore_ascii_case(b"voice"));
    Ok(Submission {
        idempotency_key: header("idempotency-key").and_then(|key| idempotency_key(key.as_bytes())),
        last_event_id: last_event_id(&parts.headers, None)?,
        source: if is_dictated { Source::Dictated } else { Source::Typed },
        headers: forwarded(&parts.headers, app),
        ..Submission::on_behalf_of(&user)
    })
}

/// A key in one form, whether it came as a header or in a body. Nothing if it is empty.
pub fn idempotency_key(sent: &[u8]) -> Option<String> {
    Some(sent.trim_ascii().escape_ascii().to_string()).filter(|key| !key.is_empty())
}

/// Those of `headers` that some agent is to be sent.
pub fn forwarded(headers: &HeaderMap, app: &App) -> HeaderMap {
    let listed = headers.iter().filter(|(name, _)| app.settings.forwarded_headers.contains(name));
    let copy = |(name, value): (&HeaderName, &HeaderValue)| {
        // A clone would keep the connection's whole buffer for as long as the run lasts.
        let mut value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
        value.set_sensitive(true);
        Some((name.clone(), value))
    };
    listed.filter_map(copy).collect()
}

/// Fingerprints the path and the body, so that a repeat of the request can be recognised.
pub fn identify(submission: &mut Submission, path: &str, json: &Value) {
    submission.fingerprint = digest(&[path, &json::canonical(json)]);
    submission.names_its_run = !json["runId"].is_null() && json["runId"] != "";
}

/// Charges the memory budget for the copies that parsing and admitting a body will make.
pub async fn charge(bytes: &[u8]) -> Result<(), ApiError> {
    budget::charge(TEXT_COPIES * bytes.len()).await?;
    Ok(budget::charge(TREE_COPIES * std::str::from_utf8(bytes).map_or(0, json::weight)).await?)
}

pub async fn parse<T: Payload>(bytes: Vec<u8>, app: &App) -> Result<Value, ApiError> {
    charge(&bytes).await?;
    match json::parse(&bytes, app.settings.max_json_depth) {
        Ok(Value::Object(mut fields)) => {
            fields.retain(|_, value| T::KEEPS_NULLS || !value.is_null());
            normalise(fields, app)
        }
        Ok(_) => Err(invalid("The body must be a JSON object.".to_owned())),
        Err(JsonError::TooDeep(limit)) => Err(ApiError::bad_request(
            "json_too_deep",
            format!("The body nests deeper than limits.json_depth, which is {limit}."),
        )),
        Err(error) => Err(ApiError::bad_request(
            "invalid_json",
            format!("The body is not valid JSON: {error}."),
        )),
    }
}

pub async fn read_bytes<T: Payload>(request: Request, app: &App) -> Result<Vec<u8>, ApiError> {
    let (key, bytes) = T::limit(app);
    let bounds = Bounds {
        key,
        bytes,
        framing_bytes: 0,
        time: app.settings.body_time,
        earns_time: false,
        linger: LINGER,
        cut_code: "invalid_json",
    };
    let (parts, body) = request.into_parts();
    let (mut incoming, mut bytes) = (Incoming::new(&parts, body, bounds), Vec::new());
    while let Some(chunk) = incoming.next().await? {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// The fields of a JSON object or of a form, under their camelCase names and with their ids checked.
pub fn normalise(fields: Map<String, Value>, app: &App) -> Result<Value, ApiError> {
    let json = Value::from(in_camel_case(fields));
    IDS.iter()
        .try_for_each(|field| check_id(field, json[field].as_str().unwrap_or_default(), app))?;
    Ok(json)
}

/// Renames `thread_id` to `threadId`, and so on.
fn in_camel_case(mut fields: Map<String, Value>) -> Map<String, Value> {
    for name in ALIASED {
        if let Some(value) = fields.shift_remove(&heck::AsSnakeCase(name).to_string()) {
            fields.entry(name).or_insert(value);
        }
    }
    fields
}

fn check_id(field: &str, id: &str, app: &App) -> Result<(), ApiError> {
    match app.settings.max_id_bytes {
        limit if id.len() > limit => {
            let detail = format!("{field} is longer than limits.id_bytes, which is {limit} bytes.");
            Err(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "id_too_long", detail))
        }
        _ => Ok(()),
    }
}

pub fn typed<T: DeserializeOwned>(json: &Value) -> Result<T, ApiError> {
    serde_path_to_error::deserialize(json).map_err(|error| {
        // The cause can quote the value, which may be huge.
        let cause = error.inner().to_string();
        let cause = cause
            .rsplit_once(", expected ")
            .map_or(cause.clone(), |(_, wanted)| format!("expected {wanted}"));
        invalid(match error.path().iter().next() {
            Some(_) => {
                format!("The field {:.200} is not valid: {cause}.", error.path().to_string())
            }
            None => format!("The body is not valid: {cause}."),
        })
    })
}

pub fn invalid(detail: String) -> ApiError {
    ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_request", detail)
}
