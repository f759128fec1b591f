//! `agui-gateway inbox` and `search`.

use std::io::{self, IsTerminal};

use clap::Args;

use super::{
    Api,
    print::{self, Id},
};
use crate::cli::say;

#[derive(Args)]
struct Narrowing {
    /// Only items that are filed in this bucket
    #[arg(long)]
    bucket: Option<String>,
    /// Only items that are not ticked off
    #[arg(long, conflicts_with = "done")]
    open: bool,
    /// Only items that are ticked off
    #[arg(long)]
    done: bool,
}

impl Narrowing {
    fn query(&self) -> [(&str, &str); 2] {
        let done = match self {
            Self { open: true, .. } => "false",
            Self { done: true, .. } => "true",
            _ => "",
        };
        [("bucket", self.bucket.as_deref().unwrap_or_default()), ("done", done)]
    }
}

#[derive(Args)]
pub struct InboxArguments {
    /// Only items that hold this text
    search: Vec<String>,
    /// Only items with this status, such as pending
    #[arg(long)]
    status: Option<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Only items that are due before this day, soonest first
    #[arg(long, value_name = "YYYY-MM-DD")]
    due_before: Option<String>,
    /// How many to list, newest first
    #[arg(long, default_value_t = 20)]
    limit: usize,
    /// Print each item as a line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn inbox(api: &Api, arguments: InboxArguments) -> anyhow::Result<()> {
    let InboxArguments { search, status, narrowing, due_before, limit, json } = arguments;
    let (search, status) = (search.join(" "), status.unwrap_or_default().to_lowercase());
    // A script may pass the id on to the API, which takes only a whole one.
    let id = if io::stdout().is_terminal() { Id::Short } else { Id::Whole };
    let (mut listed, mut cursor) = (0, Some(String::new()));
    while let Some(after) = cursor.as_deref().filter(|_| listed < limit) {
        let wanted = (limit - listed).to_string();
        let query = [
            ("q", &*search),
            ("status", &status),
            ("dueBefore", due_before.as_deref().unwrap_or_default()),
            ("limit", &wanted),
            ("cursor", after),
        ];
        let page = api.get("api/inbox", &[&query[..], &narrowing.query()].concat()).await?;
        for item in page["items"].as_array().into_iter().flatten() {
            listed += 1;
            // Whoever was reading, such as `head`, has had enough.
            if print::line(item, json, id).is_err() {
                return Ok(());
            }
        }
        cursor = page["nextCursor"].as_str().map(str::to_owned);
    }
    match (listed, cursor) {
        _ if json => {}
        (_, Some(_)) => say(format_args!("There are more. Raise --limit to see them.")),
        (0, None) => say(format_args!("No items.")),
        _ => {}
    }
    Ok(())
}

#[derive(Args)]
pub struct SearchArguments {
    /// In any order, or other words for the same thing
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// How many to list, best first
    #[arg(long, default_value_t = 10)]
    limit: usize,
    /// Print each item as a line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn search(
    api: &Api,
    SearchArguments { words, narrowing, limit, json }: SearchArguments,
) -> anyhow::Result<()> {
    let (words, limit) = (words.join(" "), limit.to_string());
    let found = api
        .get("api/search", &[[("q", &*words), ("limit", &limit)], narrowing.query()].concat())
        .await?;
    let mut items = found["items"].as_array().into_iter().flatten();
    let _ = items.try_for_each(|item| print::line(item, json, Id::Short));
    if found["count"] == 0 && !json {
        say(format_args!("Nothing was found."));
    }
    if found["partial"] == true {
        say(format_args!(
            "The oldest items were not searched. Raise the gateway's limits.search_bytes."
        ));
    }
    Ok(())
}
