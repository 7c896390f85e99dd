"""The CUDA backend."""

import importlib.util
from typing import Any

import numpy as np

from .._logic.plans import ElementwisePlan, MatmulPlan, ReductionPlan
from .._runtime.backend import Backend, Launch
from .._runtime.device import Device
from .._runtime.host_memory import address_of
from .._runtime.pool import Buffer
from . import _elementwise, _matmul, _reduce
from ._driver import Driver
from ._gpu import Gpu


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

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._gpus = [self.gpu_class(driver, index) for index in range(driver.device_count())]

    def device_count(self) -> int:
        return len(self._gpus)

    def memory_info(self, device: Device) -> tuple[int, int]:
        return self._driver.memory_info(device.index)

    def allocate(self, device: Device, nbytes: int) -> int:
        return self._driver.allocate(device.index, nbytes)

    def free(self, device: Device, address: int) -> None:
        self._driver.free(device.index, address)

    def handle(self, device: Device, buffer: Buffer) -> Any:
        from ._kernels.numba_cuda import device_array

        with self._driver.context(device.index):
            return device_array(buffer.address, buffer.nbytes, buffer)

    def upload(self, device: Device, address: int, source: np.ndarray) -> None:
        self._driver.upload(device.index, address, address_of(source), source.nbytes)

    def download(self, device: Device, target: np.ndarray, address: int) -> None:
        self._driver.download(device.index, address_of(target), address, target.nbytes)

    def synchronize(self, device: Device) -> None:
        self._driver.synchronize(device.index)

    def elementwise(self, device: Device, plan: ElementwisePlan) -> Launch:
        # Copies come here too: their tiles through shared memory serve every expression.
        return _elementwise.prepare(self._gpus[device.index], plan)

    def reduce(self, device: Device, plan: ReductionPlan) -> Launch:
        return _reduce.prepare(self._gpus[device.index], device, plan)

    def matmul(self, device: Device, plan: MatmulPlan) -> Launch:
        return _matmul.prepare(self._gpus[device.index], plan)

    # What DLPack and the CUDA array interface need beyond the protocol.

    def index_of(self, address: int) -> int:
        return self._driver.index_of(address)

    def current_stream(self, device: Device) -> int:
        return self._gpus[device.index].current_stream

    def hand_to_stream(self, device: Device, stream: int) -> None:
        """Make a consumer's stream wait for our pending work."""
        if stream != self.current_stream(device):
            self._driver.order_streams(device.index, self.current_stream(device), stream)

    def wait_for_stream(self, device: Device, stream: int) -> None:
        """Make our later work wait for a producer's stream."""
        if stream != self.current_stream(device):
            self._driver.order_streams(device.index, stream, self.current_stream(device))
