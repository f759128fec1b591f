//! `agui-gateway export`, `backup`, `import` and `store init`.

use std::{
    fs::File,
    io::{self, BufWriter, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, bail};
use clap::Args;
use futures_util::{StreamExt, stream, stream::LocalBoxStream};
use indicatif::ProgressBar;

use super::{say, with_store};
use crate::{
    auth::DEFAULT_USER,
    config::Config,
    files, progress,
    store::{self, Location, Purpose},
    text::inert_line,
    transfer::{self, Import, Source},
};

#[derive(Args)]
pub struct ImportArguments {
    /// An export; the old backend's Inbox documents as a JSON array or lines; - for standard
    /// input; or that Inbox itself, read-only, as cosmos:https://HOST/DATABASE/CONTAINER
    source: String,
    /// The source holds notes: a text file with one on each line, or a folder of Markdown files
    #[arg(long, conflicts_with = "map_user")]
    notes: bool,
    /// Whose notes they are [default: default]
    #[arg(long, requires = "notes")]
    user: Option<String>,
    /// Check every record, and write none
    #[arg(long)]
    dry_run: bool,
    /// Give one user's records to another. May be repeated
    #[arg(long, value_name = "THEIRS=OURS", value_parser = mapping)]
    map_user: Vec<(String, String)>,
}

fn mapping(text: &str) -> Result<(String, String), String> {
    let (theirs, ours) = text.rsplit_once('=').ok_or("it must look like THEIRS=OURS")?;
    store::check_user(ours.trim()).map_err(|problem| format!("our user {problem}"))?;
    Ok((theirs.trim().to_owned(), ours.trim().to_owned()))
}

pub async fn initialise(config: &Config) -> anyhow::Result<()> {
    config
        .store
        .initialise()
        .await
        .with_context(|| format!("cannot set up the store {}", config.store))?;
    with_store(&config.store, &config.time_zone, Purpose::Writing, async |_| Ok(())).await?;
    say(format_args!("The store {} is ready.", config.store));
    Ok(())
}

pub async fn export(config: &Config, file: Option<PathBuf>) -> anyhow::Result<()> {
    let file = file.filter(|file| file != Path::new("-"));
    check_copy(&config.store, file.as_deref())?;
    if let Some(file) = file.as_ref().filter(|file| store::format_of(file).is_some()) {
        bail!("{} is a store, which the export would replace; name another file", file.display());
    }
    let bar = progress::count("documents exported");
    let count = with_store(&config.store, &config.time_zone, Purpose::Reading, async |store| {
        let Some(file) = file else {
            return transfer::export(store, BufWriter::new(io::stdout()), || bar.inc(1)).await;
        };
        let cannot_write = || format!("cannot write {}", file.display());
        if is_special(&file) {
            let stream = File::create(&file).with_context(cannot_write)?;
            return transfer::export(store, BufWriter::new(stream), || bar.inc(1)).await;
        }
        let file = followed(&file);
        let draft = files::draft_for(&file).with_context(cannot_write)?;
        let count = transfer::export(store, BufWriter::new(draft.as_file()), || bar.inc(1)).await?;
        files::keep(draft, &file).with_context(cannot_write).map(|()| count)
    })
    .await?;
    bar.finish_and_clear();
    say(format_args!("Exported {count} documents."));
    Ok(())
}

pub async fn back_up(config: &Config, file: &Path) -> anyhow::Result<()> {
    #[allow(irrefutable_let_patterns, reason = "a build may have no other kind of store")]
    let Location::Sqlite(path) = &config.store else {
        bail!(
            "only a SQLite store can be copied; use the database's own backups, or `agui-gateway export`"
        );
    };
    check_copy(&config.store, Some(file))?;
    if is_special(file) {
        bail!("{} is not a plain file, which a backup must be", file.display());
    }
    let file = &followed(file);
    // SQLite would apply a write-ahead log that is left at the destination to the new copy.
    if Path::new(&format!("{}-wal", file.display())).exists() {
        bail!("{} is a store that is in use or was not closed; name another file", file.display());
    }
    let cannot_write = || format!("cannot write {}", file.display());
    let draft = files::draft_for(file).with_context(cannot_write)?;
    store::back_up(path, draft.path())
        .await
        .with_context(|| format!("cannot copy the store {}", config.store))?;
    if store::format_of(file).is_some_and(|older| Some(older) < store::format_of(draft.path())) {
        bail!(
            "{} is a copy from before an upgrade, and the only way back; name another file",
            file.display()
        );
    }
    files::keep(draft, file).with_context(cannot_write)?;
    say(format_args!("Copied the store {} to {}.", config.store, file.display()));
    Ok(())
}

/// Opening a missing SQLite file would create it, and a backup or an erasure of that empty store
/// would look like a success.
pub fn check_exists(store: &Location) -> anyhow::Result<()> {
    match store {
        Location::Sqlite(path) if !path.exists() => bail!("there is no store at {store}"),
        _ => Ok(()),
    }
}

fn check_copy(store: &Location, copy: Option<&Path>) -> anyhow::Result<()> {
    check_exists(store)?;
    match (store, copy) {
        (Location::Sqlite(path), Some(copy)) if is_part_of(copy, path) => {
            bail!("{} is the store itself", copy.display())
        }
        _ => Ok(()),
    }
}

/// A pipe or a device, which a finished draft must not replace.
fn is_special(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

/// What a link leads to, so that the link is kept.
fn followed(path: &Path) -> PathBuf {
    let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
    target.unwrap_or_else(|| path.to_owned())
}

fn is_part_of(file: &Path, store: &Path) -> bool {
    let (Ok(file), Ok(store)) = (file.canonicalize(), store.canonicalize()) else { return false };
    ["", "-wal", "-shm"]
        .iter()
        .any(|suffix| file == Path::new(&format!("{}{suffix}", store.display())))
}

pub async fn import(config: &Config, arguments: ImportArguments) -> anyhow::Result<ExitCode> {
    let ImportArguments { source, notes, user, dry_run, map_user } = arguments;
    if notes {
        return super::notes::import(
            config,
            Path::new(&source),
            user.as_deref().unwrap_or(DEFAULT_USER),
            dry_run,
        )
        .await;
    }
    let (sources, bar) =
        open_source(config, &source).await.with_context(|| format!("cannot read {source}"))?;
    let purpose = if dry_run { Purpose::Reading } else { Purpose::Writing };
    let tally = with_store(&config.store, &config.time_zone, purpose, async |store| {
        let users = map_user.into_iter().collect();
        Import {
            store,
            buckets: &config.buckets,
            zone: &config.time_zone,
            users,
            is_dry_run: dry_run,
        }
        .run(sources, |problem| report(&bar, problem))
        .await
    })
    .await?;
    bar.finish_and_clear();

    for user in tally.users.iter().filter(|user| !config.http.auth.admits(user)) {
        say(format_args!(
            "warning: the user {user:?} has no key, so cannot reach their items; add one, or use --map-user"
        ));
    }
    if tally.bad > 0 && tally.added + tally.present == 0 {
        say(format_args!("If the source holds notes, add --notes."));
    }
    if tally.is_cut_short {
        say(format_args!("warning: the export is incomplete, so some documents are missing"));
    }
    let verb = if dry_run { "Would import" } else { "Imported" };
    say(format_args!(
        "{verb} {} documents; {} were there already, and {} were bad.",
        tally.added, tally.present, tally.bad
    ));
    Ok(if tally.bad > 0 || tally.is_cut_short { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A record is somebody's text, which must not drive the terminal.
pub fn report(bar: &ProgressBar, problem: &str) {
    bar.suspend(|| say(format_args!("skipped {}", inert_line(problem))));
}

type Sources = LocalBoxStream<'static, anyhow::Result<Source>>;

async fn open_source(config: &Config, source: &str) -> anyhow::Result<(Sources, ProgressBar)> {
    if source.starts_with("cosmos:") {
        return open_container(config, source).await;
    }
    let (input, length): (Box<dyn Read>, _) = match source {
        "-" => (Box::new(io::stdin()), None),
        path => (Box::new(File::open(path)?), Some(Path::new(path).metadata()?.len())),
    };
    let bar = progress::bytes("importing", length);
    let records = transfer::records(bar.wrap_read(input))
        .map(|record| record.context("cannot read the source"));
    Ok((stream::iter(records).boxed_local(), bar))
}

#[cfg(feature = "cosmos")]
async fn open_container(config: &Config, source: &str) -> anyhow::Result<(Sources, ProgressBar)> {
    let mut address: store::cosmos::Address =
        source.parse().map_err(|problem| anyhow::anyhow!("it {problem}"))?;
    address.credential = config.cosmos_source.clone();
    let bar = progress::count("documents read");
    let counter = bar.clone();
    let documents = address.read_all().await?.map(move |document| {
        counter.inc(1);
        let document = document?;
        Ok(Source { place: format!("document {}", document["id"]), value: Ok(document) })
    });
    Ok((documents.boxed_local(), bar))
}

#[cfg(not(feature = "cosmos"))]
async fn open_container(_: &Config, _: &str) -> anyhow::Result<(Sources, ProgressBar)> {
    bail!("it needs a build with the feature `cosmos`")
}
