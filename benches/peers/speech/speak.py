"""Has a speech synthesiser speak clips, and encodes them as phones and browsers do.

speak.py benchmark FOLDER    each sentence in each voice, and two long recordings
speak.py tests FOLDER        the clips in tests/data/audio
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice

VOICES = ["ljspeech", "john"]
VOICE_RATE = 22_050
LONG_SECONDS = {"minute": 60, "longest": 590}


@dataclass
class Encoding:
    codec: str
    rate: int
    layout: str = "mono"
    bit_rate: int = 24_000
    options: dict[str, str] = field(default_factory=dict)
    codec_options: dict[str, str] = field(default_factory=dict)


PHONE = Encoding("aac", 44_100, "stereo", 128_000)
ERRAND = "Pay the electricity bill."
TEST_CLIPS = {
    "errand.m4a": (ERRAND, Encoding("aac", 44_100, "stereo", 48_000)),
    "errand-fragmented.mp4": (
        ERRAND,
        Encoding("aac", 48_000, options={"movflags": "frag_keyframe+empty_moov"}),
    ),
    "errand.mp3": (ERRAND, Encoding("libmp3lame", 22_050, bit_rate=32_000)),
    "errand.ogg": (ERRAND, Encoding("libopus", 16_000, bit_rate=12_000)),
    "errand.webm": (ERRAND, Encoding("libopus", 48_000, "stereo", 32_000, {"live": "1"})),
    "errand.wav": (ERRAND, Encoding("pcm_s16le", 16_000)),
    "errand-floats.wav": (ERRAND, Encoding("pcm_f32le", 8_000)),
    "answer.m4a": ("Put it in projects.", Encoding("aac", 44_100, "stereo", 48_000)),
}


def load(name: str) -> PiperVoice:
    path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ["", ".json"])
    return PiperVoice.load(model, config)


def speak(voice: PiperVoice, text: str) -> np.ndarray:
    """With a moment of quiet on each side, as when a button is pressed and released."""
    quiet = np.zeros(VOICE_RATE // 4, np.float32)
    speech = [0.7 * chunk.audio_float_array for chunk in voice.synthesize(text)]
    return np.concatenate([quiet, *speech, quiet])


def write(path: Path, samples: np.ndarray, encoding: Encoding) -> None:
    with av.open(str(path), "w", options=encoding.options) as file:
        stream = file.add_stream(
            encoding.codec, encoding.rate, encoding.codec_options, layout=encoding.layout
        )
        stream.bit_rate = encoding.bit_rate
        frame = av.AudioFrame.from_ndarray(samples[None, :], format="flt", layout="mono")
        frame.sample_rate, frame.pts = VOICE_RATE, 0
        file.mux(stream.encode(frame))
        file.mux(stream.encode(None))


def for_benchmark(folder: Path, sentences: list[str]) -> None:
    clips = [(text, speak(voice, text + ".")) for voice in map(load, VOICES) for text in sentences]
    for number, (text, samples) in enumerate(clips):
        write(folder / f"clip-{number:02}.m4a", samples, PHONE)
        (folder / f"clip-{number:02}.txt").write_text(text)
    write(folder / "warm-up.m4a", speak(load(VOICES[0]), ERRAND), PHONE)
    lengths = np.cumsum([len(samples) for _, samples in 3 * clips])
    for name, seconds in LONG_SECONDS.items():
        long = (3 * clips)[: np.searchsorted(lengths, seconds * VOICE_RATE)]
        write(folder / f"{name}.m4a", np.concatenate([samples for _, samples in long]), PHONE)
        (folder / f"{name}.txt").write_text(" ".join(text for text, _ in long))


def for_tests(folder: Path, sentences: list[str]) -> None:
    voice = load(VOICES[0])
    spoken = {text: speak(voice, text) for text, _ in TEST_CLIPS.values()}
    for name, (text, encoding) in TEST_CLIPS.items():
        write(folder / name, spoken[text], encoding)
    long = np.concatenate([speak(voice, text + ".") for text in sentences[:7]])
    again = np.tile(speak(voice, sentences[0] + "."), 3)
    for name, samples in [("long.ogg", long), ("again.ogg", again)]:
        write(folder / name, samples, Encoding("libopus", 16_000, bit_rate=12_000))
    two_hours = np.zeros(2 * 3600 * VOICE_RATE, np.float32)
    write(
        folder / "hours.flac",
        two_hours,
        Encoding("flac", 8_000, codec_options={"frame_size": "32768"}),
    )


if __name__ == "__main__":
    purpose, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    sentences = Path(__file__).with_name("sentences.txt").read_text().splitlines()
    {"benchmark": for_benchmark, "tests": for_tests}[purpose](folder, sentences)
