//! A model's weights, by name.

use anyhow::{Context, Result, ensure};
use safetensors::{Dtype, SafeTensors};

use super::Matrix;

/// Those whose names begin with a prefix.
pub struct Weights<'a> {
    file: &'a SafeTensors<'a>,
    prefix: String,
}

impl<'a> Weights<'a> {
    pub fn of(file: &'a SafeTensors<'a>) -> Self {
        Self { file, prefix: String::new() }
    }

    pub fn under(&self, name: &str) -> Self {
        Self { file: self.file, prefix: format!("{}{name}.", self.prefix) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.file.tensor(&format!("{}{name}", self.prefix)).is_ok()
    }

    /// Its first dimension gives the rows, and the rest are laid end to end.
    pub fn matrix(&self, name: &str) -> Result<Matrix> {
        let name = format!("{}{name}", self.prefix);
        let tensor = self.file.tensor(&name).with_context(|| format!("there is no {name}"))?;
        ensure!(tensor.dtype() == Dtype::F32, "{name} does not hold 32-bit floats");
        let values = tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(Matrix { values, width: tensor.shape().iter().skip(1).product() })
    }
}
