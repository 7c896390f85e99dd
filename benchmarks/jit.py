"""The targets of `jit`, apart from NPBench and GPT-2: `python -m benchmarks.jit`."""

import argparse
import gc
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import numbarray as na

from .libraries import OURS, Library, limit_threads, numbarray_library, numpy_library, torch_library
from .tables import VERDICTS, Table, duration
from .timing import Stopwatch, median_seconds

Call = Callable[[], Any]


class Contest(NamedTuple):
    name: str
    calls: dict[str, Call]  # Ours first.
    targets: dict[str, float]  # The speed-up over each peer.


def stencil(u: Any, v: Any) -> Any:
    v[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return v


def twenty_operations(xp: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    x = (a * b + c) / (d * d + 1)
    y = xp.maximum(x, a - b) * 0.5 + xp.abs(c - d)
    z = y - y.sum(axis=1, keepdims=True) * 0.1
    return xp.tanh(z * x + a) - b * d


def _uploaded(library: Library, shape: tuple[int, ...], count: int) -> list[Any]:
    rng = np.random.default_rng(0)
    return [library.upload(rng.standard_normal(shape, np.float32)) for _ in range(count)]


def contests(device: str, ours: Library, peer: Library) -> Iterator[Contest]:
    is_cpu = device == "cpu"
    side, compiled = 4096 if is_cpu else 8192, na.jit(stencil)
    fields, theirs = (_uploaded(x, (side, side), 2) for x in (ours, peer))
    calls = {OURS: lambda: compiled(*fields), peer.name: lambda: stencil(*theirs)}
    if not is_cpu:
        spare = peer.empty((side, side))
        calls["a copy"] = lambda: spare.copy_(theirs[0])
    yield Contest(f"5-point stencil, {side}²", calls, {"NumPy": 4} if is_cpu else {"a copy": 0.85})

    small, others = (_uploaded(x, (10, 10), 4) for x in (ours, peer))
    few, xp = na.jit(twenty_operations), peer.xp
    calls = {OURS: lambda: few(na, *small), peer.name: lambda: twenty_operations(xp, *others)}
    targets: dict[str, float] = {"NumPy": 3}
    if not is_cpu:
        import torch

        graphed = torch.compile(lambda *x: twenty_operations(torch, *x), mode="reduce-overhead")
        calls["torch.compile"] = lambda: graphed(*others)
        targets = {"PyTorch": 4, "torch.compile": 1}
    yield Contest("20 operations on 4 arrays of 10 x 10", calls, targets)

    from examples import digits

    rng = np.random.default_rng(0)
    data = device, rng.random((1347, 64)), rng.integers(0, 10, 1347)
    module = np if is_cpu else torch
    calls = {
        OURS: lambda: digits.train(na, *data)[0],
        peer.name: lambda: digits.train(module, *data)[0],
    }
    yield Contest("The demo's training loop", calls, {"NumPy": 2} if is_cpu else {"PyTorch": 4})


def print_speeds(device: str, threads: int, ours: Library, peer: Library) -> None:
    columns = ["Beside", OURS, "Theirs", "Speed-up", "Target", "Met", "First call"]
    table = Table({"Case": 38} | dict.fromkeys(columns, 8))
    for name, calls, targets in contests(device, ours, peer):
        start = time.perf_counter()
        calls[OURS]()
        ours.synchronize()
        first = duration(time.perf_counter() - start)
        found, expected = ours.download(calls[OURS]()), peer.download(calls[peer.name]())
        np.testing.assert_allclose(found, np.asarray(expected), 1e-3, 1e-3)
        watches = {x: Stopwatch("call()", {"call": f}, ours.synchronize) for x, f in calls.items()}
        seconds = median_seconds(watches, device, threads)
        for other, target in targets.items():
            ratio = seconds[other] / seconds[OURS]
            times = duration(seconds[OURS]), duration(seconds[other])
            verdict = f"{ratio:.2f}x", f"{target}x", VERDICTS[ratio >= target]
            table.print_row(name, other, *times, *verdict, first)


def smoothing(u: Any, v: Any, steps: int) -> int:
    """Return the number of its operations, without the views."""
    for _ in range(steps):
        v[1:-1] = 0.5 * (u[2:] + u[:-2])
        u += 0.1 * v
    return 5 * steps


def elimination(u: Any, v: Any, steps: int) -> int:
    """Each step has a shape of its own."""
    for step in range(2, steps + 2):
        v[step] -= u[:step] @ v[:step]
    return 4 * steps


def print_tracing(ours: Library) -> None:
    table = Table({"Tracing": 12, "Operations": 0, "For each": 0, "Target": 0, "Met": 6})
    spacings = itertools.count(2)  # So that no plan serves two traces.
    for function, counts in [(smoothing, (200, 2000, 20000)), (elimination, (200, 2000))]:
        for steps in counts:
            times = []
            for spacing in itertools.islice(spacings, 3):  # The first may compile.
                u, v = (ours.upload(np.zeros(3000 * spacing))[::spacing] for _ in range(2))
                start = time.perf_counter()
                operations = na.jit(function)(u, v, steps)
                ours.synchronize()
                times.append((time.perf_counter() - start) / operations)
            each = min(times[1:])
            table.print_row(
                function.__name__, str(operations), duration(each), "40 us", VERDICTS[each <= 4e-5]
            )


def layers(x: Any, w: Any) -> Any:
    for _ in range(4):
        x = na.nn.softmax(na.tanh(x @ w) * 2 + x)
    return x


def scans(x: Any, w: Any) -> Any:
    return sum((x * scale).cumsum(1)[:, ::-1] for scale in range(6))


def stencils(x: Any, w: Any) -> Any:
    for _ in range(4):
        x = stencil(x, x.copy())
    return x


def print_memory(device: str, ours: Library) -> None:
    table, memory = (
        Table({"Peak memory": 12, "Of eager": 0, "Target": 0, "Met": 6}),
        getattr(na, device),
    )
    x, w = _uploaded(ours, (1024, 1024), 2)
    for function in (layers, scans, stencils):
        peaks, compiled = [], na.jit(function)
        for call in (function, compiled, compiled):
            gc.collect()
            before = memory.memory_allocated() - x.nbytes - w.nbytes
            memory.reset_peak_memory_stats()
            call(x, w)
            peaks.append(memory.max_memory_allocated() - before)
        ratio = max(peaks[1:]) / peaks[0]
        table.print_row(function.__name__, f"{ratio:.2f}x", "1.2x", VERDICTS[ratio <= 1.2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    peer = numpy_library() if args.device == "cpu" else torch_library(args.device)
    if peer is None:
        parser.error("a GPU is timed beside PyTorch, which is not installed or finds no card")
    limit_threads(args.threads)
    ours = numbarray_library(args.device)
    print_speeds(args.device, args.threads, ours, peer)
    print_tracing(ours)
    print_memory(args.device, ours)


if __name__ == "__main__":
    main()
