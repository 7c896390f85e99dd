"""Binding routines to layouts, running bindings, and the table that keeps the recent ones."""

from typing import Any

from ...cpu._kernels.memory import words_at
from ...cpu._kernels.target import inlined, kernel
from . import capi
from .capi import DONE, MISS
from .interpreter import interpret
from .keys import is_array
from .objects import slot_of
from .structures import BINDING_SETS, FIRST_REGISTER, KEY, WAYS, Binding, Routine, State


@inlined
def _set_of(state: Any, digest: int) -> Any:
    return words_at(state[State.BINDINGS.value] + 16 * WAYS * slot_of(digest, BINDING_SETS))


@inlined
def _register(frame: Any, number: int) -> int:
    return capi.address_of(frame) + 8 * number


@inlined
def _run(state: Any, frame: Any, address: int) -> int:
    """Run a routine whose binding's registers are in the frame."""
    routine = words_at(address)
    result = interpret(state, frame, address + routine[Routine.RUN_CODE.value])
    first = FIRST_REGISTER + routine[Routine.BOUND_OBJECTS.value]
    for register in range(first, first + routine[Routine.RUN_OBJECTS.value]):
        capi.decref(frame[register])
    if result > DONE:
        words_at(state[State.LAUNCHED.value])[0] += routine[Routine.LAUNCHES.value]
    return result


@inlined
def _has_key(binding: Any, frame: Any, count: int) -> bool:
    if binding[Binding.KEY_WORDS.value] != count:
        return False
    for i in range(count):  # noqa: SIM110 (Numba has no generator expressions)
        if binding[Binding.KEY.value + i] != frame[KEY + i]:
            return False
    return True


@inlined
def run_known(state: Any, frame: Any, count: int, digest: int, is_recording: bool) -> int:
    """Try each binding that has the frame's key. They differ in their guards on addresses."""
    ways = _set_of(state, digest)
    for way in range(WAYS):
        address = ways[2 * way + 1]
        if ways[2 * way] != digest or not address or not _has_key(words_at(address), frame, count):
            continue
        binding = words_at(address)
        routine = words_at(binding[Binding.ROUTINE.value])
        if is_recording and routine[Routine.TOUCHES_MEMORY.value]:
            continue
        kept = address + 8 * (Binding.KEY.value + count)
        capi.copy_bytes(_register(frame, FIRST_REGISTER), kept, 8 * routine[Routine.KEPT.value])
        binding[Binding.USERS.value] += 1
        result = _run(state, frame, binding[Binding.ROUTINE.value])
        binding[Binding.USERS.value] -= 1
        if result != MISS:
            return result
    return MISS


@kernel
def _discard(state: Any, address: int) -> None:
    binding = words_at(address)
    end = Binding.KEY.value + binding[Binding.KEY_WORDS.value]
    for at in range(Binding.KEY.value, end, 2):
        if is_array(state, binding[at]):
            capi.decref(binding[at + 1])
    for i in range(words_at(binding[Binding.ROUTINE.value])[Routine.BOUND_OBJECTS.value]):
        capi.decref(binding[end + i])
    capi.free(address)


@inlined
def _store(state: Any, address: int, digest: int) -> None:
    ways = _set_of(state, digest)
    state[State.TURN.value] += 1
    way = state[State.TURN.value] % WAYS
    for other in range(WAYS):
        if not ways[2 * other + 1]:
            way = other
    old = ways[2 * way + 1]
    if old and words_at(old)[Binding.USERS.value]:
        old = address
    else:
        ways[2 * way], ways[2 * way + 1] = digest, address
    if old:
        _discard(state, old)


@kernel
def bind_and_run(state: Any, frame: Any, count: int, digest: int, routine_address: int) -> int:
    """If the routine serves the call, its binding is kept for the next one."""
    routine, registers = words_at(routine_address), _register(frame, FIRST_REGISTER)
    preset = routine_address + 8 * Routine.REGISTERS.value
    capi.copy_bytes(registers, preset, 8 * routine[Routine.PRESET.value])
    result = interpret(state, frame, routine_address + routine[Routine.BIND_CODE.value])
    kept, address = routine[Routine.KEPT.value], 0
    if result == DONE:
        address = capi.malloc(8 * (Binding.KEY.value + count + kept))
        result = DONE if address else capi.no_memory()
    if result != DONE:
        for i in range(routine[Routine.BOUND_OBJECTS.value]):
            capi.decref(frame[FIRST_REGISTER + i])
        return result

    binding = words_at(address)
    binding[Binding.ROUTINE.value], binding[Binding.USERS.value] = routine_address, 0
    binding[Binding.KEY_WORDS.value] = count
    capi.copy_bytes(address + 8 * Binding.KEY.value, _register(frame, KEY), 8 * count)
    capi.copy_bytes(address + 8 * (Binding.KEY.value + count), registers, 8 * kept)
    for at in range(KEY, KEY + count, 2):
        if is_array(state, frame[at]):  # While a layout lives, no other can have its address.
            capi.incref(frame[at + 1])
    result = _run(state, frame, routine_address)
    if result <= MISS:
        _discard(state, address)
    else:
        _store(state, address, digest)
    return result
