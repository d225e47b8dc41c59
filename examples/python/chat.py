"""Chats with a Hugging Face Llama-style model, such as SmolLM2-135M-Instruct. It answers each line of the input."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ingot
import numpy as np
from numpy.typing import NDArray

# For each kind of chat: the token that ends a turn, the text that starts the chat, and the text around a question.
FORMATS = [
    ("<|im_end|>", "", "<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n"),
    (
        "<|eot_id|>",
        "<|begin_of_text|>",
        "<|start_header_id|>user<|end_header_id|>\n\n",
        "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
    ),
]


def turns_of(config: dict[str, Any], head: int, length: int) -> NDArray[np.float32]:
    """Returns the cosines and the sines of each position's rotation."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    rates = rope.get("rope_theta", config.get("rope_theta", 1e4)) ** (-np.arange(0, head, 2) / head)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind == "llama3":
        rounds = rope["original_max_position_embeddings"] * rates / (2 * np.pi)
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        kept = np.clip((rounds - low) / (high - low), 0, 1)
        rates *= kept + (1 - kept) / rope["factor"]
    elif kind != "default":
        raise ValueError(f"this example has no rotation of type {kind}")
    angles = np.outer(np.arange(length), rates)
    return np.concatenate([np.cos(angles), np.sin(angles)], 1, dtype=np.float32)


class Model:
    """The model of examples/llama, with room for `length` tokens."""

    def __init__(self, device: ingot.Device, folder: Path, length: int) -> None:
        config = {
            key: value for key, value in json.loads((folder / "config.json").read_bytes()).items() if value is not None
        }
        weights = device.load_safetensors(folder)
        heads = config["num_attention_heads"]
        shared, head = config.get("num_key_value_heads", heads), config.get("head_dim", config["hidden_size"] // heads)
        kind = config.get("model_type", "llama"), config.get("hidden_act", "silu")
        if kind != ("llama", "silu") or any(name.endswith(".bias") for name in weights) or head % 8 or head > 128:
            raise ValueError('this example takes a "llama" model with SiLU, no biases, and heads of up to 128')
        if (wave := device.adapter.limits.wave_size) < 8:
            raise ValueError("this example needs a GPU with waves of at least 8 threads")
        attend = device.load(
            Path(__file__).resolve().parent.parent / "llama/attend.slang",
            defines={"WAVE": wave, "HEAD": head, "HEADS": heads, "SHARED_HEADS": shared},
            float_mode="fast",
            resident_groups=1,
        )

        def norm(name: str) -> ingot.Norm:
            return ingot.Norm(weights[f"{name}.weight"], epsilon=config.get("rms_norm_eps", 1e-6))

        def fours(array: ingot.Array) -> ingot.Array:
            return array.reshape(-1, 4)

        layers = [f"model.layers.{index}" for index in range(config["num_hidden_layers"])]
        stacked = [
            ingot.concatenate([weights.pop(f"{layer}.self_attn.{part}_proj.weight") for part in "qkv"])
            for layer in layers
        ]
        if any(len(each) != head * (heads + 2 * shared) for each in stacked):
            raise ValueError("the weights do not have the heads that config.json gives")
        caches = [device.zeros((length, 2 * shared * head)) for _ in layers]
        turns, mixed = device.array(turns_of(config, head, length)), device.zeros((1, heads * head))
        embedding, done = weights["model.embed_tokens.weight"], device.zeros(1, np.int32)
        self.room = length
        self.token = device.zeros(1, np.int32)

        with device.record() as self._read:
            x = ingot.take(embedding, self.token, dtype=np.float32)
            for layer, projection, cache in zip(layers, stacked, caches):
                fresh = ingot.linear(x, projection, rms_norm=norm(f"{layer}.input_layernorm"))
                attend(
                    fresh=fours(fresh),
                    turns=fours(turns),
                    cache=fours(cache),
                    done=done,
                    offset=0,
                    mixed=mixed,
                    groups=heads,
                )
                ingot.linear(mixed, weights[f"{layer}.self_attn.o_proj.weight"], residual=x, out=x)
                hidden = ingot.linear(
                    x,
                    weights[f"{layer}.mlp.gate_proj.weight"],
                    rms_norm=norm(f"{layer}.post_attention_layernorm"),
                    activation="silu",
                    gated=weights[f"{layer}.mlp.up_proj.weight"],
                )
                ingot.linear(hidden, weights[f"{layer}.mlp.down_proj.weight"], residual=x, out=x)
            done += 1
        with device.record() as self._choose:
            self.logits = ingot.linear(x, weights.get("lm_head.weight", embedding), rms_norm=norm("model.norm"))
            ingot.argmax(self.logits, -1, out=self.token)

    def read(self, tokens: list[int]) -> None:
        """Adds the tokens to those that the model has seen."""
        if len(tokens) > self.room:
            raise ValueError("the chat has no room for more tokens; raise --length")
        self.room -= len(tokens)
        for token in tokens:
            self.token.fill(token)
            self._read()

    def continuation(self) -> Iterator[int]:
        """Yields the likeliest tokens. The model reads a token only when the next one is asked for."""
        while True:
            self._choose()
            token = int(self.token)
            yield token
            self.read([token])


def chat(folder: Path, count: int, length: int) -> None:
    from tokenizers import Tokenizer

    vocabulary = (folder / "tokenizer.json").read_text(encoding="utf-8-sig")
    # A question stays text, even if it spells a special token.
    tokenizer, plain = Tokenizer.from_str(vocabulary), Tokenizer.from_str(vocabulary)
    plain.encode_special_tokens = True
    known = [each for each in FORMATS if tokenizer.token_to_id(each[0]) is not None]
    if not known:
        raise ValueError("this example knows only the chat formats of ChatML and of Llama 3")
    end, start, before, after = known[0]
    model = Model(ingot.Device(), folder, length)
    for question in sys.stdin:
        for text, reader in (start + before, tokenizer), (question.strip(), plain), (after, tokenizer):
            model.read(reader.encode(text, add_special_tokens=False).ids)
        answer: list[int] = []
        shown = ""
        for _, token in zip(range(count), model.continuation()):
            if token == tokenizer.token_to_id(end):
                break
            answer.append(token)
            text = tokenizer.decode(answer).rstrip("\N{REPLACEMENT CHARACTER}")  # A character can span tokens.
            print(text[len(shown) :], end="", flush=True)
            shown = text
        else:
            model.read(answer[-1:])
        print()
        start = end + "\n" * (end == "<|im_end|>")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has config.json, tokenizer.json and the .safetensors files")
    parser.add_argument("--count", type=int, default=256, help="the most tokens of an answer")
    parser.add_argument("--length", type=int, default=2048, help="the most tokens of the whole chat")
    options = parser.parse_args()
    try:
        chat(options.folder, options.count, options.length)
    except (OSError, ValueError, ingot.Error) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
