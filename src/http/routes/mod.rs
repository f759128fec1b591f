//! Each route is registered together with its OpenAPI entry.

mod agents;
mod answers;
mod ask;
mod audio;
mod brainstorm;
mod buckets;
mod capture;
mod changes;
mod console;
mod copilotkit;
mod edit;
mod export;
mod inbox;
mod item;
mod link;
mod mcp;
mod me;
mod notifications;
mod outcome;
mod questions;
mod runs;
mod search;
mod service;
mod tasks;
mod thread;
mod threads;
mod voice;
mod withdraw;

use axum::{
    Router,
    routing::{get, post},
};
use jiff::Timestamp;
pub(super) use outcome::Outcome;
use serde::{Serialize, Serializer};
pub(super) use service::open_metrics;
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{App, openapi::Base};
use crate::store::Page;

/// In the order in which `/docs` shows them, and in which their examples work.
pub(super) fn all() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Base::openapi())
        .routes(routes!(capture::capture_text))
        .routes(routes!(answers::respond))
        .routes(routes!(capture::run_capture))
        .routes(routes!(answers::follow_up))
        .routes(routes!(answers::follow_up_capture))
        .routes(routes!(voice::voice_capture))
        .routes(routes!(voice::capture_voice))
        .routes(routes!(voice::follow_up_voice))
        .routes(routes!(voice::transcribe))
        .routes(routes!(audio::get_audio))
        .routes(routes!(questions::list_pending))
        .routes(routes!(questions::list_questions))
        .routes(routes!(questions::get_question))
        .routes(routes!(ask::ask))
        .routes(routes!(inbox::list_items))
        .routes(routes!(inbox::get_item, edit::edit_item, edit::delete_item))
        .routes(routes!(edit::recategorize))
        .routes(routes!(export::export_inbox))
        .routes(routes!(search::search))
        .routes(routes!(changes::list_changes))
        .routes(routes!(inbox::list_parts))
        .routes(routes!(inbox::unsplit))
        .routes(routes!(tasks::list_tasks))
        .routes(routes!(tasks::complete_task))
        .routes(routes!(buckets::list_buckets))
        .routes(routes!(runs::list_runs))
        .routes(routes!(runs::get_run))
        .routes(routes!(runs::follow_run))
        .routes(routes!(runs::cancel_run))
        .routes(routes!(withdraw::withdraw))
        .routes(routes!(agents::info))
        .routes(routes!(agents::run_agent))
        .routes(routes!(agents::connect))
        .routes(routes!(agents::stop))
        .routes(routes!(agents::suggest))
        .routes(routes!(threads::list_threads))
        .routes(routes!(thread::get_thread, threads::delete_thread))
        .routes(routes!(copilotkit::list_threads_by_use))
        .routes(routes!(copilotkit::edit_thread, copilotkit::remove_thread))
        .routes(routes!(copilotkit::archive_thread))
        .routes(routes!(me::get_me, me::edit_me, me::erase_me))
        .routes(routes!(notifications::push_key))
        .routes(routes!(
            notifications::subscribe,
            notifications::list_subscriptions,
            notifications::unsubscribe
        ))
        .routes(routes!(notifications::send_test))
        .routes(routes!(brainstorm::create_session, brainstorm::list_sessions))
        .routes(routes!(brainstorm::get_session, brainstorm::delete_session))
        .routes(routes!(brainstorm::send_message))
        .routes(routes!(brainstorm::hand_off))
        .routes(routes!(brainstorm::files::get_artifact))
        .route(brainstorm::files::NESTED_ARTIFACT, get(brainstorm::files::get_artifact))
        .routes(routes!(brainstorm::files::export_session))
        .routes(routes!(brainstorm::socket::open_socket))
        .routes(routes!(console::render))
        .routes(routes!(service::health))
        .routes(routes!(service::ready))
        .routes(routes!(service::metrics))
}

/// Pages, and a protocol that describes itself.
pub(super) fn undescribed() -> Router<App> {
    console::pages()
        .route("/answer/{*token}", get(link::show).post(link::answer))
        .route("/mcp", post(mcp::serve))
}

/// RFC 3339 in UTC, always with six decimals, so that times sort as text.
#[derive(ToSchema)]
#[schema(value_type = String, format = DateTime)]
struct Time(Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.6}", self.0))
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Page)]
struct Listing<T> {
    items: Vec<T>,
    /// The length of this page.
    count: usize,
    /// Null at the end.
    #[schema(required)]
    next_cursor: Option<String>,
}

impl<S, T: From<S>> From<Page<S>> for Listing<T> {
    fn from(page: Page<S>) -> Self {
        Self::of(page, T::from)
    }
}

impl<T> Listing<T> {
    fn of<S>(page: Page<S>, view: impl Fn(S) -> T) -> Self {
        Self {
            count: page.items.len(),
            items: page.items.into_iter().map(view).collect(),
            next_cursor: page.next.map(|cursor| cursor.to_string()),
        }
    }
}
