//! `agui-gateway serve`.

use std::{
    io::{self, Write},
    net::SocketAddr,
};

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket};

use crate::{
    agents::capture, config::Config, gateway::Gateway, notify::link::LinkKey, outbound,
    store::Purpose,
};

/// Room for the phones that all reconnect after a restart.
const BACKLOG: u32 = 4096;

pub async fn serve(mut config: Config) -> anyhow::Result<()> {
    // Signals are caught before the gateway says that it is up, so that none is missed.
    let shutdown = super::stop_signal()?;
    #[cfg(unix)]
    ignore_hangups()?;
    // Each stream takes a file descriptor or two, and the usual soft limit is 1,024.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let listener = bind(config.listen, "--listen")?;
    let metrics =
        config.metrics_listen.map(|address| bind(address, "metrics.listen")).transpose()?;
    config.listen = listener.local_addr()?;
    let welcome = welcome(&config, metrics.as_ref().map(TcpListener::local_addr).transpose()?);
    super::with_store(
        &config.store.clone(),
        &config.time_zone.clone(),
        Purpose::Writing,
        async |store| {
            if let Err(error) = capture::reoffer(store, &config.buckets).await {
                tracing::warn!(%error, "some open questions may still offer earlier buckets");
            }
            let key =
                LinkKey::load(store).await.context("cannot read or store the key for links")?;
            let gateway = Gateway::assemble(config, store.clone(), &key, &outbound::over_http)?;
            // A closed standard output is no reason to stop serving.
            let _ = io::stdout().write_all(welcome.as_bytes());
            gateway.serve(listener, metrics, shutdown).await;
            Ok(())
        },
    )
    .await
}

fn bind(address: SocketAddr, setting: &str) -> anyhow::Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}; choose another with {setting}"))
}

fn welcome(config: &Config, metrics: Option<SocketAddr>) -> String {
    let metrics = metrics
        .map(|address| format!("  metrics     http://{address}/metrics\n"))
        .unwrap_or_default();
    let (address, reachable) = (config.listen, config.local_url());
    let header =
        if config.http.auth.is_open() { "" } else { " -H \"Authorization: Bearer $AGUI_API_KEY\"" };
    format!(
        "agui-gateway is listening on http://{address}\n{}  console     {reachable}/\n{metrics}\
         Try: curl -N {reachable}/api/capture{header} -d '{{\"text\": \"Renew the car insurance by Friday\"}}'\n",
        summary(config),
    )
}

pub fn summary(config: &Config) -> String {
    let classifier = config.model.as_ref().map_or("embedded", |model| &model.name);
    let access = match &config.http.auth {
        auth if auth.is_open() => "this machine only, with no key",
        auth if auth.issuers.is_empty() => "by API key",
        _ => "by API key or token",
    };
    format!("  store       {}\n  classifier  {classifier}\n  access      {access}\n", config.store)
}

/// Service managers and log rotation send SIGHUP to mean "reload", and by default it kills.
#[cfg(unix)]
fn ignore_hangups() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut hangups = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            tracing::warn!("ignored SIGHUP; restart to read the configuration again");
        }
    });
    Ok(())
}
