"""Weighted means and covariance."""

from typing import Any

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import AxesLike, as_axes
from ..creation.basic import asarray, full_like
from ..manipulation.joining import concat
from ..manipulation.shapes import atleast_2d, moveaxis
from ..math.elementwise import sqrt

__all__ = ["average", "corrcoef", "cov"]


def average(
    a: Any,
    axis: AxesLike = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The mean by `weights`, and with `returned` their sum too.

    The weights have the shape of `a`, or that of its axes `axis`.
    """
    if weights is None:
        array = asarray(a)
        mean = array.mean(axis, keepdims=keepdims)
        return (mean, full_like(mean, array.size / max(mean.size, 1))) if returned else mean
    array, given = convert.arrays((a, weights))
    broadcast = given if given.shape == array.shape else _along_axes(given, array, axis)
    dtype = dtypes.promote(array.dtype, given.dtype)
    if array.dtype.kind in "biu":
        dtype = dtypes.promote(dtype, dtypes.FLOAT64)
    total = broadcast.sum(axis, dtype, keepdims=keepdims)
    if not total.all():
        raise ZeroDivisionError("the weights sum to zero, so they cannot be normalized")
    mean = (array.astype(dtype, copy=False) * broadcast).sum(axis, keepdims=keepdims) / total
    return (mean, full_like(mean, total)) if returned else mean


def _along_axes(weights: NDArray, array: NDArray, axis: AxesLike) -> NDArray:
    if axis is None:
        raise TypeError(f"weights of shape {weights.shape} for shape {array.shape} need an axis")
    axes = as_axes(axis, array.ndim)
    if weights.shape != tuple(array.shape[along] for along in axes):
        raise ValueError(
            f"weights of shape {weights.shape} do not fit axes {axes} of {array.shape}"
        )
    return moveaxis(weights[(..., *[None] * (array.ndim - len(axes)))], range(len(axes)), axes)


def _variables(array: NDArray, rowvar: bool) -> NDArray:
    """A row for each variable."""
    if array.ndim > 2:
        raise ValueError(f"cov takes at most two dimensions, got shape {array.shape}")
    return array.T if array.ndim == 2 and not rowvar else atleast_2d(array)


def _observation_weights(name: str, weights: Any, data: NDArray) -> NDArray:
    values = convert.arrays((weights, data))[0].astype(dtypes.FLOAT64, copy=False)
    if name == "fweights" and (values != values.round()).any():
        raise TypeError("fweights must be whole numbers")
    if values.shape != data.shape[1:]:
        raise RuntimeError(f"{name} of shape {values.shape} for {data.shape[1]} observations")
    if (values < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return values


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> NDArray:
    """The covariance matrix of the variables in `m` and `y`: their rows, or else their columns.

    `fweights` counts how often each observation was made, and `aweights` says how much it matters.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be an integer, got {ddof}")
    given = convert.arrays((m,) if y is None else (m, y))
    if dtype is None:
        dtype = dtypes.promote(dtypes.FLOAT64, *(array.dtype for array in given))
    if y is not None and given[1].shape[:1] == (1,):  # As in NumPy, one row of y is one variable.
        given[1] = given[1][0]
    data = concat([_variables(x, rowvar) for x in given], dtype=dtype, casting="unsafe")
    lost = int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        data -= data.mean(1, keepdims=True)
        weighted, divisor = data, max(data.shape[1] - lost, 0)
    else:
        counts = 1 if fweights is None else _observation_weights("fweights", fweights, data)
        shares = 1 if aweights is None else _observation_weights("aweights", aweights, data)
        weights: Any = counts * shares
        data -= average(data, 1, weights, keepdims=True)
        total = weights.sum()
        weighted = data * weights
        divisor = (total - lost * (weights * shares).sum() / total).clip(0)
    result = data @ (weighted.conj() if data.dtype.kind == "c" else weighted).T
    result /= divisor
    return result.squeeze()


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> NDArray:
    """Pearson's correlation coefficients of the variables, which are given as for `cov`."""
    result = cov(x, y, rowvar, dtype=dtype)
    if not result.ndim:
        return result / result
    deviations = sqrt(result.diagonal().real)
    result /= deviations[:, None]
    result /= deviations
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        part.clip(-1, 1, out=part)  # Rounding may have gone past them.
    return result
