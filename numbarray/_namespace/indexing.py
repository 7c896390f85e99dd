"""Taking, putting and counting by index."""

from typing import Any, SupportsIndex

from .._array import NDArray, nonzeros, taking
from .creation import asarray

__all__ = [
    "bincount", "flatnonzero", "nonzero", "put", "put_along_axis", "repeat", "take",
    "take_along_axis",
]  # fmt: skip

Axis = SupportsIndex | None


def take(
    a: Any, indices: Any, axis: Axis = None, out: NDArray | None = None, mode: str = "raise"
) -> NDArray:
    """The elements at `indices` along `axis`, or in the flattened array."""
    return taking.take(asarray(a), indices, axis, out, mode)


def put(a: NDArray, ind: Any, v: Any, mode: str = "raise") -> None:
    """Set the elements at the flat positions `ind` to `v`, which is repeated if it is short."""
    taking.put(a, ind, v, mode)


def take_along_axis(arr: Any, indices: Any, axis: Axis = -1) -> NDArray:
    """From each line along `axis`, the elements that the same line of `indices` names."""
    return taking.take_along_axis(asarray(arr), indices, axis)


def put_along_axis(arr: NDArray, indices: Any, values: Any, axis: Axis) -> None:
    """Set the elements that `take_along_axis` would give."""
    taking.put_along_axis(arr, indices, values, axis)


def repeat(a: Any, repeats: Any, axis: Axis = None) -> NDArray:
    """Each element along `axis` several times over: all alike, or each by its own count."""
    return taking.repeat(asarray(a), repeats, axis)


def bincount(x: Any, /, weights: Any = None, minlength: SupportsIndex = 0) -> NDArray:
    """How often each integer from 0 occurs, or the sum of its weights."""
    return taking.bincount(asarray(x), weights, minlength)


def nonzero(a: Any) -> tuple[NDArray, ...]:
    """For each axis, the indices of the elements that are not zero, in C order."""
    return nonzeros.nonzero(asarray(a))


def flatnonzero(a: Any) -> NDArray:
    """The positions in the flattened array of the elements that are not zero."""
    return nonzeros.flatnonzero(asarray(a))
