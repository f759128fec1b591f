//! `agui-gateway doctor`: trying each thing that the configuration names.

use std::{
    io::{self, Write},
    path::Path,
    process::ExitCode,
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesOrdered};
use tokio::time::timeout;

use crate::{
    agents::relay,
    classify,
    config::Config,
    diagnosis::{Diagnosis, Health},
    run, speech,
    store::{Location, Purpose, Store, StoreError},
    text::inert_line,
};

const STORE_PATIENCE: Duration = Duration::from_secs(30);

/// The checks run together, and each is printed as soon as those before it are.
pub async fn doctor(config: &Config) -> anyhow::Result<ExitCode> {
    let (subjects, checks): (Vec<_>, FuturesOrdered<_>) = checks(config).into_iter().unzip();
    let width = subjects.iter().map(String::len).max().unwrap_or(0);
    let mut results = futures_util::stream::iter(subjects).zip(checks);
    let mut code = ExitCode::SUCCESS;
    while let Some((subject, Diagnosis { health, finding, advice })) = results.next().await {
        // A server's words must not drive the terminal.
        let finding = inert_line(&finding);
        writeln!(io::stdout(), "{health:<8} {subject:<width$}  {finding}")?;
        if let Some(advice) = advice {
            writeln!(io::stdout(), "{:<8} {:<width$}  → {advice}", "", "")?;
        }
        if health == Health::Broken {
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

fn checks(config: &Config) -> Vec<(String, LocalBoxFuture<'_, Diagnosis>)> {
    let mut checks = vec![("store".to_owned(), diagnose_store(&config.store).boxed_local())];
    if let Some(model) = &config.model {
        let check = classify::diagnose_model(model, &config.buckets, config.capture.deadline);
        checks.push(("model".to_owned(), check.boxed_local()));
    }
    if config.model.is_none() || config.capture.falls_back {
        checks.push(("encoder".to_owned(), config.encoder.diagnose().boxed_local()));
    }
    checks.push(("speech".to_owned(), speech::diagnose(&config.speech).boxed_local()));
    if let Some(ntfy) = &config.notify.ntfy {
        checks.push((
            "ntfy".to_owned(),
            ntfy.diagnose(config.notify.public_url.is_some()).boxed_local(),
        ));
    }
    for issuer in &config.http.auth.issuers {
        checks.push((format!("issuer {}", issuer.name), issuer.diagnose().boxed_local()));
    }
    for agent in &config.agents {
        checks.push((format!("agent {}", agent.name), relay::diagnose(agent).boxed_local()));
    }
    checks
}

/// It upgrades nothing, and makes no SQLite file.
async fn diagnose_store(location: &Location) -> Diagnosis {
    #[allow(irrefutable_let_patterns, reason = "a build may have no other kind of store")]
    if let Location::Sqlite(path) = location
        && !path.exists()
    {
        let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        return match tempfile::tempfile_in(folder) {
            Ok(_) => Diagnosis::sound(format!("{location} will be made at the first start")),
            Err(error) => {
                Diagnosis::broken(format!("{location} cannot be made: {error}"), location.advice())
            }
        };
    }
    let timed_out = |_| Err(StoreError::Unavailable("it timed out".into()));
    let tried = timeout(STORE_PATIENCE, try_store(location)).await.unwrap_or_else(timed_out);
    tried.unwrap_or_else(|error| {
        Diagnosis::broken(format!("{location}: {error}"), location.advice())
    })
}

async fn try_store(location: &Location) -> Result<Diagnosis, StoreError> {
    let store = Store::new(location.open(Purpose::Reading).await?);
    let diagnosis = async {
        if store.is_outdated() {
            let advice = "back it up, stop the earlier version, and run `agui-gateway store init`";
            return Ok(Diagnosis::doubtful(format!("{location} has an earlier format"), advice));
        }
        run::probe(&store).await?;
        let works = format!("{location} takes writes");
        Ok(match store.advice().await? {
            Some(advice) => Diagnosis::doubtful(works, advice),
            None => Diagnosis::sound(works),
        })
    };
    let diagnosis = diagnosis.await;
    store.close().await;
    diagnosis
}
