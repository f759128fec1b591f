//! The sentence encoder, on a thread of its own behind a bounded queue.

mod bert;
mod bring_up;
mod files;
mod network;
mod shipped;

use std::{collections::HashMap, num::NonZeroUsize, path::Path};

use async_trait::async_trait;
use futures_util::future::try_join_all;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::{Embed, Embedding};
use crate::{model::ModelError, store::digest};
use bert::Bert;

const NAME: &str = "e5-small-v2";
const QUEUE: usize = 256;
const BATCH: usize = 16;
/// About 16 MB. Every capture is compared with its user's corrections, which are found here.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

type Request = (String, oneshot::Sender<Embedding>);

struct Encoder {
    requests: mpsc::Sender<Request>,
    /// Both by the hash of the text.
    shipped: HashMap<String, Embedding>,
    recent: Mutex<LruCache<String, Embedding>>,
}

impl Encoder {
    async fn load(folder: &Path) -> anyhow::Result<Self> {
        let folder = folder.to_owned();
        let bert = tokio::task::spawn_blocking(move || Bert::load(&folder)).await??;
        let (requests, queue) = mpsc::channel(QUEUE);
        std::thread::Builder::new().name("encoder".into()).spawn(move || serve(&bert, queue))?;
        Ok(Self {
            requests,
            shipped: shipped::load(),
            recent: Mutex::new(LruCache::new(REMEMBERED)),
        })
    }

    async fn embed_one(&self, text: &str) -> Result<Embedding, ModelError> {
        let key = digest(&[text]);
        let known =
            self.shipped.get(&key).cloned().or_else(|| self.recent.lock().get(&key).cloned());
        if let Some(embedding) = known {
            return Ok(embedding);
        }
        let (sender, reply) = oneshot::channel();
        self.requests.send((text.to_owned(), sender)).await.map_err(|_| ModelError::Unusable)?;
        let embedding = reply.await.map_err(|_| ModelError::Unusable)?;
        self.recent.lock().put(key, embedding.clone());
        Ok(embedding)
    }
}

#[async_trait]
impl Embed for Encoder {
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Embedding>, ModelError> {
        try_join_all(texts.iter().map(|text| self.embed_one(text))).await
    }
}

/// Requests that are waiting together are encoded together.
fn serve(bert: &Bert, mut queue: mpsc::Receiver<Request>) {
    let mut batch = Vec::new();
    while queue.blocking_recv_many(&mut batch, BATCH) > 0 {
        let (texts, senders): (Vec<_>, Vec<_>) =
            batch.drain(..).filter(|(_, sender)| !sender.is_closed()).unzip();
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
