"""Atomic accesses, spin-waits and locks for the thread pool."""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..._codegen.lowering import call_external
from . import processor
from .memory import I32, I64, WORD
from .target import inlined, kernel

PAUSES_PER_ROUND = 32  # A microsecond or two.
ROUNDS_BEFORE_YIELD = 16  # Rounds of waiting before the core is offered to other threads.
ROUNDS_BETWEEN_NAPS = 1024
NAP_MICROSECONDS = 20

_yield_core = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)
_new_lock = types.ExternalFunction("PyThread_allocate_lock", WORD())
_free_lock = types.ExternalFunction("PyThread_free_lock", types.void(WORD))
release_lock = types.ExternalFunction("PyThread_release_lock", types.void(WORD))
_acquire_lock = types.ExternalFunction(
    "PyThread_acquire_lock_timed", types.int32(WORD, WORD, types.int32)
)


def _word(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, I64.as_pointer())


@intrinsic
def atomic_load(_: Any, address: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_word(builder, arguments[0]), "seq_cst", 8)

    return WORD(WORD), lower


@intrinsic
def publish(_: Any, address: Any, value: Any) -> Any:
    """Store a word. A thread that loads it also sees all that this one wrote before."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store_atomic(arguments[1], _word(builder, arguments[0]), "release", 8)
        return context.get_dummy_value()

    return types.void(WORD, WORD), lower


@intrinsic
def fence(_: Any) -> Any:
    """Keep later loads from overtaking earlier stores."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.fence("seq_cst")
        return context.get_dummy_value()

    return types.void(), lower


@intrinsic
def increment(_: Any, address: Any) -> Any:
    """Add one to a word, and return what it held."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", _word(builder, arguments[0]), I64(1), "seq_cst")

    return WORD(WORD), lower


@intrinsic
def replace(_: Any, address: Any, old: Any, new: Any) -> Any:
    """Store `new` only if the word holds `old`, and return whether it did."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        outcome = builder.cmpxchg(_word(builder, arguments[0]), *arguments[1:], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(WORD, WORD, WORD), lower


@intrinsic
def _pause(_: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if processor.is_arm():
            call_external(builder, "llvm.aarch64.isb", ir.VoidType(), [I32(15)])
        elif processor.identity()[0].startswith("x86"):
            call_external(builder, "llvm.x86.sse2.pause", ir.VoidType(), [])
        return context.get_dummy_value()

    return types.void(), lower


@inlined
def watch(address: int, value: int, rounds: int) -> bool:
    """Spin until a word holds `value`, or for so many rounds, and return whether it does."""
    for done in range(rounds):
        for _ in range(PAUSES_PER_ROUND):
            if atomic_load(address) == value:
                return True
            _pause()
        if done >= ROUNDS_BEFORE_YIELD:
            _yield_core()
    return False


@inlined
def new_held_lock() -> int:
    """One of Python's own locks, which need no GIL and exist on every system. 0 if none is left."""
    lock = _new_lock()
    if lock:
        _acquire_lock(lock, 0, 0)
    return lock


@inlined
def sleep_on(lock: int, microseconds: int) -> None:
    """Block until another thread releases the lock, or for a time if that is not negative."""
    _acquire_lock(lock, microseconds, 0)


@kernel
def wait_for(address: int, value: int) -> None:
    """Wait for a word that another thread is already on its way to setting."""
    while not watch(address, value, ROUNDS_BETWEEN_NAPS):
        # Yielding does not make way for a thread of lower priority, but sleeping does.
        lock = new_held_lock()
        if lock:
            sleep_on(lock, NAP_MICROSECONDS)
            release_lock(lock)
            _free_lock(lock)
