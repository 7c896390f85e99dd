"""Times raw calls of needle's backend on tiny arrays: `python -m benchmarks.needle_calls`."""

import argparse

import numpy as np

import numbarray as na

from .timing import Stopwatch, median_seconds

# `a`, `b` and `out` are 8 by 8. needle passes NumPy's integers once it has permuted an array.
STATEMENTS = [
    "Array(64)",
    "fill(out, 1.5)",
    "ewise_add(a, b, out)",
    "ewise_ge(a, b, out)",
    "ewise_exp(a, out)",
    "scalar_mul(a, 1.5, out)",
    "scalar_power(a, 2, out)",
    "scalar_power(a, 1.5, out)",
    "compact(a, out, (8, 8), (1, 8), 0)",
    "compact(a, out, (eight, eight), (one, eight), 0)",
    "ewise_setitem(a, out, (8, 8), (1, 8), 0)",
    "scalar_setitem(16, 1.5, out, (4, 4), (8, 1), 9)",
    "reduce_sum(a, row, 8)",
    "reduce_max(a, row, 8)",
    "matmul(a, b, out, 8, 8, 8)",
    "matmul_tiled(a, b, out, 8, 8, 8)",
    "from_numpy(values, out)",
    "to_numpy(a, (8, 8), (8, 1), 0)",
]


def microseconds(device: str) -> dict[str, float]:
    """The cost of each statement that the backend for `device` can run."""
    backend = getattr(na.needle, device)
    values = np.linspace(1, 2, 64, dtype=np.float32).reshape(8, 8)
    arrays = {name: backend.Array(64) for name in ("a", "b", "out")}
    for array in arrays.values():
        backend.from_numpy(values, array)
    others = {"values": values, "row": backend.Array(8), "one": np.int64(1), "eight": np.int64(8)}
    scope = vars(backend) | arrays | others
    stopwatches = {
        statement: Stopwatch(statement, scope, getattr(na, device).synchronize)
        for statement in STATEMENTS
        if statement.partition("(")[0] in scope
    }
    return {name: 1e6 * seconds for name, seconds in median_seconds(stopwatches, device).items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    times = microseconds(parser.parse_args().device)
    print("| Call | µs |\n|---|---|")
    for statement, cost in times.items():
        print(f"| `{statement}` | {cost:.2f} |")


if __name__ == "__main__":
    main()
