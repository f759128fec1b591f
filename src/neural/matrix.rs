//! Rows of numbers, one for each token, and their products.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdUnaryOp;
use rten_tensor::prelude::*;
use rten_vecmath::Gelu;

pub type View<'a> = rten_tensor::Matrix<'a>;

#[derive(Clone)]
pub struct Matrix {
    pub values: Vec<f32>,
    pub width: usize,
}

impl Matrix {
    pub fn empty(width: usize) -> Self {
        Self { values: Vec::new(), width }
    }

    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.width)
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.width)
    }

    /// A copy of the rows with these numbers.
    pub fn select(&self, numbers: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut selected = Self::empty(self.width);
        for number in numbers {
            let row = self.rows().nth(number).context("the model has no such token or position")?;
            selected.values.extend_from_slice(row);
        }
        Ok(selected)
    }

    pub fn view(&self) -> View<'_> {
        self.band(0..self.height())
    }

    pub fn band(&self, rows: Range<usize>) -> View<'_> {
        let values = &self.values[rows.start * self.width..rows.end * self.width];
        View::from_data([rows.len(), self.width], values)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.values.iter_mut().zip(&other.values).for_each(|(sum, value)| *sum += value);
        self
    }

    pub fn gelu(mut self) -> Self {
        Gelu {}.map_mut(&mut self.values);
        self
    }
}

pub fn product(left: View, right: View) -> Result<Matrix> {
    let mut product =
        Matrix { values: vec![0.0; left.size(0) * right.size(1)], width: right.size(1) };
    multiply(&mut product, left, GemmInputB::Unpacked(right), GemmOptions::default())?;
    Ok(product)
}

pub fn multiply(
    output: &mut Matrix,
    left: View,
    right: GemmInputB<f32>,
    options: GemmOptions<f32, f32, f32>,
) -> Result<()> {
    GemmExecutor::new()
        .gemm(&mut output.values, GemmInputA::Unpacked(left), right, options)
        .map_err(|error| anyhow!("{error}"))
}
