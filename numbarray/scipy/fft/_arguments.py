"""SciPy's rules for the arguments that all transforms have."""

import operator
from typing import Any

from ..._core.array import NDArray
from ..._ir import dtypes
from .._dense import built_in_arrays

_OPPOSITE_NORMS = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


def signal(x: Any, workers: int | None, plan: Any = None) -> NDArray:
    """In single or double precision. `workers` is only checked, as we have our own threads."""
    if plan is not None:
        raise NotImplementedError("a precomputed plan is not supported")
    if workers == 0:
        raise ValueError("workers must not be zero")
    (array,) = built_in_arrays(x)
    is_float = dtypes.kind(array.dtype) in "fc"
    return array.astype(dtypes.widened(array.dtype) if is_float else dtypes.FLOAT64, copy=False)


def opposite(norm: str | None) -> str:
    """The `norm` that scales a transform as this one scales the inverse."""
    if norm not in _OPPOSITE_NORMS:
        raise ValueError(f'norm must be "backward", "ortho" or "forward", got {norm!r}')
    return _OPPOSITE_NORMS[norm]


def _integers(values: Any, name: str) -> list[int]:
    try:
        return [*map(operator.index, values if hasattr(values, "__iter__") else [values])]
    except TypeError:
        raise ValueError(f"{name} must be an integer or several, got {values!r}") from None


def lengths_and_axes(x: NDArray, s: Any, axes: Any) -> tuple[list[int], list[int]]:
    """With only `s`, the axes are the last ones. A length of -1 is the array's own."""
    lengths = None if s is None else _integers(s, "s")
    chosen = [*range(-(x.ndim if lengths is None else len(lengths)), 0)]
    chosen = chosen if axes is None else _integers(axes, "axes")
    if not all(-x.ndim <= axis < x.ndim for axis in chosen):
        raise ValueError(f"the axes {chosen} exceed the {x.ndim} dimensions of the input")
    chosen = [axis % x.ndim for axis in chosen]
    if len(set(chosen)) < len(chosen):
        raise ValueError("all axes must be unique")
    if lengths is None:
        lengths = [-1] * len(chosen)
    if len(lengths) != len(chosen):
        raise ValueError(f"s and axes must have one length, got {len(lengths)} and {len(chosen)}")
    return [x.shape[a] if n == -1 else n for n, a in zip(lengths, chosen, strict=True)], chosen
