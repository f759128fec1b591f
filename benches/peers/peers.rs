//! Starting the programs that the gateway is compared with.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;

use crate::{
    gateway::Gateway,
    postgres::Cluster,
    server::{Folder, Server, free_address},
    upstream::Upstream,
};

const NO_TELEMETRY: [(&str, &str); 5] = [
    ("COPILOTKIT_TELEMETRY_DISABLED", "true"),
    ("DO_NOT_TRACK", "1"),
    ("ENABLE_INSTRUMENTATION", "false"),
    ("OTEL_SDK_DISABLED", "true"),
    ("SCARF_ANALYTICS", "false"),
];

pub async fn agent_framework(upstream: &Upstream) -> Result<Server> {
    let python = python().filter(|python| python.exists());
    let python = python.with_context(|| missing("The Python that has Agent Framework"))?;
    script("Agent Framework", &python, "handoff_workflow.py", &[&upstream.model_url()]).await
}

pub async fn copilotkit(upstream: &Upstream) -> Result<Server> {
    let node = program("node").with_context(|| missing("Node"))?;
    ensure!(own_file("copilotkit/node_modules").exists(), missing("CopilotKit"));
    script("CopilotKit", &node, "copilotkit/runtime.js", &[&upstream.agent_url()]).await
}

pub async fn faster_whisper(name: &'static str, numbers: &str, beams: &str) -> Result<Server> {
    let (python, model) = (speech_file("python/bin/python")?, speech_file("model")?);
    script(name, &python, "speech/serve.py", &[&model.to_string_lossy(), numbers, beams]).await
}

/// One of those that `benches/setup` makes.
pub fn speech_file(name: &str) -> Result<PathBuf> {
    let file = cache().map(|cache| cache.join("speech").join(name));
    file.filter(|file| file.exists()).with_context(|| missing(&format!("speech/{name}")))
}

async fn nginx(upstream: &Upstream) -> Result<Server> {
    let nginx = program("nginx").with_context(|| missing("nginx"))?;
    let (folder, address) = (Folder::new()?, free_address()?);
    let config = include_str!("nginx.conf")
        .replace("@LISTEN@", &address.to_string())
        .replace("@UPSTREAM@", &upstream.address.to_string());
    fs::write(folder.path("nginx.conf"), config)?;
    let mut command = folder.command(nginx);
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path(""));
    Server::start("nginx", &mut command, address, folder).await
}

/// The gateway, the released version if there is one, and nginx.
pub async fn relays(upstream: &Upstream) -> Result<Vec<Server>> {
    let mut relays = gateways(upstream).await?;
    relays.push(nginx(upstream).await?);
    Ok(relays)
}

/// The gateway, and the released version if there is one.
pub async fn gateways(upstream: &Upstream) -> Result<Vec<Server>> {
    try_join_all(Gateway::versions(|| Gateway::new(upstream))?.iter().map(Gateway::start)).await
}

pub async fn postgres() -> Result<Cluster> {
    let is_installed = Path::new("/usr/lib/postgresql").exists() || program("pg_ctl").is_some();
    ensure!(is_installed, missing("PostgreSQL"));
    Ok(Cluster::start().await)
}

/// Each script takes the port to serve on, and then its own `arguments`.
async fn script(
    name: &'static str,
    interpreter: &Path,
    file: &str,
    arguments: &[&str],
) -> Result<Server> {
    let (folder, address) = (Folder::new()?, free_address()?);
    let mut command = folder.command(interpreter);
    command.arg(own_file(file)).arg(address.port().to_string()).args(arguments);
    command.envs(NO_TELEMETRY).env("NODE_ENV", "production");
    Server::start(name, &mut command, address, folder).await
}

fn python() -> Option<PathBuf> {
    path_in("AGUI_PEERS_PYTHON").or_else(|| Some(cache()?.join("peers/bin/python")))
}

fn cache() -> Option<PathBuf> {
    let cache = path_in("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(cache?.join("agui-gateway"))
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

/// Debian puts nginx in `/usr/sbin`, which is only on root's path.
fn program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn own_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers").join(name)
}

fn missing(what: &str) -> String {
    format!("{what} is not installed; run benches/setup")
}
