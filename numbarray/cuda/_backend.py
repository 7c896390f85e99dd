"""The CUDA backend."""

import importlib.util
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from .._ir.commands import Command, Commands, Placed
from .._ir.dtypes import UINT8
from .._ir.symbols import Graph, Symbol, UntraceableError, Word
from .._runtime.backend import BoundKernel, StreamBackend
from .._runtime.buffers import ArrayOperand, BorrowedBuffer, Buffer, Region
from .._runtime.compiling import run_compiler
from .._runtime.device import Device
from .._runtime.host_memory import address_of, numpy_view
from .._runtime.launching import LinkingBackend
from .._runtime.pool import PooledBuffer
from .._runtime.threads import running_meanwhile
from . import (
    _batch,
    _blas,
    _bounds_check,
    _cards,
    _distances,
    _elementwise,
    _fourier,
    _gather,
    _graph,
    _launcher,
    _matmul,
    _recording,
    _reduce,
    _rows,
    _scan,
    _select,
    _solver,
    _sort,
    _sparse,
    _windows,
)
from ._deferred_release import DeferredRelease
from ._driver import Driver
from ._foreign_kernels import link_streams
from ._gpu import Gpu
from ._library import driver_version, load_library
from ._math_libraries import LibraryCall, between_graphs
from ._pinned import PinnedBlock
from ._quiet import before_importing_numba_cuda
from ._readback import ScalarReadback
from ._staging import Stager

_NEEDS = "it needs an NVIDIA GPU and a driver for CUDA 12 or later"
_LOWERINGS: dict[str, Callable[..., Commands]] = {
    "elementwise": _elementwise.lower,
    "copy": _elementwise.lower,  # Its tiles through shared memory serve every expression.
    "rows": _rows.lower,
    "reduce": _reduce.lower,
    "matmul": _matmul.lower,
    "gather": _gather.lower_gather,
    "scatter": _gather.lower_scatter,
    "scan": _scan.lower,
    "nonzero": _scan.lower_nonzero,
    "sort": _sort.lower,
    "search": _sort.lower_search,
    "select": _select.lower,
    "partition": _select.lower_partition,
    "batch": _batch.lower,
    "windows": _windows.lower,
    **_sparse.LOWERINGS,
    **_distances.LOWERINGS,
    "fourier": _fourier.lower,
    "solver": _solver.lower,
    "triangular": _blas.lower,
    "callback": lambda gpu, command: between_graphs(command),
}


