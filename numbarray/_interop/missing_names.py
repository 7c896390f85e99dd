"""NumPy's functions that have no counterpart here, under this package's name.

They are found on request, and never stored, so `dir` and `import *` give only our own names.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

from .._ir import dtypes
from .numpy_functions import through_numpy

# These hold no array, so NumPy's own serve as they are.
_SHARED = frozenset(
    ["False_", "True_", "dtypes", "euler_gamma", "exceptions", "little_endian", "ndenumerate"]
)
# These describe NumPy itself, or make only arrays of a kind that is not supported here.
_WITHHELD = frozenset(
    [
        *("get_include", "info", "show_config", "show_runtime", "test"),
        *("asmatrix", "bmat", "busday_offset", "frompyfunc", "nested_iters"),
    ]
)
_UFUNC_METHODS = frozenset(["accumulate", "outer", "reduce", "reduceat"])


def _hosted(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(function, updated=())
    def hosted(*arguments: Any, **options: Any) -> Any:
        return through_numpy(function, arguments, options, name)

    return hosted


class _Ufunc:
    """One of NumPy's ufuncs, which gives our arrays whatever it is given."""

    def __new__(cls, name: str) -> Any:
        """An older pickle may name one that is ours by now."""
        return vars(sys.modules["numbarray"]).get(name) or super().__new__(cls)

    def __init__(self, name: str) -> None:
        self.__name__, self.__doc__ = name, getattr(np, name).__doc__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return through_numpy(
            getattr(np, self.__name__), arguments, options, f"numpy.{self.__name__}"
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(getattr(np, self.__name__), name)
        if name == "at":  # NumPy's own dispatch reaches our check that the array may be written.
            return found
        return _hosted(found, f"numpy.{self.__name__}.{name}") if name in _UFUNC_METHODS else found

    def __reduce__(self) -> tuple[Any, ...]:
        return _Ufunc, (self.__name__,)


@cache
def _stand_in(name: str) -> Any:
    """What serves for a public name of NumPy, or None."""
    # Submodules are not in `vars` until they are first used, and none is imported only to look.
    found = getattr(np, name) if name in _SHARED else vars(np).get(name)
    if name in _SHARED:
        return found
    if isinstance(found, np.ufunc):
        return _Ufunc(name)
    if isinstance(found, type):
        is_number = issubclass(found, np.number)
        return found if is_number and np.dtype(found) in dtypes.SUPPORTED else None
    if not callable(found) or name in _WITHHELD:
        return None
    function = _hosted(found, f"numpy.{name}")
    function.__module__, function.__qualname__ = "numbarray", name  # So that it pickles.
    return function


def module_attribute(name: str) -> Any:
    is_numpys = name in np.__all__ and not name.startswith("_")
    if is_numpys and (found := _stand_in(name)) is not None:
        return found
    hint = f": use numpy.{name}" if is_numpys else ""
    raise AttributeError(f"module 'numbarray' has no attribute {name!r}{hint}")
