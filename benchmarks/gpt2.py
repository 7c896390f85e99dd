"""Times `examples/gpt2.py` beside the same code on a peer: `python -m benchmarks.gpt2`.

The peer is eager PyTorch on a GPU, and NumPy on the CPU. Both decode with a cache of fixed size.
"""

import argparse
import statistics
import time
from itertools import islice

import numpy as np

import numbarray as na
from examples.gpt2 import DISTILGPT2, GPT2, random_weights

from .libraries import OURS, limit_threads
from .tables import VERDICTS, Table, duration
from .timing import THREAD_REST_SECONDS

PROMPT = list(range(100, 116))
ROUNDS, TOKENS_PER_ROUND = 9, 16
TARGETS = {"cpu": 1.1, "cuda": 4}


class Plain(GPT2):
    step = GPT2.step.__wrapped__


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(TARGETS), default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    peer, xp = "NumPy", np
    if args.device == "cuda":
        import torch as xp

        peer = "PyTorch"
    limit_threads(args.threads)
    weights, count = random_weights(DISTILGPT2), (ROUNDS + 1) * TOKENS_PER_ROUND
    texts = {
        name: model(library, DISTILGPT2, weights, args.device).generate(PROMPT, count)
        for name, model, library in [(OURS, GPT2, na), (peer, Plain, xp)]
    }
    seconds: dict[str, list[float]] = {name: [] for name in texts}
    for _ in range(ROUNDS + 1):  # The first reads the prompt, and compiles.
        tokens = []
        for name, text in texts.items():
            time.sleep(THREAD_REST_SECONDS * (args.threads > 1))
            start = time.perf_counter()
            tokens.append(list(islice(text, TOKENS_PER_ROUND)))
            seconds[name].append((time.perf_counter() - start) / TOKENS_PER_ROUND)
        if tokens[0] != tokens[1]:
            raise SystemExit(f"the tokens differ: {tokens[0]} and {tokens[1]}")

    ours, theirs = (statistics.median(times[1:]) for times in seconds.values())
    target = TARGETS[args.device]
    Table(
        dict.fromkeys(["Time for a token", OURS, peer, "Speed-up", "Target", "Met", "First 16"], 7)
    ).print_row(
        *(args.device, duration(ours), duration(theirs), f"{theirs / ours:.2f}x"),
        *(
            f"{target}x",
            VERDICTS[theirs / ours >= target],
            duration(seconds[OURS][0] * TOKENS_PER_ROUND),
        ),
    )


if __name__ == "__main__":
    main()
