//! The HTTP edge: routes, extractors, auth and error mapping. No business rules.

mod auth;
mod body;
mod download;
mod error;
mod incoming;
mod load;
mod observe;
mod openapi;
mod params;
mod routes;
mod server;
mod stream;
mod upload;

use std::{
    num::NonZeroU32,
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderName, HeaderValue, Method, StatusCode, header},
    middleware::{from_fn, from_fn_with_state},
    response::IntoResponse,
    routing::get,
};
use bytes::Bytes;
pub use server::{Timeouts, serve};
use tower::{ServiceBuilder, util::option_layer};
use tower_http::{
    catch_panic::CatchPanicLayer,
    cors::{AllowHeaders, AllowOrigin, CorsLayer},
    normalize_path::NormalizePath,
};

use crate::{
    admit::Admitter,
    agents::brainstorm::Sessions,
    auth::Auth,
    classify::Classifier,
    inbox::{Inbox, search::Search},
    notify::{Askings, link::Links, push},
    run::Engine,
    speech::Transcriber,
    thread::Threads,
};
use error::ApiError;
use load::Load;

/// A user may have this many streams open for each run that they may have.
const STREAMS_PER_RUN: usize = 20;

pub struct Settings {
    pub auth: Auth,
    /// The web origins that may call the API. `*` is any.
    pub origins: Vec<HeaderValue>,
    /// The headers that some agent is to be sent.
    pub forwarded_headers: Vec<HeaderName>,
    /// The agents that `/api/info` leaves out.
    pub hidden_agents: Vec<String>,
    /// Who may read `/metrics`.
    pub metrics_users: Vec<String>,
    pub heartbeat: Duration,
    pub timeouts: Timeouts,
    pub body_time: Duration,
    pub max_body_bytes: usize,
    /// For a body that carries a transcript, which may hold photos.
    pub max_input_bytes: usize,
    pub max_audio_bytes: usize,
    pub max_audio_time: Duration,
    pub max_waiting_bytes: usize,
    pub max_json_depth: usize,
    pub max_id_bytes: usize,
    pub requests_per_second: Option<NonZeroU32>,
}

/// What the handlers work with.
pub struct Services {
    pub engine: Arc<Engine>,
    pub admitter: Arc<Admitter>,
    pub threads: Threads,
    pub inbox: Inbox,
    pub search: Arc<Search>,
    pub sessions: Sessions,
    pub classifier: Arc<dyn Classifier>,
    pub transcriber: Arc<dyn Transcriber>,
    pub reach: Reach,
}

/// For reaching a person who has no app open.
pub struct Reach {
    pub links: Links,
    pub askings: Arc<Askings>,
    pub push: push::Settings,
    pub ntfy_url: Option<String>,
}

struct Context {
    services: Services,
    settings: Settings,
    load: Load,
}

type App = Arc<Context>;

pub fn service(services: Services, settings: Settings) -> NormalizePath<Router> {
    let load = Load::new(
        settings.requests_per_second,
        settings.max_waiting_bytes,
        STREAMS_PER_RUN * services.engine.settings.runs_per_user,
    );
    let app = Arc::new(Context { services, settings, load });
    let (router, description) = routes::all().split_for_parts();
    // Rendered at its first request, so that a start does not wait for it.
    let description = Arc::new(LazyLock::new(move || openapi::render(description)));
    let crashed = |_| {
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", "The request crashed.")
            .into_response()
    };
    let layers = ServiceBuilder::new()
        .layer(from_fn(observe::observe))
        .layer(option_layer(cors(&app.settings.origins)))
        .layer(from_fn_with_state(app.clone(), load::issue_ticket));
    let router = router
        .route(
            "/openapi.json",
            get(async move || ([("content-type", "application/json")], Bytes::clone(&description))),
        )
        .merge(routes::undescribed())
        .fallback(async || {
            ApiError::new(
                StatusCode::NOT_FOUND,
                "unknown_route",
                "There is no such route. /openapi.json lists them.",
            )
        })
        .method_not_allowed_fallback(async || {
            ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "This route does not take that method.",
            )
        })
        .layer(CatchPanicLayer::custom(crashed))
        .layer(layers);
    // The mobile app joins its base URL without trimming it, so stray slashes are forgiven.
    NormalizePath::trim_trailing_slash(router.with_state(app))
}

/// For a listener that only the operator's network can reach.
pub fn metrics_service() -> Router {
    Router::new().route("/metrics", get(routes::open_metrics))
}

fn cors(origins: &[HeaderValue]) -> Option<CorsLayer> {
    let is_open_to_all = origins.iter().any(|origin| origin == "*");
    let allowed = match origins {
        [] => return None,
        _ if is_open_to_all => AllowOrigin::any(),
        _ => AllowOrigin::list(origins.to_vec()),
    };
    let exposed = [
        header::LOCATION,
        header::RETRY_AFTER,
        header::LINK,
        header::ETAG,
        header::CONTENT_RANGE,
        HeaderName::from_static(observe::REQUEST_ID),
    ];
    let layer = CorsLayer::new()
        .allow_origin(allowed)
        // With `*`, credentials would let any page send the cookies of a proxy in front.
        .allow_credentials(!is_open_to_all)
        .allow_methods([Method::GET, Method::POST, Method::PATCH, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request());
    Some(layer.expose_headers(exposed).max_age(Duration::from_secs(3600)))
}
