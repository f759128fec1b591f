//! Layers that are faster on a CPU than candle's own.

use candle_core::{Device, Result, Tensor};
use candle_nn::VarBuilder;

/// A linear layer whose weights are transposed once, as they are loaded.
pub struct Dense {
    weights: Tensor,
    bias: Option<Tensor>,
}

impl Dense {
    pub fn load(own: &VarBuilder, inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self {
            weights: own.get((outputs, inputs), "weight")?.t()?.contiguous()?,
            bias: own.contains_tensor("bias").then(|| own.get(outputs, "bias")).transpose()?,
        })
    }

    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let product = input.matmul(&self.weights)?;
        match &self.bias {
            Some(bias) => product.broadcast_add(bias),
            None => Ok(product),
        }
    }
}

pub fn gelu(input: &Tensor) -> Result<Tensor> {
    let mut values = input.flatten_all()?.to_vec1::<f32>()?;
    values.iter_mut().for_each(|value| *value = gelu_of(*value));
    Tensor::from_vec(values, input.shape(), &Device::Cpu)
}

/// With `erfc` as a polynomial to the power of -16 (Abramowitz and Stegun 7.1.28), which vectorises.
fn gelu_of(value: f32) -> f32 {
    let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let tail = 0.009_270_527 + x * (0.000_152_014_3 + x * (0.000_276_567_2 + x * 0.000_043_063_8));
    let first = 1.0 + x * (0.070_523_08 + x * (0.042_282_01 + x * tail));
    let fourth = (first * first) * (first * first);
    0.5 * (value + value.abs() * (1.0 - 1.0 / ((fourth * fourth) * (fourth * fourth))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gelu_agrees_with_candles() {
        let inputs: Vec<f32> =
            (-400..400).map(|step| step as f32 / 20.0).chain([-1e9, 1e3]).collect();
        let exact = Tensor::new(inputs.clone(), &Device::Cpu)
            .unwrap()
            .gelu_erf()
            .unwrap()
            .to_vec1::<f32>()
            .unwrap();
        assert!(
            inputs.iter().zip(exact).all(|(input, exact)| (gelu_of(*input) - exact).abs() < 1e-5)
        );
    }
}
