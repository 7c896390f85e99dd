"""Checking the shapes and axes that users pass, and broadcasting."""

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

from .errors import UnsupportedError
from .symbols import as_index, larger, memoized

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
AxesLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None

MAX_DIMENSIONS = 32
MAX_BYTES = 2**63 - 1


class NotIntegersError(UnsupportedError):
    """A shape, an axis or a shift is no integer. Of these, NumPy takes only such a shift."""


def as_integer(value: Any, refusal: type[UnsupportedError] = UnsupportedError) -> int:
    """Some of NumPy's functions take more than integers, such as the float in `roll(x, 2.0)`."""
    try:
        return operator.index(value)
    except TypeError as error:
        raise refusal(str(error)) from None


def integers(values: Any) -> tuple[int, ...]:
    """Read one integer, or a sequence of them, as a tuple of Python ints."""
    is_sequence = isinstance(values, (tuple, list, range)) or getattr(values, "ndim", 0) == 1
    try:
        return tuple(map(as_index, values)) if is_sequence else (as_index(values),)
    except TypeError as error:  # As in `as_integer`, which would be a call for each.
        raise NotIntegersError(str(error)) from None


def as_shape(shape: ShapeLike) -> Shape:
    extents = integers(shape)
    if any(extent < 0 for extent in extents):
        raise ValueError(f"negative dimensions are not allowed, got shape {extents}")
    return extents


@memoized(1024)
def long_axes(shape: Shape) -> tuple[int, ...]:
    return tuple([axis for axis, extent in enumerate(shape) if extent != 1])


def check_dimensions(ndim: int) -> None:
    if ndim > MAX_DIMENSIONS:
        raise ValueError(f"an array has at most {MAX_DIMENSIONS} dimensions, got {ndim}")


def check_size(shape: Shape, itemsize: int) -> None:
    """Every layout passes this. Call it earlier only if something else is allocated first."""
    check_dimensions(len(shape))
    if math.prod([larger(extent, 1) for extent in shape]) * itemsize > MAX_BYTES:
        raise ValueError(f"array is too big: shape {shape} overflows a 64-bit count of bytes")


def as_axis(axis: SupportsIndex, ndim: int) -> int:
    index = axis if type(axis) is int else as_integer(axis, NotIntegersError)
    if not -ndim <= index < ndim:
        raise AxisError(index, ndim)
    return index % ndim


def as_axes(axes: AxesLike, ndim: int) -> tuple[int, ...]:
    """Non-negative, distinct axes in the order given; None means all of them."""
    if axes is None:
        return tuple(range(ndim))
    given = integers(axes)
    found = tuple([as_axis(axis, ndim) for axis in given])
    if len(set(found)) < len(found):
        raise ValueError(f"repeated axis in {given}")
    return found


def broadcast_shapes(*shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " ".join(map(str, shapes))
                raise ValueError(f"operands could not be broadcast together with shapes {listed}")
    return tuple(result)


@memoized(1024)
def resolve_unknown(shape: Shape, size: int) -> Shape:
    """Fill in a reshape's -1, and check that the new shape holds `size` elements."""
    unknown = shape.count(-1)
    if unknown > 1:
        raise ValueError(f"can only specify one unknown dimension, got shape {shape}")
    known = math.prod(extent for extent in shape if extent != -1)
    fits = known > 0 and size % known == 0 if unknown else known == size
    if not fits or any(extent < -1 for extent in shape):
        raise ValueError(f"cannot reshape array of size {size} into shape {shape}")
    return tuple(size // known if extent == -1 else extent for extent in shape)
