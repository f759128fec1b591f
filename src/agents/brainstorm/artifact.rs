//! A session's files. They live in the store, and never on the host's disk.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::store::{Document, Index, Tag};

pub const CREATED: &str = "ARTIFACT_CREATED";
const MAX_PATH_BYTES: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub id: String,
    pub path: String,
    /// Its first heading.
    pub title: Option<String>,
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ArtifactKind {
    Design,
    Adr,
    Spec,
    Readme,
    Document,
}

impl Artifact {
    pub fn kind(&self) -> ArtifactKind {
        let path = self.path.to_lowercase();
        let has = |wanted: &[&str]| {
            path.split(|letter: char| !letter.is_alphabetic()).any(|word| wanted.contains(&word))
        };
        let kinds = [
            (ArtifactKind::Design, &["design", "designs", "plans"][..]),
            (ArtifactKind::Adr, &["adr", "adrs"]),
            (ArtifactKind::Spec, &["spec", "specs", "specification"]),
            (ArtifactKind::Readme, &["readme"]),
        ];
        kinds
            .into_iter()
            .find(|(_, words)| has(words))
            .map_or(ArtifactKind::Document, |(kind, _)| kind)
    }
}

/// An artifact's text. It is a document of its own, so listing or updating sessions never reads it.
#[derive(Serialize, Deserialize)]
pub struct Content {
    pub(super) artifact_id: String,
    pub(super) subject: String,
    pub(super) text: String,
}

impl Content {
    pub const SUBJECT: Tag = Tag::First;
}

impl Document for Content {
    const KIND: &'static str = "artifact";

    fn id(&self) -> String {
        self.artifact_id.clone()
    }

    fn index(&self) -> Index {
        Index::sorted(self.id()).tag(Self::SUBJECT, Some(&self.subject))
    }
}

/// The path in its plain form, if it stays inside the session on any system that unpacks it.
pub fn plain_path(path: &str) -> Result<String, String> {
    let path = path.trim().replace('\\', "/");
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    // Windows drops the dots and spaces that end a name.
    let climbs = parts.iter().any(|part| part.trim_end_matches(['.', ' ']).is_empty());
    if climbs || path.starts_with(['/', '~']) || path.contains(':') {
        return Err(
            "The path must be relative and stay inside the session, such as docs/plans/design.md."
                .to_owned(),
        );
    }
    if parts.is_empty()
        || path.ends_with('/')
        || path.len() > MAX_PATH_BYTES
        || path.contains(char::is_control)
    {
        return Err(format!(
            "The path must name a file, on one line and in at most {MAX_PATH_BYTES} bytes."
        ));
    }
    Ok(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_cannot_climb_out() {
        for path in
            ["../a", "a/../../b", "/etc/passwd", "..\\a", "C:a", "~/a", "a/.. /b", "", "a/", "a\0b"]
        {
            assert!(plain_path(path).is_err(), "{path}");
        }
        assert_eq!(plain_path(" ./docs//計画\\a..b.md").unwrap(), "docs/計画/a..b.md");
    }

    #[test]
    fn the_kind_comes_from_the_words_of_the_path() {
        let kind = |path: &str| {
            Artifact {
                id: String::new(),
                path: path.into(),
                title: None,
                created_at: Timestamp::MIN,
                rewritten_at: None,
            }
            .kind()
        };
        let paths = [
            "docs/plans/a.md",
            "ADR-001.md",
            "feature-specs/F-001.md",
            "README.md",
            "inspection/madrid.md",
        ];
        assert_eq!(json!(paths.map(kind)), json!(["design", "adr", "spec", "readme", "document"]));
    }
}
