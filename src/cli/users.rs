//! `agui-gateway key new` and `user erase`.

use std::io::{self, Write};

use anyhow::{Context, anyhow};

use super::{say, transfer::check_exists, with_store};
use crate::{
    auth::{self, KeyHash},
    config::Config,
    progress,
    store::{Purpose, check_user},
};

/// Only the key goes to standard output, so that a script can take it.
pub fn new_key(user: &str) -> anyhow::Result<()> {
    check_user(user).map_err(|problem| anyhow!("--user {problem}"))?;
    let key = auth::new_key().context("cannot get random bytes")?;
    writeln!(io::stdout(), "{key}")?;
    let (user, hash) = (serde_json::json!(user), KeyHash::of(&key));
    say(format_args!(
        "\n# That key is not shown again. Add this to the configuration:\n[[keys]]\nuser = {user}\nkey_sha256 = \"{hash}\""
    ));
    Ok(())
}

pub async fn erase(config: &Config, user: &str) -> anyhow::Result<()> {
    check_user(user).map_err(|problem| anyhow!("the user's name {problem}"))?;
    check_exists(&config.store)?;
    let bar = progress::count("documents erased");
    let count = with_store(&config.store, &config.time_zone, Purpose::Writing, async |store| {
        let erased = store.erase(user, |_| bar.inc(1)).await;
        erased.context("some of the user's data may be left; run this again")
    })
    .await?;
    bar.finish_and_clear();
    match count {
        0 => say(format_args!("Nothing is stored for the user {user:?}.")),
        _ => say(format_args!("Erased the {count} documents of the user {user:?}.")),
    }
    Ok(())
}
