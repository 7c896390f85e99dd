"""Time the CPU's kernels beside NumPy's, on one thread, at the shapes that whole programs use.

    python -m benchmarks.cpu_kernels [PATTERN]

Each result is checked against NumPy's first. A speed-up above 1 means that ours is faster.
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import numbarray as na

SECONDS, FEWEST_ROUNDS = 0.25, 5
RANDOM = np.random.default_rng(0)


class Case(NamedTuple):
    """`statement` sees the library as `xp`, and the inputs as `a` and `b`."""

    group: str
    statement: str
    inputs: tuple[Callable[[], np.ndarray], ...]
    checked: str = "result"  # What must agree, in terms of that name.


def normal(shape: Any, dtype: str = "float64") -> Callable[[], np.ndarray]:
    def draw() -> np.ndarray:
        values = RANDOM.standard_normal(shape)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * RANDOM.standard_normal(shape)
        return (values * (100 if np.dtype(dtype).kind == "i" else 1)).astype(dtype)

    return draw


def uniform(shape: Any, low: float, high: float, dtype: str = "float64") -> Callable[[], Any]:
    return lambda: RANDOM.uniform(low, high, shape).astype(dtype)


def products() -> Iterator[Case]:
    for dtype in ("float32", "float64", "complex128", "int64"):
        for n in (2, 3, 4, 5, 6, 7, 8, 12):
            yield Case("batches", "a @ b", (normal((10_000, n, n), dtype),) * 2)
    for left, right in [((3, 3), (3, 1)), ((4, 4), (4, 1)), ((2, 30), (30, 2)), ((1, 6), (6, 6))]:
        yield Case("batches", "a @ b", (normal((10_000, *left)), normal((10_000, *right))))
    yield Case("batches", "a @ b.mT", (normal((10_000, 4, 4)),) * 2)
    yield Case("batches", "a @ b", (normal((3, 3)), normal((10_000, 3, 3))))
    yield Case("batches", "a @ b", (normal((100_000, 3)), normal((3, 3))))
    yield Case("batches", "a @ b", (normal((100_000, 3)), normal(3)))
    for dtype in ("float32", "float64"):
        for shape in [(100, 100), (300, 300), (1000, 1000), (50, 20_000), (2000, 100)]:
            yield Case("symmetric", "a @ a.T", (normal(shape, dtype),))
        yield Case("symmetric", "a.T @ a", (normal((1000, 1000), dtype),))
    yield Case("symmetric", "a @ a.T", (normal((500, 500), "complex128"),))
    for shape in [(5, 200_000), (20, 50_000), (500, 2000)]:
        yield Case("symmetric", "xp.cov(a)", (normal(shape),))
        yield Case("symmetric", "xp.cov(a, rowvar=False)", (normal(shape[::-1]),))


def counts() -> Iterator[Case]:
    for size in (50_000, 2_000_000):
        for dtype in ("float32", "float64"):
            for bins in (10, 1000):
                yield Case("histogram", f"xp.histogram(a, {bins})[0]", (normal(size, dtype),))
        yield Case("histogram", "xp.histogram(a, 1000, weights=b)[0]", (normal(size),) * 2)
        yield Case("histogram", "xp.histogram(a, xp.linspace(-2, 2, 50)**3)[0]", (normal(size),))
        yield Case("histogram", "xp.histogram2d(a, b, 50)[0]", (normal(size),) * 2)
        for bins in (10, 1000, 100_000):
            numbers = uniform(size, 0, bins, "int64")
            yield Case("bincount", f"xp.bincount(a, minlength={bins})", (numbers,))
            yield Case("bincount", f"xp.bincount(a, b, {bins})", (numbers, normal(size)))


def arithmetic() -> Iterator[Case]:
    for size in (20_000, 1_000_000):
        for dtype in ("complex64", "complex128"):
            for statement in ("a * b", "a / b", "a + b"):
                yield Case("complex", statement, (normal(size, dtype),) * 2)
            for statement in ("abs(a)", "xp.square(a)", "a ** 2", "xp.exp(a)", "a * 1.5"):
                yield Case("complex", statement, (normal(size, dtype),))
        for dtype in ("float32", "float64"):
            yield Case("power", "a ** b", (uniform(size, 0, 9, dtype), normal(size, dtype)))
            yield Case("power", "a ** 1.7", (uniform(size, 0, 9, dtype),))


def permutations() -> Iterator[Case]:
    for size in (10_000, 100_000, 1_000_000, 10_000_000):
        yield Case("permutation", f"xp.random.permutation({size})", (), "xp.sort(result)")
    yield Case("permutation", "xp.random.permutation(a)", (normal(10**6),), "xp.sort(result)")


def ufunc_methods() -> Iterator[Case]:
    size = 200_000
    for name in ("subtract", "divide", "fmod", "fmax", "hypot", "float_power", "heaviside"):
        for method in ("reduce", "accumulate"):
            yield Case("ufunc", f"xp.{name}.{method}(a)", (uniform(size, 0.99, 1.01),))
    for statement in ("fmod.accumulate(a)", "subtract.reduce(a)", "bitwise_xor.reduce(a)"):
        yield Case("ufunc", f"xp.{statement}", (uniform(size, 1, 10**6, "int64"),))
    for shape in [(20_000, 10), (500, 400)]:
        for axis in (0, 1):
            yield Case("ufunc", f"xp.subtract.reduce(a, {axis})", (normal(shape),))
    masked = "xp.subtract.reduce(a, where=b > 0, initial=1)"
    yield Case("ufunc", masked, (normal(size),) * 2)


def programs() -> Iterator[Case]:
    size = 1_000_000
    for share in (0.02, 0.5, 0.98):
        yield Case("masks", f"a[b < {share}]", (normal(size), uniform(size, 0, 1)))
    yield Case("repeat", "xp.repeat(a, 3)", (normal(size),))
    yield Case("repeat", "xp.repeat(a, b)", (normal(size), uniform(size, 0, 5, "int64")))
    yield Case("triangle", "xp.triu(a, 1)", (normal((1000, 1000)),))
    for last in (2, 3, 8, 16):
        rows = normal((size // last, last), "float32")
        yield Case("short rows", "a + b", (rows, normal(last, "float32")))
        yield Case("short rows", "a.sum(0)", (rows,))
        yield Case("short rows", "a.sum(1)", (rows,))
    windows = normal((8, 32, 32, 3), "float32"), normal((5, 5, 3, 16), "float32")
    yield Case("short rows", "(a[:, :5, :5, :, None] * b).sum((1, 2, 3))", windows)
    yield Case("strided", "a[:, 300] @ a[:, 300:]", (normal((1400, 1200)),))


def seconds_of(*functions: Callable[[], object]) -> list[float]:
    """The least time of each. They take turns, so that they meet the same noise."""
    best, rounds, deadline = [np.inf] * len(functions), 0, time.perf_counter() + SECONDS
    while rounds < FEWEST_ROUNDS or time.perf_counter() < deadline:
        for number, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[number] = min(best[number], time.perf_counter() - start)
        rounds += 1 if max(best) < 1 else FEWEST_ROUNDS
    return best


def measure(case: Case) -> str:
    inputs = [draw() for draw in case.inputs]
    function = eval(f"lambda xp, a=None, b=None: {case.statement}")
    calls = partial(function, na, *map(na.asarray, inputs)), partial(function, np, *inputs)
    ours, theirs = (
        np.asarray(eval(case.checked, {"xp": xp, "result": call()}))
        for xp, call in zip((na, np), calls, strict=True)
    )
    tolerance = 1000 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
    np.testing.assert_allclose(ours, theirs, tolerance, tolerance * abs(theirs).max(), strict=True)
    our_time, their_time = seconds_of(*calls)
    shapes = " ".join(dict.fromkeys(f"{x.dtype}{list(x.shape)}" for x in inputs))
    times = f"{our_time * 1e3:9.3f} {their_time * 1e3:9.3f} {their_time / our_time:8.2f}"
    return f"{times}  {case.statement}  {shapes}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of a case's group and statement")
    pattern = parser.parse_args().pattern
    na.set_num_threads(1)
    print(f"{'ours, ms':>9} {'NumPy, ms':>9} {'speed-up':>8}")
    with threadpool_limits(1), na.default_device("cpu"):
        for cases in (products, counts, arithmetic, permutations, ufunc_methods, programs):
            for case in cases():
                if re.search(pattern, f"{case.group} {case.statement}"):
                    print(measure(case), flush=True)


if __name__ == "__main__":
    main()
