"""Index arithmetic for kernels: division by multiplication, and the width of indices."""

import math
import operator
from collections.abc import Sequence

from .._ir.dtypes import DType
from .._ir.layout import Strides, dense_strides
from .._ir.plans import Loop
from .._ir.shapes import Shape
from ._kernels.specs import Access

NARROW_LIMIT = 2**31 - 2**24  # Leaves room for the last block's threads to count past the end.


def needs_wide_indices(*loops: Loop) -> bool:
    """Whether element numbers or byte offsets can pass 32 bits, which are much cheaper."""
    for shape, operands in loops:
        last = [extent - 1 for extent in shape]
        reaches = [sum(map(operator.mul, map(abs, strides), last)) for strides in operands]
        if any(reach >= NARROW_LIMIT for reach in (math.prod(shape), *reaches)):
            return True
    return False


def divisors(shape: Shape, wide: bool) -> list[tuple[int, int, int]]:
    """For each axis, innermost first: its extent, and the factor and shift that divide by it.

    With W-bit indices, n // extent is the high half of 2 n * factor, shifted right.
    """
    found = []
    for extent in reversed(shape):
        shift = (extent - 1).bit_length()
        found.append((extent, -(-(2 ** ((63 if wide else 31) + shift)) // extent), shift))
    return found


def innermost_first(loop: Loop) -> list[Strides]:
    return [strides[::-1] for strides in loop.strides]


def vector_access(
    shape: Shape, strides: Strides, dtype: DType, width: int, other_strides: Sequence[int] = ()
) -> Access:
    """How to reach `width` consecutive elements of a loop, given an aligned first address.

    `other_strides` are those of outer loops, which must keep that alignment.
    """
    vector_bytes = width * dtype.itemsize
    stays_aligned = not any(stride % vector_bytes for stride in other_strides)
    within_rows = len(shape) == 1 or shape[-1] % width == 0
    if strides == dense_strides(shape, dtype.itemsize) and stays_aligned:
        return "dense"
    if not any(strides) or (strides[-1] == 0 and within_rows):
        return "repeated"
    rows_aligned = stays_aligned and not any(stride % vector_bytes for stride in strides[:-1])
    return "vector" if strides[-1] == dtype.itemsize and within_rows and rows_aligned else "single"


def single_access(shape: Shape, strides: Strides, dtype: DType) -> Access:
    return "dense" if strides == dense_strides(shape, dtype.itemsize) else "single"


def alignments(accesses: Sequence[Access], dtypes: Sequence[DType], width: int) -> list[int]:
    """What each operand's address must be a multiple of, beyond what every array's is."""
    return [
        width * dtype.itemsize if access in ("dense", "vector") and width > 1 else 1
        for access, dtype in zip(accesses, dtypes, strict=True)
    ]
