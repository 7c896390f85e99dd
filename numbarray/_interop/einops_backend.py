"""Our arrays in einops, which finds its backends among the subclasses of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from einops._backends import AbstractBackend

from .._api.creation.basic import asarray, asnumpy
from .._api.manipulation.joining import concat, stack
from .._api.manipulation.rearranging import tile
from .._api.manipulation.shapes import expand_dims
from .._api.math.products import einsum
from .._core.array import NDArray
from .._ir import dtypes


class NumbarrayBackend(AbstractBackend):
    """The base class reshapes, transposes and reduces through the array's own methods."""

    framework_name = "numbarray"

    def is_appropriate_type(self, tensor: Any) -> bool:
        return isinstance(tensor, NDArray)

    def is_float_type(self, x: NDArray) -> bool:
        return dtypes.kind(x.dtype) == "f"

    def from_numpy(self, x: np.ndarray) -> NDArray:
        return asarray(x)

    def to_numpy(self, x: NDArray) -> np.ndarray:
        return asnumpy(x)

    def stack_on_zeroth_dimension(self, tensors: Sequence[NDArray]) -> NDArray:
        return stack(tensors)

    def concat(self, tensors: Sequence[NDArray], axis: int) -> NDArray:
        return concat(tensors, axis=axis)

    def add_axis(self, x: NDArray, new_position: int) -> NDArray:
        return expand_dims(x, new_position)

    def tile(self, x: NDArray, repeats: Sequence[int]) -> NDArray:
        return tile(x, repeats)

    def einsum(self, pattern: str, *x: NDArray) -> NDArray:
        return einsum(pattern, *x)
