//! The command line.

mod client;
mod doctor;
mod eval;
mod notes;
mod serve;
mod transfer;
mod users;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, anyhow};
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::{
    auth,
    config::{Config, Overrides},
    due::ZoneName,
    store::{Location, Purpose, Store},
    telemetry, upgrade,
};

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A TOML configuration file
    #[arg(long, global = true, value_name = "FILE", env = "AGUI_CONFIG")]
    config: Option<PathBuf>,
    /// The address to serve on [env: AGUI_LISTEN] [default: 127.0.0.1:8003]
    #[arg(long, global = true, value_name = "ADDR")]
    listen: Option<String>,
    /// Where data is kept [env: AGUI_STORE] [default: sqlite:data/gateway.db]
    #[arg(long, global = true, value_name = "URL")]
    store: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Configured(Configured),
    /// Send a thought to a running gateway, and answer if it asks
    Capture(Remote<client::CaptureArguments>),
    /// Answer the question about an item
    Answer(Remote<client::AnswerArguments>),
    /// Ask the user something on their phone, wait, and print the answer
    Ask(Remote<client::AskArguments>),
    /// List a running gateway's inbox
    Inbox(Remote<client::InboxArguments>),
    /// Find items by their words and their meaning
    Search(Remote<client::SearchArguments>),
    /// Show an item whole
    Show(Remote<client::Items>),
    /// Change an item's text, title or due date
    Edit(Remote<client::EditArguments>),
    /// Move an item to another bucket
    Refile(Remote<client::RefileArguments>),
    /// Tick items off
    #[command(visible_alias = "finish")]
    Done(Remote<client::Items>),
    /// Bring back items that were ticked off
    Undone(Remote<client::Items>),
    /// Delete items, for good
    Delete(Remote<client::Items>),
    /// Make API keys
    #[command(subcommand)]
    Key(KeyCommand),
    /// Print the script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

/// The commands that read the configuration.
#[derive(Subcommand)]
enum Configured {
    /// Serve the gateway (the default)
    Serve,
    /// Look after the configuration
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Try the store, the model, the speech server, ntfy, the issuers and the agents, and say what to change
    Doctor,
    /// Look after the store
    #[command(subcommand)]
    Store(StoreCommand),
    /// Look after a user's data
    #[command(subcommand)]
    User(UserCommand),
    /// Write everything in the store as JSON Lines
    Export {
        /// Where to write it [default: standard output]
        file: Option<PathBuf>,
    },
    /// Copy a SQLite store as it is at one instant, even while a gateway is using it
    Backup {
        /// Where to write the copy, which is a store like any other
        file: PathBuf,
    },
    /// Add an export, the old backend's inbox, or your notes to the store
    Import(transfer::ImportArguments),
    /// Score the configured classifier on labelled captures
    Eval(eval::EvalArguments),
}

#[derive(Args)]
struct Remote<T: Args> {
    #[command(flatten)]
    arguments: T,
    /// The gateway's address. The key, if it needs one, is read from AGUI_API_KEY
    #[arg(long, env = "AGUI_URL", default_value = "http://127.0.0.1:8003")]
    url: String,
}

impl<T: Args> Remote<T> {
    async fn run<R>(
        self,
        command: impl AsyncFnOnce(&client::Api, T) -> anyhow::Result<R>,
    ) -> anyhow::Result<R> {
        command(&client::Api::new(&self.url)?, self.arguments).await
    }
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// Report every mistake in it, and connect to nothing
    Check,
}

#[derive(Subcommand)]
enum StoreCommand {
    /// Create the store if it is missing. Cosmos DB needs this once, with a key
    Init,
}

#[derive(Subcommand)]
enum UserCommand {
    /// Remove all that is stored for a user, for good. A gateway may be running
    Erase { user: String },
}

#[derive(Subcommand)]
enum KeyCommand {
    /// Print a new key, and the configuration that holds only its hash
    New {
        /// Whose key it is
        #[arg(long, default_value = auth::DEFAULT_USER)]
        user: String,
    },
}

