"""Capturing launches instead of making them, while `jit` traces a function.

A capture lies below the trace of `fuse`, and so gets fused kernels. Arrays take memory from the
pool as usual, but nothing writes it until the capture is *drained*. Only the blocks that are still
in use by then keep their addresses, and the others get memory anew. So a capture can be
*interrupted* at any point: it is drained, and the function goes on with real launches.
"""

from __future__ import annotations

import os
import weakref
from bisect import bisect
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import RLock, get_ident
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._ir.dtypes import UINT8
from .._ir.variables import RunTimeScalar, Variable, Variables
from .._planning.call import Call
from .._planning.replay import launches, steps
from .._planning.replay.launches import Block, Launch
from .._runtime import pool
from .._runtime.buffers import ArrayOperand, BorrowedBuffer, Buffer
from .._runtime.device import Device
from .._runtime.draws import DrawCounter, pack_word
from .._runtime.host_memory import numpy_view
from .._runtime.kernel_cache import counters
from .fusion_report import site

Result = TypeVar("Result")

MOST_COMMANDS = 1_000_000
MOST_CONSTANT_BYTES = 64 << 20
ALIGNMENT = 16  # The most that any command asks of an address.
FEW_LAUNCHES = 256  # That are worth capturing again in each call. See `before_read`.

# Why a function is not replayed. {} stands for the operation that is running.
READ = "{} needs an array's values in Python"
SHAPE = "the result of {} depends on an array's values in a way that Python must see"
TRANSFER = "{} moves an array to another device"
_OUTSIDE = "do that outside the function"
_ADVICE = {
    READ: "return the array, or use where in place of a branch",
    SHAPE: "use where in place of a mask, or else do that outside the function",
    TRANSFER: _OUTSIDE,
}

captures: dict[int, Capture] = {}  # By thread. A thread that has one is recording too.


class CapturedBlock(Block):
    __slots__ = ("address", "buffer", "is_real", "varies", "floats", "is_written", "is_hosts")

    def __init__(self, device: Device, address: int, nbytes: int, is_new: bool) -> None:
        super().__init__(device, nbytes, is_new, 0 if is_new else address % ALIGNMENT)
        self.address = address  # In the call that is traced.
        self.buffer: Callable[[], Buffer | None] = lambda: None
        self.is_real = False  # Whether a drain has given a new block its values.
        self.varies = not is_new  # Whether its values may differ from call to call.
        self.floats: frozenset[int] = frozenset()  # The run-time inputs that it depends on.
        self.is_written = False
        self.is_hosts = False  # Whether it is NumPy's memory, whose present bytes are a constant.


class Check(NamedTuple):
    """That an unsigned integer is below `limit`. It is looked at after all of the launches."""

    limit: int
    error: type[Exception]
    message: str


def verify(checks: Sequence[Check], device: Device, address: int) -> None:
    values = np.empty(len(checks), np.uint64)
    device._backend.download(device, values.view(UINT8), address)
    for value, (limit, error, message) in zip(values.tolist(), checks, strict=True):
        if value >= limit:
            raise error(message)


