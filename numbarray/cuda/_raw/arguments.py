"""Checking a launch's arguments against the kernel's parameters, and turning them into bytes."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._exchange.cuda_interface import check_supported
from ..._ir.layout import dense_strides
from .signature import Parameter, Signature

_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_EXPECTED = {
    "integer": "an integer",
    "signed": "an integer",
    "float": "a float",
    "pointer": "a CUDA array, None, or an address as a numpy.uint64",
    "struct": "a NumPy scalar or record, a ctypes structure or bytes",
    "untyped": "a number or a NumPy scalar",
    "opaque": "a texture, sampler or surface, which cannot be passed",
}


class CudaArray(NamedTuple):
    """An argument that has given its `__cuda_array_interface__`."""

    interface: dict[str, Any]

    @property
    def address(self) -> int:
        return self.interface["data"][0] or 0


def check_count(kernel: Signature, count: int) -> None:
    if count != len(kernel.parameters):
        listed = ", ".join(parameter.declaration for parameter in kernel.parameters)
        raise TypeError(
            f"{kernel.name}({listed}) takes {len(kernel.parameters)} argument(s), got {count}"
        )


def encode_all(kernel: Signature, values: Sequence[Any]) -> list[bytes]:
    encoded = []
    for position, (parameter, value) in enumerate(zip(kernel.parameters, values, strict=True)):
        try:
            encoded.append(encode(parameter, value))
        except (TypeError, ValueError, OverflowError) as error:
            where = f"argument {position} of {kernel.name} ({parameter.declaration})"
            raise type(error)(f"{where}: {error}") from None
    return encoded


def encode(parameter: Parameter, value: Any) -> bytes:
    if value is None or isinstance(value, CudaArray):
        return _pointer(parameter, value)
    if isinstance(value, np.generic):  # First, because numpy.float64 is a Python float too.
        return _numpy_scalar(parameter, value)
    if isinstance(value, int | float):
        return _python_number(parameter, value)
    if isinstance(value, bytes | ctypes.Structure) and parameter.kind in ("struct", "untyped"):
        return _of_exact_size(parameter, bytes(value), type(value).__name__)
    if hasattr(value, "__array__"):
        raise TypeError(
            f"got a host array ({type(value).__name__}), which the GPU cannot read: move it with "
            "numbarray.asarray(x, device='cuda'), or pass one value with x.item()"
        )
    raise _wrong_kind(parameter, type(value).__name__)


def _wrong_kind(parameter: Parameter, given: str) -> TypeError:
    expected = _EXPECTED[parameter.kind]
    if _may_be_pointer(parameter) and parameter.kind != "pointer":
        expected = f"a CUDA array or {expected}"
    return TypeError(f"expected {expected}, got {given}")


def _may_be_pointer(parameter: Parameter) -> bool:
    return parameter.nbytes == 8 and parameter.kind in ("pointer", "integer", "signed", "untyped")


def _of_exact_size(parameter: Parameter, data: bytes, given: str) -> bytes:
    if len(data) != parameter.nbytes:
        raise TypeError(f"expected {parameter.nbytes} byte(s), got {given} of {len(data)}")
    return data


def _pointer(parameter: Parameter, array: CudaArray | None) -> bytes:
    if not _may_be_pointer(parameter):
        raise _wrong_kind(parameter, "None" if array is None else "an array (an 8-byte pointer)")
    if array is None:
        return bytes(8)
    interface = array.interface
    check_supported(interface)
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if strides is not None and 0 not in shape:
        dense = dense_strides(shape, np.dtype(interface["typestr"]).itemsize)
        if any(n > 1 and a != b for n, a, b in zip(shape, strides, dense, strict=True)):
            raise ValueError(
                f"the array is not C-contiguous (shape {shape}, strides {tuple(strides)}), and a "
                "kernel gets only its address: pass numbarray.ascontiguousarray(x)"
            )
    if array.address % parameter.alignment:
        raise ValueError(f"the array's address is no multiple of {parameter.alignment}")
    return array.address.to_bytes(8, "little")


def _numpy_scalar(parameter: Parameter, value: np.generic) -> bytes:
    kinds = {
        **{"integer": "biu", "signed": "biu", "pointer": "u", "float": "f", "opaque": ""},
        **dict.fromkeys(("struct", "untyped"), "biufcV"),
    }[parameter.kind]
    given = f"a NumPy {value.dtype}"
    # bfloat16's kind is "V", which keeps it from a parameter that is declared .f16.
    if value.dtype.kind not in kinds or value.dtype.hasobject:
        raise _wrong_kind(parameter, given)
    data = _of_exact_size(parameter, np.asarray(value).tobytes(), given)
    return _integer(parameter, int(value.item())) if parameter.kind == "signed" else data


def _python_number(parameter: Parameter, value: int | float) -> bytes:
    """Where no type is declared, the number's own type is all there is to go by."""
    if isinstance(value, int) and parameter.kind in ("integer", "signed", "untyped"):
        return _integer(parameter, value)
    if parameter.kind not in ("float", "untyped"):
        raise _wrong_kind(parameter, f"the {type(value).__name__} {value!r}")
    if parameter.kind == "untyped" and parameter.nbytes < 4:
        raise TypeError(f"the float {value!r} could be of several formats: pass a NumPy scalar")
    try:
        return struct.pack(_FLOAT_FORMATS[parameter.nbytes], float(value))
    except OverflowError:
        raise OverflowError(f"{value!r} does not fit a {8 * parameter.nbytes}-bit float") from None


def _integer(parameter: Parameter, value: int) -> bytes:
    bits = 8 * parameter.nbytes
    low, high = -(2 ** (bits - 1)), 2 ** (bits - (parameter.kind == "signed")) - 1
    if not low <= value <= high:
        raise OverflowError(f"{value} does not fit {bits} bits, which hold {low} to {high}")
    return (value % 2**bits).to_bytes(parameter.nbytes, "little")
