"""Loading the engine, and making the callables through which Python reaches it."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

from .._core.array import NDArray
from .._core.trace import traces
from .._ir.layout import LazyLayout, ScalarLayout
from .._runtime import interrupts, kernel_cache, pool
from .._runtime.buffers import BorrowedBuffer
from ..cpu import _loader
from ._engine import structures
from ._engine.structures import Counter, Entry, State
from .arguments import KINDS
from .offsets import find_offsets
from .parameters import Parameters
from .routines import FIRST_PATIENCE, Learner

# From CPython's documentation of types and their members.
_TP_CALL, _TP_DESCR_GET, _TP_MEMBERS = 50, 54, 72
_HAVE_VECTORCALL, _METHOD_DESCRIPTOR = 1 << 11, 1 << 17
_T_OBJECT_EX, _T_PYSSIZET, _READONLY = 16, 19, 1


class _Member(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("offset", ctypes.c_ssize_t),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class _Slot(ctypes.Structure):
    _fields_ = (("slot", ctypes.c_int), ("function", ctypes.c_void_p))


class _Specification(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("basicsize", ctypes.c_int),
        ("itemsize", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.POINTER(_Slot)),
    )


def _keep_for_good(value: Any) -> Any:
    """The engine holds bare addresses, and frees arrays even while the interpreter exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def _entry_type(describe: int) -> Any:
    """A class whose objects are called by vectorcall, and as methods need no bound method."""
    header, objects = object.__basicsize__, (Entry.FUNCTION, Entry.WRAPPER)
    members = [
        _Member(
            x.name.lower().encode(), _T_OBJECT_EX if x in objects else _T_PYSSIZET, header + 8 * x
        )
        for x in Entry
    ]
    members.append(_Member(b"__vectorcalloffset__", _T_PYSSIZET, header, _READONLY))
    table = (_Member * (len(members) + 1))(*members)
    call = ctypes.cast(ctypes.pythonapi.PyVectorcall_Call, ctypes.c_void_p)
    given = (_TP_CALL, call), (_TP_DESCR_GET, describe), (_TP_MEMBERS, ctypes.addressof(table))
    slots = (_Slot * (len(given) + 1))(*[_Slot(*slot) for slot in given])
    flags = _HAVE_VECTORCALL | _METHOD_DESCRIPTOR
    specification = _Specification(b"numbarray._Entry", header + 8 * len(Entry), 0, flags, slots)
    _keep_for_good((members, table, specification))
    from_specification = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)
    make_type = from_specification(("PyType_FromSpec", ctypes.pythonapi))
    return make_type(ctypes.addressof(specification))


def _compile(name: str, symbol: str) -> bytes:
    from ._engine.compiler import compile_function

    return compile_function(name, symbol)


def _key(name: str) -> str:
    fingerprint = _loader.fingerprint(*kernel_cache.ENGINE_SOURCES)
    return kernel_cache.kernel_key(fingerprint, (name, object.__basicsize__))


def _load(name: str) -> int:
    return _loader.load_function(_key(name), partial(_compile, name))


def compile_jobs() -> dict[str, Callable[[], bytes]]:
    keys = {_key(name): name for name in ("dispatch", "finalize", "describe")}
    return {key: partial(_compile, name, _loader.symbol_of(key)) for key, name in keys.items()}


def _words(count: int) -> Any:
    return _keep_for_good((ctypes.c_int64 * count)())


class Engine:
    """Make it in the compiler's thread."""

    def __init__(self, is_eager: bool) -> None:
        assert [name.upper() for name, *_ in pool.Pool._fields_] == list(Counter.__members__)
        self._state = state = _words(max(State) + 1)
        for field, offset in find_offsets().items():
            state[field] = offset
        self._dispatch, self._finalize = _load("dispatch"), _load("finalize")
        self._type = _entry_type(_load("describe"))
        patience = _words(structures.PATIENCE_SLOTS)
        self.learner = Learner(state, patience, 1 if is_eager else FIRST_PATIENCE)
        tables = {
            State.BINDINGS: _words(2 * structures.WAYS * structures.BINDING_SETS),
            State.LAYOUTS: _words(2 * structures.INTERNED_LAYOUTS),
            State.PATIENCE: patience,
            State.ELEMENTS: _words(structures.REUSED_ELEMENTS),
        }
        for name, table in tables.items():
            state[name] = ctypes.addressof(table)
        counters = _keep_for_good(kernel_cache.counters)
        state[State.LAUNCHED] = ctypes.addressof(counters) + type(counters).launched.offset
        objects = {
            State.NONE: None,
            State.TRUE: True,
            State.FALSE: False,
            **{State[kind.__name__.upper()]: kind for kind in (int, float, tuple, list, slice)},
            State.ARRAY: NDArray,
            State.LAZY_LAYOUT: LazyLayout,
            State.SCALAR_LAYOUT: ScalarLayout,
            State.BORROWED_BUFFER: BorrowedBuffer,
            State.KINDS: KINDS,
            State.STRINGS: {},
            State.ROUTINES: self.learner.routines,
            State.TRACES: traces,
            State.OBSERVERS: pool.observers,
            State.LEARNER: partial(partial, self.learner.learn),
            State.TRIM: pool.Pool.trim,
            State.RAISE_LATER: interrupts.raise_later,
        }
        for name, value in objects.items():
            state[name] = id(_keep_for_good(value))

    def _callable(self, vectorcall: int, wrapper: Callable[..., Any]) -> Any:
        entry = _keep_for_good(self._type())
        entry.vectorcall, entry.state = vectorcall, ctypes.addressof(self._state)
        entry.wrapper = wrapper
        return entry

    def entry_point(self, parameters: Parameters, wrapper: Callable[..., Any]) -> Any:
        entry = self._callable(self._dispatch, wrapper)
        entry.function, entry.operands = parameters.function, parameters.operand_bits
        self.learner.parameters[entry] = parameters
        return entry

    def take_over_freeing(self) -> None:
        finalizer: Any = self._callable(self._finalize, lambda buffer: finalizer(buffer))
        pool.PooledBuffer.__del__ = finalizer  # type: ignore[attr-defined]
        pool.PooledBuffer.needs_lease = False
