//! Measures the gateway beside its peers, on loopback and against one scripted upstream.
//!
//! `cargo bench --bench peers [-- SCENARIO...] [--quick]`, after `benches/setup`. The results go to
//! standard output as Markdown. A wrong response fails the run; a missed target does not.

mod captures;
mod client;
mod gateway;
mod load;
mod peers;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/gateway/support/postgres.rs"]
mod postgres;
mod report;
mod round;
mod runs;
mod scenarios;
mod seed;
mod server;
mod system;
#[allow(dead_code, reason = "the gateway uses the rest")]
#[path = "../../src/text.rs"]
mod text;
mod upstream;

use std::{env, process::ExitCode, thread, time::Instant};

use anyhow::{Result, bail, ensure};

use crate::{scenarios::Bench, upstream::Upstream};

// One thread for all clients and the upstream, so that the other cores are the server's.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // Dropping the work stops its servers and removes their folders.
    let outcome = tokio::select! {
        outcome = run() => outcome,
        _ = tokio::signal::ctrl_c() => return ExitCode::FAILURE,
    };
    if let Err(error) = &outcome {
        eprintln!("error: {error:#}");
    }
    ExitCode::from(u8::from(outcome.is_err()))
}

async fn run() -> Result<()> {
    let (mut names, mut is_quick) = (Vec::new(), false);
    for argument in env::args().skip(1) {
        match scenarios::NAMES.into_iter().find(|name| *name == argument) {
            Some(name) => names.push(name),
            None if argument == "--quick" => is_quick = true,
            // Cargo adds it.
            None if argument == "--bench" => {}
            None => bail!("{argument} is not --quick or one of {}", scenarios::NAMES.join(", ")),
        }
    }
    if names.is_empty() {
        names.extend(scenarios::NAMES);
    }

    system::raise_file_limit()?;
    let bench = Bench { upstream: Upstream::start().await?, is_quick };
    println!("# agui-gateway beside its peers\n");
    println!("{} cores of {}.\n", thread::available_parallelism()?, system::processor()?);
    if is_quick {
        println!("**A quick run only shows that the benchmark works. Ignore its figures.**\n");
    }

    let mut failed = Vec::new();
    for name in names {
        println!("## {name}\n");
        let started = Instant::now();
        if let Err(error) = bench.run(name).await {
            println!("**Failed:** {error:#}\n");
            failed.push(name);
        }
        eprintln!("{name} took {:.0?}", started.elapsed());
    }
    ensure!(failed.is_empty(), "these scenarios failed: {}", failed.join(", "));
    Ok(())
}
