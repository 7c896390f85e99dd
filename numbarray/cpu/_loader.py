"""Loading kernels into the process, and calling them. With a warm cache, Numba is not imported."""

import ctypes
import struct
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, TypeAlias

import llvmlite.binding as llvm

from .._ir.expression import has_user_operation
from .._runtime import kernel_cache
from .._runtime.compiling import run_compiler
from ._kernels import processor
from ._kernels.specs import CallSpec, Spec

Walker: TypeAlias = "partial[object]"  # Its one bound argument is the table.

METH_FASTCALL = 0x80
_addresses: dict[Spec, int] = {}


@cache
def _engine() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), processor.target_machine())
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))  # Its code frees the very last arrays.
    return engine


@cache
def fingerprint(*more_sources: str) -> bytes:
    return kernel_cache.fingerprint(("cpu/_kernels", *more_sources), (), processor.identity())


def _compile(spec: Spec, symbol: str) -> bytes:
    from ._kernels.compiler import compile_kernel

    return compile_kernel(spec, symbol)


def symbol_of(key: str) -> str:
    return f"numbarray_{key}"


def compile_jobs(specs: Iterable[Spec], seen: set[Any]) -> dict[str, Callable[[], bytes]]:
    jobs: dict[str, Callable[[], bytes]] = {}
    for spec in specs:
        if spec not in seen and spec not in _addresses and not has_user_operation(spec):
            key = kernel_cache.kernel_key(fingerprint(), spec)
            jobs[key] = partial(_compile, spec, symbol_of(key))
        seen.add(spec)
    return jobs


def load_function(key: str, compile_as: Callable[[str], bytes]) -> int:
    """Load or compile the object file that has this key, in the compiler's thread."""
    symbol = symbol_of(key)
    code = kernel_cache.load_or_compile(key, partial(compile_as, symbol))
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(symbol)


def _load(spec: Spec) -> None:
    if spec not in _addresses:
        key = kernel_cache.kernel_key(fingerprint(), spec)
        _addresses[spec] = load_function(key, partial(_compile, spec))


def kernel_address(spec: Spec) -> int:
    """The address of the C function `int64 kernel(int64, int64, int64)` that `spec` describes."""
    if spec not in _addresses:
        run_compiler(partial(_load, spec))
    return _addresses[spec]


class KernelAddress:
    """A word of a command that is a kernel's address. Only reading it compiles the kernel."""

    __slots__ = ("spec",)

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def __index__(self) -> int:
        return kernel_address(self.spec)


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


@cache
def _caller() -> Callable[..., object]:
    """The kernel `call` as a built-in function, which is several times cheaper than ctypes."""
    definition = _MethodDefinition(b"call", kernel_address(CallSpec()), METH_FASTCALL, None)
    # The function points into its definition, so it holds that as its `self`.
    prototype = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    new_function = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    return new_function(ctypes.addressof(definition), definition, None)


def words(values: Iterable[int]) -> bytes:
    items = tuple(values)
    return struct.pack(f"{len(items)}q", *items)


def kernel_at(table: int) -> Walker:
    """As `bound_kernel`, for a table that lies at this address and begins as that one does."""
    return partial(_caller(), table)


def bound_kernel(spec: Spec, table: Iterable[int], release_gil: bool) -> Walker:
    """Return `run(start, stop, *operands)`, which gives the kernel `table` and the operands."""
    return partial(_caller(), words((kernel_address(spec), release_gil, *table)))
