"""Assertions about arrays, under the names of `numpy.testing`."""

import typing as _typing

import numpy as _numpy

from ._api.logic.assertions import (
    assert_allclose,
    assert_almost_equal,
    assert_array_almost_equal,
    assert_array_equal,
    assert_array_less,
    assert_equal,
)
from ._interop import missing_names as _missing_names

__all__ = [
    "assert_allclose", "assert_almost_equal", "assert_array_almost_equal", "assert_array_equal",
    "assert_array_less", "assert_equal",
]  # fmt: skip


def __getattr__(name: str) -> _typing.Any:
    """The rest of NumPy's module."""
    if name.startswith("_") or name not in _numpy.testing.__all__:
        raise AttributeError(f"module 'numbarray.testing' has no attribute {name!r}")
    found = getattr(_numpy.testing, name)
    compares = name.startswith(("assert_array", "assert_approx"))
    return _missing_names.hosted(found, f"numpy.testing.{name}") if compares else found
