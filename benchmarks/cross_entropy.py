"""Times cross-entropy with its gradient in place: `python -m benchmarks.cross_entropy`.

The peer is PyTorch's forward and backward pass on a GPU, and NumPy on one CPU thread. Calls are
timed one by one, since the logits must be filled afresh before each.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import numbarray as na

from .case import Input
from .formulas import cross_entropy_in_place
from .inputs import host_array
from .libraries import Library, limit_threads, numbarray_library, numpy_library, torch_library
from .tables import VERDICTS, Table, duration

ROUNDS = 9
# Rows, classes, dtype and the least speed-up.
CASES = {
    "cpu": [(512, 50257, "float32", 2.5), (65536, 100, "float32", None)],
    "cuda": [
        (8192, 50257, "float32", 1.5),
        (8192, 50257, "bfloat16", None),
        (1024, 256_000, "float32", None),
        (65536, 1000, "float32", None),
        (256, 10, "float32", None),
    ],
}
MOST_EXTRA_MEMORY = 0.01
Step = Callable[[Any, Any], tuple[Any, Any]]


def ours(logits: Any, labels: Any) -> tuple[Any, Any]:
    return na.nn.softmax_cross_entropy_with_grad(logits, labels, out=logits)


def with_autograd(logits: Any, labels: Any) -> tuple[Any, Any]:
    import torch

    leaf = logits.detach().requires_grad_()
    loss = torch.nn.functional.cross_entropy(leaf, labels)
    loss.backward()
    return loss.detach(), leaf.grad


class Runner:
    def __init__(
        self, library: Library, step: Step, logits: np.ndarray, labels: np.ndarray
    ) -> None:
        self.library, self._step = library, step
        self._source, self._labels = library.upload(logits), library.upload(labels)
        self._logits = self._source + 0
        self.seconds: list[float] = []

    def run(self) -> tuple[Any, Any]:
        self._logits[...] = self._source
        self.library.synchronize()
        start = time.perf_counter()
        result = self._step(self._logits, self._labels)
        self.library.synchronize()
        self.seconds.append(time.perf_counter() - start)
        return result


def check(loss: Any, gradient: Any, logits: np.ndarray, labels: np.ndarray) -> None:
    """Against float64, a few rows at a time for the loss, and on the first rows' gradient."""
    rows, total = len(labels), 0.0
    for start in range(0, rows, 256):
        part = slice(start, start + 256)
        mean, expected = cross_entropy_in_place(np, logits[part].astype(float), labels[part])
        total += mean * len(expected)
        if start % 4096 == 0:
            found = na.asnumpy(gradient[part]).astype(float) * rows / len(expected)
            np.testing.assert_allclose(found, expected, 2**-8 if logits.itemsize == 2 else 1e-5)
    np.testing.assert_allclose(float(loss), total / rows, 1e-6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(CASES), default="cpu")
    device = parser.parse_args().device
    peer = numpy_library() if device == "cpu" else torch_library(device)
    if peer is None:
        parser.error("this needs PyTorch with CUDA")
    peer_step = with_autograd if device == "cuda" else lambda *x: cross_entropy_in_place(np, *x)
    limit_threads(1)
    controls, columns = getattr(na, device), ["numbarray", peer.name, "Speed-up", "Extra memory"]
    table = Table({"Case": 24, **dict.fromkeys([*columns, "Target", "Met"], 6)})
    for rows, classes, dtype, target in CASES[device]:
        logits = host_array(Input((rows, classes), dtype), 0)
        labels = host_array(Input((rows,), below=classes), 1)
        mine = Runner(numbarray_library(device), ours, logits, labels)
        theirs = Runner(peer, peer_step, logits, labels)
        before = controls.memory_allocated()
        controls.reset_peak_memory_stats()
        result = mine.run()
        extra = (controls.max_memory_allocated() - before) / logits.nbytes
        check(*result, logits, labels)
        for runner in (theirs, mine) * ROUNDS:
            runner.run()
        times = [statistics.median(runner.seconds[1:]) for runner in (mine, theirs)]
        speedup = times[1] / times[0]
        met = target and speedup >= target and extra < MOST_EXTRA_MEMORY
        table.print_row(
            *(f"{dtype} {rows}x{classes}", *map(duration, times), f"{speedup:.2f}x"),
            *(f"{extra:.4%}", f"{target}x" if target else "-", VERDICTS[met]),
        )


if __name__ == "__main__":
    main()
