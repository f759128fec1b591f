//! The sentence encoder, on a thread of its own behind a queue in which users take turns.

mod bert;
mod bring_up;
mod models;
mod network;
mod shipped;

use std::{collections::HashMap, num::NonZeroUsize, path::Path, sync::Arc};

use async_trait::async_trait;
use futures_util::future::try_join_all;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    embedding::{Embedding, Encode},
    likeness::Reach,
};
use crate::{fair::FairQueue, ids::UserId, inbox::Scale, model::ModelError, store::digest};
use bert::Bert;
use models::Model;

/// Bytes of text to a batch. A larger one is hardly more efficient, and makes a newcomer wait.
const BATCH_BYTES: usize = 400;
/// About 3 MB. A capture comes again with each answer, and when its user corrects it.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(2000).unwrap();

type Request = (String, oneshot::Sender<Embedding>);

struct Encoder {
    model: &'static Model,
    queue: Arc<FairQueue<Request>>,
    /// This and `recent` are keyed by the digest of the text.
    shipped: HashMap<&'static [u8], &'static [u8]>,
    recent: Mutex<LruCache<String, Embedding>>,
}

impl Encoder {
    async fn load(model: &'static Model, folder: &Path) -> anyhow::Result<Self> {
        let folder = folder.to_owned();
        let bert = tokio::task::spawn_blocking(move || Bert::load(model, &folder)).await??;
        let queue = Arc::new(FairQueue::new());
        let requests = queue.clone();
        std::thread::Builder::new()
            .name("encoder".into())
            .spawn(move || serve(&bert, &requests))?;
        let recent = Mutex::new(LruCache::new(REMEMBERED));
        Ok(Self { model, queue, shipped: shipped::index(model), recent })
    }

    async fn encode_one(&self, user: &UserId, text: &str) -> Result<Embedding, ModelError> {
        let key = digest(&[text]);
        let shipped = self.shipped.get(key.as_bytes()).map(|bytes| Embedding::from_bytes(bytes));
        if let Some(embedding) = shipped.or_else(|| self.recent.lock().get(&key).cloned()) {
            return Ok(embedding);
        }
        let (sender, reply) = oneshot::channel();
        self.queue.push(user, (text.to_owned(), sender));
        let embedding = reply.await.map_err(|_| ModelError::Unusable)?;
        self.recent.lock().put(key, embedding.clone());
        Ok(embedding)
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        self.queue.close();
    }
}

#[async_trait]
impl Encode for Encoder {
    fn name(&self) -> &'static str {
        self.model.repository.name
    }

    fn reach(&self) -> Reach {
        self.model.reach
    }

    fn scale(&self) -> Scale {
        self.model.scale
    }

    async fn encode(&self, user: &UserId, texts: &[&str]) -> Result<Vec<Embedding>, ModelError> {
        try_join_all(texts.iter().map(|text| self.encode_one(user, text))).await
    }
}

/// Requests that are waiting together are encoded together.
fn serve(bert: &Bert, queue: &FairQueue<Request>) {
    while let Some(batch) = queue.take(BATCH_BYTES, |(text, _)| text.len()) {
        let (texts, senders): (Vec<_>, Vec<_>) =
            batch.into_iter().filter(|(_, sender)| !sender.is_closed()).unzip();
        if texts.is_empty() {
            continue;
        }
        match bert.encode(&texts) {
            Ok(embeddings) => senders
                .into_iter()
                .zip(embeddings)
                .for_each(|(sender, embedding)| drop(sender.send(embedding))),
            Err(error) => tracing::error!(%error, "the encoder failed"),
        }
    }
}
