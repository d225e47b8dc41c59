"""The rows that hold the Llama example against torch.compile."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

# SmolLM2-135M's shapes.
LAYERS, WIDTH, INNER, HEADS, SHARED_HEADS, VOCABULARY = 30, 576, 1536, 9, 3, 49152
HEAD = WIDTH // HEADS
EPSILON = 1e-5
CACHE_LENGTH = 256
SAMPLES = 3
BACKENDS = {"decode.small": "cuda", "decode.vulkan": "vulkan"}

Weights = dict[str, torch.Tensor]


def random_weights() -> Weights:
    layer = {
        "input_layernorm": (WIDTH,),
        "self_attn.q_proj": (WIDTH, WIDTH),
        "self_attn.k_proj": (SHARED_HEADS * HEAD, WIDTH),
        "self_attn.v_proj": (SHARED_HEADS * HEAD, WIDTH),
        "self_attn.o_proj": (WIDTH, WIDTH),
        "post_attention_layernorm": (WIDTH,),
        "mlp.gate_proj": (INNER, WIDTH),
        "mlp.up_proj": (INNER, WIDTH),
        "mlp.down_proj": (WIDTH, INNER),
    }
    shapes = {f"layers.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()}
    shapes |= {"embed_tokens": (VOCABULARY, WIDTH), "norm": (WIDTH,)}
    return {
        name: (torch.randn(shape, device="cuda") * 0.04 + (len(shape) == 1)).bfloat16()
        for name, shape in shapes.items()
    }


def save_model(weights: Weights, folder: Path) -> None:
    header, end = {}, 0
    for name, each in weights.items():
        header[f"model.{name}.weight"] = {
            "dtype": "BF16",
            "shape": each.shape,
            "data_offsets": [end, end + each.nbytes],
        }
        end += each.nbytes
    text = json.dumps(header).encode()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(each.view(torch.int16).cpu().numpy().tobytes() for each in weights.values())
    sizes = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_key_value_heads": SHARED_HEADS}
    (folder / "config.json").write_text(json.dumps({"num_hidden_layers": LAYERS, "rms_norm_eps": EPSILON, **sizes}))


class Layer(torch.nn.Module):  # type: ignore[misc]
    """It has a static cache and stacked projections."""

    def __init__(self, weights: Weights, prefix: str) -> None:
        super().__init__()
        parts = {
            "first_norm": ["input_layernorm"],
            "stacked": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
            "mixer": ["self_attn.o_proj"],
            "second_norm": ["post_attention_layernorm"],
            "widener": ["mlp.gate_proj", "mlp.up_proj"],
            "narrower": ["mlp.down_proj"],
        }
        for name, sources in parts.items():
            self.register_buffer(name, torch.cat([weights[prefix + source] for source in sources]))
        for name in ("keys", "values"):
            self.register_buffer(name, self.mixer.new_zeros(1, SHARED_HEADS, CACHE_LENGTH, HEAD))

    def forward(self, x: torch.Tensor, position: torch.Tensor, turn: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        fresh = functional.linear(functional.rms_norm(x, (WIDTH,), self.first_norm, EPSILON), self.stacked)
        turning, value = fresh.view(1, -1, 1, HEAD).split([HEADS + SHARED_HEADS, SHARED_HEADS], 1)
        (low, high), (cos, sin) = turning.chunk(2, -1), turn.chunk(2, -1)
        query, key = torch.cat([low * cos - high * sin, high * cos + low * sin], -1).split([HEADS, SHARED_HEADS], 1)
        self.keys[:, :, position] = key
        self.values[:, :, position] = value
        mixed = functional.scaled_dot_product_attention(query, self.keys, self.values, mask, enable_gqa=True)
        x = x + functional.linear(mixed.reshape(1, WIDTH), self.mixer)
        wide = functional.linear(functional.rms_norm(x, (WIDTH,), self.second_norm, EPSILON), self.widener)
        return x + functional.linear(functional.silu(wide[:, :INNER]) * wide[:, INNER:], self.narrower)


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """A call decodes one token. The token and its position stay on the GPU."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.layers = torch.nn.ModuleList(Layer(weights, f"layers.{i}.") for i in range(LAYERS))
        angles = torch.outer(torch.arange(CACHE_LENGTH), 1e4 ** (-torch.arange(0, HEAD, 2) / HEAD))
        self.register_buffer("turns", torch.cat([angles.cos(), angles.sin()], 1).to(weights["norm"]))
        self.register_buffer("embedding", weights["embed_tokens"])
        self.register_buffer("norm", weights["norm"])
        for name in ("token", "position"):
            self.register_buffer(name, torch.zeros(1, dtype=torch.long, device="cuda"))

    def forward(self) -> torch.Tensor:
        x, turn = self.embedding[self.token], self.turns[self.position]
        mask = (torch.arange(CACHE_LENGTH, device="cuda") <= self.position).view(1, 1, 1, -1)
        for layer in self.layers:
            x = layer(x, self.position, turn, mask)
        logits = functional.linear(functional.rms_norm(x, (WIDTH,), self.norm, EPSILON), self.embedding)
        self.token.copy_(logits.argmax(-1))
        self.position.add_(1)
        return logits


def check_logits(decoder: Decoder, logits: torch.Tensor, tolerance: float, what: str) -> None:
    """Makes the decoder follow the tokens that `logits` choose, and compares its own logits with them."""
    decoder.position.zero_()
    decoder.token.zero_()
    for row in logits:
        error = float((decoder()[0] - row).abs().max() / row.max())
        if not error < tolerance:
            sys.exit(f"{what} are off by {error:.2g} of the largest")
        decoder.token.copy_(row.argmax())


def torch_time(decoder: Decoder) -> float:
    decoder.position.zero_()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CACHE_LENGTH):
        decoder()
        decoder.token.item()
    return (time.perf_counter() - start) * 1e6 / CACHE_LENGTH


def ingot_time(program: Path, folder: Path, backend: str, *options: str) -> float:
    command = [str(program), str(folder), "0", "--count", str(CACHE_LENGTH), *options]
    output = subprocess.check_output(command, env=os.environ | {"INGOT_BACKEND": backend}, text=True)
    return float(re.findall(r"([\d.]+) us for each token", output)[0])


def decode_rows(program: Path, names: list[str], folder: Path) -> dict[str, tuple[list[float], list[float]]]:
    """Returns each row's samples, Ingot's and the baseline's."""
    weights = random_weights()
    save_model(weights, folder)
    exact, compiled = Decoder({name: each.float() for name, each in weights.items()}), Decoder(weights)
    for buffer in compiled.buffers():
        torch._dynamo.mark_static_address(buffer)
    compiled.compile(mode="reduce-overhead", fullgraph=True)
    for name in names:
        ingot_time(program, folder, BACKENDS[name], "--logits", str(folder / "logits.npy"))
        logits = torch.from_numpy(np.load(folder / "logits.npy")).cuda()
        check_logits(exact, logits, 1e-3, f"the logits of {name}")
    check_logits(compiled, logits[:8], 0.25, "the logits of torch.compile, in bf16,")
    torch_time(compiled)
    times: dict[str, list[float]] = {name: [] for name in [*names, "baseline"]}
    for _ in range(SAMPLES):
        times["baseline"].append(torch_time(compiled))
        for name in names:
            times[name].append(ingot_time(program, folder, BACKENDS[name]))
    return {name: (times[name], times["baseline"]) for name in names}
