"""Functions that do not become methods, as NumPy's ufuncs and other compiled functions do not.

So `activation = np.tanh` in the body of a class works with the import swapped.
"""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Self

from .._fast import entry_points
from .._scalar.user import compiled_as


class Unbound:
    """Each has a class of its own, whose `__call__` is its function, so a call adds no frame."""

    __name__: str
    __qualname__: str

    def __get__(self, instance: Any, owner: type | None = None) -> Self:
        return self

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return f"<function {self.__qualname__}>"


def _set_call(kind: Any, function: Callable[..., Any]) -> None:
    kind.__call__ = staticmethod(function)


def unbound(function: Callable[..., Any]) -> Any:
    kind = type(function.__name__, (Unbound,), {})
    _set_call(kind, function)
    entry_points.when_loaded(function, partial(_set_call, kind))
    result = update_wrapper(kind(), function)
    if (scalar := compiled_as(function)) is not function:
        vars(result)["py_func"] = scalar  # A vectorized function that names it compiles this.
    return result
