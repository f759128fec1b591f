//! The files of Swagger UI that `/docs` loads. They come compressed, from a crate.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use utoipa_swagger_ui::Config;

use super::{File, PAGE_POLICY};

pub const FOLDER: &str = "swagger-ui/";
/// Its own pages are not served, since they would share the origin that holds the user's key.
const NEEDED: [&str; 2] = ["swagger-ui-bundle.js", "swagger-ui.css"];

pub fn file(name: &str) -> Option<File> {
    let name = NEEDED.into_iter().find(|needed| *needed == name)?;
    let file = utoipa_swagger_ui::serve(name, Arc::new(Config::default())).ok()??;
    Some(File {
        media_type: format!("{}; charset=utf-8", file.content_type),
        is_gzipped: file.gzpipped,
        hash: hex::encode(&Sha256::digest(&file.bytes)[..12]),
        content: file.bytes,
        policy: PAGE_POLICY,
    })
}
