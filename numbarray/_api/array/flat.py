"""`NDArray.flat`."""

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..._core import convert, execute, storage, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.layout import reshaped
from ..._ir.symbols import type_of
from ..._ops import gathering, indexing, nonzeros
from ..manipulation.rearranging import resize


def full_index(array: NDArray, position: Any) -> tuple[Any, ...]:
    """The index of the element at a position in C order."""
    if not -array.size <= (place := operator.index(position)) < array.size:
        raise IndexError(f"index {place} is out of bounds for size {array.size}")
    return np.unravel_index(place % array.size, array.shape)


def _comparison(compare: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: compare(self.base.ravel(), other)


class Flat(convert.Flattened):
    """An iterator over an array's elements in C order, which can be indexed and assigned to."""

    __slots__ = ("index",)
    index: int

    def __new__(cls, *_: Any) -> Self:
        self = super().__new__(cls)
        self.index = 0  # An older pickle lacks it.
        return self

    def __init__(self, array: NDArray) -> None:
        self.base = array

    @property
    def coords(self) -> tuple[int, ...]:
        """The full index of the next element."""
        if self.index >= len(self):
            return (*self.base.shape[:1], *[0] * (self.base.ndim - 1))
        return tuple(map(int, full_index(self.base, self.index)))

    def copy(self, /) -> NDArray:
        """The elements as a new vector."""
        return self.base.flatten()

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> NDArray:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __array__(self, /, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.base.ravel().__array__(dtype, copy)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def _locate(self, key: Any) -> tuple[NDArray, Any]:
        """An array over the same memory, and the key that selects the same elements in it."""
        array = self.base
        key = key[0] if isinstance(key, tuple) and len(key) == 1 else key
        if key is None or (isinstance(key, tuple) and key):
            raise IndexError(f"a flat iterator takes one index, got {key!r}")
        if key is Ellipsis or isinstance(key, tuple):
            key = slice(None)
        if line := reshaped(array._layout, (array.size,)):
            return storage.view(array, line), key
        if isinstance(key, slice):
            span = range(array.size)[key]
            positions = execute.iota(len(span), dtypes.INT64, array.device) * span.step + span.start
        elif not indexing.is_array(key):
            return array, full_index(array, key)
        elif (positions := gathering.as_index_array(key, array.device)).dtype == dtypes.BOOL:
            if positions.shape != (array.size,):
                raise IndexError(f"a mask of shape {positions.shape} for {array.size} elements")
            positions = nonzeros.flatnonzero(positions)
        else:
            gathering.start_check(positions, 0, array.size)()
            positions = positions.astype(dtypes.INT64) % array.size
        return array, nonzeros.coordinates(positions, array.shape)

    def __getitem__(self, key: Any) -> NDArray:
        if isinstance(key, slice) and 8 * len(range(len(self))[key]) > len(self):
            array, where = self.base.reshape(-1), key  # A copy is quicker than so many positions.
        else:
            array, where = self._locate(key)
        found = array[where]
        return found.copy() if views.may_overlap(found, self.base) else found

    def __setitem__(self, key: Any, value: Any) -> None:
        """Values that are too few are used again, and those that are too many are left."""
        layout = storage.prepare_write(self.base)
        if type_of(value) not in convert.SCALAR_TYPES:
            value = convert.on_device(value, layout.dtype, layout.device)
        is_whole = key is Ellipsis or (isinstance(key, slice) and key == slice(None))
        array, where = (self.base, ...) if is_whole else self._locate(key)
        if isinstance(value, NDArray) and value.ndim:
            shape = array[where].shape
            if not shape and value.size != 1 and not is_whole:
                raise ValueError(f"cannot assign shape {value.shape} to one element")
            if not value.size:
                return
            value = value.reshape(shape) if value.size == np.prod(shape) else resize(value, shape)
        array[where] = value
