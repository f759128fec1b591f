//! The layers of a transformer.

use anyhow::Result;
use rten_gemm::{GemmExecutor, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::prelude::*;
use rten_vecmath::{Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::{
    Matrix, Weights,
    matrix::{View, multiply, product},
    quantised::Quantised,
};

/// A linear layer. Its weights are laid out for the processor once, as they are loaded: for the few
/// rows of a capture, that takes longer than the product.
pub struct Dense {
    weights: Packed,
    bias: Vec<f32>,
}

enum Packed {
    Floats(PackedBMatrix<f32>),
    Bytes(Quantised),
}

impl Dense {
    pub fn load(own: &Weights) -> Result<Self> {
        Self::load_as(own, |weights| {
            Packed::Floats(GemmExecutor::<f32>::new().prepack_b(weights.view().transposed()))
        })
    }

    /// Loads the weights as 8-bit integers.
    pub fn load_quantised(own: &Weights) -> Result<Self> {
        Self::load_as(own, |weights| Packed::Bytes(Quantised::of(weights)))
    }

    fn load_as(own: &Weights, pack: fn(&Matrix) -> Packed) -> Result<Self> {
        let weights = own.matrix("weight")?;
        let bias =
            if own.has("bias") { own.matrix("bias")?.values } else { vec![0.0; weights.height()] };
        Ok(Self { weights: pack(&weights), bias })
    }

    pub fn forward(&self, input: &Matrix) -> Result<Matrix> {
        let mut output =
            Matrix { values: self.bias.repeat(input.height()), width: self.bias.len() };
        match &self.weights {
            Packed::Floats(weights) => {
                let adding = GemmOptions { beta: 1.0, ..GemmOptions::default() };
                multiply(&mut output, input.view(), GemmInputB::Packed(weights), adding)?;
            }
            Packed::Bytes(weights) => weights.add_product(input, &mut output)?,
        }
        Ok(output)
    }
}

/// Layer normalisation.
pub struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn load(own: &Weights, epsilon: f32) -> Result<Self> {
        Ok(Self { scale: own.matrix("weight")?.values, bias: own.matrix("bias")?.values, epsilon })
    }

    pub fn forward(&self, mut states: Matrix) -> Matrix {
        for row in states.rows_mut() {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
        states
    }
}

/// Attention with no mask. It takes a head at a time, since the scores of all would take 70 MB for
/// thirty seconds of speech.
pub fn attend(queries: View, keys: View, values: View, head_width: usize) -> Result<Matrix> {
    let [height, width] = queries.shape();
    let mut attended = Matrix { values: vec![0.0; height * width], width };
    let mut scores = Matrix { values: vec![0.0; height * keys.size(0)], width: keys.size(0) };
    for start in (0..width).step_by(head_width) {
        let head = start..start + head_width;
        let [queries, keys, values] =
            [queries, keys, values].map(|all| all.slice((.., head.clone())));
        let scaling =
            GemmOptions { alpha: (head_width as f32).sqrt().recip(), ..GemmOptions::default() };
        multiply(&mut scores, queries, GemmInputB::Unpacked(keys.transposed()), scaling)?;
        scores.rows_mut().for_each(|row| _ = Softmax::new_mut(row).dispatch());
        for (row, mixed) in attended.rows_mut().zip(product(scores.view(), values)?.rows()) {
            row[head.clone()].copy_from_slice(mixed);
        }
    }
    Ok(attended)
}

#[cfg(test)]
mod tests {
    use safetensors::{Dtype, SafeTensors, tensor::TensorView};

    use super::*;

    #[test]
    fn bytes_give_nearly_what_floats_do_for_rows_of_any_size() {
        let mut random = fastrand::Rng::with_seed(1);
        let weights: Vec<_> =
            (0..40 * 100).flat_map(|_| (random.f32() - 0.5).to_le_bytes()).collect();
        let tensor = TensorView::new(Dtype::F32, vec![40, 100], &weights).unwrap();
        let file = safetensors::serialize([("weight", tensor)], None).unwrap();
        let file = SafeTensors::deserialize(&file).unwrap();
        let sizes = [1.0, -1000.0, 0.001, 0.0];
        let rows = sizes.map(|size| [(); 100].map(|()| size * (random.f32() - 0.2)));
        let input = Matrix { values: rows.concat(), width: 100 };

        let [floats, bytes] = [Dense::load, Dense::load_quantised]
            .map(|load| load(&Weights::of(&file)).unwrap().forward(&input).unwrap());
        for ((floats, bytes), size) in floats.rows().zip(bytes.rows()).zip(sizes) {
            let is_near = |(a, b): (&f32, &f32)| (a - b).abs() <= 0.03 * size.abs();
            assert!(floats.iter().zip(bytes).all(is_near), "{floats:?}\n{bytes:?}");
        }
    }

    #[test]
    fn each_head_takes_the_value_whose_key_fits_its_query() {
        let matrix = |values: &[f32]| Matrix { values: values.to_vec(), width: 2 };
        let (keys, values) = (matrix(&[1.0, 0.0, 0.0, 1.0]), matrix(&[1.0, 2.0, 3.0, 4.0]));
        let queries = matrix(&[200.0, 200.0, 0.0, -200.0]);
        let attended = attend(queries.view(), keys.view(), values.view(), 1).unwrap();
        assert_eq!(attended.values, [1.0, 4.0, 2.0, 2.0]);
    }
}
