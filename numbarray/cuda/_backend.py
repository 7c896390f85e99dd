"""The CUDA backend."""

import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from .._logic.dtypes import UINT8
from .._logic.plans import (
    ElementwisePlan,
    IndexPlan,
    MatmulPlan,
    NonzeroPlan,
    ReductionPlan,
    RowPlan,
    ScanPlan,
    SearchPlan,
    SortPlan,
)
from .._runtime.backend import Backend, Launch
from .._runtime.device import Device
from .._runtime.host_memory import address_of, numpy_view
from .._runtime.pool import Buffer, PooledBuffer
from . import _elementwise, _gather, _matmul, _reduce, _rows, _scan, _sort
from ._answers import Answers
from ._driver import Driver
from ._foreign_kernels import link_streams
from ._gpu import Gpu
from ._quiet import before_importing_numba_cuda
from ._returns import Returns
from ._staging import PinnedBlock, Stager


def open_backend() -> "CudaBackend":
    """Start the driver, or say what is missing."""
    problems = []
    extra = "'numbarray[cu13]' (or [cu12] for a CUDA 12 driver)"
    try:
        driver = Driver()
        extra = f"'numbarray[cu{min(driver.version // 1000, 13)}]'"
    except RuntimeError as error:
        problems.append(f"{error}; it needs an NVIDIA GPU and a driver for CUDA 12 or later")
    if importlib.util.find_spec("numba_cuda") is None:
        problems.append(f"numba-cuda is not installed; install {extra}")
    if problems:
        raise RuntimeError(f"CUDA is not available: {'. Also, '.join(problems)}")
    return CudaBackend(driver)


class CudaBackend(Backend):
    gpu_class = Gpu
    folds_rows = sums_moments = True
    bytes_per_launch = 8 << 20

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.gpus = [self.gpu_class(driver, index) for index in range(driver.device_count())]
        self._stagers = [Stager(gpu) for gpu in self.gpus]
        self._answers = [Answers(gpu) for gpu in self.gpus]
        self._returns = [Returns(gpu.ordering) for gpu in self.gpus]

    def device_count(self) -> int:
        return len(self.gpus)

    def memory_info(self, device: Device) -> tuple[int, int]:
        return self._driver.memory_info(device.index)

    def allocate(self, device: Device, nbytes: int) -> int:
        gpu = self.gpus[device.index]
        gpu.release_cache = device._pool.release_cache
        address = self._driver.allocate(device.index, nbytes)
        gpu.ordering.add_block(address)
        return address

    def free(self, device: Device, address: int) -> None:
        self.gpus[device.index].ordering.remove_block(address)
        self._driver.free(device.index, address)

    def handle(self, device: Device, buffer: Buffer) -> Any:
        before_importing_numba_cuda()
        from ._kernels.numba_cuda import device_array

        with self._driver.context(device.index):
            return device_array(buffer.address, buffer.nbytes, buffer)

    def upload(self, device: Device, address: int, source: np.ndarray) -> None:
        self._stagers[device.index].upload(address, address_of(source), source.nbytes)

    def download(self, device: Device, target: np.ndarray, address: int) -> None:
        self._stagers[device.index].download(address_of(target), address, target.nbytes)

    def ask(self, device: Device, nbytes: int, write: Launch) -> Callable[[], int]:
        return self._answers[device.index].ask(write)

    def synchronize(self, device: Device) -> None:
        ordering = self.gpus[device.index].ordering
        with self._returns[device.index].all_finishing():
            ordering.synchronize()
        if not ordering.is_active:
            device._pool.choose = None

    def elementwise(self, device: Device, plan: ElementwisePlan) -> Launch:
        # Copies come here too: their tiles through shared memory serve every expression.
        return _elementwise.prepare(self.gpus[device.index], plan)

    def reduce(self, device: Device, plan: ReductionPlan) -> Launch:
        return _reduce.prepare(self.gpus[device.index], device, plan)

    def rows(self, device: Device, plan: RowPlan) -> Launch:
        return _rows.prepare(self.gpus[device.index], plan)

    def matmul(self, device: Device, plan: MatmulPlan) -> Launch:
        return _matmul.prepare(self.gpus[device.index], device, plan)

    def gather(self, device: Device, plan: IndexPlan) -> Launch:
        return _gather.gather(self.gpus[device.index], plan)

    def scatter(self, device: Device, plan: IndexPlan) -> Launch:
        return _gather.scatter(self.gpus[device.index], device, plan)

    def scan(self, device: Device, plan: ScanPlan) -> Launch:
        return _scan.prepare(self.gpus[device.index], device, plan)

    def nonzero(self, device: Device, plan: NonzeroPlan) -> Launch:
        return _scan.prepare_nonzero(self.gpus[device.index], device, plan)

    def sort(self, device: Device, plan: SortPlan) -> Launch:
        return _sort.prepare(self.gpus[device.index], device, plan)

    def search(self, device: Device, plan: SearchPlan) -> Launch:
        return _sort.prepare_search(self.gpus[device.index], plan)

    # Beyond the protocol: what DLPack, the CUDA array interface and SyncedArray need.

    def index_of(self, address: int) -> int:
        return self._driver.index_of(address)

    def current_stream(self, device: Device) -> int:
        return self.gpus[device.index].current_queue.stream

    def claim(self, device: Device, address: int) -> int:
        """Order the current stream after all our work on a block. Return that stream."""
        gpu = self.gpus[device.index]
        gpu.ordering.touch(gpu.current_queue, address, writes=True)
        return gpu.current_queue.stream

    def hand_to_stream(self, device: Device, buffer: Buffer, stream: int) -> None:
        """Make a consumer's stream wait for our work on a buffer, and its reuse for theirs."""
        gpu = self.gpus[device.index]
        if stream != self.claim(device, buffer.address):
            gpu.current_queue.precede(stream)
            # The stream may be destroyed before the buffer dies, so it cannot be asked then.
            if isinstance(buffer, PooledBuffer):
                device._pool.hold_back(buffer)
            else:
                buffer.owner.is_shared_on = True  # type: ignore[attr-defined]

    def wait_for_stream(self, device: Device, stream: int) -> None:
        """Make our later work wait for a producer's stream."""
        link_streams(self.gpus[device.index], stream, self.current_stream(device))

    def adopt(self, device: Device, address: int, owner: object) -> object:
        """Wrap the owner of borrowed memory, so that it outlives our work on that memory."""
        self.claim(device, address)
        return self._returns[device.index].guard(owner)

    def pinned_bytes(self, device: Device, nbytes: int) -> np.ndarray:
        block = PinnedBlock(self._driver, device.index, nbytes)
        return numpy_view(block.address, (nbytes,), None, UINT8, block)

    def upload_pinned(self, device: Device, address: int, source: int, nbytes: int) -> None:
        """Only enqueue the copy. `source` must not change until it has happened."""
        self._driver.copy(device.index, address, source, nbytes, self.claim(device, address))
