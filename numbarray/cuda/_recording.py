"""GPU commands and downloads as instructions of a routine.

Routines call the driver themselves, on the default stream. They hold only while no other stream is
in use, since launches must then be ordered block by block. If the driver refuses a call, as it does
in another library's context, Python makes it again.
"""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from .._ir.commands import Command
from .._ir.instructions import Field, Op
from .._ir.symbols import Graph, Symbol, Word
from .._runtime.buffers import ArrayOperand, BorrowedBuffer
from . import _launcher
from ._driver import LEGACY_STREAM
from ._gpu import Gpu
from ._readback import ScalarReadback
from ._staging import Stager

_kept_partial = cache(partial)  # Equal routines must hold the very same objects.


def _require_default_stream(gpu: Gpu, graph: Graph) -> None:
    graph.require_setting(_kept_partial(getattr, gpu.ordering, "is_active"), False)


def record(gpu: Gpu, graph: Graph, command: Command, operands: Sequence[Any]) -> None:
    _require_default_stream(gpu, graph)
    spec, ((across, down), threads) = command.kernel, command.grid
    constants = _launcher.flattened(command.constants)
    passing, packing = _launcher.choose_packing(gpu, spec, len(constants), is_checked=False)
    words = [across | down << 32, 1 | threads << 32, 1 | 1 << 32, spec.shared_bytes, LEGACY_STREAM]
    words += _launcher.fixed_words(gpu, constants)
    for role, operand in zip(command.roles, operands, strict=True):
        if role == "array":
            size, start = operand._buffer.nbytes, operand._buffer._address
            is_bare = passing == "address"
            words += [operand._address] if is_bare else [size, start, operand._address - start]
        elif role == "scalar":
            words += [*operand, *[0] * (spec.scalar_bytes // 8 - len(operand))]
        else:
            words.append(operand)
    # The pointers to the parameters follow the parameters.
    block, size = graph.block([*words, *packing.offsets]), 8 * len(words)
    graph.effect(Op.RELOCATE, block, len(words), len(packing.offsets))
    status: Word = 1
    if launch := gpu.driver.address_of("cuLaunchKernelEx"):
        function = gpu.function_address(spec, passing)
        status = graph.call_c(launch, (block, function, block + size, 0), releases_gil=True)
    again = _kept_partial(_launch_block, gpu, spec, passing, size, len(packing.offsets))
    graph.call_python(again, block, only_if=status)


def _launch_block(gpu: Gpu, spec: Any, passing: Any, size: int, count: int, block: int) -> None:
    configuration = ctypes.byref((ctypes.c_char * size).from_address(block))
    parameters = ctypes.byref((ctypes.c_void_p * count).from_address(block + size))
    function = gpu.function(spec, passing)
    gpu.with_room(_launcher.launch_in_context, gpu, configuration, function, parameters)


def record_download(gpu: Gpu, stager: Stager, graph: Graph, address: Word, nbytes: int) -> Word:
    _require_default_stream(gpu, graph)
    block = graph.block([0, address, nbytes])
    status: Word = 1
    if copy := gpu.driver.address_of("cuMemcpyDtoH_v2"):
        status = graph.call_c(copy, (block, address, nbytes), releases_gil=True)
    graph.call_python(_kept_partial(_download_into, stager), block, only_if=status)
    return block


def _download_into(stager: Stager, block: int) -> None:
    _, address, nbytes = (ctypes.c_int64 * 3).from_address(block)
    stager.download(block, address, nbytes)


def record_read_back(
    gpu: Gpu, readback: ScalarReadback, graph: Graph, write: Callable[[ArrayOperand], object]
) -> Callable[[], Symbol]:
    _require_default_stream(gpu, graph)
    take, finish = (
        _kept_partial(x, readback) for x in (ScalarReadback.take, ScalarReadback.finish)
    )
    slot = graph.effect(Op.CALL_PYTHON, graph.constant(take), 0)
    address: Word = graph.pure(Op.NUMBER, slot, Field.BUFFER_ADDRESS)
    write(BorrowedBuffer(address, 8, None, True))
    return lambda: graph.effect(
        Op.UNBOX, graph.effect(Op.CALL_PYTHON, graph.constant(finish), slot)
    )
