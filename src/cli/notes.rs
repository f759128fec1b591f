//! `agui-gateway import --notes`.

use std::{path::Path, process::ExitCode};

use anyhow::{Context, anyhow};

use super::{say, transfer, with_store};
use crate::{
    config::Config,
    gateway, outbound,
    profile::Profiles,
    progress,
    store::{Location, Purpose, check_user},
    transfer::notes::{self, NoteImport, Tally},
};

pub async fn import(
    config: &Config,
    path: &Path,
    user: &str,
    is_dry_run: bool,
) -> anyhow::Result<ExitCode> {
    check_user(user).map_err(|problem| anyhow!("the user's name {problem}"))?;
    let notes = notes::read(path, &config.buckets)
        .with_context(|| format!("cannot read {}", path.display()))?;
    // The other commands for a person go by `--url`, so one expects to run this anywhere too.
    if matches!(&config.store, Location::Sqlite(file) if !file.exists()) && !is_dry_run {
        say(format_args!(
            "warning: this makes a new store, {}; for a gateway's own, use its --config or --store",
            config.store
        ));
    }
    let classifier = match is_dry_run {
        true => None,
        false => Some(gateway::classifier(config, &outbound::over_http)?.1),
    };
    if let Some(classifier) = &classifier {
        classifier.warm_up().await;
    }
    let (bar, purpose) = (
        progress::count("notes read"),
        if is_dry_run { Purpose::Reading } else { Purpose::Writing },
    );
    let tally = with_store(&config.store, &config.time_zone, purpose, async |store| {
        let import = NoteImport {
            profiles: Profiles { store: store.clone(), usual_zone: config.time_zone.clone() },
            user: &user.into(),
            buckets: &config.buckets,
            classifier: classifier.as_deref(),
            deadline: config.capture.deadline,
            max_text_bytes: config.capture.max_text_bytes,
        };
        let tally = import
            .run(notes.inspect(|_| bar.inc(1)), |problem| transfer::report(&bar, problem))
            .await;
        tally.map_err(|error| anyhow!("{error}; run the import again to go on"))
    });
    let Tally { added, unfiled, present, bad } = tally.await?;
    bar.finish_and_clear();

    if !config.http.auth.admits(user) {
        say(format_args!(
            "warning: the user {user:?} has no key, so cannot reach these notes; add one, or use --user"
        ));
    }
    let verb = if is_dry_run { "Would import" } else { "Imported" };
    say(format_args!(
        "{verb} {added} of {} notes. Already there: {present}. Skipped: {bad}.",
        added + present + bad
    ));
    if unfiled > 0 {
        say(format_args!(
            "Kept with no bucket: {unfiled}. `agui-gateway inbox --status unresolved` lists them, and `--status unclassified` any junk."
        ));
    }
    Ok(if bad > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
