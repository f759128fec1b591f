//! Configuration, parsed once into the settings of each part.
//!
//! Flags beat the environment, which beats the file. `deploy/gateway.toml` describes every key.

mod access;
mod agents;
mod brainstorm;
#[cfg(feature = "cosmos")]
mod cosmos;
mod credentials;
mod model;
mod notify;
mod operations;
#[cfg(feature = "postgres")]
mod postgres;
mod section;
mod sections;
mod speech;
#[cfg(test)]
mod tests;
mod values;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use crate::{
    agents::{capture, relay},
    classify,
    due::ZoneName,
    files, http,
    inbox::{Buckets, search},
    run,
    store::Location,
    telemetry,
};
use section::{Context, Environment, Section};
use values::MIB;

pub struct Config {
    pub listen: SocketAddr,
    pub store: Location,
    /// The credential for a container that is imported from.
    #[cfg(feature = "cosmos")]
    pub cosmos_source: Option<crate::store::cosmos::Credential>,
    pub model: Option<crate::model::Settings>,
    pub agents: Vec<relay::Settings>,
    pub encoder: classify::EncoderSettings,
    pub speech: crate::speech::Settings,
    pub buckets: Buckets,
    /// For users who have chosen none.
    pub time_zone: ZoneName,
    pub capture: capture::Settings,
    pub search: search::Settings,
    pub brainstorm: crate::agents::brainstorm::Settings,
    pub runs: run::Settings,
    pub http: http::Settings,
    /// Where `/metrics` is served with no key.
    pub metrics_listen: Option<SocketAddr>,
    pub telemetry: telemetry::Settings,
    pub notify: crate::notify::Settings,
}

/// What the command line said.
#[derive(Debug, Default)]
pub struct Overrides {
    pub listen: Option<String>,
    pub store: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the configuration is not valid:\n  - {}", .0.join("\n  - "))]
pub struct ConfigError(Vec<String>);

impl Config {
    pub fn load(file: Option<&Path>, overrides: Overrides) -> Result<Self, ConfigError> {
        let read = |path: &Path| {
            files::read_text(path).map_err(|error| {
                ConfigError(vec![format!("{} cannot be read: {error}", path.display())])
            })
        };
        let text = file.map(read).transpose()?.unwrap_or_default();
        Self::parse(&text, overrides, &|name| std::env::var(name).ok())
    }

    /// How a program on this machine reaches it.
    pub fn local_url(&self) -> String {
        match self.listen {
            any if any.ip().is_unspecified() => {
                format!("http://{}:{}", Ipv4Addr::LOCALHOST, any.port())
            }
            address => format!("http://{address}"),
        }
    }

    /// Reports every mistake at once.
    pub fn parse(
        text: &str,
        overrides: Overrides,
        environment: Environment,
    ) -> Result<Self, ConfigError> {
        let table = text.parse().map_err(|error: toml::de::Error| {
            // The error's own text quotes the line, which may hold a key.
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            ConfigError(vec![format!(
                "line {} is not valid TOML: {}",
                before.split('\n').count(),
                error.message()
            )])
        })?;
        let context = Context::new(environment);
        let config = Self::read(Section::root(&context, table), overrides, environment);
        let mistakes = context.mistakes.into_inner();
        if mistakes.is_empty() { Ok(config) } else { Err(ConfigError(mistakes)) }
    }

    fn read(mut root: Section, overrides: Overrides, environment: Environment) -> Self {
        root.replace("listen", overrides.listen.or_else(|| environment("AGUI_LISTEN")));
        root.replace("store", overrides.store.or_else(|| environment("AGUI_STORE")));
        root.replace("time_zone", environment("AGUI_TIME_ZONE"));
        let listen =
            root.parsed("listen", values::address).unwrap_or((Ipv4Addr::LOCALHOST, 8003).into());
        let store = root
            .parsed("store", str::parse)
            .unwrap_or_else(|| Location::Sqlite("data/gateway.db".into()));

        #[cfg(any(feature = "cosmos", feature = "postgres"))]
        let mut store = store;
        #[cfg(feature = "postgres")]
        postgres::read(root.section("postgres"), &mut store, environment);
        #[cfg(feature = "cosmos")]
        let cosmos_source = cosmos::read(root.section("cosmos"), &mut store, environment);

        let has_keys =
            environment("AGUI_API_KEY").is_some() || root.has("keys") || root.has("issuers");
        let auth = access::auth(&mut root, environment);
        if !has_keys && !listen.ip().is_loopback() {
            root.complain(
                "listen",
                "is beyond loopback, which needs a key: set AGUI_API_KEY, or add [[keys]]",
            );
        }
        let (mut limits, mut runs) = (root.section("limits"), root.section("runs"));
        let frames = sections::frames(&mut limits);
        let model = model::read(root.section("model"), frames, environment);
        let mut access = run::Access::default();
        let agents = agents::read(root.section("agents"), frames, &mut access);
        let (mut capture, mut metrics) = (root.section("capture"), root.section("metrics"));
        access.limit(capture::AGENT, capture.optional_texts("users"));
        let capture = sections::capture(capture, &mut limits, &agents, model.is_some());
        let (notify, rules) = notify::read(&mut root, &agents, environment);
        let encoder = sections::encoder(root.section("encoder"), environment);
        Self {
            listen,
            store,
            #[cfg(feature = "cosmos")]
            cosmos_source,
            speech: speech::read(root.section("speech"), &encoder.mirror, environment),
            encoder,
            buckets: sections::buckets(&mut root),
            time_zone: root
                .parsed("time_zone", str::parse)
                .unwrap_or_else(ZoneName::of_this_machine),
            search: search::Settings {
                by_meaning: root.section("search").flag("meaning", model.is_none()),
                cache_bytes: limits.number("search_bytes", 512 * MIB, 16 * MIB..=usize::MAX),
            },
            brainstorm: brainstorm::read(&mut root, &agents, capture.max_text_bytes, &mut access),
            capture,
            runs: sections::runs(&mut runs, &mut limits, access, &agents, rules),
            http: sections::http(
                auth,
                frames,
                &agents,
                &mut root,
                &mut metrics,
                &mut runs,
                &mut limits,
            ),
            metrics_listen: metrics.parsed("listen", values::address),
            telemetry: operations::telemetry(&mut root, environment),
            notify,
            model,
            agents,
        }
    }
}
