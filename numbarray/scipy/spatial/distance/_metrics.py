"""Each metric, from the terms that the kernel has.

A function takes two matrices of float64, and SciPy's options. It stores the result in `out`.
"""

import math
from collections.abc import Callable
from typing import Any

from ...._api.manipulation.joining import concat
from ...._api.math.elementwise import sqrt, where
from ...._core import convert, execute, storage
from ...._core.array import NDArray
from ...._ir.dtypes import FLOAT64
from ...._ir.metric import Metric
from ...._ops import checks
from ...._planning.distances import distances_call


def _per_coordinate(name: str, values: Any, points: NDArray) -> NDArray:
    vector = convert.arrays((points, values))[1]
    if vector.shape != points.shape[1:]:
        raise ValueError(f"{name} must have the shape {points.shape[1:]}, got {vector.shape}")
    return vector.astype(FLOAT64, "C", copy=False)


def as_weights(w: Any, points: NDArray) -> NDArray:
    weights = _per_coordinate("w", w, points)
    checks.refuse(weights < 0, "weights must not be negative")
    return weights


def _measure(
    metric: Metric, out: NDArray, a: NDArray, b: NDArray, w: NDArray | None, exponent: float = 1
) -> NDArray:
    if not (a.size and b.size):
        return execute.fill(out, 0)
    call = distances_call(metric._replace(is_weighted=w is not None), a._layout, b._layout)
    return execute.run(call, (a, b, a if w is None else w, exponent), out)


def _plain(metric: Metric) -> Callable[..., None]:
    def distances(out: NDArray, a: NDArray, b: NDArray, /, w: NDArray | None = None) -> None:
        _measure(metric, out, a, b, w)

    return distances


euclidean, sqeuclidean = _plain(Metric("square", "square root")), _plain(Metric("square"))
cityblock, chebyshev = _plain(Metric("absolute")), _plain(Metric("largest"))
canberra = _plain(Metric("relative"))


def minkowski(
    out: NDArray, a: NDArray, b: NDArray, /, w: NDArray | None = None, p: float = 2
) -> None:
    if special := {1: cityblock, 2: euclidean, math.inf: chebyshev}.get(float(p)):
        special(out, a, b, w)
    else:
        _measure(Metric("power", "root"), out, a, b, w, float(p))


def seuclidean(out: NDArray, a: NDArray, b: NDArray, /, V: Any = None) -> None:
    variances = concat((a, b)).var(0, ddof=1) if V is None else _per_coordinate("V", V, a)
    euclidean(out, a, b, 1 / variances)


def _directions(x: NDArray, w: NDArray | None) -> NDArray:
    x = x if w is None else x * sqrt(w)
    return x / sqrt((x * x).sum(1, keepdims=True))


def cosine(out: NDArray, a: NDArray, b: NDArray, /, w: NDArray | None = None) -> None:
    """Half the squared distance of unit vectors, since `1 - cos` cancels for small angles."""
    if not a.shape[1]:
        execute.fill(out, math.nan)
        return
    _measure(Metric("square", "cosine"), out, _directions(a, w), _directions(b, w), None)


def correlation(out: NDArray, a: NDArray, b: NDArray, /, w: NDArray | None = None) -> None:
    def centred(x: NDArray) -> NDArray:
        if w is None:
            return x - x.sum(1, keepdims=True) / x.shape[1]
        return x - (x * w).sum(1, keepdims=True) / w.sum()

    cosine(out, centred(a), centred(b), w)


def hamming(out: NDArray, a: NDArray, b: NDArray, /, w: NDArray | None = None) -> None:
    _measure(Metric("unequal"), out, a, b, w)
    out /= a.shape[1] if w is None else w.sum()


def braycurtis(out: NDArray, a: NDArray, b: NDArray, /, w: NDArray | None = None) -> None:
    cityblock(out, a, b, w)
    out /= _measure(Metric("absolute"), storage.empty(out._layout), a, -b, w)


def jaccard(out: NDArray, a: NDArray, b: NDArray, /, w: NDArray | None = None) -> None:
    """Of two sets, the sizes and the symmetric difference add up to twice the union."""
    a, b = ((x != 0).astype(FLOAT64) for x in (a, b))
    cityblock(out, a, b, w)
    a_sizes, b_sizes = ((x if w is None else x * w).sum(1) for x in (a, b))
    execute.copy_into(out, where(out == 0, 0, 2 * out / (a_sizes[:, None] + b_sizes + out)))


_ALIASES: dict[Callable[..., None], str] = {
    braycurtis: "braycurtis",
    canberra: "canberra",
    chebyshev: "chebyshev chebychev cheby cheb ch",
    cityblock: "cityblock cblock cb c",
    correlation: "correlation co",
    cosine: "cosine cos",
    euclidean: "euclidean euclid eu e",
    hamming: "hamming matching hamm ha h",
    jaccard: "jaccard jacc ja j",
    minkowski: "minkowski pnorm mi m",
    seuclidean: "seuclidean se s",
    sqeuclidean: "sqeuclidean sqeuclid sqe",
}
METRICS = {name: function for function, names in _ALIASES.items() for name in names.split()}
# SciPy's others.
LACKING = {
    *("dice", "jensenshannon", "js", "mahalanobis", "mahal", "mah", "rogerstanimoto"),
    *("russellrao", "sokalsneath", "yule"),
}
