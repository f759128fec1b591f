//! Putting the encoder to work: from its folder, or after a download.

use std::{path::Path, sync::Arc, time::Duration};

use super::{Encoder, models::Model};
use crate::classify::embedded::{
    EncoderSettings, Features,
    scorer::Scorer,
    startup::{Startup, State},
};

/// A machine that is offline at its first start gets the encoder later, with no restart.
const RETRY_MINUTES: [u64; 5] = [0, 1, 10, 60, 360];

impl Startup {
    pub async fn bring_up_encoder(&self, settings: &EncoderSettings) {
        let unavailable = async |error: anyhow::Error| {
            tracing::warn!(
                "the encoder is unavailable, so captures are classified by n-grams: {error:#}"
            );
            self.use_ngrams("The encoder is unavailable.", true).await;
        };
        let model = settings.choice.model();
        let folder =
            match settings.folder.clone().map_or_else(|| model.repository.cache_folder(), Ok) {
                Ok(folder) => folder,
                Err(error) => return unavailable(error).await,
            };
        match self.use_encoder(model, &folder).await {
            Ok(()) => return,
            Err(error) if settings.folder.is_some() => return unavailable(error).await,
            Err(_) => {}
        }
        for minutes in RETRY_MINUTES {
            tokio::time::sleep(Duration::from_secs(60 * minutes)).await;
            let downloading = self.use_ngrams("The encoder is being downloaded.", minutes > 0);
            let ((), downloaded) =
                tokio::join!(downloading, model.repository.download(&settings.mirror, &folder));
            let loaded = if downloaded.is_ok() {
                self.use_encoder(model, &folder).await
            } else {
                downloaded
            };
            match loaded {
                Ok(()) => return,
                Err(error) => unavailable(error).await,
            }
        }
    }

    async fn use_encoder(&self, model: &'static Model, folder: &Path) -> anyhow::Result<()> {
        let encoder = Arc::new(Encoder::load(model, folder).await?);
        let scorer = Some(Arc::new(Scorer::train(self.buckets.clone(), Some(encoder)).await?));
        self.state.send_replace(State {
            scorer,
            features: Features { features: model.repository.name, note: None },
            is_settled: true,
        });
        tracing::info!("captures are classified with the encoder {}", model.repository.name);
        Ok(())
    }
}
