//! The log-mel spectrogram that Whisper was trained on.

use std::{f32::consts::PI, sync::Arc};

use realfft::{RealFftPlanner, RealToComplex};

use super::passages::SECOND;

pub const BANDS: usize = 80;
/// The samples from one frame to the next.
pub const HOP: usize = 160;
const WINDOW: usize = 400;
const BINS: usize = WINDOW / 2 + 1;
/// In powers of ten. Anything quieter than the loudest band by this much is raised to it.
const RANGE: f32 = 8.0;
const LEAST_POWER: f32 = 1e-10;

pub struct Mel {
    fft: Arc<dyn RealToComplex<f32>>,
    hann: Vec<f32>,
    /// For each band, the bins that it covers and their weights.
    filters: Vec<Vec<(usize, f32)>>,
}

impl Mel {
    pub fn new() -> Self {
        Self {
            fft: RealFftPlanner::new().plan_fft_forward(WINDOW),
            hann: (0..WINDOW)
                .map(|step| (PI * step as f32 / WINDOW as f32).sin().powi(2))
                .collect(),
            filters: (0..BANDS).map(filter).collect(),
        }
    }

    /// `frames` rows of [`BANDS`] values, with silence after the samples.
    pub fn spectrogram(&self, samples: &[f32], frames: usize) -> anyhow::Result<Vec<f32>> {
        let (mut input, mut spectrum) = (self.fft.make_input_vec(), self.fft.make_output_vec());
        let mut levels = Vec::with_capacity(frames * BANDS);
        for frame in 0..frames.min((samples.len() + WINDOW).div_ceil(HOP)) {
            for (step, (value, weight)) in input.iter_mut().zip(&self.hann).enumerate() {
                // A frame is centred on its moment, and the start of the recording is mirrored.
                let position = (frame * HOP + step).abs_diff(WINDOW / 2);
                *value = weight * samples.get(position).unwrap_or(&0.0);
            }
            self.fft.process(&mut input, &mut spectrum)?;
            levels.extend(self.filters.iter().map(|filter| {
                let powers = filter.iter().map(|&(bin, weight)| weight * spectrum[bin].norm_sqr());
                powers.sum::<f32>().max(LEAST_POWER).log10()
            }));
        }
        levels.resize(frames * BANDS, LEAST_POWER.log10());
        let floor = levels.iter().copied().fold(f32::MIN, f32::max) - RANGE;
        levels.iter_mut().for_each(|level| *level = (level.max(floor) + 4.0) / 4.0);
        Ok(levels)
    }
}

/// A triangle of unit area on Slaney's scale, which is linear up to 1 kHz and logarithmic above.
fn filter(band: usize) -> Vec<(usize, f32)> {
    const MELS_AT_1_KHZ: f32 = 15.0;
    let (log_step, highest) = (6.4_f32.ln() / 27.0, SECOND as f32 / 2.0);
    let top = MELS_AT_1_KHZ + (highest / 1000.0).ln() / log_step;
    let [low, peak, high] =
        [band, band + 1, band + 2].map(|edge| match top * edge as f32 / (BANDS + 1) as f32 {
            mels @ ..MELS_AT_1_KHZ => 1000.0 * mels / MELS_AT_1_KHZ,
            mels => 1000.0 * (log_step * (mels - MELS_AT_1_KHZ)).exp(),
        });
    let weight = |bin: usize| {
        let hertz = highest * bin as f32 / (BINS - 1) as f32;
        ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)) * 2.0 / (high - low)
    };
    (0..BINS).map(|bin| (bin, weight(bin))).filter(|(_, weight)| *weight > 0.0).collect()
}
