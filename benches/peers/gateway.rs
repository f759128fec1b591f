//! The gateway as it ships, but for the two limits on one user's load.

use std::{env, fs, path, process::Stdio, time::Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::{
    io::{AsyncWriteExt, BufWriter},
    process::Command,
};

use crate::{
    client::KEY,
    server::{Folder, Server, free_address},
    upstream::Upstream,
};

/// A configuration and a store.
pub struct Gateway(Folder);

impl Gateway {
    pub const NAME: &str = "agui-gateway";

    pub fn new(upstream: &Upstream) -> Result<Self> {
        Self::with_store(upstream, "sqlite:gateway.db")
    }

    pub fn with_store(upstream: &Upstream, store: &str) -> Result<Self> {
        Self::configured(&format!(
            r#"
            store = "{store}"
            model = {{ url = "{}", name = "scripted" }}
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
        Ok(Self(folder))
    }

    /// The bytes of a SQLite store that is closed.
    pub fn stored_bytes(&self) -> Result<f64> {
        Ok(fs::metadata(self.0.path("gateway.db"))?.len() as f64)
    }

    pub async fn start(&self) -> Result<Server> {
        self.launch(self.command()?).await
    }

    /// It may use this user's cache, and download the encoder.
    pub async fn start_with_encoder(&self) -> Result<Server> {
        let mut command = self.command()?;
        command.envs(env::vars().filter(|(name, _)| !name.starts_with("AGUI_")));
        command.env("AGUI_ENCODER_ENABLED", "true");
        self.launch(command).await
    }

    async fn launch(&self, mut command: Command) -> Result<Server> {
        let address = free_address()?;
        command.env("AGUI_LISTEN", address.to_string());
        Server::start(Self::NAME, &mut command, address, self.0.clone()).await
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
        let built = env!("CARGO_BIN_EXE_agui-gateway");
        let program = env::var_os("AGUI_GATEWAY_BIN").unwrap_or_else(|| built.into());
        let mut command = self.0.command(path::absolute(program)?);
        command.envs([
            ("AGUI_CONFIG", "gateway.toml"),
            ("AGUI_API_KEY", KEY),
            ("AGUI_ENCODER_ENABLED", "false"),
        ]);
        Ok(command)
    }
}
