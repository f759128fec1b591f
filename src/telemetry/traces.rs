//! OpenTelemetry traces, made from the same spans that label the logs.

use std::time::Duration;

use async_trait::async_trait;
use opentelemetry::{global, trace::TracerProvider};
use opentelemetry_http::{
    Bytes, HeaderExtractor, HeaderInjector, HttpClient, HttpError, Request, Response,
};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{Resource, propagation::TraceContextPropagator, trace::SdkTracerProvider};
use reqwest::header::HeaderMap;
use tokio::runtime::Handle;
use tracing::{Level, Span, Subscriber};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{Layer, filter::Targets, registry::LookupSpan};

use super::Collector;
use crate::outbound;

const NAME: &str = "agui-gateway";
const TIMEOUT: Duration = Duration::from_secs(3);

pub struct Exporter(SdkTracerProvider);

impl Exporter {
    pub fn new(Collector { url, headers }: &Collector) -> anyhow::Result<Self> {
        let http =
            outbound::client_for(url).default_headers(headers.clone()).timeout(TIMEOUT).build()?;
        let mut endpoint = url.clone();
        let base = url.path().trim_end_matches('/').trim_end_matches("/v1/traces");
        endpoint.set_path(&format!("{base}/v1/traces"));
        let client = RuntimeClient { http, runtime: Handle::current() };
        let spans = SpanExporter::builder()
            .with_http()
            .with_endpoint(endpoint)
            .with_http_client(client)
            .build()?;
        let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| NAME.to_owned());
        let resource = Resource::builder().with_service_name(name).build();
        global::set_text_map_propagator(TraceContextPropagator::new());
        Ok(Self(
            SdkTracerProvider::builder().with_batch_exporter(spans).with_resource(resource).build(),
        ))
    }

    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        let ours = Targets::new().with_target("agui_gateway", Level::INFO);
        tracing_opentelemetry::layer().with_tracer(self.0.tracer(NAME)).with_filter(ours)
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(TIMEOUT);
    }
}

/// Makes `span` part of the caller's trace, if it names one.
pub fn continue_trace(span: &Span, headers: &HeaderMap) {
    if headers.contains_key("traceparent") {
        let _ = span.set_parent(global::get_text_map_propagator(|propagator| {
            propagator.extract(&HeaderExtractor(headers))
        }));
    }
}

/// `traceparent` for the current span, or nothing if traces are off.
pub fn trace_headers() -> HeaderMap {
    let (context, mut headers) = (Span::current().context(), HeaderMap::new());
    global::get_text_map_propagator(|propagator| {
        propagator.inject_context(&context, &mut HeaderInjector(&mut headers))
    });
    headers
}

/// The SDK exports from a thread of its own, and our client needs the runtime.
#[derive(Debug)]
struct RuntimeClient {
    http: reqwest::Client,
    runtime: Handle,
}

#[async_trait]
impl HttpClient for RuntimeClient {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (http, request) = (self.http.clone(), request.try_into()?);
        let sent = self
            .runtime
            .spawn(async move { http.execute(request).await?.error_for_status() })
            .await?;
        let response = sent
            .map_err(outbound::cause)
            .inspect_err(|cause| tracing::warn!(cause, "could not send traces"))?;
        Ok(Response::builder().status(response.status()).body(Bytes::new())?)
    }
}
