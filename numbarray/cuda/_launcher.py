"""Making a GPU command, and launching it with much less overhead than Numba's dispatcher has.

The kernel gets the same parameters as from Numba. They are packed into an argument block: a
CUlaunchConfig, the constants, and then the operands. The driver takes a pointer to each parameter,
so the words that are equal in every handle are stored once. Each parameter has 8 bytes there, and
a narrower one is read from the start of them, as suits a little-endian machine.
"""

import ctypes
import struct
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from .._ir.commands import Command
from .._runtime.backend import BoundKernel
from . import _bounds_check
from ._gpu import Gpu
from ._kernels.specs import DEPENDENT_LAUNCH, Passing, Spec

_GRID = struct.Struct("7I4x")  # Grid, block and dynamic shared bytes; the stream follows.
_CONFIGURATION_BYTES = 56
# The CUlaunchAttribute PROGRAMMATIC_STREAM_SERIALIZATION, turned on.
_DEPENDENT_LAUNCH_ATTRIBUTE = (ctypes.c_uint64 * 9)(6, 1)
_ZERO, _ONE = _CONFIGURATION_BYTES, _CONFIGURATION_BYTES + 8  # Where a block has these two words.
_FIRST_CONSTANT = _ONE + 8
# The bytes of parameters that a kernel may have, and the driver from which the second holds.
_SMALL_LIMIT, _LARGE_LIMIT, _LARGE_FROM = 4096, 32764, 12010


class Grid(NamedTuple):
    blocks: tuple[int, int]
    threads: int


def command(
    spec: Spec, blocks: tuple[int, int], constants: Sequence[Any], threads: int | None = None
) -> Command:
    """A block has as many `threads` as the spec allows, unless fewer are asked for."""
    if blocks[0] >= 2**31 or blocks[1] >= 2**16:
        raise ValueError(f"this operation needs a grid of {blocks} blocks, which is too many")
    return Command(spec, spec.roles, spec.writes, Grid(blocks, threads or spec.threads), constants)


def flattened(values: Sequence[Any]) -> list[int]:
    """Numba passes each element of a tuple as a parameter of its own."""
    words: list[int] = []
    for value in values:
        if isinstance(value, (tuple, list)):
            words += flattened(value)
        else:
            words.append(value)
    return words


def fixed_words(gpu: Gpu, constants: Sequence[int]) -> list[int]:
    """What follows the stream in a block: the launch's attributes, 0, 1, and the constants."""
    has_attribute = gpu.capability >= DEPENDENT_LAUNCH
    return [ctypes.addressof(_DEPENDENT_LAUNCH_ATTRIBUTE), has_attribute, 0, 1, *constants]


class _Packing:
    """Where the parameters lie in a block, for all kernels with the same kinds of them."""

    def __init__(
        self, constants: int, roles: tuple[str, ...], scalar_bytes: int, passing: Passing
    ) -> None:
        self.offsets = list(range(_FIRST_CONSTANT, _FIRST_CONSTANT + 8 * constants, 8))
        self.addresses: dict[int, int] = {}  # For each array, where a launch's arguments have one.
        self.places: list[int] = []  # For each operand, where its address or its value lies.
        report = _FIRST_CONSTANT + 8 * constants  # When checked, each operand has one more word.
        at = report + 8 * len(roles) * (passing == "checked")
        formats, arguments = f"{_GRID.size}sQ{at - _GRID.size - 8}s", 0
        for number, role in enumerate(roles):
            if role == "array" and passing != "address":
                size, address, offset = at, at + 8, at + 16
                # Numba's array is (meminfo, parent, items, item size, data, shape, strides).
                self.offsets += _ZERO, _ZERO, size, _ONE, address, size, _ONE, offset
                self.offsets += [report + 8 * number] * (passing == "checked")
                self.addresses[number] = arguments + 1
                self.places.append(address)
                formats, at, arguments = formats + "3q", at + 24, arguments + 3
                continue
            if role == "array":
                self.addresses[number] = arguments
            nbytes = scalar_bytes if role == "scalar" else 8
            self.places.append(at)
            self.offsets += range(at, at + nbytes, 8)
            formats += f"{nbytes}s" if role == "scalar" else "q"
            at, arguments = at + nbytes, arguments + 1
        self.struct = struct.Struct(formats)
        # A launch takes one for itself. One for each thread would not do: a signal handler or a
        # finalizer may launch too, between the filling of a block and the driver's reading it.
        self.spare_blocks: list[tuple[Any, Any, Any]] = []

    def new_block(self) -> tuple[Any, Any, Any]:
        """A block, and the launch's two pointers in the form that ctypes passes fastest."""
        memory = ctypes.create_string_buffer(self.struct.size)
        addresses = [ctypes.addressof(memory) + offset for offset in self.offsets]
        pointers = (ctypes.c_void_p * len(addresses))(*addresses)
        return memory, ctypes.byref(memory), ctypes.byref(pointers)


