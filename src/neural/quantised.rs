//! A layer's weights as bytes. For the few rows of a capture, reading the weights takes longer than
//! the arithmetic, and these are a quarter of the size.

use std::mem::MaybeUninit;

use anyhow::{Result, anyhow};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_vecmath::{MinMax, Quantize};

use super::Matrix;

type Gemm = GemmExecutor<u8, i8, i32>;

pub struct Quantised {
    bytes: PackedBMatrix<i8>,
    /// What a step of one is worth, for each output.
    steps: Vec<f32>,
}

impl Quantised {
    /// Nothing on a processor whose sums of bytes may overflow.
    pub fn of(weights: &Matrix) -> Option<Self> {
        let gemm = Some(Gemm::new()).filter(|gemm| !gemm.may_saturate())?;
        let (mut bytes, mut steps) = (Vec::with_capacity(weights.values.len()), Vec::new());
        for row in weights.rows() {
            let (least, most) = range(row);
            let step = most.max(-least) / f32::from(i8::MAX);
            bytes.extend(row.iter().map(|weight| (weight / step).round() as i8));
            steps.push(step);
        }
        let bytes = rten_tensor::Matrix::from_data([steps.len(), weights.width], &*bytes);
        Some(Self { bytes: gemm.prepack_b(bytes.transposed()), steps })
    }

    /// Each row of `input` has a scale of its own, so its result does not depend on the others.
    pub fn add_product(&self, input: &Matrix, output: &mut Matrix) -> Result<()> {
        let (mut bytes, mut steps, mut zeros) = (Vec::new(), Vec::new(), Vec::new());
        let mut buffer = vec![MaybeUninit::uninit(); input.width];
        for row in input.rows() {
            let (least, most) = range(row);
            let step = (most - least) / f32::from(u8::MAX);
            let zero = (-least / step).round() as u8;
            bytes.extend_from_slice(Quantize::new(row, &mut buffer, step.recip(), zero).dispatch());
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

/// The row's least and greatest values, widened to include zero and never to be equal.
fn range(row: &[f32]) -> (f32, f32) {
    let (least, most) = MinMax::new(row).dispatch();
    (least.min(0.0), most.max(f32::EPSILON))
}
