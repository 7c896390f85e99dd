"""The CPU backend."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._ir.commands import Command, Commands, HostFunction, Placed
from .._ir.dtypes import UINT8
from .._ir.instructions import Op
from .._ir.symbols import Graph, Symbol, Word
from .._runtime import machine
from .._runtime.backend import BoundKernel
from .._runtime.buffers import ArrayOperand, BorrowedBuffer, Buffer
from .._runtime.device import Device
from .._runtime.host_memory import address_of, numpy_view
from .._runtime.launching import LinkingBackend
from .._runtime.threads import get_num_threads
from . import (
    _batch,
    _copy,
    _distances,
    _elementwise,
    _gather,
    _matmul,
    _recording,
    _reduce,
    _rows,
    _scan,
    _select,
    _sort,
    _sparse,
    _tasks,
    _windows,
)
from ._kernels.specs import CACHE_LINE, ReplaySpec
from ._loader import KernelAddress, compile_jobs
from ._replay import NativeLoop

_LOWERINGS: dict[str, Callable[..., Commands]] = {
    "elementwise": _elementwise.lower,
    "copy": _copy.lower,
    "rows": _rows.lower,
    "reduce": _reduce.lower,
    "matmul": _matmul.lower,
    "gather": partial(_gather.lower, scatters=False),
    "scatter": partial(_gather.lower, scatters=True),
    "scan": _scan.lower,
    "fold": _scan.lower_fold,
    "nonzero": _scan.lower_nonzero,
    "sort": _sort.lower,
    "search": _sort.lower_search,
    "batch": _batch.lower,
    "windows": _windows.lower,
    **_sparse.LOWERINGS,
    **_distances.LOWERINGS,
    "select": _select.lower,
    "partition": _select.lower_partition,
}


class CpuBackend(LinkingBackend):
    cache_share = 1 / 8
    folds_rows = True

    def __init__(self) -> None:
        self._blocks: dict[int, np.ndarray] = {}

    def device_count(self) -> int:
        return 1

    def memory_info(self, device: Device) -> tuple[int, int]:
        return machine.memory()

    def allocate(self, device: Device, nbytes: int) -> int:
        # NumPy's allocator asks for huge pages, and reports to tracemalloc.
        block = np.empty(min(nbytes + CACHE_LINE, 2**63 - 1), UINT8)
        address = -(-address_of(block) // CACHE_LINE) * CACHE_LINE
        self._blocks[address] = block
        return address

    def free(self, device: Device, address: int) -> None:
        del self._blocks[address]

    def handle(self, device: Device, buffer: Buffer) -> np.ndarray:
        writeable = getattr(buffer, "writeable", True)
        return numpy_view(buffer.address, (buffer.nbytes,), None, UINT8, buffer, writeable)

    def upload(self, device: Device, address: int, source: np.ndarray) -> None:
        ctypes.memmove(address, address_of(source), source.nbytes)

    def download(self, device: Device, target: np.ndarray, address: int) -> None:
        ctypes.memmove(address_of(target), address, target.nbytes)

    def read_back(
        self, device: Device, nbytes: int, write: Callable[[ArrayOperand], object]
    ) -> Callable[[], int]:
        word = ctypes.create_string_buffer(nbytes)
        write(BorrowedBuffer(ctypes.addressof(word), nbytes, word, True))
        return lambda: int.from_bytes(word.raw, sys.byteorder)

    def lower(self, device: Device, primitive: str, plan: Any, **options: Any) -> Commands:
        return _LOWERINGS[primitive](plan, **options)

    def bind(self, device: Device, command: Command) -> BoundKernel:
        return BoundKernel(_tasks.launcher(command), takes_buffers=False)

    def compile_jobs(
        self, device: Device, command: Command, seen: set[Any]
    ) -> dict[str, Callable[[], bytes]]:
        if isinstance(command.kernel, HostFunction):
            return {}
        inner = [word.spec for word in command.constants if type(word) is KernelAddress]
        return compile_jobs([*inner, command.kernel, ReplaySpec()], seen)

    def executable(
        self, device: Device, steps: Sequence[Placed], sizes: Sequence[int], scalars: int
    ) -> Callable[[list[int], Sequence[bytes]], None]:
        return NativeLoop(steps, len(sizes), scalars).runner()

    def replay_settings(
        self, device: Device, steps: Sequence[Placed]
    ) -> Sequence[Callable[[], object]]:
        return (get_num_threads,) * any(x.grid and x.grid.most_threads > 1 for x, _ in steps)

    def record(
        self, device: Device, graph: Graph, command: Command, operands: Sequence[Any]
    ) -> None:
        _recording.record(graph, command, operands)

    def record_read_back(
        self, device: Device, graph: Graph, nbytes: int, write: Callable[[ArrayOperand], object]
    ) -> Callable[[], Symbol]:
        address = graph.block([0])
        write(BorrowedBuffer(address, nbytes, None, True))  # type: ignore[arg-type]
        return partial(graph.effect, Op.READ, address, nbytes)

    def record_download(self, device: Device, graph: Graph, address: Word, nbytes: int) -> Word:
        return address
