//! The gateway as a process.

use std::{
    fs::{self, File},
    ops::Deref,
    path::PathBuf,
    process::{Output, Stdio},
    sync::Arc,
};

use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::timeout,
};

use super::{Client, MockModel, PATIENCE};

/// A folder, a configuration and an environment, from which any number of replicas can start.
#[derive(Clone)]
pub struct Setup {
    folder: Arc<TempDir>,
    environment: Vec<(String, String)>,
}

impl Setup {
    pub fn new(config: &str) -> Self {
        Self { folder: Arc::new(tempfile::tempdir().unwrap()), environment: Vec::new() }
            .only(config)
            .env("AGUI_CONFIG", "gateway.toml")
            .env("AGUI_LISTEN", "127.0.0.1:0")
            .env("AGUI_ENCODER_ENABLED", "false")
    }

    /// Adds to the end of the configuration.
    pub fn and(self, config: &str) -> Self {
        let before = fs::read_to_string(self.path("gateway.toml")).unwrap();
        self.only(&format!("{before}\n{config}"))
    }

    /// Replaces the configuration.
    pub fn only(self, config: &str) -> Self {
        fs::write(self.path("gateway.toml"), config).unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn with_model(self, model: &MockModel) -> Self {
        self.env("AGUI_MODEL_URL", &format!("{}/v1", model.url)).env("AGUI_MODEL_NAME", "scripted")
    }

    /// Lets it use this user's cache, and download a model that is not there yet.
    pub fn with_downloads(mut self) -> Self {
        self.environment.extend(std::env::vars().filter(|(name, _)| !name.starts_with("AGUI_")));
        self
    }

    pub fn with_encoder(self) -> Self {
        self.with_downloads().env("AGUI_ENCODER_ENABLED", "true")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_agui-gateway"));
        command
            .current_dir(self.folder.path())
            .env_clear()
            .envs(self.environment.clone())
            .kill_on_drop(true);
        command
    }

    /// Runs a command that ends by itself. An unoptimised `eval` takes minutes.
    pub async fn run(&self, arguments: &[&str]) -> Output {
        timeout(4 * PATIENCE, self.command().args(arguments).output()).await.unwrap().unwrap()
    }

    /// Runs a command that must work, and returns what it said.
    pub async fn succeed(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments).await;
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{arguments:?}: {said}");
        said
    }

    pub async fn start(&self) -> Gateway {
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut process = self.command().stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut welcome = String::new();
        while !welcome.contains("Try:") {
            let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap();
            welcome += &(line.unwrap_or_else(|| panic!("it did not start: {}", self.log())) + "\n");
        }
        Gateway {
            client: Client::new(welcome.lines().next().unwrap().rsplit(' ').next().unwrap()),
            welcome,
            process,
            setup: self.clone(),
        }
    }

    /// Makes every run in the SQLite store years old. A short retention would race the test instead.
    pub fn age_runs(&self) {
        let store = rusqlite::Connection::open(self.path("data/gateway.db")).unwrap();
        let ageing = "UPDATE agui_documents SET sweep = 'done/0',
            body = json_set(body, '$.finished_at', '2020-01-01T00:00:00Z') WHERE kind = 'run'";
        assert!(store.execute(ageing, []).unwrap() > 0);
    }

    /// The bytes of the SQLite store's file, and of its log if it has one.
    pub fn store_files(&self) -> Vec<u8> {
        let read = |name| fs::read(self.path(name)).unwrap_or_default();
        [read("data/gateway.db"), read("data/gateway.db-wal")].concat()
    }

    pub fn store_holds(&self, text: &str) -> bool {
        memchr::memmem::find(&self.store_files(), text.as_bytes()).is_some()
    }

    /// Asks the SQLite store for one value.
    pub fn query<T: rusqlite::types::FromSql>(&self, sql: &str) -> T {
        let store = rusqlite::Connection::open(self.path("data/gateway.db")).unwrap();
        store.query_row(sql, [], |row| row.get(0)).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }
}

pub struct Gateway {
    pub client: Client,
    pub setup: Setup,
    /// What it printed when it started.
    pub welcome: String,
    process: Child,
}

impl Gateway {
    pub async fn signal(&self, name: &str) {
        let id = self.process.id().unwrap();
        let sent = Command::new("sh").arg("-c").arg(format!("kill -{name} {id}")).status().await;
        assert!(sent.unwrap().success());
    }

    /// Lets it have only this much more memory than it has now.
    #[cfg(target_os = "linux")]
    pub fn cap_memory(&self, more_bytes: usize) {
        let (id, cap) = (self.process.id().unwrap(), (self.memory("VmData") + more_bytes) as u64);
        rlimit::prlimit(id as i32, rlimit::Resource::DATA, Some((cap, cap)), None).unwrap();
    }

    /// In bytes, by its name in `/proc`: `VmRSS` is what is resident, and `VmHWM` the peak of that.
    #[cfg(target_os = "linux")]
    pub fn memory(&self, measure: &str) -> usize {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.process.id().unwrap())).unwrap();
        let kibibytes = status.split(measure).nth(1).unwrap().split_whitespace().nth(1).unwrap();
        kibibytes.parse::<usize>().unwrap() * 1024
    }

    /// As `kill -9` does.
    pub async fn kill(mut self) -> Setup {
        self.process.kill().await.unwrap();
        self.setup
    }

    pub async fn terminate(mut self) -> Setup {
        self.signal("TERM").await;
        assert!(timeout(PATIENCE, self.process.wait()).await.unwrap().unwrap().success());
        self.setup
    }

    pub async fn restart(self) -> Self {
        self.kill().await.start().await
    }
}

impl Deref for Gateway {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
