"""Everything about an array but its address, and the views that only change that."""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from .dtypes import DType
from .shapes import Shape, as_axis, check_size
from .symbols import Symbol, larger, memoized, smaller

Strides: TypeAlias = tuple[int, ...]

MEMO_SIZE = 4096  # Entries in each table of memoised layouts or plans.


class Layout:
    """Shape, byte strides, dtype and device. Get one from `strided` or `dense`.

    Layouts are interned and hash by identity, which makes them the cheapest key for a plan.
    Two equal layouts can still be two objects, so identity is never used as equality.
    """

    __slots__ = (
        *("shape", "strides", "dtype", "device", "size", "nbytes"),
        *("low", "high", "c_contiguous", "f_contiguous"),
    )

    def __init__(self, shape: Shape, strides: Strides, dtype: DType, device: Any) -> None:
        self.shape, self.strides, self.dtype, self.device = shape, strides, dtype, device
        self._count()
        self._find_bounds()
        self._find_order()

    def _count(self) -> None:
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize

    def _find_bounds(self) -> None:
        """The bytes touched are [address + low, address + high)."""
        low = high = 0
        if self.size:
            high = self.dtype.itemsize
            for extent, stride in zip(self.shape, self.strides, strict=True):
                below = smaller(reach := (extent - 1) * stride, 0)
                low, high = low + below, high + reach - below
        self.low, self.high = low, high

    def _find_order(self) -> None:
        pairs = zip(self.shape, self.strides, strict=True) if self.size else ()
        axes = [axis for axis in pairs if axis[0] > 1]
        self.c_contiguous = _is_gapless(axes[::-1], self.dtype.itemsize)
        self.f_contiguous = _is_gapless(axes, self.dtype.itemsize)

    def view(self, shape: Shape, strides: Strides) -> "Layout":
        return strided(shape, strides, self.dtype, self.device)


class ScalarLayout(Layout):
    """That of a 0-d result where NumPy gives a scalar, which `+=` replaces rather than changes."""

    __slots__ = ()


class LazyLayout(Layout):
    """One that works out the rest when it is asked. The fast path and its dry runs make these."""

    __slots__ = ()

    def __init__(self, shape: Shape, strides: Strides, dtype: DType, device: Any) -> None:
        self.shape, self.strides, self.dtype, self.device = shape, strides, dtype, device

    def __getattr__(self, name: str) -> Any:
        if name not in _FINDERS:
            raise AttributeError(name)
        _FINDERS[name](self)
        return getattr(self, name)


_FINDERS = {
    **dict.fromkeys(("size", "nbytes"), Layout._count),
    **dict.fromkeys(("low", "high"), Layout._find_bounds),
    **dict.fromkeys(("c_contiguous", "f_contiguous"), Layout._find_order),
}


def _is_gapless(fastest_first: list[tuple[int, int]], step: int) -> bool:
    for extent, stride in fastest_first:
        if stride != step:
            return False
        step *= extent
    return True


@memoized(MEMO_SIZE)
def strided(shape: Shape, strides: Strides, dtype: DType, device: Any) -> Layout:
    check_size(shape, dtype.itemsize)
    is_symbolic = Symbol in map(type, shape + strides)
    return (LazyLayout if is_symbolic else Layout)(shape, strides, dtype, device)


def are_equal(a: Layout, b: Layout) -> bool:
    """For two layouts of one device."""
    return a is b or (a.dtype == b.dtype and a.shape == b.shape and a.strides == b.strides)


def offset_of(index: Sequence[int], strides: Sequence[int]) -> int:
    return sum(map(operator.mul, index, strides))


def dense_strides(shape: Shape, itemsize: int, order: Sequence[int] | None = None) -> Strides:
    """Strides without gaps; `order` lists the axes from slowest to fastest, and defaults to C."""
    strides = [0] * len(shape)
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = itemsize
        itemsize *= larger(shape[axis], 1)
    return tuple(strides)


