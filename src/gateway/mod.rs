//! Wires the parts together, and serves them until told to stop.

#[cfg(test)]
mod fault_tests;
mod reach;

use std::{sync::Arc, time::Duration};

use axum::Router;
use tokio::{net::TcpListener, sync::SetOnce};
use tokio_util::sync::CancellationToken;
use tower_http::normalize_path::NormalizePath;

use crate::{
    admit::{Admitter, QuestionExpiry, ReceiptExpiry},
    agents::{
        brainstorm::{BrainstormAgent, Sessions},
        capture::{self, CaptureAgent, Captures, Orchestrator, Perception},
        panel::Panel,
        relay::RemoteAgent,
    },
    classify::{Classifier, Classifiers, EmbeddedClassifier, ModelClassifier},
    config::Config,
    http::{self, Services},
    inbox::{
        Embedder, Inbox,
        search::{Encoding, Search},
    },
    jobs::{Garbage, LogExpiry, Queue},
    model::Model,
    notify::link::{LinkKey, Links},
    outbound::Connect,
    profile::Profiles,
    recording::RecordingRemoval,
    run::{Agent, Deletions, Engine, RunExpiry},
    speech,
    store::Store,
    thread::Threads,
};

/// How long clients get to read the last events, once every run has ended.
const FAREWELL: Duration = Duration::from_secs(2);
const HOUSEKEEPING: Duration = Duration::from_secs(600);

pub struct Gateway {
    pub service: NormalizePath<Router>,
    engine: Arc<Engine>,
    timeouts: http::Timeouts,
    /// Cancelled when the gateway has drained.
    closing: CancellationToken,
}

type Classifying = (Option<Arc<Model>>, Arc<dyn Classifier>);

/// The configured model and its classifier, or else the embedded one, which may start a download.
pub fn classifier(config: &Config, connect: Connect) -> anyhow::Result<Classifying> {
    let Config { model, buckets, capture, .. } = config;
    let model =
        model.clone().map(|settings| Model::new(settings, connect)).transpose()?.map(Arc::new);
    let classifier = match &model {
        Some(model) => {
            Arc::new(ModelClassifier::new(model.clone(), buckets.clone(), capture.threshold))
        }
        None => embedded_classifier(config),
    };
    Ok((model, classifier))
}

fn embedded_classifier(Config { buckets, capture, encoder, .. }: &Config) -> Arc<dyn Classifier> {
    Arc::new(EmbeddedClassifier::launch(
        buckets.clone(),
        capture.embedded_threshold,
        encoder.clone(),
    ))
}

