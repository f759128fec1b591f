//! Files as people save them, and files that must never be seen half written.

use std::{
    io::{self, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use tempfile::NamedTempFile;

const DRAFT: &str = ".draft-";

/// Drops a byte order mark, and turns the UTF-16 that one announces into UTF-8.
pub fn as_utf8(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

pub fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(as_utf8(std::fs::File::open(path)?))
}

/// A file beside `path` that only its owner can read. It vanishes unless it is [kept](keep).
pub fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in(
        DRAFT,
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")),
    )
}

#[cfg(feature = "neural")]
pub fn is_draft(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(DRAFT.as_bytes())
}

/// Puts a finished draft in its place, in one step.
pub fn keep(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|error| error.error)
}
