//! Getting a scorer ready: on the encoder if it is at hand, and on n-grams until it is.

use std::{path::PathBuf, sync::Arc};

use serde::Serialize;
use tokio::sync::watch;
use utoipa::ToSchema;

use super::scorer::Scorer;
use crate::{diagnosis::Diagnosis, inbox::Buckets};

const NGRAMS: &str = "n-grams";

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "encoder"), expect(dead_code))]
pub struct EncoderSettings {
    pub is_enabled: bool,
    pub choice: EncoderChoice,
    /// Holds the files already, and is only read.
    pub folder: Option<PathBuf>,
    /// A server laid out like the Hugging Face hub.
    pub mirror: String,
}

impl EncoderSettings {
    /// It downloads nothing.
    pub async fn diagnose(&self) -> Diagnosis {
        #[cfg(feature = "encoder")]
        if self.is_enabled {
            let repository = &self.choice.model().repository;
            let load = |folder: &std::path::Path| repository.read(folder, |_| Ok(())).map(drop);
            return repository.diagnose("encoder", self.folder.clone(), load).await;
        }
        Diagnosis::sound("it is not in use, so the embedded classifier has n-grams alone")
    }
}

#[derive(Clone, Copy, Debug, Default, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum EncoderChoice {
    #[default]
    English,
    Multilingual,
}

/// What the embedded classifier is working with.
#[derive(Clone, Serialize, ToSchema)]
pub struct Features {
    /// The encoder's name, such as `e5-small-v2`, or `n-grams`.
    pub features: &'static str,
    /// Why the encoder is not in use. The log has the details.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
}

pub struct State {
    pub scorer: Option<Arc<Scorer>>,
    pub features: Features,
    /// Nothing better is on its way.
    pub is_settled: bool,
}

pub fn launch(buckets: Buckets, settings: EncoderSettings) -> watch::Receiver<State> {
    let features = Features { features: NGRAMS, note: Some("The classifier is starting.") };
    let (state, receiver) = watch::channel(State { scorer: None, features, is_settled: false });
    let startup = Startup { state, buckets };
    tokio::spawn(async move {
        #[cfg(feature = "encoder")]
        if settings.is_enabled {
            return startup.bring_up_encoder(&settings).await;
        }
        let note = if settings.is_enabled {
            "This build has no encoder."
        } else {
            "The encoder is turned off."
        };
        startup.use_ngrams(note, true).await;
    });
    receiver
}

pub struct Startup {
    pub state: watch::Sender<State>,
    pub buckets: Buckets,
}

impl Startup {
    pub async fn use_ngrams(&self, note: &'static str, is_settled: bool) {
        let trained = self.state.borrow().scorer.clone();
        let scorer = match trained {
            None => Scorer::train(self.buckets.clone(), None).await.ok().map(Arc::new),
            trained => trained,
        };
        self.state.send_replace(State {
            scorer,
            features: Features { features: NGRAMS, note: Some(note) },
            is_settled,
        });
    }
}
