"""The CPU backend."""

import ctypes
import os
import sys
from collections.abc import Callable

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
from .._runtime.pool import Buffer
from . import _copy, _elementwise, _gather, _matmul, _reduce, _rows, _scan, _sort
from ._kernels.specs import CACHE_LINE

ASSUMED_MEMORY = 16 << 30  # Where the system does not say.


class CpuBackend(Backend):
    cache_share = 1 / 8
    folds_rows = True

    def __init__(self) -> None:
        self._blocks: dict[int, np.ndarray] = {}

    def device_count(self) -> int:
        return 1

    def memory_info(self, device: Device) -> tuple[int, int]:
        try:
            page = os.sysconf("SC_PAGE_SIZE")
            return os.sysconf("SC_AVPHYS_PAGES") * page, os.sysconf("SC_PHYS_PAGES") * page
        except (AttributeError, ValueError):
            return ASSUMED_MEMORY, ASSUMED_MEMORY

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

    def ask(self, device: Device, nbytes: int, write: Launch) -> Callable[[], int]:
        answer = ctypes.create_string_buffer(nbytes)
        write(ctypes.addressof(answer))
        return lambda: int.from_bytes(answer.raw, sys.byteorder)

    def elementwise(self, device: Device, plan: ElementwisePlan) -> Launch:
        return _elementwise.prepare(plan)

    def copy(self, device: Device, plan: ElementwisePlan) -> Launch:
        return _copy.prepare(plan)

    def reduce(self, device: Device, plan: ReductionPlan) -> Launch:
        return _reduce.prepare(device, plan)

    def rows(self, device: Device, plan: RowPlan) -> Launch:
        return _rows.prepare(plan)

    def matmul(self, device: Device, plan: MatmulPlan) -> Launch:
        return _matmul.prepare(device, plan)

    def gather(self, device: Device, plan: IndexPlan) -> Launch:
        return _gather.prepare(plan, scatters=False)

    def scatter(self, device: Device, plan: IndexPlan) -> Launch:
        return _gather.prepare(plan, scatters=True)

    def scan(self, device: Device, plan: ScanPlan) -> Launch:
        return _scan.prepare(plan)

    def nonzero(self, device: Device, plan: NonzeroPlan) -> Launch:
        return _scan.prepare_nonzero(plan)

    def sort(self, device: Device, plan: SortPlan) -> Launch:
        return _sort.prepare(plan)

    def search(self, device: Device, plan: SearchPlan) -> Launch:
        return _sort.prepare_search(plan)