_packing = cache(_Packing)


def choose_packing(
    gpu: Gpu, spec: Spec, constants: int, is_checked: bool
) -> tuple[Passing, _Packing]:
    """Handles, unless only bare addresses fit. That happens with the driver of CUDA 12.0 alone."""
    limit = _LARGE_LIMIT if gpu.driver.version >= _LARGE_FROM else _SMALL_LIMIT
    preferred: Passing = "checked" if is_checked else "handle"
    choices: tuple[Passing, ...] = preferred, "address"
    for passing in choices:
        packing = _packing(constants, spec.roles, spec.scalar_bytes, passing)
        if 8 * len(packing.offsets) <= limit:
            return passing, packing
    raise ValueError(
        f"this operation needs {8 * len(packing.offsets)} bytes of kernel parameters, and the "
        f"limit is {limit}: use fewer operands, or make them contiguous"
    )


def bind(gpu: Gpu, command: Command, checker: _bounds_check.Checker | None) -> BoundKernel:
    """The kernel itself is loaded by its first launch, which some commands never have."""
    spec, (blocks, threads), constants = command.kernel, command.grid, flattened(command.constants)
    passing, packing = choose_packing(gpu, spec, len(constants), checker is not None)
    dimensions = _GRID.pack(*blocks, 1, threads, 1, 1, spec.shared_bytes)
    reports = checker.reports(len(command.roles)) if checker and passing == "checked" else ()
    words = [word % 2**64 for word in (*fixed_words(gpu, constants), *reports)]
    fixed = struct.pack(f"{len(words)}Q", *words)
    pack, spare_blocks, writes = packing.struct.pack_into, packing.spare_blocks, command.writes
    thread, ordering, launch_kernel = gpu.thread, gpu.ordering, gpu.driver.launch_kernel
    function = None

    def launch(*arguments: Any) -> None:
        nonlocal function
        if function is None:
            function = gpu.function(spec, passing)
        stream = thread.stream
        if ordering.is_active:
            for number, position in packing.addresses.items():
                ordering.touch(stream, arguments[position], number in writes)
        try:
            block, configuration, parameters = taken = spare_blocks.pop()
        except IndexError:
            block, configuration, parameters = taken = packing.new_block()
        pack(block, 0, dimensions, stream.handle, fixed, *arguments)
        # Asking which context is current would slow every launch. The driver refuses one in
        # the wrong context, or in none, so only then is ours made current.
        if launch_kernel(configuration, function, parameters, None):
            gpu.with_room(launch_in_context, gpu, configuration, function, parameters)
        spare_blocks.append(taken)

    if checker and passing == "checked":
        return BoundKernel(checker.checking(spec, launch), takes_buffers=True)
    return BoundKernel(launch, takes_buffers=passing != "address")


def launch_in_context(gpu: Gpu, configuration: Any, function: Any, parameters: Any) -> None:
    with gpu.driver.context(gpu.index):
        status = gpu.driver.launch_kernel(configuration, function, parameters, None)
    gpu.driver.check(status, "a kernel launch")
