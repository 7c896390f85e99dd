"""Choosing the loop kernels of a matrix product. A matrix that needs none is used where it lies."""

import numpy as np

from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.expression import conversion
from .._ir.plans import MatmulPlan
from ._elementwise import step_class
from ._kernels import processor
from ._kernels.specs import ElementwiseSpec, PackSpec, Spec, TileSpec, TransposeSpec


def tile_for(summed: DType) -> TileSpec:
    dtype = dtypes.component(summed)
    if dtype.kind == "u":  # Wrapping arithmetic is the same with a sign, so one kernel does.
        dtype = np.dtype(f"i{dtype.itemsize}")
    return TileSpec(dtype, *processor.vector_registers(), processor.has_masks(dtype.itemsize))


def _is_ready(dtype: DType, result: DType) -> bool:
    """Whether a factor's bits are those to multiply. A bool may be any byte, so they are not."""
    return dtype == dtypes.widened(result) and dtype.kind != "b"


def _can_transpose(dtype: DType, result: DType, down: int) -> bool:
    return _is_ready(dtype, result) and down == dtype.itemsize <= 8


def out_copier(result: DType, summed: DType, across: int) -> Spec | None:
    """From a task's sums to the result."""
    if result == summed and across == result.itemsize:
        return None
    steps = step_class(across, result), summed.itemsize
    return ElementwiseSpec(conversion(summed, result), (False,), steps)


def left_copier(plan: MatmulPlan) -> Spec | None:
    """From the left matrix to dense rows."""
    (result, dtype, _), (down, across) = plan.dtypes, plan.strides[1]
    if _is_ready(dtype, result) and (across == dtype.itemsize or plan.depth == 1):
        return None
    if _can_transpose(dtype, result, down):
        return TransposeSpec(dtype.itemsize)
    summed = dtypes.widened(result)
    steps = summed.itemsize, step_class(across, dtype) or None
    return ElementwiseSpec(conversion(dtype, result, summed), (False,), steps)


def right_packer(plan: MatmulPlan, tile: TileSpec) -> PackSpec:
    (result, _, dtype), (down, across) = plan.dtypes, plan.strides[2]
    step = step_class(across, dtype) or None
    transposing = step is None and dtype.kind != "c" and _can_transpose(dtype, result, down)
    return PackSpec(dtype, result, tile, step, transposing)


def can_skip(packer: PackSpec, columns: int) -> bool:
    """Whether the microkernel could read the right matrix itself."""
    tile, dtype = packer.tile, packer.source
    is_real = _is_ready(dtype, packer.result) and dtype.kind != "c"
    return is_real and packer.step is not None and (tile.masked or columns % tile.lanes == 0)
