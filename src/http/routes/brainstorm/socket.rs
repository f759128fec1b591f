//! `/ws/events`: the caller's sessions as a WebSocket.

use axum::{
    extract::{
        State,
        ws::{
            CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code,
            rejection::WebSocketUpgradeRejection,
        },
    },
    http::{HeaderMap, StatusCode},
    response::Response,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, interval_at, timeout};
use utoipa::IntoParams;

use crate::{
    agents::brainstorm::{FeedItem, Subscriptions},
    http::{
        ApiError, App,
        auth::{self, Caller},
        load::OpenStream,
        params::Params,
    },
    ids::UserId,
    protocol::json,
};

const PROTOCOL: &str = "agui";
const MAX_COMMAND_BYTES: usize = 8 * 1024;
/// A client that lets this many pings go by, or takes as long to read, is gone.
const PINGS: u32 = 4;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SocketParams {
    /// The id of an event. Follows its session, beginning with what came after it.
    since: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Command {
    Subscribe {
        #[serde(alias = "workflowId")]
        workflow_id: String,
        since: Option<String>,
    },
    Unsubscribe {
        #[serde(alias = "workflowId")]
        workflow_id: String,
    },
    SubscribeAll,
    Pong,
}

/// Follow sessions over a WebSocket. A browser offers the subprotocols `agui` and `bearer.` with its key in base64url.
#[utoipa::path(get, path = "/ws/events", tag = "brainstorm", params(SocketParams), responses((status = 101, description = "The socket is open")))]
pub async fn open_socket(
    State(app): State<App>,
    Caller(user): Caller,
    Params(SocketParams { since }): Params<SocketParams>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, ApiError> {
    // Browsers do not hold a socket to the same-origin policy.
    if auth::has_foreign_origin(&headers, &app.settings) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "forbidden",
            "The page's origin is not in cors.origins.",
        ));
    }
    let upgrade = upgrade.map_err(|_| {
        ApiError::bad_request("invalid_request", "This route takes only a WebSocket.")
    })?;
    let upgrade = upgrade
        .protocols([PROTOCOL])
        .read_buffer_size(1024)
        .max_frame_size(MAX_COMMAND_BYTES)
        .max_message_size(MAX_COMMAND_BYTES);
    let (subscriptions, credential) = (
        Subscriptions::new(app.services.sessions.clone(), user.clone()),
        auth::credential(&headers).ok(),
    );
    Ok(upgrade.on_upgrade(async move |socket| {
        let _counted = OpenStream::new(&app, &user);
        let mut connection = Connection { app, socket, subscriptions, user, credential };
        let (Ok(code) | Err(code)) = connection.serve(since).await;
        let farewell =
            connection.socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() })));
        let _ = timeout(connection.app.settings.heartbeat, farewell).await;
    }))
}

struct Connection {
    app: App,
    socket: WebSocket,
    subscriptions: Subscriptions,
    user: UserId,
    credential: Option<String>,
}

/// The code to close with.
type Close = u16;

impl Connection {
    async fn serve(&mut self, since: Option<String>) -> Result<Close, Close> {
        if since.is_some() {
            let reply = self.subscriptions.subscribe(None, since.as_deref()).await;
            self.reply(reply.map_err(Into::into)).await?;
        }
        let (app, heartbeat) = (self.app.clone(), self.app.settings.heartbeat);
        let (mut pings, mut unanswered) = (interval_at(Instant::now() + heartbeat, heartbeat), 0);
        loop {
            tokio::select! {
                message = self.socket.recv() => {
                    let Some(Ok(message)) = message else { return Ok(close_code::NORMAL) };
                    unanswered = 0;
                    if matches!(message, Message::Text(_) | Message::Binary(_)) {
                        let reply = self.obey(&message.into_data()).await;
                        self.reply(reply).await?;
                    }
                }
                item = self.subscriptions.next() => {
                    // Events may have been missed, so the client must come back with `since`.
                    let has_failed = item.is_err();
                    self.reply(item.map(Some).map_err(Into::into)).await?;
                    if has_failed {
                        return Ok(close_code::AGAIN);
                    }
                }
                _ = pings.tick() => {
                    unanswered += 1;
                    if unanswered > PINGS || !auth::is_still_signed_in(&app, self.credential.as_deref()).await {
                        return Ok(close_code::POLICY);
                    }
                    self.send(&json!({"type": "ping"})).await?;
                }
                () = app.services.engine.stopped() => return Ok(close_code::RESTART),
            }
        }
    }

    async fn obey(&mut self, message: &[u8]) -> Result<Option<FeedItem>, ApiError> {
        let command = json::parse(message, 8).ok().and_then(|json| Command::deserialize(json).ok());
        let detail = "Send JSON whose type is subscribe or unsubscribe, with a workflow_id, or subscribe_all or pong.";
        match command.ok_or_else(|| ApiError::bad_request("invalid_request", detail))? {
            Command::Subscribe { workflow_id, since } => {
                self.app.load.check_rate(&self.user)?;
                return Ok(self
                    .subscriptions
                    .subscribe(Some(&workflow_id), since.as_deref())
                    .await?);
            }
            Command::Unsubscribe { workflow_id } => self.subscriptions.unsubscribe(&workflow_id),
            Command::SubscribeAll => self.subscriptions.subscribe_all(),
            Command::Pong => {}
        }
        Ok(None)
    }

    async fn reply(&mut self, reply: Result<Option<FeedItem>, ApiError>) -> Result<(), Close> {
        match reply {
            Ok(None) => Ok(()),
            Ok(Some(item)) => self.send(&item).await,
            Err(error) => {
                let mut message = json!(error);
                message["type"] = "error".into();
                self.send(&message).await
            }
        }
    }

    async fn send(&mut self, message: &(impl Serialize + Sync)) -> Result<(), Close> {
        let sent = timeout(
            self.app.settings.heartbeat * PINGS,
            self.socket.send(json::to_line(message).into()),
        )
        .await;
        sent.ok().and_then(Result::ok).ok_or(close_code::AWAY)
    }
}
