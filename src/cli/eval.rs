//! `agui-gateway eval`.

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::Args;

use super::say;
use crate::{config::Config, eval, files, gateway, outbound, progress};

#[derive(Args)]
pub struct EvalArguments {
    /// JSON Lines or CSV, with a `text` and a `label` for each capture. A label is a bucket, Junk,
    /// or None if no bucket fits. An ambiguous capture has several: a list in JSON, and A|B in CSV
    file: PathBuf,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

pub async fn eval(
    config: &Config,
    EvalArguments { file, json }: EvalArguments,
) -> anyhow::Result<ExitCode> {
    let cases = files::read_text(&file)
        .map_err(Into::into)
        .and_then(|text| eval::read_cases(&text, &config.buckets));
    let cases = cases.with_context(|| format!("cannot read {}", file.display()))?;
    let (_, classifier) = gateway::classifier(config, &outbound::over_http)?;
    classifier.warm_up().await;
    if let Some(used) = classifier.features() {
        say(format_args!(
            "Scoring the embedded classifier on {}. {}",
            used.features,
            used.note.unwrap_or_default()
        ));
    }
    let bar = progress::count("captures classified");
    let report = eval::evaluate(&*classifier, config.capture.deadline, cases, || bar.inc(1)).await;
    bar.finish_and_clear();

    let text =
        if json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(if report.failed.count > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
