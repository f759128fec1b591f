//! The gateway as it ships, but for the two limits on one user's load.

use std::{
    env,
    ffi::OsString,
    fs, path,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::{
    io::{AsyncWriteExt, BufWriter},
    process::Command,
    time::sleep,
};

use crate::{
    client::KEY,
    server::{Folder, Server, free_address},
    upstream::Upstream,
};

pub const ENCODER: &str = "e5-small-v2";

/// A program, its configuration and its store.
pub struct Gateway {
    name: &'static str,
    program: OsString,
    folder: Folder,
}

impl Gateway {
    pub const NAME: &str = "agui-gateway";
    pub const RELEASED: &str = "The released version";

    pub fn new(upstream: &Upstream) -> Result<Self> {
        Self::with_store(upstream, "sqlite:gateway.db")
    }

    pub fn with_store(upstream: &Upstream, store: &str) -> Result<Self> {
        Self::configured(&format!(
            r#"
            store = "{store}"
            model = {{ url = "{}", name = "scripted" }}
            capture.orchestrator = "model"
            agents.scripted.url = "{}"
            limits = {{ requests_per_second = 0, runs_per_user = 0 }}
            "#,
            upstream.model_url(),
            upstream.agent_url(),
        ))
    }

    pub fn configured(config: &str) -> Result<Self> {
        let folder = Folder::new()?;
        fs::write(folder.path("gateway.toml"), config)?;
        let built = env!("CARGO_BIN_EXE_agui-gateway");
        let program = env::var_os("AGUI_GATEWAY_BIN").unwrap_or_else(|| built.into());
        Ok(Self { name: Self::NAME, program, folder })
    }

    /// The gateway that `make` configures and then, if `AGUI_RELEASED_BIN` names one, an earlier
    /// version, which it configures too.
    pub fn versions(mut make: impl FnMut() -> Result<Self>) -> Result<Vec<Self>> {
        let mut versions = vec![make()?];
        if let Some(program) = env::var_os("AGUI_RELEASED_BIN") {
            versions.push(Self { name: Self::RELEASED, program, ..make()? });
        }
        Ok(versions)
    }

    /// The bytes of a SQLite store that is closed.
    pub fn stored_bytes(&self) -> Result<f64> {
        Ok(fs::metadata(self.folder.path("gateway.db"))?.len() as f64)
    }

    pub async fn start(&self) -> Result<Server> {
        self.launch(self.command()?).await
    }

    /// Returns once the encoder is at work. It may use this user's cache, and download the encoder.
    pub async fn start_with_encoder(&self) -> Result<Server> {
        let mut command = self.command()?;
        command.envs(env::vars().filter(|(name, _)| !name.starts_with("AGUI_")));
        command.env("AGUI_ENCODER_ENABLED", "true");
        let server = self.launch(command).await?;
        loop {
            let classifier = server.client.get("/health").await?["classifier"].take();
            ensure!(classifier["note"] != "The encoder is unavailable.", "{classifier}");
            if classifier["features"] == ENCODER {
                return Ok(server);
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    async fn launch(&self, mut command: Command) -> Result<Server> {
        let address = free_address()?;
        command.env("AGUI_LISTEN", address.to_string());
        Server::start(self.name, &mut command, address, self.folder.clone()).await
    }

    pub async fn import(&self, documents: impl ExactSizeIterator<Item = Value>) -> Result<()> {
        let (count, started) = (documents.len(), Instant::now());
        eprintln!("importing {count} documents");
        let mut import = self.command()?.args(["import", "-"]).stdin(Stdio::piped()).spawn()?;
        let mut input = BufWriter::new(import.stdin.take().context("it has no input")?);
        for document in documents {
            input.write_all(format!("{document}\n").as_bytes()).await?;
        }
        input.flush().await?;
        drop(input);
        ensure!(import.wait().await?.success(), "the import failed");
        eprintln!("the import took {:.0?}", started.elapsed());
        Ok(())
    }

    fn command(&self) -> Result<Command> {
        let mut command = self.folder.command(path::absolute(&self.program)?);
        command.envs([
            ("AGUI_CONFIG", "gateway.toml"),
            ("AGUI_API_KEY", KEY),
            ("AGUI_ENCODER_ENABLED", "false"),
        ]);
        Ok(command)
    }
}
