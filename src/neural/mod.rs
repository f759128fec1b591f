//! What the embedded models share: their files, and the layers that they are made of.

mod files;
mod layers;

pub use files::{Pinned, Repository};
pub use layers::{Dense, gelu};
