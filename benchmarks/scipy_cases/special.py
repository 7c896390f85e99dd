"""Each special function in both precisions, on arguments of the sizes that are common for it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .case import Case

TARGETS = 1, 1.5
# The range of each argument, which is drawn uniformly.
RANGES = {
    **dict.fromkeys(["erf", "erfc"], ((-3, 3),)),
    "erfinv": ((-1, 1),),
    **dict.fromkeys(["ndtr", "log_ndtr", "expit"], ((-6, 6),)),
    **dict.fromkeys(["ndtri", "logit", "entr"], ((0, 1),)),
    "gamma": ((0, 30),),
    **dict.fromkeys(["gammaln", "digamma"], ((0, 20),)),
    **dict.fromkeys(["betaln", "gammainc", "gammaincc"], ((0, 20), (0, 20))),
    **dict.fromkeys(["xlogy", "xlog1py"], ((0, 1), (0, 1))),
    **dict.fromkeys(["i0", "i1", "i0e", "i1e", "j0", "j1"], ((-20, 20),)),
}
ROW_LENGTH = 1024


def _inputs(
    ranges: tuple[tuple[int, int], ...], shape: tuple[int, ...], dtype: str
) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    # The ends are left out, since some functions are infinite there.
    draws = (rng.random(shape, dtype) * 0.9999 + 0.00005 for _ in ranges)
    return {
        name: x * (high - low) + low
        for name, x, (low, high) in zip("ab", draws, ranges, strict=False)
    }


def cases(is_gpu: bool) -> Iterator[Case]:
    size = 2**25 if is_gpu else 2**20
    for dtype, tolerance in ("float32", 1e-5), ("float64", 1e-9):
        case = partial(Case, targets=TARGETS, compared="x[::101]", tolerance=tolerance)
        for name, ranges in RANGES.items():
            call = f"sp.special.{name}({', '.join('ab'[: len(ranges)])})"
            yield case(f"{name}, {dtype}", call, partial(_inputs, ranges, (size,), dtype))
        rows = partial(_inputs, ((-6, 6),), (size // ROW_LENGTH, ROW_LENGTH), dtype)
        for name in "logsumexp", "softmax", "log_softmax":
            yield case(f"{name} of rows, {dtype}", f"sp.special.{name}(a, axis=1)", rows)
