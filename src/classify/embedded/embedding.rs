//! A text as a point in an encoder's space.

use std::{ops::Deref, sync::Arc};

use async_trait::async_trait;

use super::likeness::Reach;
use crate::{ids::UserId, inbox::Scale, model::ModelError};

#[async_trait]
pub trait Encode: Send + Sync {
    fn name(&self) -> &'static str;

    fn reach(&self) -> Reach;

    fn scale(&self) -> Scale;

    /// The work is done in `user`'s turn.
    async fn encode(&self, user: &UserId, texts: &[&str]) -> Result<Vec<Embedding>, ModelError>;
}

/// A vector of unit length.
#[derive(Clone)]
pub struct Embedding(Arc<[f32]>);

impl Embedding {
    pub fn new(values: Vec<f32>) -> Self {
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
        Self(values.iter().map(|value| value / length).collect())
    }

    /// The direction of several, each with its weight.
    pub fn blend<'a>(parts: impl Iterator<Item = (&'a Self, f32)>) -> Self {
        let mut sum = Vec::new();
        for (part, weight) in parts {
            sum.resize(part.len(), 0.0);
            sum.iter_mut().zip(&**part).for_each(|(sum, value)| *sum += value * weight);
        }
        Self::new(sum)
    }

    /// A signed byte for each dimension, which keeps cosines to three decimals.
    pub fn to_bytes(&self) -> Vec<u8> {
        let scale = 127.0 / self.iter().fold(f32::EPSILON, |most, value| value.abs().max(most));
        self.iter().map(|value| ((value * scale).round() as i8).cast_unsigned()).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(bytes.iter().map(|byte| byte.cast_signed().into()).collect())
    }
}

impl Deref for Embedding {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0
    }
}
