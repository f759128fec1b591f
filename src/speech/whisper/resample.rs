//! Bringing samples to the rate of speech models, as they come.

use rubato::{Fft, FixedSync, Resampler as _, audioadapter_buffers::direct::InterleavedSlice};

use crate::speech::decode::SPEECH_RATE;

const CHUNK: usize = 1024;

pub struct Resampler {
    pub rate: u32,
    /// Absent if the rate is right already.
    filter: Option<Fft<f32>>,
    waiting: Vec<f32>,
}

impl Resampler {
    pub fn new(rate: u32) -> anyhow::Result<Self> {
        let filter = || Fft::new(rate as usize, SPEECH_RATE as usize, CHUNK, 1, FixedSync::Both);
        let filter = (rate != SPEECH_RATE).then(filter).transpose()?;
        Ok(Self { rate, filter, waiting: Vec::new() })
    }

    /// Adds to `output` as much as `samples` complete.
    pub fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) -> anyhow::Result<()> {
        // A file of floats can hold anything, and one NaN would spread to a whole passage.
        let sane = |sample: &f32| if sample.is_finite() { sample.clamp(-1.0, 1.0) } else { 0.0 };
        let Some(filter) = &mut self.filter else {
            output.extend(samples.iter().map(sane));
            return Ok(());
        };
        self.waiting.extend(samples.iter().map(sane));
        let (taken, given) = (filter.input_frames_next(), filter.output_frames_next());
        for chunk in self.waiting.chunks_exact(taken) {
            let start = output.len();
            output.resize(start + given, 0.0);
            let mut into = InterleavedSlice::new_mut(&mut output[start..], 1, given)?;
            filter.process_into_buffer(
                &InterleavedSlice::new(chunk, 1, taken)?,
                &mut into,
                None,
            )?;
        }
        self.waiting.drain(..self.waiting.len() / taken * taken);
        Ok(())
    }

    /// Pushes out what the filter still holds.
    pub fn finish(&mut self, output: &mut Vec<f32>) -> anyhow::Result<()> {
        let chunk = self.filter.as_ref().map_or(0, |filter| filter.input_frames_next());
        self.push(&vec![0.0; 2 * chunk], output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a second of this tone crosses zero upwards once it is resampled, and its peak.
    fn heard(hertz: f32, rate: u32) -> (usize, f32) {
        let phase = |step| std::f32::consts::TAU * (hertz * step as f32 / rate as f32).fract();
        let tone: Vec<f32> = (0..rate).map(|step| 0.5 * phase(step).sin()).collect();
        let (mut resampler, mut output) = (Resampler::new(rate).unwrap(), Vec::new());
        tone.chunks(999).for_each(|packet| resampler.push(packet, &mut output).unwrap());
        resampler.finish(&mut output).unwrap();
        let rises = output.windows(2).filter(|pair| pair[0] < 0.1 && pair[1] >= 0.1).count();
        (rises, output[4000..12_000].iter().copied().fold(0.0, f32::max))
    }

    #[test]
    fn a_tone_is_whole_at_any_usual_rate() {
        for rate in [8000, 11_025, 16_000, 22_050, 44_100, 48_000, 96_000] {
            let (rises, peak) = heard(440.0, rate);
            assert!(
                rises.abs_diff(440) <= 1 && (peak - 0.5).abs() < 0.01,
                "{rate}: {rises} {peak}"
            );
        }
    }

    #[test]
    fn a_tone_too_high_for_the_new_rate_is_not_folded_into_it() {
        assert!(heard(12_000.0, 44_100).1 < 0.005);
    }
}
