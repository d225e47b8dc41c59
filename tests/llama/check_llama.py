"""Holds the logits of ingot-llama against a reference in NumPy, which shares no code with Ingot.

Usage: check_llama.py PROGRAM [MODEL_FOLDER]
With no folder, it makes small models with seeded weights.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def read_weights(folder):
    weights = {}
    for path in folder.glob("*.safetensors"):
        data = np.fromfile(path, np.uint8)
        start = 8 + int(data[:8].view("<u8")[0])
        for name, entry in json.loads(data[8:start].tobytes()).items():
            if name != "__metadata__":
                raw = data[start:][slice(*entry["data_offsets"])]
                if entry["dtype"] == "BF16":
                    values = (raw.view("<u2").astype(np.uint32) << 16).view(np.float32)
                else:
                    values = raw.view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]])
                weights[name] = values.reshape(entry["shape"])
    return weights


def write_weights(path, weights, dtype):
    header, blobs, end = {"__metadata__": {"format": "pt"}}, [], 0
    for name, values in weights.items():
        stored = values.astype("<f2" if dtype == "F16" else "<f4")
        blobs.append(((stored.view("<u4") >> 16).astype("<u2") if dtype == "BF16" else stored).tobytes())
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [end, end + len(blobs[-1])]}
        end += len(blobs[-1])
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + b"".join(blobs))


def make_model(folder, dtype, shards, **changes):
    config = {"model_type": "llama", "num_hidden_layers": 2, "vocab_size": 301, "rms_norm_eps": 1e-5, **changes}
    width, inner = config["hidden_size"], config["intermediate_size"]
    head = config.get("head_dim") or width // config["num_attention_heads"]
    queries, keys = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    shapes = {"model.embed_tokens": (config["vocab_size"], width), "model.norm": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = shapes["model.embed_tokens"]
    layer = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (queries, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, queries),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }
    for i in range(config["num_hidden_layers"]):
        shapes.update({f"model.layers.{i}.{name}": shape for name, shape in layer.items()})
    random = np.random.default_rng(7)
    weights = {
        f"{name}.weight": random.normal(0, 2 / shape[1] ** 0.5, shape) if shape[1:] else random.uniform(0.5, 1.5, shape)
        for name, shape in shapes.items()
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    homes = {name: f"model-{i % shards}.safetensors" for i, name in enumerate(weights)}
    for file in set(homes.values()):
        write_weights(folder / file, {name: weights[name] for name in weights if homes[name] == file}, dtype)
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    return folder


def rotation_rates(config, head):
    rates = config.get("rope_theta", 1e4) ** (-np.arange(0, head, 2) / head)
    scaling = config.get("rope_scaling")
    if not scaling:
        return rates
    context, low, high = (
        scaling[k] for k in ("original_max_position_embeddings", "low_freq_factor", "high_freq_factor")
    )
    wavelengths = 2 * np.pi / rates
    blend = (context / wavelengths - low) / (high - low)
    slow = rates / scaling["factor"]
    return np.select(
        [wavelengths < context / high, wavelengths > context / low], [rates, slow], slow + blend * (rates - slow)
    )


def reference_logits(folder, tokens, count):
    """The logits after each of the last `count` tokens, in float64, from the whole sequence at once."""
    config, weights = json.loads((folder / "config.json").read_text()), read_weights(folder)
    heads, length = config["num_attention_heads"], len(tokens)
    head = config.get("head_dim") or config["hidden_size"] // heads
    turns = np.exp(1j * np.arange(length)[:, None] * rotation_rates(config, head))

    def project(x, name):
        return x @ weights[name + ".weight"].T.astype(np.float64)

    def normalized(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[name + ".weight"]

    def by_head(x):
        split = x.reshape(length, -1, head).transpose(1, 0, 2)
        return np.repeat(split, heads // len(split), axis=0)

    def rotated(x):
        return (x[..., : head // 2] + 1j * x[..., head // 2 :]) * turns

    x = weights["model.embed_tokens.weight"][tokens].astype(np.float64)
    for i in range(config["num_hidden_layers"]):
        layer = f"model.layers.{i}."
        h = normalized(x, layer + "input_layernorm")
        q, k, v = (by_head(project(h, f"{layer}self_attn.{name}_proj")) for name in "qkv")
        scores = (rotated(q) @ rotated(k).conj().transpose(0, 2, 1)).real / head**0.5
        scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares / shares.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(length, -1)
        x = x + project(mixed, layer + "self_attn.o_proj")
        h = normalized(x, layer + "post_attention_layernorm")
        gate = project(h, layer + "mlp.gate_proj")
        x = x + project(gate / (1 + np.exp(-gate)) * project(h, layer + "mlp.up_proj"), layer + "mlp.down_proj")
    last = normalized(x[-count:], "model.norm")
    return project(last, "lm_head" if "lm_head.weight" in weights else "model.embed_tokens")


def check(program, folder, prompt, count, scratch):
    file = scratch / "logits.npy"
    command = [program, folder, *(f"{token:03}" for token in prompt), "--count", str(count), "--logits", file]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    tokens = [int(each) for each in lines[1].split()[1:]]
    logits = np.load(file)
    error = np.abs(logits - reference_logits(folder, prompt + tokens[:-1], count)).max()
    print(f"{lines[0]}: {folder.name} with a prompt of {len(prompt)} gives {tokens}; the logits are off by {error:.1e}")
    assert tokens == logits.argmax(-1).tolist()
    assert error < 1e-3


def check_refused(program, arguments, cause):
    result = subprocess.run([program, *arguments], check=False, capture_output=True, text=True)
    assert result.returncode == 1 and cause in result.stderr, result


def main(program, folder=None):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if folder:
            # In SmolLM2's vocabulary, this is "The capital of France is".
            check(program, Path(folder), [504, 3575, 282, 4649, 314], 4, scratch)
            return
        tied = make_model(
            scratch / "tied",
            "BF16",
            1,
            hidden_size=256,
            intermediate_size=328,
            num_attention_heads=4,
            num_key_value_heads=2,
            tie_word_embeddings=True,
            rope_theta=1e5,
            head_dim=None,
        )
        scaling = {
            "rope_type": "llama3",
            "factor": 8,
            "low_freq_factor": 1,
            "high_freq_factor": 4,
            "original_max_position_embeddings": 64,
        }
        odd = make_model(
            scratch / "sharded",
            "F16",
            3,
            hidden_size=100,
            intermediate_size=131,
            num_attention_heads=3,
            num_key_value_heads=3,
            head_dim=80,
            tie_word_embeddings=False,
            rope_scaling=scaling,
            rope_parameters=None,
        )
        prompt = np.random.default_rng(8).integers(0, 301, 170).tolist()
        for model, length in ((tied, 1), (tied, 2), (tied, 170), (odd, 66)):
            check(program, model, prompt[:length], 5, scratch)

        check_refused(program, [scratch / "absent", "1"], "absent")
        check_refused(program, [tied, "1", "--count", "1", "--logits", scratch / "absent" / "logits.npy"], "absent")
        config = json.loads((tied / "config.json").read_text())
        (tied / "config.json").write_text(json.dumps({**config, "num_key_value_heads": 1}))
        check_refused(program, [tied, "1"], "k_proj")


if __name__ == "__main__":
    main(*sys.argv[1:])
