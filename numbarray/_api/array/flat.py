"""`NDArray.flat`."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._core import convert, storage, views
from ..._core.array import NDArray
from ..._ir.symbols import type_of


def full_index(array: NDArray, position: Any) -> tuple[Any, ...]:
    """The index of the element at a position in C order."""
    if not -array.size <= (place := operator.index(position)) < array.size:
        raise IndexError(f"index {place} is out of bounds for size {array.size}")
    return np.unravel_index(place % array.size, array.shape)


class Flat(convert.Flattened):
    """An array's elements in C order, to iterate over, index or assign to."""

    __slots__ = ()

    def __init__(self, array: NDArray) -> None:
        self.base = array

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[NDArray]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.base.ravel().__array__(dtype, copy)

    def __getitem__(self, key: Any) -> NDArray:
        if isinstance(key, int | np.integer):
            return self.base[full_index(self.base, key)]
        found = self.base.reshape(-1)[key]
        return found.copy() if views.may_overlap(found, self.base) else found

    def __setitem__(self, key: Any, value: Any) -> None:
        storage.prepare_write(self.base)
        if isinstance(key, int | np.integer):
            self.base[full_index(self.base, key)] = value
            return
        if isinstance(key, slice) and type_of(value) not in convert.SCALAR_TYPES:
            value = convert.asarray(value, None, self.base.device).reshape(-1)
        line = self.base.reshape(-1)
        line[key] = value
        if not views.may_overlap(line, self.base):  # The reshape had to copy.
            self.base[...] = line.reshape(self.base.shape)