def open_backend() -> "CudaBackend":
    """Start the driver, or say what is missing."""
    is_installed = importlib.util.find_spec("numba_cuda") is not None
    try:
        library = load_library()
        version = driver_version(library)
    except RuntimeError as error:
        extra = "'numbarray[cu13]' (or [cu12] for a CUDA 12 driver or a V100)"
        also = "" if is_installed else f". Also, numba-cuda is not installed; install {extra}"
        raise RuntimeError(f"CUDA is not available: {error}; {_NEEDS}{also}") from None
    if not is_installed:
        cards = _cards.installed(library)
        advice = f"install 'numbarray[{_cards.extra_for(version, cards)}]'"
        problem = _cards.problem_of_all(cards) or f"numba-cuda is not installed; {advice}"
        raise RuntimeError(f"CUDA is not available: {problem}")
    # The driver's start and this import each take some tenths of a second, so they overlap. An
    # error is reported by the driver's next call.
    with running_meanwhile(partial(library.cuInit, 0)):
        from cuda.bindings import driver as bindings

    try:
        # The extras install the bindings and the compiler of one version of CUDA.
        backend = CudaBackend(Driver(library, bindings), bindings.CUDA_VERSION // 1000)
    except RuntimeError as error:
        raise RuntimeError(f"CUDA is not available: {error}; {_NEEDS}") from None
    if refusal := _cards.problem_of_all(backend.gpus, backend.toolkit):
        raise RuntimeError(f"CUDA is not available: {refusal}")
    return backend


@cache
def _handles() -> Any:
    """Importing Numba takes half a second, which a program that makes no GPU array is spared."""

    def load() -> Any:
        before_importing_numba_cuda()
        from . import _handles

        return _handles

    return run_compiler(load)


class CudaBackend(LinkingBackend, StreamBackend):
    gpu_class = Gpu
    folds_rows = sums_moments = True
    bytes_per_launch = 8 << 20

    def __init__(self, driver: Driver, toolkit: int | None = None) -> None:
        """`toolkit` is the major version of the CUDA that compiles the kernels."""
        self._driver, self.toolkit = driver, toolkit
        self.gpus = [self.gpu_class(driver, index) for index in range(driver.device_count())]
        self._stagers = [Stager(gpu) for gpu in self.gpus]
        self._readbacks = [ScalarReadback(gpu) for gpu in self.gpus]
        self._deferred_release = [DeferredRelease(gpu.ordering) for gpu in self.gpus]
        is_checked = _bounds_check.is_requested()
        self._checkers = [_bounds_check.Checker(gpu) if is_checked else None for gpu in self.gpus]

    def device_count(self) -> int:
        return len(self.gpus)

    def _usable(self, device: Device) -> Gpu:
        """A machine may have an old card beside a new one, so each is refused by itself."""
        gpu = self.gpus[device.index]
        if problem := _cards.problem(gpu, self.toolkit):
            raise RuntimeError(f"{device} cannot be used: {problem}")
        return gpu

    def has_fast_float64(self, device: Device) -> bool:
        return self.gpus[device.index].has_fast_float64

    def memory_info(self, device: Device) -> tuple[int, int]:
        return self._driver.memory_info(device.index)

    def allocate(self, device: Device, nbytes: int) -> int:
        gpu = self.gpus[device.index]
        gpu.release_cache = device._pool.release_all
        address = self._driver.allocate(device.index, nbytes)
        gpu.ordering.add_block(address)
        return address

    def free(self, device: Device, address: int) -> None:
        self.gpus[device.index].ordering.remove_block(address)
        self._driver.free(device.index, address)

    def buffer_class(self, device: Device) -> Any:
        with running_meanwhile(partial(self._driver.start_context, self._usable(device).index)):
            return _handles().PooledHandle

    def borrow(
        self, device: Device, address: int, nbytes: int, owner: object, writeable: bool
    ) -> Buffer:
        self.claim(device, address)
        guard = self._deferred_release[device.index].guard(owner)
        handle = object.__new__(_handles().BorrowedHandle)
        handle.__init__(address, nbytes, guard, writeable)
        handle._device = device
        return handle

    def operand_at(self, device: Device, address: int) -> ArrayOperand:
        start = self._driver.allocation_of(device.index, address)
        nbytes = self._driver.allocation_bytes(device.index, address)
        return Region(BorrowedBuffer(start, nbytes, None, True), address - start)

    def upload(self, device: Device, address: int, source: np.ndarray) -> None:
        self._stagers[device.index].upload(address, address_of(source), source.nbytes)

    def download(self, device: Device, target: np.ndarray, address: int) -> None:
        self._stagers[device.index].download(address_of(target), address, target.nbytes)

    def read_back(
        self, device: Device, nbytes: int, write: Callable[[ArrayOperand], object]
    ) -> Callable[[], int]:
        return self._readbacks[device.index].start(write)

    def synchronize(self, device: Device) -> None:
        ordering = self.gpus[device.index].ordering
        with self._deferred_release[device.index].all_finishing():
            ordering.synchronize()
        if not ordering.is_active:
            device._pool.choose = None

    def lower(self, device: Device, primitive: str, plan: Any, **options: Any) -> Commands:
        return _LOWERINGS[primitive](self._usable(device), plan, **options)

    def bind(self, device: Device, command: Command) -> BoundKernel:
        gpu = self.gpus[device.index]
        if type(command.kernel) is LibraryCall:
            return gpu.libraries.bind(command, gpu.ordering, gpu.thread)
        return _launcher.bind(gpu, command, self._checkers[device.index])

    def library_problem(self, device: Device, name: str) -> str | None:
        return self.gpus[device.index].libraries.problem(name)

    def drop_plans(self, device: Device) -> None:
        self.gpus[device.index].libraries.drop_plans()

    def compile_jobs(
        self, device: Device, command: Command, seen: set[Any]
    ) -> dict[str, Callable[[], bytes]]:
        if type(command.kernel) is LibraryCall or (key := (device, command.kernel)) in seen:
            return {}
        seen.add(key)
        gpu, count = self.gpus[device.index], len(_launcher.flattened(command.constants))
        is_checked = self._checkers[device.index] is not None
        passing, _ = _launcher.choose_packing(gpu, command.kernel, count, is_checked)
        return gpu.compile_jobs(command.kernel, passing)

    def executable(
        self, device: Device, steps: Sequence[Placed], sizes: Sequence[int], scalars: int
    ) -> Callable[[list[int], Sequence[bytes]], None] | None:
        if self._checkers[device.index] or not steps:
            return None
        return _graph.executable(self.gpus[device.index], steps, sizes, scalars)

    def record(
        self, device: Device, graph: Graph, command: Command, operands: Sequence[Any]
    ) -> None:
        if self._checkers[device.index]:
            raise UntraceableError("each launch is checked")
        if type(command.kernel) is LibraryCall:
            raise UntraceableError("a library does the work")
        _recording.record(self.gpus[device.index], graph, command, operands)

    def record_read_back(
        self, device: Device, graph: Graph, nbytes: int, write: Callable[[ArrayOperand], object]
    ) -> Callable[[], Symbol]:
        gpu, readback = self.gpus[device.index], self._readbacks[device.index]
        return _recording.record_read_back(gpu, readback, graph, write)

    def record_download(self, device: Device, graph: Graph, address: Word, nbytes: int) -> Word:
        gpu, stager = self.gpus[device.index], self._stagers[device.index]
        return _recording.record_download(gpu, stager, graph, address, nbytes)

    def index_of(self, address: int) -> int:
        return self._driver.index_of(address)

    def current_stream(self, device: Device) -> int:
        return self.gpus[device.index].current_stream.handle

    def claim(self, device: Device, address: int) -> int:
        gpu = self.gpus[device.index]
        gpu.ordering.touch(gpu.current_stream, address, writes=True)
        return gpu.current_stream.handle

    def export(self, device: Device, buffer: Any) -> None:
        # A consumer may move to any stream, so only a wait for the whole device covers its work.
        if isinstance(buffer, PooledBuffer):
            device._pool.hold_back(buffer)
        else:
            buffer._owner.note_export()

    def export_on_current_stream(self, device: Device, buffer: Any) -> int:
        self.export(device, buffer)
        if not (gpu := self.gpus[device.index]).is_on_default_stream():
            buffer._keep_alive(gpu.current_stream)
        return self.claim(device, buffer.address)

    def export_to_stream(self, device: Device, buffer: Buffer, stream: int) -> None:
        self.export(device, buffer)
        link_streams(self.gpus[device.index], self.claim(device, buffer.address), stream)

    def wait_for_stream(self, device: Device, stream: int) -> None:
        link_streams(self.gpus[device.index], stream, self.current_stream(device))

    def pinned_bytes(self, device: Device, nbytes: int) -> np.ndarray:
        block = PinnedBlock(self._driver, device.index, nbytes)
        return numpy_view(block.address, (nbytes,), None, UINT8, block)

    def upload_pinned(self, device: Device, address: int, source: int, nbytes: int) -> None:
        self._driver.copy(device.index, address, source, nbytes, self.claim(device, address))
