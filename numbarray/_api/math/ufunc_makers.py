"""Public functions with a ufunc's options and methods, for the entries of the scalar table."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Protocol, TypedDict, Unpack

import numpy as np

from ..._core.array import NDArray
from ..._fast import fast
from ..._ops import derived, on_host, shortcuts, ufuncs
from ..._planning.elementwise import Casting
from ..._scalar.table import BUILT_IN_ONLY, SPECIAL
from ..._scalar.user import TableEntry, set_equivalent


class Options(TypedDict, total=False):
    dtype: Any
    where: Any
    casting: Casting


class Unary(Protocol):
    at: Callable[..., None]

    def __call__(
        self, x: Any, /, out: NDArray | None = None, **options: Unpack[Options]
    ) -> NDArray: ...


class Binary(Protocol):
    reduce: Callable[..., NDArray]
    accumulate: Callable[..., NDArray]
    reduceat: Callable[..., NDArray]
    outer: Callable[..., NDArray]
    at: Callable[..., None]

    def __call__(
        self, x1: Any, x2: Any, /, out: NDArray | None = None, **options: Unpack[Options]
    ) -> NDArray: ...


_OPTIONS = """`out` receives the result, and keeps its own elements where `where=` is false.
`dtype=` is the result's dtype, and `casting=` the rule for conversions."""


class Method(partial[Any]):
    """A ufunc's method, such as `add.reduce`, which pickles by that name."""

    __module__ = "numbarray"

    def __reduce__(self) -> str:
        return f"{self.args[0]}.{self.func.__name__}"

    def around(self, call: Callable[..., Any]) -> "Method":
        """A method of the same name, whose calls go to `call`."""
        twin = Method(
            wraps(self.func)(lambda _, *given, **named: call(*given, **named)), *self.args
        )
        twin.__doc__ = self.__doc__
        return twin


_METHODS = ufuncs.METHODS | {name: fast()(ufuncs.METHODS[name]) for name in ("outer", "reduce")}


def _or_numpys_method(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def either(name: str, *arguments: Any, **options: Any) -> Any:
        if on_host.are_built_in(arguments):
            return method(name, *arguments, **options)
        return on_host.call_method(name, method.__name__, *arguments, **options)

    return either


# These are plain functions with attributes, since calling an instance of a class takes longer.
def _named(function: Any, name: str, meaning: str, methods: dict[str, Any]) -> Any:
    function.__name__ = function.__qualname__ = name.removeprefix(SPECIAL)
    function.__doc__ = f"{meaning}, for each element.\n\n{_OPTIONS}"
    if name in BUILT_IN_ONLY:
        function = on_host.or_numpys(function)
    set_equivalent(function, TableEntry(name) if name.startswith(SPECIAL) else getattr(np, name))
    for method, own in methods.items():
        bound = Method(_or_numpys_method(own) if name in BUILT_IN_ONLY else own, name)
        bound.__doc__ = bound.func.__doc__
        setattr(function, method, bound)
    return function


def _plain(name: str, short_cut: Callable[[str], Any]) -> Callable[..., NDArray]:
    if name in derived.FUNCTIONS:
        return lambda *operands: ufuncs.call(name, operands)
    return short_cut(name)


def unary(name: str, meaning: str) -> Unary:
    plain = _plain(name, shortcuts.unary)

    @fast(operands=("x",))
    def function(x: Any, /, out: NDArray | None = None, **options: Unpack[Options]) -> NDArray:
        return plain(x) if out is None and not options else ufuncs.call(name, (x,), out, **options)

    return _named(function, name, meaning, ufuncs.UNARY_METHODS)


def binary(name: str, meaning: str) -> Binary:
    plain = _plain(name, shortcuts.binary)

    @fast(operands=("x1", "x2"))
    def function(
        x1: Any, x2: Any, /, out: NDArray | None = None, **options: Unpack[Options]
    ) -> NDArray:
        if out is None and not options:
            return plain(x1, x2)
        return ufuncs.call(name, (x1, x2), out, **options)

    return _named(function, name, meaning, _METHODS)