class Capture:
    def __init__(self, regions: Sequence[CapturedBlock], is_strict: bool) -> None:
        """`regions` are the memory of the arguments and globals. They are apart, and in order."""
        self.launches: list[Launch] = []
        self.commands = self.constant_bytes = 0
        self.sites: dict[Call, tuple[str, str]] = {}  # Where each call was first made.
        self.obstacle: str | None = None  # Why it was interrupted, and what to change.
        self.is_strict, self.goes_on_plainly = is_strict, False
        self.has_paid: Callable[[], bool] = lambda: True  # Whether recording has, so far.
        self.is_whole = True  # Whether no launch was lost to an error.
        # Memory that is neither new nor in a region, and so must be kept.
        self.kept: dict[CapturedBlock, Buffer] = {}
        self.checks: list[Check] = []
        self.check_block: CapturedBlock | None = None
        self.variables = Variables()
        self.draws: dict[DrawCounter, int] = {}
        self.own_counters: set[DrawCounter] = set()  # Those that the function seeds.
        self._regions, self._starts = regions, [(x.device, x.address) for x in regions]
        self._blocks: dict[int, CapturedBlock] = {}  # By their buffers' ids.
        self._constants: dict[tuple[Device, bytes], Buffer] = {}
        self._held: list[Buffer] = []  # Real ones, that launches have yet to read.
        self._drained = self._verified = 0
        self._thread, self._lock = get_ident(), RLock()

    def start(self) -> None:
        captures[self._thread] = self
        pool.observers.append(self._note_new)

    def stop(self) -> None:
        """Make the launches that are still due. Later ones are not captured."""
        with self._lock:
            if self._note_new in pool.observers:
                try:
                    self.drain()
                finally:
                    if captures.get(self._thread) is self:
                        del captures[self._thread]
                    pool.observers.remove(self._note_new)  # Last, so that a second stop can finish.

    def interrupt(self, cause: str, advice: str) -> None:
        operation, place = site(stops_at_ours=False)
        self.obstacle = (
            self.obstacle or f"{cause.format(operation)}{place}\nTo replay it, {advice}."
        )
        self.stop()

    def _note_new(self, buffer: pool.PooledBuffer) -> None:
        if get_ident() == self._thread:
            self.add_block(buffer._allocator.pool.device, buffer, is_new=True)

    def add_block(self, device: Device, buffer: Buffer, is_new: bool) -> CapturedBlock:
        block = CapturedBlock(device, buffer._address, buffer.nbytes, is_new)
        block.buffer, self._blocks[id(buffer)] = weakref.ref(buffer), block
        return block

    def find(self, device: Device, array: ArrayOperand) -> CapturedBlock | None:
        block = self._blocks.get(id(array._buffer))
        if block is not None and block.buffer() is not array._buffer:
            block = None
        if block is not None and (block.is_new or block.is_hosts):
            return block
        if position := bisect(self._starts, (device, array._address)):
            region = self._regions[position - 1]
            if region.device is device and array._address < region.address + region.nbytes:
                return region
        return block

    def place_of(self, device: Device, array: Any) -> tuple[CapturedBlock, int]:
        block = self.find(device, array)
        if block is None or not block.is_new:
            if not getattr(array, "size", 1):  # Its address may lie anywhere.
                return CapturedBlock(device, 0, 0, is_new=True), 0
            if block is None:
                block = self.add_block(device, array._buffer, is_new=False)
                self.kept[block] = array._buffer
        return block, array._address - block.address

    def constant(self, device: Device, flat: np.ndarray) -> Buffer | None:
        """A buffer of these bytes that the trace keeps, unless they are too many."""
        if self.constant_bytes + flat.nbytes > MOST_CONSTANT_BYTES:
            self.interrupt("{} takes much data from NumPy", "convert that outside the function")
            return None
        if (key := (device, flat.tobytes())) not in self._constants:
            buffer = self._constants[key] = device._pool.take(flat.nbytes)
            device._backend.upload(device, buffer._address, flat)
            block = self.add_block(device, buffer, is_new=False)
            block.varies, self.kept[block] = False, buffer
            self.constant_bytes += flat.nbytes
        return self._constants[key]

    def add(self, call: Call, operands: Sequence[Any]) -> bool:
        """Return whether the launch is captured."""
        device, outputs, varies = call.layout.device, len(call.layouts), False
        if self.commands >= MOST_COMMANDS:
            self.interrupt("it has over a million commands", "decorate a loop's body instead")
        placed, floats = list(operands), frozenset[int]()
        for position, operand in enumerate(operands):
            if type(operand) is tuple:  # It has a place already.
                continue
            if isinstance(operand, (bytes, int)):
                source = operand.origin[0] if type(operand) is RunTimeScalar else None
                if type(source) is Variable and source.owner is self.variables:
                    floats |= source.inputs
                varies |= isinstance(source, DrawCounter)
                continue
            block, offset = placed[position] = self.place_of(device, operand)
            if block.is_hosts and position < outputs:
                self.interrupt("{} writes a NumPy array", "convert that outside the function")
            elif block.is_hosts:
                flat = numpy_view(block.address, (block.nbytes,), None, UINT8, None)
                if constant := self.constant(device, flat):
                    placed[position] = self._blocks[id(constant)], offset
            elif block.is_real:
                self._held.append(operand._buffer)
            varies |= block.varies
            floats = floats | block.floats if block.floats else floats
        with self._lock:
            if self.obstacle:
                return False
            for block, _ in placed[:outputs]:
                block.varies, block.floats, block.is_written = varies, floats, True
            self.launches.append((call, tuple(placed)))
        self.commands += call.launches
        if call not in self.sites:
            self.sites[call] = site(stops_at_ours=False)
        return True

    def drain(self) -> None:
        with self._lock:
            due, self._drained = self.launches[self._drained :], len(self.launches)
            blocks: set[Any] = {x for _, operands in due for x in launches.blocks_of(operands)}
            memory: dict[Block, Any] = {}
            for block in blocks:
                if not block.is_new:
                    memory[block] = BorrowedBuffer(block.address, block.nbytes, None, True)
                elif (buffer := block.buffer()) is not None:
                    memory[block], block.is_real = buffer, True
            checks, first = self.checks[self._verified :], 8 * self._verified
            if checks and (block := self.check_block):
                memory[block], self._verified = (
                    block.device._pool.take(block.nbytes),
                    len(self.checks),
                )
            due, was_whole, self.is_whole = launches.live(due, memory), self.is_whole, False
            steps.compile_ahead(due)
            launches.run(due, memory)
            self.is_whole = was_whole
            self._held.clear()
            if checks and block:
                verify(checks, block.device, memory[block]._address + first)

    def conflicts(self, device: Device, array: ArrayOperand, writes: bool) -> bool:
        """Whether another thread's use of an array must come after launches that are due."""
        block = self.find(device, array)
        return block is not None and not block.is_hosts and (writes or block.is_written)


