"""Cumulative sums and products."""

from typing import Any, SupportsIndex

from ..._core.array import NDArray
from ..._fast import fast
from ..._ops import scan
from ..creation.basic import asarray

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]

Axis = SupportsIndex | None


@fast()
def cumsum(
    a: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    """The running sum along `axis`, or of the flattened array."""
    return scan.accumulate("add", asarray(a), axis, dtype, out)


def cumprod(
    a: Any, axis: SupportsIndex | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    """The running product along `axis`, or of the flattened array."""
    return scan.accumulate("multiply", asarray(a), axis, dtype, out)


def _cumulative(
    name: str, initial: int | None, x: NDArray, axis: Axis, dtype: Any, out: NDArray | None
) -> NDArray:
    if axis is None and x.ndim > 1:
        raise ValueError(f"an axis is required for more than one dimension, got shape {x.shape}")
    x, axis = x if x.ndim else x.reshape(1), 0 if axis is None else axis
    if initial is None:
        return scan.accumulate(name, x, axis, dtype, out)
    return scan.accumulate_from(initial, name, x, axis, dtype, out)


def cumulative_sum(
    x: Any,
    /,
    *,
    axis: Axis = None,
    dtype: Any = None,
    out: NDArray | None = None,
    include_initial: bool = False,
) -> NDArray:
    """The running sum along `axis`, which starts with 0 if `include_initial`."""
    return _cumulative("add", 0 if include_initial else None, asarray(x), axis, dtype, out)


def cumulative_prod(
    x: Any,
    /,
    *,
    axis: Axis = None,
    dtype: Any = None,
    out: NDArray | None = None,
    include_initial: bool = False,
) -> NDArray:
    """The running product along `axis`, which starts with 1 if `include_initial`."""
    return _cumulative("multiply", 1 if include_initial else None, asarray(x), axis, dtype, out)
