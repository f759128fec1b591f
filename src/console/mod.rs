//! The web console's files, compiled into the binary. A debug build reads them from the checkout.

mod reference;

use std::borrow::Cow;

use rust_embed::Embed;

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    media-src 'self' blob:; connect-src 'self'; frame-src 'self'; manifest-src 'self'; \
    worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// The frame that shows a model's HTML. It has no origin, and can fetch nothing.
const FRAME: &str = "frame.html";
const FRAME_POLICY: &str = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";

#[derive(Embed)]
#[folder = "src/console/assets"]
struct Assets;

pub struct File {
    pub content: Cow<'static, [u8]>,
    pub media_type: String,
    pub is_gzipped: bool,
    pub hash: String,
    /// Its Content-Security-Policy.
    pub policy: &'static str,
}

pub fn file(path: &str) -> Option<File> {
    if let Some(name) = path.strip_prefix(reference::FOLDER) {
        return reference::file(name);
    }
    let file = Assets::get(path).filter(|_| !path.contains(".."))?;
    Some(File {
        media_type: file.metadata.mimetype().to_owned(),
        hash: hex::encode(&file.metadata.sha256_hash()[..12]),
        content: file.data,
        is_gzipped: false,
        policy: if path == FRAME { FRAME_POLICY } else { PAGE_POLICY },
    })
}