@memoized(MEMO_SIZE)
def dense(shape: Shape, dtype: DType, device: Any, order: tuple[int, ...] | None = None) -> Layout:
    return strided(shape, dense_strides(shape, dtype.itemsize, order), dtype, device)


@memoized(MEMO_SIZE)
def of_result(
    shape: Shape, dtype: DType, device: Any, order: tuple[int, ...] | None = None
) -> Layout:
    """As `dense`, for what an operation has computed."""
    return dense(shape, dtype, device, order) if shape else ScalarLayout((), (), dtype, device)


def memory_order(shape: Shape, operands: Sequence[Strides]) -> tuple[int, ...]:
    """The axes from slowest to fastest, as the operands lie in memory (NumPy's order "K").

    An axis moves inwards only if no operand objects, so conflicts keep C order. Broadcast axes
    and axes of one element have no say.
    """
    fastest_first: list[int] = []
    for axis in reversed(range(len(shape))):
        place = len(fastest_first)
        for position in reversed(range(place) if shape[axis] > 1 else ()):
            other = fastest_first[position]
            votes = [
                abs(strides[axis]) < abs(strides[other])
                for strides in operands
                if strides[axis] and strides[other] and shape[other] > 1
            ]
            if not all(votes):
                break
            if votes:
                place = position
        fastest_first.insert(place, axis)
    return tuple(reversed(fastest_first))


def as_order(order: str | None, default: str, allowed: str = "CFAK") -> str:
    """One of NumPy's letters for an order, which a user may give in either case."""
    if order is None:
        return default
    if not isinstance(order, str):
        raise TypeError(f"order must be a letter, got {order!r}")
    if len(order) != 1 or order.upper() not in allowed:
        raise ValueError(f"order must be one of {', '.join(map(repr, allowed))}, got {order!r}")
    return order.upper()


def named_order(order: str, like: Layout) -> tuple[int, ...]:
    """Turn one of NumPy's letters for an order into axes from slowest to fastest."""
    axes = tuple(range(len(like.shape)))
    order = as_order(order, "K")
    if order == "C" or (order != "F" and like.c_contiguous):
        return axes
    if order == "F" or like.f_contiguous:
        return axes[::-1]
    return axes if order == "A" else memory_order(like.shape, [like.strides])


def broadcast_strides(layout: Layout, shape: Shape) -> Strides:
    if layout.shape == shape and 1 not in shape:
        return layout.strides
    added = len(shape) - len(layout.shape)
    if added < 0 or any(old not in (1, shape[i]) for i, old in enumerate(layout.shape, added)):
        raise ValueError(f"could not broadcast an array of shape {layout.shape} to shape {shape}")
    kept = zip(layout.shape, layout.strides, strict=True)
    return (0,) * added + tuple([0 if extent == 1 else stride for extent, stride in kept])


@lru_cache(MEMO_SIZE)
def permuted(layout: Layout, axes: tuple[int, ...]) -> Layout:
    return layout.view(
        tuple([layout.shape[axis] for axis in axes]), tuple([layout.strides[axis] for axis in axes])
    )


@lru_cache(MEMO_SIZE)
def swapped(layout: Layout, first: int, second: int) -> Layout:
    order = list(range(len(layout.shape)))
    a, b = as_axis(first, len(order)), as_axis(second, len(order))
    order[a], order[b] = b, a
    return permuted(layout, tuple(order))


@memoized(MEMO_SIZE)
def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements, in C order, under a shape of the same size; None if that needs a copy."""
    if layout.c_contiguous:
        return dense(shape, layout.dtype, layout.device)
    old = [axis for axis in zip(layout.shape, layout.strides, strict=True) if axis[0] > 1]
    strides = []
    # New axes are cut, fastest first, from a run of `left` elements that lie `step` bytes apart.
    left, step = 1, layout.dtype.itemsize
    for extent in reversed(shape):
        while left % extent:
            old_extent, old_stride = old.pop()
            if left == 1:
                step = old_stride
            elif old_stride != left * step:
                return None
            left *= old_extent
        strides.append(step)
        left, step = left // extent, step * extent
    return layout.view(shape, tuple(reversed(strides)))
