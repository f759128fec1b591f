//! What the embedded models share: their files, and the layers that they are made of.

mod files;
mod layers;
mod matrix;
mod quantised;
mod weights;

pub use files::{Pinned, Repository};
pub use layers::{Dense, Norm, attend};
pub use matrix::{Matrix, product};
pub use weights::Weights;
