//! The embedded Whisper, on threads of its own behind a queue in which users take turns.

mod mel;
mod model;
mod network;
mod passages;
mod reading;
mod repositories;
mod resample;
mod vocabulary;

use std::{fs::File, num::NonZeroUsize, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, oneshot},
    task::spawn_blocking,
};

use super::{Clip, EmbeddedSettings, Transcriber, TranscriptionError};
use crate::{diagnosis::Diagnosis, fair::FairQueue, ids::UserId};
use model::{Expected, Model};
use passages::Passages;
use vocabulary::ENGLISH;

const REMEMBERED_USERS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

pub struct Whisper {
    workers: Arc<Workers>,
}

struct Workers {
    settings: EmbeddedSettings,
    language: Option<String>,
    queue: Arc<FairQueue<Job>>,
    started: OnceCell<()>,
}

struct Listener {
    model: Model,
    /// The language that each user was last clearly heard to speak.
    languages: Mutex<LruCache<UserId, u32>>,
}

/// A recording goes to the back of the queue after each passage, so a long one delays others by one.
struct Job {
    user: UserId,
    /// It is opened at its first turn, so that waiting takes no memory.
    file: File,
    passages: Option<Passages>,
    likely: String,
    text: String,
    reply: oneshot::Sender<anyhow::Result<String>>,
}

impl Whisper {
    pub fn new(settings: EmbeddedSettings, language: Option<String>) -> Self {
        let queue = Arc::new(FairQueue::new());
        Self { workers: Arc::new(Workers { settings, language, queue, started: OnceCell::new() }) }
    }
}

pub async fn diagnose(settings: &EmbeddedSettings, language: Option<String>) -> Diagnosis {
    let repository = settings.size.repository();
    let load = move |folder: &Path| Model::load(repository, folder, language.as_deref()).map(drop);
    repository.diagnose("speech", settings.folder.clone(), load).await
}

impl Drop for Whisper {
    fn drop(&mut self) {
        self.workers.queue.close();
    }
}

#[async_trait]
impl Transcriber for Whisper {
    async fn transcribe(
        &self,
        user: &UserId,
        clip: Clip,
        likely: &[&str],
    ) -> Result<String, TranscriptionError> {
        // The cause can name folders and hosts, so it goes to the log alone.
        let failed = |shown: &str, error: anyhow::Error| {
            tracing::error!("{shown}: {error:#}");
            TranscriptionError(format!("{shown} (the gateway's log has the cause)"))
        };
        if !self.workers.started.initialized() {
            // In a task, so that a download outlives the capture that began it.
            let workers = self.workers.clone();
            let start =
                async move { workers.started.get_or_try_init(|| workers.start()).await.copied() };
            let started = async { tokio::spawn(start).await? }.await;
            started.map_err(|error| failed("the speech model is unavailable", error))?;
        }
        let (reply, replied) = oneshot::channel();
        let job = Job {
            user: user.clone(),
            file: clip.file,
            passages: None,
            likely: likely.join(". "),
            text: String::new(),
            reply,
        };
        self.workers.queue.push(user, job);
        async { replied.await? }.await.map_err(|error| failed("the speech model failed", error))
    }
}

impl Workers {
    async fn start(&self) -> anyhow::Result<()> {
        let languages = Mutex::new(LruCache::new(REMEMBERED_USERS));
        let listener = Arc::new(Listener { model: self.load().await?, languages });
        for _ in 0..self.settings.threads {
            let (listener, queue) = (listener.clone(), self.queue.clone());
            std::thread::Builder::new()
                .name("whisper".into())
                .spawn(move || listener.serve(&queue))?;
        }
        tracing::info!("speech is transcribed by {}", self.settings.size.repository().name);
        Ok(())
    }

    async fn load(&self) -> anyhow::Result<Model> {
        let EmbeddedSettings { size, folder: given, mirror, .. } = &self.settings;
        let repository = size.repository();
        let folder = given.clone().map_or_else(|| repository.cache_folder(), Ok)?;
        let read = async || {
            let (folder, language) = (folder.clone(), self.language.clone());
            spawn_blocking(move || Model::load(repository, &folder, language.as_deref())).await?
        };
        match read().await {
            Err(_) if given.is_none() => {
                let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500));
                (|| repository.download(mirror, &folder)).retry(backoff).await?;
                read().await
            }
            result => result,
        }
    }
}

impl Listener {
    fn serve(&self, queue: &FairQueue<Job>) {
        while let Some(mut job) = queue.take(1, |_| 1).and_then(|mut jobs| jobs.pop()) {
            if job.reply.is_closed() {
                continue;
            }
            match self.hear_passage(&mut job) {
                Ok(true) => queue.push(&job.user.clone(), job),
                ended => drop(job.reply.send(ended.map(|_| job.text.trim().to_owned()))),
            }
        }
    }

    /// Returns whether there are more.
    fn hear_passage(&self, job: &mut Job) -> anyhow::Result<bool> {
        let passages = match &mut job.passages {
            Some(passages) => passages,
            unopened => unopened.insert(Passages::open(job.file.try_clone()?)?),
        };
        let passage = passages.take()?;
        if !passage.is_empty() {
            let usual = self.languages.lock().get(&job.user).copied().unwrap_or(ENGLISH);
            let heard =
                self.model.listen(&passage, Expected { language: usual, words: &job.likely })?;
            job.text.push_str(&heard.text);
            self.languages.lock().put(job.user.clone(), heard.language.unwrap_or(usual));
        }
        Ok(!passages.is_spent())
    }
}
