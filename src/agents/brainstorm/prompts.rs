//! The prompts and the roles' templates: files that ship in the binary, any of which a folder can replace.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use rust_embed::Embed;
use serde::Deserialize;

use crate::files;

#[derive(Embed)]
#[folder = "src/agents/brainstorm/prompts"]
struct Shipped;

#[derive(Clone, Default)]
pub struct Prompts {
    /// By file name.
    texts: Arc<BTreeMap<String, String>>,
    roles: Arc<BTreeMap<String, Template>>,
}

/// What one of the panel's roles looks at, and what its analysis must hold.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub description: String,
    pub brief: String,
    pub required: Vec<String>,
    #[serde(default)]
    pub advised: Vec<String>,
}

impl Prompts {
    /// An error completes a sentence about the folder.
    pub fn load(folder: Option<&Path>) -> Result<Self, String> {
        if let Some(stray) = folder.map(find_stray).transpose()?.flatten() {
            return Err(format!("holds {stray:?}, which is not the name of a prompt or a role"));
        }
        let (mut texts, mut roles) = (BTreeMap::new(), BTreeMap::new());
        for name in Shipped::iter() {
            let text = match folder.map(|folder| folder.join(&*name)).filter(|path| path.exists()) {
                Some(path) => files::read_text(&path)
                    .map_err(|error| format!("holds {name}, which cannot be read: {error}"))?,
                None => Shipped::get(&name)
                    .map(|file| String::from_utf8_lossy(&file.data).into_owned())
                    .unwrap_or_default(),
            };
            if let Some(role) =
                name.strip_prefix("roles/").and_then(|name| name.strip_suffix(".toml"))
            {
                let template = toml::from_str(&text).map_err(|error| {
                    format!("holds {name}, which is not valid: {}", error.message())
                })?;
                roles.insert(role.to_owned(), template);
            } else {
                texts.insert(name.into_owned(), text);
            }
        }
        Ok(Self { texts: texts.into(), roles: roles.into() })
    }

    pub fn text(&self, name: &str) -> &str {
        self.texts.get(&format!("{name}.md")).map_or("", |text| text.trim())
    }

    pub fn roles(&self) -> &BTreeMap<String, Template> {
        &self.roles
    }
}

/// A file that looks like a prompt and would be ignored, which is most likely a misspelling.
fn find_stray(folder: &Path) -> Result<Option<String>, String> {
    let top = folder
        .read_dir()
        .map_err(|error| format!("names {}, which cannot be read: {error}", folder.display()))?
        .flatten()
        .map(|entry| ("", entry));
    let roles = folder
        .join("roles")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| ("roles/", entry));
    let mut names =
        top.chain(roles).map(|(place, entry)| format!("{place}{}", entry.file_name().display()));
    Ok(names.find(|name| {
        (name.ends_with(".md") || name.ends_with(".toml")) && Shipped::get(name).is_none()
    }))
}
