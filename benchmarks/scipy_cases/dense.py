"""Distances, dense linear algebra and cosine transforms."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .case import Case

NO_TARGETS = None, None
POINTS = 10_000
# CuPy does not check for NaN by default, so neither library does here.
_LINEAR_ALGEBRA = {
    "lu_factor": ("sp.linalg.lu_factor(a, check_finite=False)", "x[0]"),
    "lu_solve, a vector": ("sp.linalg.lu_solve(lu, v, check_finite=False)", "x"),
    "solve_triangular, a vector": ("sp.linalg.solve_triangular(s, v, check_finite=False)", "x"),
    "solve_triangular, a matrix": ("sp.linalg.solve_triangular(s, a, check_finite=False)", "x"),
    "expm": ("sp.linalg.expm(e)", "x"),
}


def _points(dimensions: int) -> dict[str, Any]:
    a, b = np.random.default_rng(0).standard_normal((2, POINTS, dimensions))
    return {"a": a, "b": b}


def _matrices(n: int) -> dict[str, Any]:
    a = np.random.default_rng(0).standard_normal((n, n))
    return {"a": a, "v": a[0].copy(), "s": a + a.T + n * np.eye(n), "e": a / n**0.5}


def _signals(shape: tuple[int, ...]) -> dict[str, Any]:
    return {"a": np.random.default_rng(0).standard_normal(shape)}


def cases(is_gpu: bool) -> Iterator[Case]:
    for dimensions in (3, 64):
        name, inputs = (
            f"cdist, 10^4 x 10^4 in {dimensions} dimensions",
            partial(_points, dimensions),
        )
        case = Case(name, "sp.spatial.distance.cdist(a, b)", inputs, (1, 3), compared="x[::97]")
        yield case._replace(in_torch="xp.cdist(a, b)")
        if is_gpu:
            exact = "xp.cdist(a, b, compute_mode='donot_use_mm_for_euclid_dist')"
            yield case._replace(name=f"{name}, exact mode", targets=NO_TARGETS, in_torch=exact)
    for n in (100, 1000, 4096):
        inputs = partial(_matrices, n)
        for name, (statement, compared) in _LINEAR_ALGEBRA.items():
            setup = "lu = sp.linalg.lu_factor(s)" if name.startswith("lu_solve") else ""
            yield Case(f"{name}, order {n}", statement, inputs, NO_TARGETS, setup, compared)
        statement = "sp.linalg.cholesky(s, True, check_finite=False)"
        in_torch = "xp.linalg.cholesky(s)"  # `cupyx.scipy` lacks it.
        yield Case(f"cholesky, order {n}", statement, inputs, NO_TARGETS, in_torch=in_torch)
    yield Case("dct, 2^20", "sp.fft.dct(a)", partial(_signals, (2**20,)), NO_TARGETS)
    for name in ("dctn", "idctn"):
        yield Case(
            f"{name}, 2048^2", f"sp.fft.{name}(a)", partial(_signals, (2048,) * 2), NO_TARGETS
        )
