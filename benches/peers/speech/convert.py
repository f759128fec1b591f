"""Puts openai/whisper-base in faster-whisper's format, so that both sides have the same weights.

convert.py FOLDER. CTranslate2's own converter would need PyTorch, which is gigabytes.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from ctranslate2.specs import LayerSpec, WhisperSpec
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

REVISION = "e37978b90ca9030d5170a5c07aadb050351a65bb"
LAYERS, HEADS = 6, 8


def fetch(name: str) -> str:
    return hf_hub_download("openai/whisper-base", name, revision=REVISION)


WEIGHTS = load_file(fetch("model.safetensors"))


def linear(spec: LayerSpec, *names: str) -> None:
    """Several layers are fused into one. A key's layer has no bias."""
    weights = [WEIGHTS[f"{name}.weight"] for name in names]
    no_bias = np.zeros(len(weights[0]), np.float32)
    spec.weight = np.concatenate(weights)
    spec.bias = np.concatenate([WEIGHTS.get(f"{name}.bias", no_bias) for name in names])


def norm(spec: LayerSpec, name: str) -> None:
    spec.gamma, spec.beta = WEIGHTS[f"{name}.weight"], WEIGHTS[f"{name}.bias"]


def attention(spec: LayerSpec, name: str, *groups: str) -> None:
    norm(spec.layer_norm, f"{name}_layer_norm")
    for fused, parts in zip(spec.linear, [*groups, "out"], strict=True):
        linear(fused, *(f"{name}.{part}_proj" for part in parts.split()))


def stack(spec: LayerSpec, name: str) -> None:
    spec.position_encodings.encodings = WEIGHTS[f"{name}.embed_positions.weight"]
    norm(spec.layer_norm, f"{name}.layer_norm")
    for number, layer in enumerate(spec.layer):
        own = f"{name}.layers.{number}"
        attention(layer.self_attention, f"{own}.self_attn", "q k v")
        if name.endswith("decoder"):
            attention(layer.attention, f"{own}.encoder_attn", "q", "k v")
        norm(layer.ffn.layer_norm, f"{own}.final_layer_norm")
        linear(layer.ffn.linear_0, f"{own}.fc1")
        linear(layer.ffn.linear_1, f"{own}.fc2")


def convert(folder: Path) -> None:
    spec = WhisperSpec(LAYERS, HEADS, LAYERS, HEADS)
    linear(spec.encoder.conv1, "model.encoder.conv1")
    linear(spec.encoder.conv2, "model.encoder.conv2")
    stack(spec.encoder, "model.encoder")
    stack(spec.decoder, "model.decoder")
    words = WEIGHTS["model.decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = words

    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    spec.register_vocabulary([tokenizer.id_to_token(token) for token in range(len(words))])
    generation = json.loads(Path(fetch("generation_config.json")).read_text())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.validate()
    spec.optimize()
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))
    # The gateway reads these two, and faster-whisper the first.
    for name in ["tokenizer.json", "model.safetensors"]:
        shutil.copyfile(fetch(name), folder / name)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
