//! Wires the parts together, and serves them until told to stop.

#[cfg(test)]
mod fault_tests;

use std::{sync::Arc, time::Duration};

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{
    admit::ReceiptExpiry,
    agents::{
        brainstorm::{BrainstormAgent, Sessions},
        capture::{CaptureAgent, Captures, Orchestrator},
        panel::Panel,
        relay::RemoteAgent,
    },
    classify::{Classifier, EmbeddedClassifier, ModelClassifier},
    config::Config,
    http::{self, Services},
    inbox::Inbox,
    jobs::{Garbage, Queue},
    model::Model,
    notify::webhook::Webhook,
    outbound::Connect,
    question::QuestionExpiry,
    run::{Agent, Deletions, Engine, RunExpiry},
    store::Store,
    switchboard::Switchboard,
    thread::Threads,
};

/// How long clients get to read the last events, once every run has ended.
const FAREWELL: Duration = Duration::from_secs(2);
const HOUSEKEEPING: Duration = Duration::from_secs(600);

pub struct Gateway {
    services: Services,
    http: http::Settings,
    /// Cancelled when the gateway has drained.
    closing: CancellationToken,
}

type Classifying = (Option<Arc<Model>>, Arc<dyn Classifier>);

/// The configured model and its classifier, or else the embedded one, which may start a download.
pub fn classifier(config: &Config, connect: Connect) -> anyhow::Result<Classifying> {
    let Config { model, buckets, capture, encoder, .. } = config;
    let model =
        model.clone().map(|settings| Model::new(settings, connect)).transpose()?.map(Arc::new);
    let classifier: Arc<dyn Classifier> = match &model {
        Some(model) => {
            Arc::new(ModelClassifier::new(model.clone(), buckets.clone(), capture.threshold))
        }
        None => Arc::new(EmbeddedClassifier::launch(
            buckets.clone(),
            capture.embedded_threshold,
            encoder.clone(),
        )),
    };
    Ok((model, classifier))
}

impl Gateway {
    pub fn assemble(config: Config, store: Store, connect: Connect) -> anyhow::Result<Self> {
        let (model, classifier) = classifier(&config, connect)?;
        let Config { agents, brainstorm, buckets, capture, runs, http, webhook, .. } = config;
        let webhook =
            webhook.map(|settings| Webhook::new(store.clone(), settings, &runs)).transpose()?;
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
            settings: brainstorm.clone(),
            model: model.clone(),
            driver,
        }));
        all.push(Arc::new(Panel {
            store: store.clone(),
            settings: brainstorm.clone(),
            model: model.clone(),
        }));
        let orchestrator = Orchestrator { model: model.filter(|_| !capture.direct), others };
        let agent = CaptureAgent::new(
            store.clone(),
            &capture,
            buckets.clone(),
            orchestrator,
            classifier.clone(),
        );

        all.push(Arc::new(agent));
        let engine = Engine::launch(store.clone(), runs, all);
        let queue = Queue {
            store: store.clone(),
            poll: engine.settings.lease,
            slow_poll: HOUSEKEEPING.min(engine.settings.retention),
            stopped: CancellationToken::new(),
        };
        queue.serve(Deletions(engine.clone()));
        queue.serve(RunExpiry(engine.clone()));
        queue.serve(ReceiptExpiry(store.clone()));
        queue.serve(QuestionExpiry(store.clone()));
        queue.serve(Garbage(store));
        webhook.into_iter().for_each(|webhook| queue.serve(webhook));
        let inbox = Inbox::new(engine.clone(), buckets);
        let sessions = Sessions::new(engine.clone(), brainstorm);
        let switchboard =
            Switchboard::new(engine.clone(), Captures::new(engine.clone(), inbox.clone(), capture));
        Ok(Self {
            services: Services {
                threads: Threads::new(engine.clone()),
                engine,
                switchboard,
                inbox,
                sessions,
                classifier,
            },
            http,
            closing: queue.stopped,
        })
    }

    /// After `shutdown` it drains. Until that ends it still answers, so that `/ready` can say so,
    /// but starts no run.
    pub async fn serve(
        self,
        listener: TcpListener,
        metrics: Option<TcpListener>,
        shutdown: impl Future<Output = ()>,
    ) {
        let (engine, header_time) = (self.services.engine.clone(), self.http.header_time);
        let closing = self.closing;
        let service = http::service(self.services, self.http);
        let server = tokio::spawn(http::serve(listener, service, header_time, closing.clone()));
        if let Some(listener) = metrics {
            tokio::spawn(http::serve(
                listener,
                http::metrics_service(),
                header_time,
                closing.clone(),
            ));
        }

        shutdown.await;
        tracing::info!("shutting down");
        engine.drain().await;
        closing.cancel();
        let _ = tokio::time::timeout(FAREWELL, server).await;
    }
}