def current() -> Capture | None:
    return captures.get(get_ident())


def is_on() -> bool:
    return bool(captures) and get_ident() in captures


def run_suspended(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function whose launches are made at once.

    After Ctrl-C a context manager could end late, and bring back a capture that has stopped.
    """
    capture = captures.pop(get_ident(), None)
    try:
        return function(*arguments)
    finally:
        if capture and not capture.obstacle:
            captures[get_ident()] = capture


def launch(call: Call, operands: Sequence[Any]) -> None:
    """Make a launch, or capture it."""
    if captures:
        capture = captures.get(get_ident())
        if len(captures) > bool(capture):
            for position, operand in enumerate(operands):
                if not isinstance(operand, (bytes, int)):
                    make_way(call.layout.device, operand, position < len(call.layouts))
        if capture and capture.add(call, operands):
            return
    call.launch(*operands)
    counters.launched += call.launches


def make_way(device: Device, array: ArrayOperand, writes: bool) -> None:
    """Before this thread uses an array, have other threads make the launches that come first."""
    for thread, capture in list(captures.items()):
        if thread != get_ident() and capture.conflicts(device, array, writes):
            capture.interrupt("another thread uses its arrays", "keep its work in one thread")


def interrupt(cause: str, advice: str) -> None:
    if captures and (capture := current()):
        capture.interrupt(cause, advice)
        if capture.is_strict:
            raise RuntimeError(f"this function cannot be replayed: {capture.obstacle}")


def before_read(array: Any, cause: str) -> bool:
    """Return whether the rest of the function should run plainly, without `fuse`."""
    device = array._layout.device
    make_way(device, array, writes=False)
    array._address  # noqa: B018 (a pending array's launches are captured now)
    if not (capture := current()) or not array.size:
        return False
    block = capture.find(device, array)
    if block is not None and not block.varies:  # It will have the same values in every call.
        capture.variables.pinned |= block.floats
        if block.is_written:
            capture.drain()
        return False
    capture.goes_on_plainly = len(capture.launches) <= FEW_LAUNCHES and not capture.has_paid()
    interrupt(cause, _ADVICE[cause])
    return capture.goes_on_plainly


def before_export(array: Any) -> None:
    if captures:
        array._address  # noqa: B018 (a pending array's launches are captured now)
        make_way(array._layout.device, array, writes=True)
        interrupt("{} hands an array's memory to other code", _OUTSIDE)


def note_borrowed(device: Device, buffer: Buffer, is_numpys: bool) -> None:
    if not is_numpys:
        interrupt("{} takes another library's array", "convert that outside the function")
    elif capture := current():
        block = capture.add_block(device, buffer, is_new=False)
        block.varies, block.is_hosts = False, True


def constant(device: Device, flat: np.ndarray) -> Buffer | None:
    capture = current()
    return capture.constant(device, flat) if capture else None


def defer_check(call: Call, array: Any, limit: int, error: type[Exception], message: str) -> bool:
    """Capture a reduction to one uint64 and its `Check`, unless the array must be checked now."""
    device = call.layout.device
    array._address  # noqa: B018 (a pending array's launches are captured now)
    if not (capture := current()):
        return False
    if (block := capture.find(device, array)) and not (block.varies or block.floats):
        return False
    results = capture.check_block = capture.check_block or CapturedBlock(device, 0, 0, is_new=True)
    if results.device is not device or not capture.add(call, [(results, results.nbytes), array]):
        return False
    results.nbytes += 8
    capture.checks.append(Check(limit, error, message + site(stops_at_ours=False)[1]))
    return True


def next_draw(counter: DrawCounter) -> tuple[bytes, bytes]:
    """Take a draw. Return its number and the key, as operands."""
    draw, key = map(pack_word, counter.advance(1))
    if not (captures and (capture := current())) or counter in capture.own_counters:
        return draw, key
    number = capture.draws.get(counter, 0)
    capture.draws[counter] = number + 1
    return RunTimeScalar(draw, counter, number), RunTimeScalar(key, counter, None)


def _forget_other_threads() -> None:
    for thread in captures.keys() - {get_ident()}:
        with suppress(ValueError):
            pool.observers.remove(captures.pop(thread)._note_new)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
