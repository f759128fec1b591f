//! The commands about one item, which a few characters of its id name.

use anyhow::{Context, bail};
use clap::Args;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Api, inert,
    print::{self, Id},
};
use crate::cli::say;

/// With fewer characters than this, a typo could match another item's id.
const LEAST_ID_CHARS: usize = 4;

#[derive(Args)]
pub struct Items {
    /// An item's id, or its last six characters, as `inbox` and `search` show them
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Print each item as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct EditArguments {
    /// The item's id, or its last six characters
    id: String,
    /// The new text
    #[arg(group = "change", value_name = "TEXT")]
    words: Vec<String>,
    /// The same, as an option
    #[arg(long, group = "change", conflicts_with = "words", allow_hyphen_values = true)]
    text: Option<String>,
    /// The new title, or "" for one that is made from the text
    #[arg(long, group = "change", allow_hyphen_values = true)]
    title: Option<String>,
    /// A date, words such as "Friday at 3", or none
    #[arg(long, group = "change")]
    due: Option<String>,
    /// Print the item as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct RefileArguments {
    /// The item's id, or its last six characters
    id: String,
    #[arg(required = true)]
    bucket: Vec<String>,
    /// Print the item as a line of JSON
    #[arg(long)]
    json: bool,
}

pub async fn show(api: &Api, Items { ids, json }: Items) -> anyhow::Result<()> {
    for item in read_all(api, &ids).await? {
        let _ = if json { print::line(&item, true, Id::Whole) } else { print::whole(&item) };
    }
    Ok(())
}

pub async fn edit(api: &Api, arguments: EditArguments) -> anyhow::Result<()> {
    let EditArguments { id, words, text, title, due, json } = arguments;
    let text = text.or((!words.is_empty()).then(|| words.join(" ")));
    let due = due.map(|due| if due.eq_ignore_ascii_case("none") { String::new() } else { due });
    let fields = [("text", text), ("title", title), ("due", due), ("timeZone", api.zone().await)];
    let edit = fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    change(api, Items { ids: vec![id], json }, edit).await
}

pub async fn refile(
    api: &Api,
    RefileArguments { id, bucket, json }: RefileArguments,
) -> anyhow::Result<()> {
    change(api, Items { ids: vec![id], json }, json!({"bucket": bucket.join(" ")})).await
}

pub async fn set_done(api: &Api, items: Items, is_done: bool) -> anyhow::Result<()> {
    change(api, items, json!({"done": is_done})).await
}

pub async fn delete(api: &Api, Items { ids, json }: Items) -> anyhow::Result<()> {
    for item in read_all(api, &ids).await? {
        api.item(Method::DELETE, item["id"].as_str().unwrap_or_default(), None).await?;
        match json {
            true => drop(print::line(&item, true, Id::Whole)),
            false => say(format_args!("Deleted {}", print::row(&item, Id::Short))),
        }
    }
    Ok(())
}

async fn change(api: &Api, Items { ids, json }: Items, edit: Value) -> anyhow::Result<()> {
    for item in read_all(api, &ids).await? {
        let item =
            api.item(Method::PATCH, item["id"].as_str().unwrap_or_default(), Some(&edit)).await?;
        let _ = print::line(&item, json, Id::Short);
    }
    Ok(())
}

/// All are found before any is changed, so one wrong id changes nothing.
async fn read_all(api: &Api, ids: &[String]) -> anyhow::Result<Vec<Value>> {
    let mut items = Vec::new();
    for given in ids {
        let item = api.item(Method::GET, &full_id(api, given).await?, None).await;
        let hint = if given.len() < LEAST_ID_CHARS {
            "; a short id has at least four characters"
        } else {
            ""
        };
        let item =
            item.with_context(|| format!("cannot read the item {:?}{hint}", inert(given)))?;
        if !item["id"].is_string() {
            bail!("{:?} is not an item's id", inert(given));
        }
        items.extend((!items.contains(&item)).then_some(item));
    }
    Ok(items)
}

/// The one id that begins or ends with `given`. If none does, it is taken to be whole.
pub async fn full_id(api: &Api, given: &str) -> anyhow::Result<String> {
    let given = given.trim();
    if given.len() < LEAST_ID_CHARS || given.parse::<Uuid>().is_ok() {
        return Ok(given.to_owned());
    }
    let found = api.get("api/search", &[("id", &given.to_lowercase())]).await?;
    match found["items"].as_array().map_or(&[][..], Vec::as_slice) {
        [only] => Ok(only["id"].as_str().unwrap_or(given).to_owned()),
        several @ [_, _, ..] if several.iter().all(|item| item["id"] != given) => {
            let rows: Vec<_> = several.iter().map(|item| print::row(item, Id::Whole)).collect();
            bail!("several items fit {:?}; give more of the id:\n{}", inert(given), rows.join("\n"))
        }
        _ => Ok(given.to_owned()),
    }
}
