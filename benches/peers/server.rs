//! A server under measurement. Each is a single process.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    process::Stdio,
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::{
    process::{Child, Command},
    time::sleep,
};

use crate::{client::Client, system};

const PATIENCE: Duration = Duration::from_secs(120);

/// Where a server runs. It outlives a restart, and goes with its last user.
#[derive(Clone)]
pub struct Folder(Rc<TempDir>);

impl Folder {
    /// Under Cargo's target folder, since `/tmp` may be in memory, where a sync is free.
    pub fn new() -> Result<Self> {
        let parent = env!("CARGO_TARGET_TMPDIR");
        fs::create_dir_all(parent)?;
        Ok(Self(Rc::new(tempfile::tempdir_in(parent)?)))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// With a bare environment, so that no setting or proxy of the caller's changes the result.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .kill_on_drop(true);
        command
    }
}

pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

pub struct Server {
    pub client: Client,
    /// From its launch to its first response.
    pub start_up: Duration,
    pub id: u32,
    process: Child,
    _folder: Folder,
}

impl Server {
    pub async fn start(
        name: &'static str,
        command: &mut Command,
        address: SocketAddr,
        folder: Folder,
    ) -> Result<Self> {
        let (client, log) = (Client::new(name, address)?, folder.path("log"));
        let launched = Instant::now();
        let process = command.stderr(File::create(&log)?).spawn();
        let mut process = process.with_context(|| format!("cannot run {name}"))?;
        while !client.is_answered().await {
            let is_starting = process.try_wait()?.is_none() && launched.elapsed() < PATIENCE;
            ensure!(is_starting, "{name} did not start: {}", fs::read_to_string(&log)?);
            sleep(Duration::from_millis(1)).await;
        }
        let id = process.id().context("it has ended")?;
        Ok(Self { client, start_up: launched.elapsed(), id, process, _folder: folder })
    }

    pub fn memory(&self) -> Result<f64> {
        system::memory(self.id)
    }

    /// Returns the result of `work`, and the CPU that the server used meanwhile.
    pub async fn cpu_for<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(T, Duration)> {
        let before = system::cpu(self.id)?;
        let result = work.await?;
        // A server may still be tidying up after its last response.
        sleep(Duration::from_millis(50)).await;
        Ok((result, system::cpu(self.id)? - before))
    }

    /// Lets it close its store, which dropping it does not.
    pub async fn stop(mut self) -> Result<()> {
        system::terminate(self.id);
        let status = self.process.wait().await?;
        ensure!(status.success(), "{} ended with {status}", self.client.name);
        Ok(())
    }
}
