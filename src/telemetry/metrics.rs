//! Prometheus metrics. Every label comes from the code or the configuration, so their number is bounded.

use std::{hash::Hash, sync::LazyLock};

use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Label = [(&'static str, &'static str); 1];
type Labels = [(&'static str, String); 2];
type Times<L> = Family<L, Histogram, fn() -> Histogram>;

pub struct Metrics {
    registry: Registry,
    pub requests: Family<Labels, Counter>,
    pub first_event: Histogram,
    pub open_streams: Gauge,
    pub live_runs: Gauge,
    pub runs: Family<Labels, Counter>,
    pub repairs: Family<Labels, Counter>,
    pub parks: Counter,
    pub answers: Counter,
    pub model_tokens: Family<Label, Counter>,
    pub store_calls: Times<Label>,
    pub store_errors: Counter,
    pub webhooks: Family<Label, Counter>,
    pub notifications: Family<[(&'static str, &'static str); 2], Counter>,
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("agui");
        let all = &mut registry;
        Self {
            requests: add(all, "requests", "Requests, by route and status", Family::default()),
            first_event: add(
                all,
                "first_event_seconds",
                "From a request to its stream's first event",
                seconds(),
            ),
            open_streams: add(
                all,
                "open_streams",
                "Event streams and sockets being served",
                Gauge::default(),
            ),
            live_runs: add(all, "live_runs", "Runs under way on this replica", Gauge::default()),
            runs: add(all, "runs", "Runs that ended, by agent and outcome", Family::default()),
            repairs: add(
                all,
                "repairs",
                "Faults repaired in streams, by agent and kind",
                Family::default(),
            ),
            parks: add(all, "parks", "Questions that runs parked on", Counter::default()),
            answers: add(
                all,
                "answers",
                "Questions that users answered or cancelled",
                Counter::default(),
            ),
            model_tokens: add(all, "model_tokens", "Tokens spent on the model", Family::default()),
            store_calls: add(all, "store_seconds", "Calls to the store, by operation", times()),
            store_errors: add(
                all,
                "store_errors",
                "Calls that the store did not answer",
                Counter::default(),
            ),
            webhooks: add(all, "webhooks", "Webhook deliveries, by result", Family::default()),
            notifications: add(
                all,
                "notifications",
                "Tries to notify a user, by channel and result",
                Family::default(),
            ),
            registry,
        }
    }

    /// In the OpenMetrics text format.
    pub fn render(&self) -> String {
        let mut rendered = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut rendered, &self.registry);
        rendered
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// From 0.1 ms to 13 s.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.0001, 2.0, 18))
}

fn times<L: Clone + Hash + Eq>() -> Times<L> {
    Family::new_with_constructor(seconds)
}

/// Adds one to a gauge for as long as it lives.
pub struct GaugeGuard(&'static Gauge);

impl GaugeGuard {
    pub fn new(gauge: &'static Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for GaugeGuard {
    fn drop(&mut self) {
        self.0.dec();
    }
}
