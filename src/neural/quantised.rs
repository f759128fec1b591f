//! A layer's weights as bytes. For the few rows of a capture, reading the weights takes longer than
//! the arithmetic, and these are a quarter of the size.

use anyhow::{Result, anyhow};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_vecmath::MinMax;

use super::Matrix;

type Gemm = GemmExecutor<u8, i8, i32>;

pub struct Quantised {
    bytes: PackedBMatrix<i8>,
    /// What a step of one is worth, for each output.
    steps: Vec<f32>,
}

impl Quantised {
    pub fn of(weights: &Matrix) -> Self {
        let gemm = Gemm::new();
        // Without VNNI, x86 adds each pair of products in 16 bits, which holds 2 × 255 × 64.
        let largest = if gemm.may_saturate() { 64 } else { i8::MAX };
        let (mut bytes, mut steps) = (Vec::with_capacity(weights.values.len()), Vec::new());
        for row in weights.rows() {
            let (least, most) = range(row);
            let step = most.max(-least) / f32::from(largest);
            bytes.extend(row.iter().map(|weight| (weight / step).round() as i8));
            steps.push(step);
        }
        let bytes = rten_tensor::Matrix::from_data([steps.len(), weights.width], &*bytes);
        Self { bytes: gemm.prepack_b(bytes.transposed()), steps }
    }

    /// Each row of `input` has a scale of its own, so its result does not depend on the others.
    pub fn add_product(&self, input: &Matrix, output: &mut Matrix) -> Result<()> {
        let (mut bytes, mut steps, mut zeros) = (Vec::new(), Vec::new(), Vec::new());
        for row in input.rows() {
            let (least, most) = range(row);
            let step = (most - least) / f32::from(u8::MAX);
            let zero = (-least / step).round() as u8;
            let (scale, offset) = (step.recip(), f32::from(zero));
            bytes.extend(row.iter().map(|value| nearest_byte(value * scale + offset)));
            steps.push(step);
            zeros.push(zero);
        }

        let mut sums = vec![0; output.values.len()];
        let bytes = rten_tensor::Matrix::from_data([steps.len(), input.width], &*bytes);
        let options =
            GemmOptions { a_quant: Some(QuantParams { zero_point: &zeros }), ..Default::default() };
        Gemm::new()
            .gemm(&mut sums, GemmInputA::Unpacked(bytes), GemmInputB::Packed(&self.bytes), options)
            .map_err(|error| anyhow!("{error}"))?;
        for ((row, sums), step) in output.rows_mut().zip(sums.chunks(self.steps.len())).zip(steps) {
            for ((value, sum), own_step) in row.iter_mut().zip(sums).zip(&self.steps) {
                *value += *sum as f32 * step * own_step;
            }
        }
        Ok(())
    }
}

/// Floats from 2²³ on have no fraction, so adding that rounds. Unlike `round`, this is vectorised.
fn nearest_byte(value: f32) -> u8 {
    (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8
}

/// The row's least and greatest values, widened to include zero and never to be equal.
fn range(row: &[f32]) -> (f32, f32) {
    let (least, most) = MinMax::new(row).dispatch();
    (least.min(0.0), most.max(f32::EPSILON))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_weights_and_inputs_do_not_overflow() {
        let rows =
            |signs: [f32; 2]| Matrix { values: signs.map(|sign| [sign; 64]).concat(), width: 64 };
        let mut output = Matrix { values: vec![0.0; 4], width: 2 };
        Quantised::of(&rows([1.0, -1.0])).add_product(&rows([1.0, 1.0]), &mut output).unwrap();
        assert_eq!(
            Vec::from_iter(output.values.iter().map(|sum| sum.round())),
            [64.0, -64.0, 64.0, -64.0]
        );
    }
}