/// Runs the `agui-gateway` command with this process's arguments.
///
/// It sets environment variables, so call it before starting any thread.
pub fn main() -> ExitCode {
    // This is the only way to keep the Cosmos DB SDK from calling the cloud metadata address.
    // SAFETY: no other thread exists yet to read the environment.
    unsafe { std::env::set_var("COSMOS_DISABLE_IMDS", "1") };

    // The encoder's products are so small that sharing one between threads takes longer.
    if std::env::var_os("RAYON_NUM_THREADS").is_none() {
        // SAFETY: as above.
        unsafe { std::env::set_var("RAYON_NUM_THREADS", "1") };
    }

    let arguments = Arguments::parse();
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(run(arguments));
        // Whatever is still running in the background holds nothing that is not stored.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| {
        // A reader that has seen enough, such as `head`, is nothing to complain of.
        let cause = error.downcast_ref::<io::Error>();
        if cause.is_none_or(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
            say(format_args!("error: {error:#}"));
        }
        ExitCode::FAILURE
    })
}

async fn run(Arguments { command, config, listen, store }: Arguments) -> anyhow::Result<ExitCode> {
    match command.unwrap_or(Command::Configured(Configured::Serve)) {
        Command::Configured(command) => {
            return run_configured(
                command,
                Config::load(config.as_deref(), Overrides { listen, store })?,
            )
            .await;
        }
        Command::Capture(remote) => remote.run(client::capture).await?,
        Command::Answer(remote) => remote.run(client::answer).await?,
        Command::Ask(remote) => return remote.run(client::ask).await,
        Command::Inbox(remote) => remote.run(client::inbox).await?,
        Command::Search(remote) => remote.run(client::search).await?,
        Command::Show(remote) => remote.run(client::show).await?,
        Command::Edit(remote) => remote.run(client::edit).await?,
        Command::Refile(remote) => remote.run(client::refile).await?,
        Command::Done(remote) => {
            remote.run(async |api, items| client::set_done(api, items, true).await).await?
        }
        Command::Undone(remote) => {
            remote.run(async |api, items| client::set_done(api, items, false).await).await?
        }
        Command::Delete(remote) => remote.run(client::delete).await?,
        Command::Key(KeyCommand::New { user }) => users::new_key(&user)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "agui-gateway", &mut script);
            io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn run_configured(command: Configured, config: Config) -> anyhow::Result<ExitCode> {
    // The doctor's report says all that a log would.
    let has_log = !matches!(command, Configured::Doctor);
    let _telemetry = has_log.then(|| telemetry::start(&config.telemetry)).transpose()?;
    match command {
        Configured::Serve => serve::serve(config).await?,
        Configured::Config(ConfigCommand::Check) => {
            write!(
                io::stdout(),
                "The configuration is valid.\n  listen      {}\n{}",
                config.listen,
                serve::summary(&config)
            )?;
        }
        Configured::Doctor => return doctor::doctor(&config).await,
        Configured::Store(StoreCommand::Init) => transfer::initialise(&config).await?,
        Configured::User(UserCommand::Erase { user }) => users::erase(&config, &user).await?,
        Configured::Export { file } => transfer::export(&config, file).await?,
        Configured::Backup { file } => transfer::back_up(&config, &file).await?,
        Configured::Import(arguments) => return transfer::import(&config, arguments).await,
        Configured::Eval(arguments) => return eval::eval(&config, arguments).await,
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes a line for a person. Unlike `eprintln!`, it does not panic if nobody is reading.
fn say(line: std::fmt::Arguments) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// SIGTERM or SIGINT, from now on.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// Opens the store, finishes any upgrade that it needs, and closes it when `work` is done.
async fn with_store<T>(
    location: &Location,
    zone: &ZoneName,
    purpose: Purpose,
    work: impl AsyncFnOnce(&Store) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let backend = location
        .open(purpose)
        .await
        .with_context(|| format!("cannot open the store {location}"))?;
    let store = Store::new(backend);
    let result = match upgrade::finish(&store, zone).await {
        Ok(()) => work(&store).await,
        Err(error) => {
            Err(anyhow!("cannot upgrade the store {location}: {error}; start again to go on"))
        }
    };
    store.close().await;
    result
}
