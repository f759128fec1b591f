//! A model's files: pinned, checked every time they are read, and downloaded once.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::{Client, redirect::Policy};
use safetensors::SafeTensors;
use sha2::{Digest, Sha256};
use tokenizers::Tokenizer;

use super::Weights;
use crate::{diagnosis::Diagnosis, files, outbound, progress};

const SILENCE: Duration = Duration::from_secs(60);

pub struct Pinned {
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// One revision of a model on the Hugging Face hub.
pub struct Repository {
    pub publisher: &'static str,
    pub name: &'static str,
    pub revision: &'static str,
    pub tokenizer: Pinned,
    pub weights: Pinned,
}

impl Repository {
    pub fn cache_folder(&self) -> anyhow::Result<PathBuf> {
        let cache =
            dirs::cache_dir().context("this user has no cache folder; set XDG_CACHE_HOME")?;
        Ok(cache.join("agui-gateway").join(format!("{}-{:.8}", self.name, self.revision)))
    }

    /// Returns its tokenizer, and the network that `load` makes of its weights.
    pub fn read<N>(
        &self,
        folder: &Path,
        load: fn(&Weights) -> anyhow::Result<N>,
    ) -> anyhow::Result<(Tokenizer, N)> {
        let tokenizer =
            Tokenizer::from_bytes(self.tokenizer.read(folder)?).map_err(|error| anyhow!(error))?;
        let weights = self.weights.read(folder)?;
        Ok((tokenizer, load(&Weights::of(&SafeTensors::deserialize(&weights)?))?))
    }

    /// Has `load` try the files, if they are here. `table` is the one in the configuration that
    /// may name their `folder`.
    pub async fn diagnose(
        &self,
        table: &str,
        folder: Option<PathBuf>,
        load: impl FnOnce(&Path) -> anyhow::Result<()> + Send + 'static,
    ) -> Diagnosis {
        let (name, is_given) = (self.name, folder.is_some());
        let loaded = match folder.map_or_else(|| self.cache_folder(), Ok) {
            Ok(folder) if !is_given && !folder.join(self.weights.name).exists() => {
                return Diagnosis::sound(format!(
                    "the embedded {name} will be downloaded when it is needed"
                ));
            }
            Ok(folder) => off_thread(&folder, load).await,
            Err(error) => Err(error),
        };
        match loaded {
            Ok(()) => Diagnosis::sound(format!("the embedded {name} loads")),
            Err(error) => Diagnosis::broken(
                format!("the embedded {name} does not load: {error:#}"),
                format!(
                    "check [{table}]; its folder, if it names one, must hold that model's files"
                ),
            ),
        }
    }

    /// Fetches whichever files are missing or damaged.
    pub async fn download(&'static self, mirror: &str, folder: &Path) -> anyhow::Result<()> {
        let _lock = off_thread(folder, claim)
            .await
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        // The hub redirects to its file servers. No credential is sent, and the checksum guards the content.
        let client = outbound::client_for(&mirror.parse()?)
            .redirect(Policy::limited(5))
            .read_timeout(SILENCE)
            .build()?;
        for file in [&self.tokenizer, &self.weights] {
            if off_thread(folder, |folder| file.read(folder).map(drop)).await.is_err() {
                file.fetch(&client, self, mirror, folder)
                    .await
                    .with_context(|| format!("cannot download {}", file.name))?;
            }
        }
        Ok(())
    }
}

/// Waits for any other gateway that is downloading, and clears up after one that was killed.
fn claim(folder: &Path) -> anyhow::Result<File> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    for entry in fs::read_dir(folder)?.flatten().filter(|entry| files::is_draft(&entry.file_name()))
    {
        fs::remove_file(entry.path())?;
    }
    Ok(lock)
}

async fn off_thread<T: Send + 'static>(
    folder: &Path,
    work: impl FnOnce(&Path) -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let folder = folder.to_owned();
    tokio::task::spawn_blocking(move || work(&folder)).await?
}

impl Pinned {
    fn read(&self, folder: &Path) -> anyhow::Result<Vec<u8>> {
        let path = folder.join(self.name);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(self.matches(&Sha256::digest(&bytes)), "{} has the wrong checksum", path.display());
        Ok(bytes)
    }

    async fn fetch(
        &self,
        client: &Client,
        repository: &Repository,
        mirror: &str,
        folder: &Path,
    ) -> anyhow::Result<()> {
        let Repository { name, publisher, revision, .. } = repository;
        let url = format!(
            "{}/{publisher}/{name}/resolve/{revision}/{}",
            mirror.trim_end_matches('/'),
            self.name
        );
        let failed = |error| anyhow!(outbound::cause(error));
        let mut response = client
            .get(url)
            .send()
            .await
            .and_then(|response| response.error_for_status())
            .map_err(failed)?;
        tracing::info!("downloading {} of {name} ({} bytes)", self.name, self.bytes);

        let path = folder.join(self.name);
        let mut draft = files::draft_for(&path)?;
        let mut hasher = Sha256::new();
        let bar = progress::bytes(self.name, Some(self.bytes));
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            bar.inc(chunk.len() as u64);
            if bar.position() > self.bytes {
                bail!("it is larger than the pinned file");
            }
            hasher.update(&chunk);
            draft.write_all(&chunk)?;
        }
        ensure!(self.matches(&hasher.finalize()), "it has the wrong checksum");
        off_thread(&path, |path| Ok(files::keep(draft, path)?)).await
    }

    fn matches(&self, hash: &[u8]) -> bool {
        hex::encode(hash) == self.sha256
    }
}
