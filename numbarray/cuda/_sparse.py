"""Lowering the plans of sparse matrices."""

from collections.abc import Callable

from .._ir.commands import Commands
from .._ir.sparse import LEFT_OUT, MOST_MERGED, MOST_TILE_ENTRIES, RowProductPlan, TileProductPlan
from ._gpu import Gpu
from ._kernels.sparse_specs import RowMergeSpec, VectorProductSpec
from ._kernels.specs import THREADS
from ._launcher import command

FEWEST_LANES = 8


def lower_tile_product(gpu: Gpu, plan: TileProductPlan) -> Commands:
    spec = VectorProductSpec(plan.dtype, plan.stored, plan.index_dtype, MOST_TILE_ENTRIES)
    return command(spec, (plan.tiles, 1), ())


def lower_row_product(gpu: Gpu, plan: RowProductPlan) -> Commands:
    lanes = min(max(1 << (plan.longest_row - 1).bit_length(), FEWEST_LANES), MOST_MERGED)
    rows, spec = plan.shape[0], RowMergeSpec(plan.dtype, plan.index_dtype, lanes)
    constants = (rows, LEFT_OUT) if plan.dtype is None else (rows,)
    return command(spec, (-(-rows * lanes // THREADS), 1), constants)


LOWERINGS: dict[str, Callable[..., Commands]] = {
    "tile_product": lower_tile_product,
    "row_product": lower_row_product,
}
