"""Functions under the names that they have in `numpy.lib`."""

import typing as _typing

import numpy as _numpy

from . import stride_tricks

__all__ = ["stride_tricks"]


def __getattr__(name: str) -> _typing.Any:
    if name not in _numpy.lib.__all__:
        raise AttributeError(f"module 'numbarray.lib' has no attribute {name!r}")
    return getattr(_numpy.lib, name)
