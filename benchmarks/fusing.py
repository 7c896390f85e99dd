"""Whether fusing is ever slower than not fusing: `python -m benchmarks.fusing`.

Each formula runs plainly, under `fuse` and under `jit`, on arrays of several sizes.
"""

import argparse
import re
from typing import Any

import numpy as np

import numbarray as na

from .libraries import limit_threads
from .tables import Table, duration
from .timing import Stopwatch, median_seconds

# `a`, `b` and `c` are square, `p` has rows of 3, and `i` is a permutation of a side.
FORMULAS = {
    "axpy": "c += 2 * a",
    "chain": "c = na.tanh(a * b + 1) * a - b",
    "stencil": "c[1:-1, 1:-1] = 0.25 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2])",
    "stencil in place": "c[1:-1] = 0.5 * (c[2:] + c[:-2])",
    "cheap views": "d = a[1:] - a[:-1]; c = d[1:] - d[:-1]",
    "costly views": "d = na.sin(a) * na.exp(b); c = d[2:] + d[1:-1] + d[:-2]",
    "transposed": "c = na.exp(a * b).T + b",
    "strided": "c = na.exp(a[:, ::2] * 2) * na.tanh(b[:, ::2])",
    "rolls": "c = na.roll(a, 1, 0) + na.roll(a, -1, 0) + na.roll(a, 1, 1) + na.roll(a, -1, 1)",
    "gather of rows": "c = na.exp(a[i]) + b",
    "gather of columns": "c = a[:, i] * b",
    "dropout": "c = na.where(rng.random(a.shape, na.float32) < 0.9, a, 0)",
    "scaled product": "c = (2 * a) @ b[0] + (b[1] * 3) @ a",
    "columns": "c = (a - a.mean(0)) / a.std(0)",
    "short rows": "c = na.exp(p - p.max(1, keepdims=True)).sum(1)",
    "N-body": "q = p[: len(a)]; d = q[None] - q[:, None]; "
    "c = (d * ((d**2).sum(-1) + 0.01)[..., None] ** -1.5).sum(1)",
}
SIDES = 104, 320, 1000, 3200


def function_of(formula: str) -> Any:
    scope = {"na": na, "rng": na.random.default_rng(0)}
    exec(f"def formula(a, b, c, p, i):\n    {formula}\n    return c", scope)
    return scope["formula"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("-k", dest="pattern", default="", help="a regular expression for names")
    args = parser.parse_args()
    limit_threads(1)
    na.set_default_device(args.device)
    print("The plain time, and the speed-ups of fuse and of jit.")
    table = Table({"Formula": 18} | {f"{side}²": 22 for side in SIDES})
    rng, wait = np.random.default_rng(0), getattr(na, args.device).synchronize
    for name in (name for name in FORMULAS if re.search(args.pattern, name)):
        cells = []
        for side in SIDES:
            shapes = [(side, side)] * 3 + [(side * side // 3, 3)]
            hosts = [rng.random(shape, np.float32) for shape in shapes] + [rng.permutation(side)]
            watches, results = {}, []
            for way, decorate in {"plain": lambda f: f, "fuse": na.fuse, "jit": na.jit}.items():
                function, given = decorate(function_of(FORMULAS[name])), [*map(na.array, hosts)]
                results.append(na.asnumpy(function(*given)).copy())
                error = np.linalg.norm(results[-1] - results[0]) / np.linalg.norm(results[0])
                if not error < 1e-4:
                    raise SystemExit(f"{name} gives another result under {way}")
                watches[way] = Stopwatch("f(*given)", {"f": function, "given": given}, wait)
            plain, *others = median_seconds(watches, args.device).values()
            cells.append(f"{duration(plain)}: {', '.join(f'{plain / x:.2f}' for x in others)}")
        table.print_row(name, *cells)


if __name__ == "__main__":
    main()
