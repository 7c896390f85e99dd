"""Page-locked host memory, which kernels and the copy engine can reach."""

from ._driver import Driver


class PinnedBlock:
    address = 0

    def __init__(self, driver: Driver, index: int, nbytes: int) -> None:
        self._driver, self._index = driver, index
        self.address = driver.allocate_pinned(index, max(nbytes, 1))

    def __del__(self) -> None:
        if self.address:
            self._driver.free_pinned(self._index, self.address)
