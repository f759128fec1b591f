//! A recording cut into passages that Whisper can take, with its long silences left out.

use std::{fs::File, ops::Range};

use super::resample::Resampler;
use crate::speech::decode::{Decoder, SPEECH_RATE};

pub const SECOND: usize = SPEECH_RATE as usize;
/// Loudness is measured over this many samples.
const FRAME: usize = SECOND / 20;
/// A quarter of a millisecond.
const SUMMED: usize = SECOND / 4000;
/// A passage of a longer recording ends at the quietest moment between these.
const SHORTEST: usize = 14 * SECOND;
const LONGEST: usize = 26 * SECOND;
/// The last may be longer, so that no scrap is left over.
const LONGEST_LAST: usize = 28 * SECOND;
/// The frames that a cut looks for, since a single quiet one may be inside a word.
const GAP_FRAMES: usize = 5;
/// The frames of quiet that are kept on each side of a sound.
const MARGIN_FRAMES: usize = 10;
/// A sound has at least this many times the power of the background, which is 3 dB.
const ABOVE_BACKGROUND: f32 = 2.0;
/// The power of about one step of a 16-bit sample.
const INAUDIBLE: f32 = 2e-9;

pub struct Passages {
    /// Absent once it has reached the end.
    decoder: Option<Decoder>,
    resampler: Resampler,
    samples: Vec<f32>,
}

impl Passages {
    pub fn open(file: File) -> anyhow::Result<Self> {
        let (decoder, resampler) = (Some(Decoder::open(file)?), Resampler::new(SPEECH_RATE)?);
        Ok(Self { decoder, resampler, samples: Vec::new() })
    }

    /// The next passage, which is empty if it was silent.
    pub fn take(&mut self) -> anyhow::Result<Vec<f32>> {
        while self.samples.len() <= LONGEST_LAST
            && let Some(decoder) = &mut self.decoder
        {
            let Some((packet, rate)) = decoder.next()? else {
                self.resampler.finish(&mut self.samples)?;
                self.decoder = None;
                break;
            };
            if rate != self.resampler.rate {
                self.resampler.finish(&mut self.samples)?;
                self.resampler = Resampler::new(rate)?;
            }
            self.resampler.push(packet, &mut self.samples)?;
        }
        let rest = self.samples.split_off(end_of_passage(&self.samples));
        Ok(without_silence(&std::mem::replace(&mut self.samples, rest)))
    }

    pub fn is_spent(&self) -> bool {
        self.decoder.is_none() && self.samples.is_empty()
    }
}

fn end_of_passage(samples: &[f32]) -> usize {
    match samples.len() {
        length @ ..=LONGEST_LAST => length,
        _ => quietest(samples, SHORTEST..LONGEST),
    }
}

/// The best place to cut `samples`, of those `within` a range.
pub fn quietest(samples: &[f32], within: Range<usize>) -> usize {
    let powers = powers(&samples[within.clone()]);
    let gaps = powers.windows(GAP_FRAMES).map(|gap| gap.iter().sum::<f32>()).enumerate().rev();
    let frame = gaps.min_by(|one, other| one.1.total_cmp(&other.1)).map_or(0, |gap| gap.0);
    within.start + frame * FRAME + GAP_FRAMES * FRAME / 2
}

/// Whisper makes up words for silence, and takes a long pause for the end.
fn without_silence(samples: &[f32]) -> Vec<f32> {
    let powers = powers(samples);
    let mut sorted = powers.clone();
    sorted.sort_by(f32::total_cmp);
    let background = sorted.get(sorted.len() / 10).copied().unwrap_or_default();
    let is_sound = |power: &f32| *power > INAUDIBLE.max(ABOVE_BACKGROUND * background);
    let is_near_sound = |frame: usize| {
        let around = powers.iter().take(frame + MARGIN_FRAMES + 1);
        around.skip(frame.saturating_sub(MARGIN_FRAMES)).any(is_sound)
    };
    let kept = samples.chunks(FRAME).enumerate().filter(|(frame, _)| is_near_sound(*frame));
    kept.flat_map(|(_, frame)| frame).copied().collect()
}

/// Each frame's power at the pitch of vowels. Summing neighbouring samples removes hiss, and taking
/// the differences of those sums removes rumble and any offset.
fn powers(samples: &[f32]) -> Vec<f32> {
    let power = |frame: &[f32]| {
        let sums = frame.windows(SUMMED).map(|run| run.iter().sum::<f32>());
        let changes = sums.clone().zip(sums.skip(SUMMED)).map(|(one, next)| next - one);
        changes.map(|change| change * change).sum::<f32>() / (FRAME * SUMMED) as f32
    };
    samples.chunks(FRAME).map(power).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Noise, in stretches of so many seconds at such a level.
    fn noise(stretches: &[(f32, f32)]) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(1);
        let levels = stretches.iter().flat_map(|&(seconds, level)| {
            std::iter::repeat_n(level, (seconds * SECOND as f32) as usize)
        });
        levels.map(|level| level * (random.f32() - 0.5)).collect()
    }

    #[test]
    fn silence_and_steady_noise_leave_nothing() {
        for level in [0.0, 0.001, 0.5] {
            assert_eq!(without_silence(&noise(&[(5.0, level)])).len(), 0);
        }
        assert_eq!(without_silence(&[]).len(), 0);
    }

    #[test]
    fn a_long_pause_is_shortened_and_a_quiet_sound_is_kept() {
        let recording =
            noise(&[(3.0, 0.001), (1.0, 0.5), (9.0, 0.001), (1.0, 0.003), (3.0, 0.001)]);
        assert_eq!(without_silence(&recording).len(), 4 * SECOND);
    }

    #[test]
    fn a_voice_that_is_no_louder_than_the_hiss_around_it_is_kept() {
        let mut recording = noise(&[(7.0, 0.5)]);
        for (step, sample) in recording[3 * SECOND..4 * SECOND].iter_mut().enumerate() {
            *sample += 0.2 * (std::f32::consts::TAU * 600.0 * step as f32 / SECOND as f32).sin();
        }
        assert_eq!(without_silence(&recording).len(), 2 * SECOND);
    }

    #[test]
    fn a_long_recording_is_cut_in_a_pause() {
        let recording = noise(&[(19.0, 0.5), (0.05, 0.0), (2.95, 0.5), (0.4, 0.01), (9.0, 0.5)]);
        let end = end_of_passage(&recording) as f32 / SECOND as f32;
        assert!((22.0..22.4).contains(&end), "{end}");
        assert_eq!(end_of_passage(&recording[..27 * SECOND]), 27 * SECOND);
    }
}
