//! A file as samples, a packet at a time. Its format is found from its bytes, and its length by
//! decoding it.

use std::{
    fs::File,
    io::{self, Seek},
    ops::RangeInclusive,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use symphonia::core::{
    codecs::audio::{AudioDecoder, well_known::CODEC_ID_OPUS},
    errors::Error,
    formats::{FormatReader, TrackType},
    io::MediaSourceStream,
    packet::Packet,
};

use super::Format;

/// Samples a second, as speech models want them. Opus decodes straight to it.
pub const SPEECH_RATE: u32 = 16_000;
const RATES: RangeInclusive<u32> = 4_000..=192_000;
const MAX_CHANNELS: usize = 8;
/// 120 ms, which is the longest that an Opus packet lasts.
const OPUS_PACKET_SAMPLES: usize = SPEECH_RATE as usize * 120 / 1000;
/// Encoders pad, so a recording that was stopped at the limit decodes to a little more.
const PADDING: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum AudioError {
    #[error(
        "The file {0}. Send MP4 with AAC, WAV, MP3, FLAC, or Opus in WebM or Ogg, whole and not empty."
    )]
    Unsupported(&'static str),
    #[error("The recording is longer than limits.audio_seconds, which is {}.", .0.as_secs_f64())]
    TooLong(Duration),
    #[error("The gateway cannot keep the recording in its folder for temporary files: {0}.")]
    Io(#[from] io::Error),
}

const NOT_AUDIO: AudioError =
    AudioError::Unsupported("is not audio of a known kind, or is cut short");
const UNKNOWN_CODEC: AudioError = AudioError::Unsupported("is in an encoding that cannot be read");

/// A file's format, and how long it plays. It stops decoding as soon as that passes `limit`.
pub fn inspect(file: &File, limit: Duration) -> Result<(Format, Duration), AudioError> {
    let mut decoder = Decoder::open(file.try_clone()?)?;
    let mut length = Duration::ZERO;
    while let Some((samples, rate)) = decoder.next()? {
        length += Duration::from_secs(samples.len() as u64) / rate;
        if length > limit + PADDING {
            return Err(AudioError::TooLong(limit));
        }
    }
    match (decoder.decoded, decoder.damaged) {
        (0, 0) => Err(AudioError::Unsupported("holds no sound")),
        // Any large file has a few bytes that look like a frame of MP3.
        (decoded, damaged) if decoded <= damaged => Err(NOT_AUDIO),
        _ => Ok((decoder.format, length)),
    }
}

pub struct Decoder {
    format: Format,
    reader: Box<dyn FormatReader>,
    track: Track,
    /// A damaged index can name the same bytes without end, so no more are read than the file has.
    unread_bytes: u64,
    decoded: u64,
    damaged: u64,
    samples: Vec<f32>,
}

struct Track {
    id: u32,
    codec: Codec,
}

enum Codec {
    /// Symphonia reads its containers, but has no decoder for it.
    Opus(Box<ropus::Decoder>),
    Other(Box<dyn AudioDecoder>),
}

impl Decoder {
    pub fn open(mut file: File) -> Result<Self, AudioError> {
        let unread_bytes = file.metadata()?.len();
        if unread_bytes == 0 {
            return Err(AudioError::Unsupported("is empty"));
        }
        file.rewind()?;
        let stream = MediaSourceStream::new(Box::new(file), Default::default());
        without_panics(|| {
            let reader = symphonia::default::get_probe()
                .probe(&Default::default(), stream, Default::default(), Default::default())
                .map_err(|_| NOT_AUDIO)?;
            Ok(Self {
                format: Format::named(reader.format_info().short_name).ok_or(NOT_AUDIO)?,
                track: Track::of(&*reader)?,
                reader,
                unread_bytes,
                decoded: 0,
                damaged: 0,
                samples: Vec::new(),
            })
        })
    }

    /// The next packet in mono, with its rate. Damaged packets are passed over, and a file that
    /// breaks off ends there, so that as much is heard as can be.
    pub fn next(&mut self) -> Result<Option<(&[f32], u32)>, AudioError> {
        match without_panics(|| self.decode_next())? {
            Some(rate) if !RATES.contains(&rate) => {
                Err(AudioError::Unsupported("has a sample rate outside 4 to 192 kHz"))
            }
            rate => Ok(rate.map(|rate| (&self.samples[..], rate))),
        }
    }

    fn decode_next(&mut self) -> Result<Option<u32>, AudioError> {
        loop {
            let packet = match self.reader.next_packet() {
                Ok(Some(packet)) => packet,
                // Ogg files can be joined end to end.
                Err(Error::ResetRequired) => {
                    self.track = Track::of(&*self.reader)?;
                    continue;
                }
                Ok(None) | Err(_) => return Ok(None),
            };
            let Some(unread) = self.unread_bytes.checked_sub(packet.data.len().max(1) as u64)
            else {
                return Ok(None);
            };
            self.unread_bytes = unread;
            if packet.track_id != self.track.id || packet.data.is_empty() {
                continue;
            }
            match self.track.codec.decode(&packet, &mut self.samples) {
                Some(_) if self.samples.is_empty() => {}
                Some(rate) => {
                    self.decoded += 1;
                    return Ok(Some(rate));
                }
                None => self.damaged += 1,
            }
        }
    }
}

impl Track {
    fn of(reader: &dyn FormatReader) -> Result<Self, AudioError> {
        let no_track = || AudioError::Unsupported("has no audio track");
        let track = reader.default_track(TrackType::Audio).ok_or_else(no_track)?;
        let parameters = track.codec_params.as_ref().and_then(|parameters| parameters.audio());
        let parameters = parameters.ok_or(UNKNOWN_CODEC)?;
        let channels = parameters.channels.as_ref().map_or(1, |channels| channels.count());
        let codec = match parameters.codec {
            _ if channels > MAX_CHANNELS => None,
            CODEC_ID_OPUS if channels > 2 => None,
            CODEC_ID_OPUS => ropus::Decoder::new(SPEECH_RATE, ropus::Channels::Mono)
                .map(|decoder| Codec::Opus(Box::new(decoder)))
                .ok(),
            _ => symphonia::default::get_codecs()
                .make_audio_decoder(parameters, &Default::default())
                .map(Codec::Other)
                .ok(),
        };
        Ok(Self { id: track.id, codec: codec.ok_or(UNKNOWN_CODEC)? })
    }
}

impl Codec {
    /// Puts the packet in `mono`, and returns its rate.
    fn decode(&mut self, packet: &Packet, mono: &mut Vec<f32>) -> Option<u32> {
        match self {
            Self::Opus(decoder) => {
                mono.resize(OPUS_PACKET_SAMPLES, 0.0);
                let length = decoder.decode_float(&packet.data, mono, ropus::DecodeMode::Normal);
                mono.truncate(length.ok()?);
                Some(SPEECH_RATE)
            }
            Self::Other(decoder) => {
                let audio = decoder.decode(packet).ok()?;
                audio.copy_to_vec_interleaved(mono);
                let channels = audio.num_planes();
                if channels > 1 {
                    let mean = |frame: &[f32]| frame.iter().sum::<f32>() / channels as f32;
                    *mono = mono.chunks_exact(channels).map(mean).collect();
                }
                Some(audio.spec().rate())
            }
        }
    }
}

/// A decoder that trips over a damaged file has only shown that it is damaged.
fn without_panics<T>(work: impl FnOnce() -> Result<T, AudioError>) -> Result<T, AudioError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(NOT_AUDIO))
}

#[cfg(test)]
mod tests {
    use std::{fs, io::Write};

    use super::*;

    #[test]
    fn a_damaged_file_is_heard_or_refused_and_never_grows() {
        let mut random = fastrand::Rng::with_seed(1);
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/audio/errand");
        for ending in [".m4a", "-fragmented.mp4", ".mp3", ".ogg", ".webm"] {
            let whole = fs::read(format!("{folder}{ending}")).unwrap();
            for _ in 0..20 {
                let mut bytes = whole[..random.usize(whole.len() / 2..=whole.len())].to_vec();
                for _ in 0..8 {
                    let place = random.usize(..bytes.len());
                    bytes[place] = random.u8(..);
                }
                let mut file = tempfile::tempfile().unwrap();
                file.write_all(&bytes).unwrap();
                let result = inspect(&file, Duration::from_secs(5));
                assert!(matches!(result, Ok(_) | Err(AudioError::Unsupported(_))), "{result:?}");
            }
        }
    }
}
