"""The functions that Python calls. All but `describe` follow its vectorcall convention."""

from typing import Any

from ...cpu._kernels.memory import new_frame, words_at
from ...cpu._kernels.target import inlined, kernel
from . import bindings, blocks, capi, keys
from .capi import ARGUMENT_COUNT, ERROR, MISS
from .objects import mixed, slot_of
from .structures import (
    CLASS_KEY,
    FRAME_WORDS,
    HELD_LIST,
    KEY,
    NEXT_FRAME,
    PATIENCE_SLOTS,
    Entry,
    Routine,
    State,
)

OBJECT_HEADER = object.__basicsize__


@inlined
def _digest(frame: Any, start: int, end: int) -> int:
    digest = 0
    for at in range(start, end):
        digest = mixed(digest, frame[at])
    return digest


@inlined
def _move_to_front(routines: int, place: int) -> None:
    first, found = capi.list_item(routines, 0), capi.list_item(routines, place)
    capi.incref(first)
    capi.incref(found)
    capi.set_list_item(routines, 0, found)
    capi.set_list_item(routines, place, first)


@kernel
def _serve_by_class(
    state: Any, frame: Any, entry: int, key_end: int, digest: int, is_recording: bool
) -> tuple[int, int]:
    """Return the result. With a miss comes the learner to call, if it is time for a dry run."""
    end = keys.classify(state, frame, key_end)
    if end == keys.NO_KEY:
        return MISS, 0
    name = capi.new_bytes(capi.address_of(frame) + 8 * CLASS_KEY, 8 * (end - CLASS_KEY))
    if name == ERROR:
        return ERROR, 0
    # Python adds routines and lists of them, but never drops one.
    routines, result, learner = capi.dict_item(state[State.ROUTINES.value], name), MISS, 0
    for place in range(capi.list_size(routines) if routines else 0):
        routine = capi.bytes_address(capi.list_item(routines, place))
        if not (is_recording and words_at(routine)[Routine.TOUCHES_MEMORY.value]):
            result = bindings.bind_and_run(state, frame, key_end - KEY, digest, routine)
        if result != MISS:
            if place and result != ERROR:
                _move_to_front(routines, place)
            break
    if result == MISS and not is_recording:
        slot = slot_of(_digest(frame, CLASS_KEY, end), PATIENCE_SLOTS)
        patience = words_at(state[State.PATIENCE.value])
        patience[slot] -= 1
        if patience[slot] <= 0:
            number = capi.new_integer(slot)
            if number != ERROR:
                given = new_frame((entry, name, number))
                learner = capi.vectorcall(state[State.LEARNER.value], given, 3, 0)
            result = MISS if learner else ERROR
            capi.decref(number)
    capi.decref(name)
    return result, learner


@kernel
def dispatch(entry: int, arguments: int, flagged_count: int, names: int) -> int:
    """Serve a call with a routine, or else with the Python path."""
    fields = words_at(entry + OBJECT_HEADER)
    state, function = words_at(fields[Entry.STATE.value]), fields[Entry.FUNCTION.value]
    is_recording = capi.dict_size(state[State.TRACES.value]) > 0
    if state[State.IS_PAUSED.value] or (is_recording and not fields[Entry.HAS_VIEWS.value]):
        return capi.vectorcall(function, arguments, flagged_count, names)

    # Frames are too large for the stacks of some threads, so there is a list of spare ones.
    address = state[State.SPARE_FRAME.value]
    if address:
        state[State.SPARE_FRAME.value] = words_at(address)[NEXT_FRAME]
    else:
        address = capi.malloc(8 * FRAME_WORDS)
        if not address:
            return capi.no_memory()
    frame, result, learner = words_at(address), MISS, 0
    frame[HELD_LIST] = 0
    operands, count = fields[Entry.OPERANDS.value], flagged_count & ARGUMENT_COUNT
    end = keys.read_arguments(state, frame, entry, operands, arguments, count, names)
    if end != keys.NO_KEY:
        digest = 0
        for at in range(KEY, end, 2):
            digest = mixed(digest + frame[at], frame[at + 1])
        result = bindings.run_known(state, frame, end - KEY, digest, is_recording)
        if result == MISS:
            result, learner = _serve_by_class(state, frame, entry, end, digest, is_recording)
    if frame[HELD_LIST]:
        capi.decref(frame[HELD_LIST])
    frame[NEXT_FRAME], state[State.SPARE_FRAME.value] = state[State.SPARE_FRAME.value], address

    if result == MISS:
        result = capi.vectorcall(learner if learner else function, arguments, flagged_count, names)
        capi.decref(learner)
    return result


@kernel
def describe(entry: int, instance: int, owner: int, _: int) -> int:
    """`__get__`. Whoever asks for a method without calling it gets the Python function."""
    fields = words_at(entry + OBJECT_HEADER)
    wrapper, none = (
        fields[Entry.WRAPPER.value],
        words_at(fields[Entry.STATE.value])[State.NONE.value],
    )
    if instance and instance != none:
        return capi.new_method(wrapper, instance)
    capi.incref(wrapper)
    return wrapper


@kernel
def finalize(entry: int, arguments: int, flagged_count: int, names: int) -> int:
    state = words_at(words_at(entry + OBJECT_HEADER)[Entry.STATE.value])
    return blocks.release(state, words_at(arguments)[0])