impl Gateway {
    pub fn assemble(
        config: Config,
        store: Store,
        key: &LinkKey,
        connect: Connect,
    ) -> anyhow::Result<Self> {
        let home =
            config.notify.public_url.clone().map_or_else(|| config.local_url().parse(), Ok)?;
        let links = Links::new(key, &home, config.notify.link_lifetime)?;
        let (model, classifier) = classifier(&config, connect)?;
        let fallback = config.capture.falls_back.then(|| embedded_classifier(&config));
        let by_meaning = config.search.by_meaning && config.encoder.is_enabled;
        let embedder = by_meaning.then(|| -> Arc<dyn Embedder> {
            let embedded = model.is_none().then(|| classifier.clone()).or(fallback.clone());
            embedded.unwrap_or_else(|| embedded_classifier(&config))
        });
        let search =
            Arc::new(Search::new(store.clone(), embedder.clone(), config.search.cache_bytes));
        let profiles = Profiles { store: store.clone(), usual_zone: config.time_zone.clone() };
        let Config { agents, brainstorm, buckets, capture, runs, http, speech, notify, .. } =
            config;
        let transcriber = speech::transcriber(speech)?;
        let mut all: Vec<Arc<dyn Agent>> = Vec::new();
        for settings in agents {
            all.push(Arc::new(RemoteAgent::new(settings, connect)?));
        }
        let is_handed_to =
            |agent: &&Arc<dyn Agent>| capture.handoffs.iter().any(|name| name == agent.name());
        let others = all.iter().filter(is_handed_to).cloned().collect();
        let driver =
            all.iter().find(|agent| brainstorm.driver.as_deref() == Some(agent.name())).cloned();
        all.push(Arc::new(BrainstormAgent {
            store: store.clone(),
            search: search.clone(),
            settings: brainstorm.clone(),
            model: model.clone(),
            driver,
        }));
        all.push(Arc::new(Panel {
            store: store.clone(),
            settings: brainstorm.clone(),
            model: model.clone(),
        }));
        let orchestrator = Orchestrator { model, routing: capture.routing, others };
        let admitter_to_come = Arc::new(SetOnce::new());
        let perception = Perception {
            store: store.clone(),
            buckets: buckets.clone(),
            transcriber: transcriber.clone(),
            admitter: admitter_to_come.clone(),
        };
        let agent = CaptureAgent::new(
            store.clone(),
            &capture,
            buckets.clone(),
            perception,
            orchestrator,
            Classifiers { usual: classifier.clone(), fallback },
        );

        all.push(Arc::new(agent));
        let engine = Engine::launch(store.clone(), runs, all);
        let inbox = Inbox::new(
            engine.clone(),
            buckets,
            profiles,
            classifier.clone(),
            capture.max_text_bytes,
        );
        let captures = Captures::new(engine.clone(), inbox.clone(), capture);
        let admitter = Arc::new(Admitter::new(engine.clone()).with(capture::AGENT, captures));
        let _ = admitter_to_come.set(Arc::downgrade(&admitter));
        let sessions = Sessions::new(engine.clone(), admitter.clone(), brainstorm);

        let slow_poll = HOUSEKEEPING.min(engine.settings.retention);
        let mut queue = Queue::new(store.clone(), engine.settings.lease, slow_poll);
        queue.serve(Deletions(engine.clone()));
        queue.serve(RunExpiry(engine.clone()));
        queue.serve(ReceiptExpiry(store.clone()));
        queue.serve(QuestionExpiry(admitter.clone()));
        queue.serve(RecordingRemoval(store.clone()));
        queue.serve(LogExpiry { store: store.clone(), retention: engine.settings.retention });
        embedder
            .into_iter()
            .for_each(|embedder| queue.serve(Encoding { store: store.clone(), embedder }));
        queue.serve(Garbage(store));
        let reach = reach::serve(notify, &engine.settings, &inbox, links, &mut queue, connect)?;
        let threads = Threads::new(engine.clone());
        let services = Services {
            engine: engine.clone(),
            threads,
            admitter,
            inbox,
            search,
            sessions,
            classifier,
            transcriber,
            reach,
        };
        let timeouts = http.timeouts;
        Ok(Self {
            service: http::service(services, http),
            engine,
            timeouts,
            closing: queue.keep_watch(),
        })
    }

    /// Ends or hands over every run, and stops all work in the background.
    pub async fn drain(&self) {
        self.engine.drain().await;
        self.closing.cancel();
    }

    /// After `shutdown` it drains. Until that ends it still answers, so that `/ready` can say so,
    /// but starts no run.
    pub async fn serve(
        self,
        listener: TcpListener,
        metrics: Option<TcpListener>,
        shutdown: impl Future<Output = ()>,
    ) {
        let Self { service, timeouts, closing, .. } = &self;
        let server =
            tokio::spawn(http::serve(listener, service.clone(), *timeouts, closing.clone()));
        if let Some(listener) = metrics {
            tokio::spawn(http::serve(
                listener,
                http::metrics_service(),
                *timeouts,
                closing.clone(),
            ));
        }

        shutdown.await;
        tracing::info!("shutting down");
        self.drain().await;
        let _ = tokio::time::timeout(FAREWELL, server).await;
    }
}
