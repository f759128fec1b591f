//! Logs, metrics and traces. None of them ever holds what a user wrote, or a secret.

mod metrics;
#[cfg(feature = "traces")]
mod traces;

use std::io::IsTerminal;

pub use metrics::{GaugeGuard, METRICS};
use reqwest::header::HeaderMap;
#[cfg(feature = "traces")]
pub use traces::{continue_trace, trace_headers};
use tracing_subscriber::{EnvFilter, Layer, layer::SubscriberExt, util::SubscriberInitExt};
use url::Url;

#[derive(Clone, Default)]
pub struct Settings {
    pub json_logs: bool,
    pub collector: Option<Collector>,
}

/// Where traces go, by OTLP over HTTP.
#[derive(Clone)]
#[cfg_attr(not(feature = "traces"), expect(dead_code))]
pub struct Collector {
    pub url: Url,
    pub headers: HeaderMap,
}

/// Dropping it sends the last traces, which needs the runtime to be still running.
pub struct Telemetry {
    #[cfg(feature = "traces")]
    _exporter: Option<traces::Exporter>,
}

/// Call it once, inside a runtime.
pub fn start(settings: &Settings) -> anyhow::Result<Telemetry> {
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,agui_gateway=info".into());
    // At debug level these log statements' parameters and sockets' messages, which users wrote.
    // Symphonia warns of files that are sound, and quotes each damaged part of those that are not.
    // The MCP library quotes whole requests, and the HTTP one whole responses.
    let quiet = [
        "tokio_postgres=info",
        "tokio_postgres::query=info",
        "tungstenite=info",
        "symphonia=off",
        "rmcp=off",
        "ureq_proto=off",
    ];
    let filter = quiet.into_iter().flat_map(str::parse).fold(filter, EnvFilter::add_directive);
    let logs = tracing_subscriber::fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(std::io::stderr);
    let logs = if settings.json_logs {
        logs.json().flatten_event(true).with_current_span(false).boxed()
    } else {
        logs.with_ansi(std::io::stderr().is_terminal()).boxed()
    };
    let subscriber = tracing_subscriber::registry().with(logs.with_filter(filter));

    #[cfg(feature = "traces")]
    let exporter = settings.collector.as_ref().map(traces::Exporter::new).transpose()?;
    #[cfg(feature = "traces")]
    let subscriber = subscriber.with(exporter.as_ref().map(traces::Exporter::layer));
    #[cfg(not(feature = "traces"))]
    anyhow::ensure!(
        settings.collector.is_none(),
        "traces.url needs a build with the traces feature"
    );

    subscriber.try_init()?;
    Ok(Telemetry {
        #[cfg(feature = "traces")]
        _exporter: exporter,
    })
}

#[cfg(not(feature = "traces"))]
pub fn continue_trace(_: &tracing::Span, _: &HeaderMap) {}

#[cfg(not(feature = "traces"))]
pub fn trace_headers() -> HeaderMap {
    HeaderMap::new()
}
