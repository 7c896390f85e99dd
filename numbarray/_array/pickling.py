"""Pickling arrays."""

from __future__ import annotations

from typing import Any

from . import ndarray


def reduce(array: ndarray.NDArray, protocol: Any) -> Any:
    raise TypeError("cannot pickle an NDArray: pickle numbarray.asnumpy(x) instead")
