"""Another library's array, as it describes itself."""

from typing import NamedTuple

from .._ir import dtypes
from .._ir.layout import Layout
from .._runtime.host_memory import address_of, numpy_view


class Foreign(NamedTuple):
    address: int
    layout: Layout
    writeable: bool
    owner: object  # Keeps the memory alive.

    @property
    def is_aligned(self) -> bool:
        """Whether kernels may load its elements."""
        layout = self.layout
        alignment = dtypes.component(layout.dtype).itemsize
        steps = [s for s, extent in zip(layout.strides, layout.shape, strict=True) if extent > 1]
        return not layout.size or not any(value % alignment for value in (self.address, *steps))

    def aligned_copy(self) -> "Foreign":
        """A copy of host memory, made by NumPy, which can read at any address."""
        address, layout, _, owner = self
        copy = numpy_view(address, layout.shape, layout.strides, layout.dtype, owner).copy("K")
        return Foreign(address_of(copy), layout.view(copy.shape, copy.strides), True, copy)
