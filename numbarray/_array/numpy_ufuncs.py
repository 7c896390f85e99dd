"""NumPy's ufuncs on our arrays, which includes `numpy_array + x` and `numpy_array += x`."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from .._logic import dtypes
from .._runtime.device import as_device
from .._scalar.table import OPERATIONS
from . import convert, elementwise, matmul, ndarray, storage, transfer

_NAMES = {getattr(np, operation.numpy_name): name for name, operation in OPERATIONS.items()}


class HostFallbackWarning(UserWarning):
    """An operation has no kernel for a GPU, so its operands were copied to the host and back."""

    __module__ = "numbarray"


def apply_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    if any(map(elementwise.defers_to, (*inputs, *filter(_is_given, options.get("out", ()))))):
        return NotImplemented
    is_matmul = ufunc is np.matmul and options.keys() <= {"out"}
    is_ours = ufunc in _NAMES and options.keys() <= {"out", "dtype"}
    if method != "__call__" or not (is_ours or is_matmul):
        return _on_host(ufunc, method, inputs, options)
    (given,) = options.get("out", (None,))
    out = given
    if isinstance(given, np.ndarray):
        out = convert.asarray(given, device=as_device("cpu"), copy=False)
    if is_matmul:
        result = matmul.matmul(inputs[0], inputs[1], out)
    else:
        dtype = None if options.get("dtype") is None else dtypes.as_dtype(options["dtype"])
        result = elementwise.apply(_NAMES[ufunc], inputs, out, dtype)
    return result if given is None else given


def _is_given(value: Any) -> bool:
    return value is not None


def _on_host(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Let NumPy compute what has no kernel here, and return our arrays."""
    outs = options.get("out", ())
    everything = [*inputs, *outs, options.get("where")]
    arrays = {id(x): x for x in everything if isinstance(x, ndarray.NDArray)}
    device, *others = sorted({x.device for x in arrays.values()}, key=lambda name: name == "cpu")
    if others and any(x.ndim for x in arrays.values() if x.device is not device):
        raise storage.device_mismatch(device, others[0])
    written = [x for x in (inputs[:1] if method == "at" else outs) if id(x) in arrays]
    for array in written:
        storage.prepare_write(array)
    if device.type != "cpu":
        name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
        warnings.warn(f"numpy.{name} runs on the host, not on {device}", HostFallbackWarning, 4)

    hosts = {key: transfer.to_numpy(array) for key, array in arrays.items()}
    options = {name: hosts.get(id(value), value) for name, value in options.items()}
    if outs:
        options["out"] = tuple(hosts.get(id(x), x) for x in outs)
    answer = getattr(ufunc, method)(*(hosts.get(id(x), x) for x in inputs), **options)
    for array in written:
        if array.device.type != "cpu":
            array[...] = hosts[id(array)]
    if answer is None:
        return None
    answers = answer if isinstance(answer, tuple) else (answer,)
    results = tuple(
        convert.asarray(value, device=device) if out is None else out
        for value, out in zip(answers, outs or [None] * len(answers), strict=True)
    )
    return results if isinstance(answer, tuple) else results[0]
