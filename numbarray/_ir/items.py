"""Item functions: code that runs once for each item of a batch, such as one small matrix."""

from typing import Any, NamedTuple

import numpy as np

from .dtypes import DType

WORDS = 7  # The fewest integers that an item function is given.


class ItemFunction(NamedTuple):
    """One of `_codegen/items`, with all that is compiled into it."""

    name: str
    dtype: DType
    option: Any = None
    extents: tuple[int, ...] | None = None  # The first three words, if they are compiled in.


class Interpolation(NamedTuple):
    """The option of the item function "interpolate"."""

    source: DType
    rank: int
    order: int
    blends: bool  # Whether some taps may be the constant.
    # Where a result's coordinates come from: an array of this dtype, an affine map from so many
    # indices, or if None, `(index + a) * b + c` for each axis.
    mapping: DType | int | None
    index: Any = np.int64  # The type of positions and offsets.
