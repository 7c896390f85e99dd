"""Generate text with GPT-2, greedily and with a key-value cache: `pip install ".[gpt2]"` first.

The model is plain array code under NumPy's names, so it runs on NumPy and PyTorch too. With
numbarray, `jit` fuses the formulas between the matrix products, and replays a whole step at once.
"""

import argparse
import json
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import numbarray as na

DISTILGPT2 = {"n_layer": 6, "n_head": 12, "n_embd": 768, "n_positions": 1024, "vocab_size": 50257}
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
Weights = dict[str, Any]


class GPT2:
    def __init__(self, xp: Any, config: dict[str, Any], weights: Weights, device: str) -> None:
        self.xp, self.device, self.heads = xp, device, config["n_head"]
        self.epsilon = config.get("layer_norm_epsilon", 1e-5)
        self.weights = {name: xp.asarray(w, device=device) for name, w in weights.items()}
        self.layers, self.width = config["n_layer"], config["n_embd"]

    def linear(self, x: Any, name: str) -> Any:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def layer_norm(self, x: Any, name: str) -> Any:
        centred = x - x.mean(axis=-1, keepdims=True)
        deviation = self.xp.sqrt((centred * centred).mean(axis=-1, keepdims=True) + self.epsilon)
        return centred / deviation * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def gelu(self, x: Any) -> Any:
        return 0.5 * x * (1 + self.xp.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))

    def softmax(self, x: Any) -> Any:
        weights = self.xp.exp(x - self.xp.amax(x, axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)

    def attention(self, x: Any, layer: int, cache: Any, places: Any, is_visible: Any) -> Any:
        """`x` has a row for each new token. The cache has each head's keys, then the values."""
        heads, (count, width) = self.heads, x.shape
        depth = width // heads
        parts = self.linear(x, f"h.{layer}.attn.c_attn").reshape(count, -1, depth).swapaxes(0, 1)
        cache[:, places] = parts[heads:]
        scores = parts[:heads] @ cache[:heads].mT / math.sqrt(depth)
        scores = self.softmax(self.xp.where(is_visible, scores, -math.inf))
        mixed = (scores @ cache[heads:]).swapaxes(0, 1).reshape(count, width)
        return self.linear(mixed, f"h.{layer}.attn.c_proj")

    @na.jit
    def step(self, tokens: Any, places: Any, caches: list[Any]) -> tuple[Any, Any]:
        """The token that follows `tokens`, which lie at `places`, and its own place.

        The places are an array, and the caches have a fixed size, so one trace serves every step.
        """
        embeddings = self.weights["wte.weight"]
        x = embeddings[tokens] + self.weights["wpe.weight"][places]
        # A token sees neither later ones, nor the part of the cache that is still empty.
        is_visible = self.xp.arange(caches[0].shape[1], device=self.device) <= places[:, None]
        for i, cache in enumerate(caches):
            x = x + self.attention(self.layer_norm(x, f"h.{i}.ln_1"), i, cache, places, is_visible)
            hidden = self.gelu(self.linear(self.layer_norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc"))
            x = x + self.linear(hidden, f"h.{i}.mlp.c_proj")
        logits = self.layer_norm(x[-1:], "ln_f") @ embeddings.T
        return logits.argmax(axis=-1), places[-1:] + 1

    def new_caches(self, length: int) -> list[Any]:
        shape, xp = (2 * self.heads, length, self.width // self.heads), self.xp
        return [xp.zeros(shape, dtype=xp.float32, device=self.device) for _ in range(self.layers)]

    def generate(self, prompt: list[int], count: int) -> Iterator[int]:
        tokens = self.xp.asarray(prompt, device=self.device)
        places = self.xp.arange(len(prompt), device=self.device)
        caches = self.new_caches(len(prompt) + count)
        for _ in range(count):
            tokens, places = self.step(tokens, places, caches)
            yield tokens.item()


def random_weights(config: dict[str, Any]) -> Weights:
    rng, width = np.random.default_rng(0), config["n_embd"]
    shapes = {"wte": (config["vocab_size"], width), "wpe": (config["n_positions"], width)}
    shapes["ln_f"] = (width,)
    for layer in range(config["n_layer"]):
        shapes |= {f"h.{layer}.ln_{i}": (width,) for i in (1, 2)}
        sides = {
            "attn.c_attn": (1, 3),
            "attn.c_proj": (1, 1),
            "mlp.c_fc": (1, 4),
            "mlp.c_proj": (4, 1),
        }
        shapes |= {f"h.{layer}.{name}": (a * width, b * width) for name, (a, b) in sides.items()}
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = 0.05 * rng.standard_normal(shape, np.float32) + ("ln" in name)
        weights[f"{name}.bias"] = 0.05 * rng.standard_normal(shape[-1], np.float32)
    return weights


def load(model: str) -> tuple[dict[str, Any], Weights, Any]:
    """The configuration, weights and tokenizer in a folder, or of a model on Hugging Face."""
    from huggingface_hub import snapshot_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    folder = Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=FILES))
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise FileNotFoundError(f"{folder} has no {' or '.join(missing)}")
    weights = {
        name.removeprefix("transformer."): value.astype(np.float32, copy=False)
        for name, value in load_file(folder / "model.safetensors").items()
    }
    config = json.loads((folder / "config.json").read_bytes())
    return config, weights, Tokenizer.from_file(str(folder / "tokenizer.json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to learn to program is")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--random-weights", action="store_true", help="download nothing")
    parser.add_argument("--device", default="cuda" if na.cuda.is_available() else "cpu")
    args = parser.parse_args()
    try:
        na.empty(0, device=args.device)
    except (ValueError, RuntimeError) as error:
        parser.error(str(error))

    if args.random_weights:
        config, weights, tokenizer = DISTILGPT2, random_weights(DISTILGPT2), None
    else:
        try:
            config, weights, tokenizer = load(args.model)
        except (ImportError, OSError, ValueError) as error:
            parser.error(f"cannot load {args.model}: {error}")
    prompt = tokenizer.encode(args.prompt).ids if tokenizer else list(args.prompt.encode())
    if not prompt or not 0 < args.tokens <= config["n_positions"] - len(prompt):
        parser.error(f"need a prompt and new tokens, at most {config['n_positions']} in all")

    tokens, times = [], []
    model = GPT2(na, config, weights, args.device)
    for token in model.generate(prompt, args.tokens):
        tokens.append(token)
        times.append(time.perf_counter())
    print(tokenizer.decode(prompt + tokens) if tokenizer else tokens)
    if len(times) > 1:  # The median leaves out the steps that compile kernels.
        print(f"\n{1 / np.median(np.diff(times)):.0f} tokens a second on {args.device}")


if __name__ == "__main__":
    main()
