"""Page-locked host memory, which kernels and the copy engine can reach."""

from .._runtime.interrupts import finalizer
from ._driver import Driver


class PinnedBlock:
    def __init__(self, driver: Driver, index: int, nbytes: int) -> None:
        self._driver, self._index = driver, index
        self.address = driver.allocate_pinned(index, max(nbytes, 1))
        self._finalizer = finalizer(driver.free_pinned, index, self.address)
