"""NumPy's and SciPy's ufuncs on our arrays, which includes `numpy_array + x` and `+= x`."""

from collections.abc import Callable, Set
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .._api.math import float_parts, products
from .._core import convert, storage
from .._core.array import NDArray
from .._ir.errors import UnsupportedError
from .._ops import deferring, derived, on_host, ufuncs
from .._runtime.device import as_device
from .._scalar.table import BUILT_IN_ONLY, NAMES_BY_UFUNC, name_of_scipys

_NAMES = NAMES_BY_UFUNC | {getattr(np, name): name for name in derived.FUNCTIONS}
_NAMES |= {np.radians: "deg2rad", np.degrees: "rad2deg"}
_COMPOUND = {getattr(np, name): getattr(float_parts, name) for name in float_parts.__all__}
_COMPOUND |= {np.matvec: products.matvec, np.vecmat: products.vecmat}
# The options that each method takes here, besides `out`.
_OPTIONS = {
    "__call__": {"dtype", "where", "casting", "order", "subok"},
    "outer": {"dtype", "where", "casting"},
    "reduce": {"axis", "dtype", "keepdims", "initial", "where"},
    "accumulate": {"axis", "dtype"},
    "reduceat": {"axis", "dtype"},
    "at": set(),
}


def apply_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    operands = (*inputs, *filter(_is_given, options.get("out", ())))
    if any(map(deferring.is_left_to, operands)):
        return NotImplemented
    if not any(map(deferring.needs_numpy, operands)):
        with suppress(UnsupportedError):
            return _on_device(ufunc, method, inputs, options)
    return _on_host(ufunc, method, inputs, options)


def _on_device(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    if ufunc in _COMPOUND and method == "__call__":
        return _COMPOUND[ufunc](*inputs, **options)
    worker = _worker(ufunc, method, inputs, options.keys())
    if worker is None:
        raise UnsupportedError(f"{ufunc.__name__} has no kernel for this call")
    (given,) = options.get("out", (None,))
    if given is None:
        return worker(*inputs, **options)
    is_numpy = isinstance(given, np.ndarray)
    devices = {x.device for x in inputs if isinstance(x, NDArray) and x.device.type != "cpu"}
    if is_numpy and as_device(None) in devices:
        raise UnsupportedError("the result must go to the host")
    out = convert.asarray(given, device=as_device("cpu"), copy=False) if is_numpy else given
    worker(*inputs, **options | {"out": out})
    return given


def _worker(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], given: Set[str]
) -> Callable[..., Any] | None:
    """The function of ours that takes the call's inputs and options, if there is one."""
    options = given - {"out"}
    if ufunc is np.matmul:
        return products.matmul if method == "__call__" and options <= {"dtype"} else None
    if ufunc is np.vecdot:
        return products.vecdot if method == "__call__" and options <= {"axis"} else None
    if ufunc is np.divmod and method == "__call__" and not given:
        return lambda *operands: tuple(
            ufuncs.call(x, operands) for x in ("floor_divide", "remainder")
        )
    name = _NAMES.get(ufunc) or name_of_scipys(ufunc)
    if name is None or method not in _OPTIONS or not options <= _OPTIONS[method]:
        return None
    if (name in BUILT_IN_ONLY or ufunc not in _NAMES) and not on_host.are_built_in(inputs):
        return None
    if method == "__call__":
        return lambda *operands, **named: ufuncs.call(name, operands, **named)
    if method == "at" and not isinstance(inputs[0], NDArray):
        return None
    return partial((ufuncs.METHODS if ufunc.nin == 2 else ufuncs.UNARY_METHODS)[method], name)


def _is_given(value: Any) -> bool:
    return value is not None


def _on_host(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Let NumPy compute what has no kernel here, and return our arrays."""
    outs = options.get("out", ())
    written = [x for x in (inputs[:1] if method == "at" else outs) if isinstance(x, NDArray)]
    for array in written:
        storage.prepare_write(array)
    # The ufunc may be SciPy's, or the user's own.
    module = "numpy." if vars(np).get(ufunc.__name__) is ufunc else ""
    name = module + ufunc.__name__ + ("" if method == "__call__" else f".{method}")
    answer = on_host.call(name, getattr(ufunc, method), inputs, options, may_write=bool(written))
    if not outs:
        return answer
    if len(outs) == 1:
        return outs[0]
    return tuple(new if out is None else out for new, out in zip(answer, outs, strict=True))
