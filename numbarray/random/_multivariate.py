"""NumPy's distributions of vectors. The parameters are arrays, and a vector is their last axis."""

import math
import warnings
from collections.abc import Callable
from typing import Any

from .._api.creation.basic import zeros
from .._api.linear_algebra.factorizations import cholesky, eigh, svd
from .._api.logic.comparison import allclose
from .._api.manipulation.joining import stack
from .._core import views
from .._core.array import NDArray
from .._ir.dtypes import FLOAT64, INT64
from .._ops.checks import refuse
from ._draws import Draw, apply
from ._formulas import not_negative


def _vector(name: str, values: NDArray) -> None:
    if values.ndim != 1:
        raise ValueError(f"{name} must be a vector, got shape {values.shape}")


def dirichlet(draw: Draw, alpha: NDArray) -> NDArray:
    """From the logarithms of gamma variates, which themselves underflow for a small alpha."""
    _vector("alpha", alpha)
    not_negative(alpha=alpha)
    draw.shape += alpha.shape
    first, second = draw.gamma_parts(alpha)
    if not alpha.size:
        return first
    # Scaled by the largest alpha, so that at least one of them is finite.
    largest = alpha.max()
    exponents = apply("where", alpha > 0, second * (largest / alpha), -math.inf)
    exponents = (exponents - exponents.max(-1, keepdims=True)) / largest
    weights = first * apply("exp", exponents)
    return apply("where", largest == 0, 0.0, weights / weights.sum(-1, keepdims=True))


def _dealt(
    draw: Draw, counts: NDArray, weights: NDArray, split: Callable[[Any, Any, Any], NDArray]
) -> NDArray:
    """Deal counts out to halves of the categories, and again, so there are few launches.

    `split(counts, left, right)` gives the left half's share, from the two halves' weights.
    """
    categories, batch = weights.shape[-1], draw.shape
    width = 1 << max(categories - 1, 0).bit_length()
    levels = [zeros((*weights.shape[:-1], width), weights.dtype, device=weights.device)]
    levels[0][..., :categories] = weights
    while levels[-1].shape[-1] > 1:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    counts = views.broadcast_to(counts[..., None], (*batch, 1))
    for level in levels[-2::-1]:
        draw.shape = counts.shape
        left = split(counts, level[..., ::2], level[..., 1::2])
        counts = stack((left, counts - left), -1).reshape(*batch, level.shape[-1])
    return counts[..., :categories].copy()


def multinomial(draw: Draw, n: NDArray, pvals: NDArray) -> NDArray:
    """As in NumPy, the last category has whatever probability the others leave."""
    if not pvals.ndim or not pvals.shape[-1]:
        raise ValueError(f"pvals needs a last axis that is not empty, got shape {pvals.shape}")
    not_negative(n=n)
    refuse(~((pvals >= 0) & (pvals <= 1)), "pvals < 0, pvals > 1 or pvals contains NaNs")
    weights, rest = pvals.copy(), 1 - pvals[..., :-1].sum(-1)
    refuse(rest < -1e-12, "sum(pvals[:-1]) > 1.0")
    weights[..., -1] = apply("maximum", rest, 0.0)

    def split(counts: NDArray, left: NDArray, right: NDArray) -> NDArray:
        return draw.binomial(counts, apply("where", left > 0, left / (left + right), 0.0))

    return _dealt(draw, n, weights, split)


def multivariate_hypergeometric(draw: Draw, colors: NDArray, nsample: NDArray) -> NDArray:
    _vector("colors", colors)
    not_negative(colors=colors, nsample=nsample)
    refuse(nsample > colors.sum(), "nsample > sum(colors)")
    return _dealt(
        draw,
        nsample,
        colors.astype(INT64),
        lambda n, left, right: draw.hypergeometric(left, right, n),
    )


def covariance_factor(cov: NDArray, check_valid: str, tol: float, method: str) -> NDArray:
    """A matrix F for which F.T @ F is `cov`."""
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', got {method!r}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError(f"check_valid must be 'warn', 'raise' or 'ignore', got {check_valid!r}")
    cov = cov.astype(FLOAT64, casting="same_kind", copy=False)
    if method == "cholesky":
        return cholesky(cov).T
    if method == "svd":
        _, values, rows = svd(cov)
    else:
        values, columns = eigh(cov)
        rows = columns.T
    factor = apply("sqrt", abs(values))[:, None] * rows
    if check_valid == "ignore":
        return factor
    if not (
        allclose(factor.T @ factor, cov, tol, tol) if method == "svd" else (values >= -tol).all()
    ):
        message = "covariance is not symmetric positive-semidefinite."
        if check_valid == "raise":
            raise ValueError(message)
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return factor
