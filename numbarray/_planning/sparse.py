"""Planning the kernels of sparse matrices. They trust a matrix's indices, and no other array."""

from functools import lru_cache, partial

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Scratch, Slot, on, slots
from .._ir.items import ItemFunction
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.sparse import MOST_TILE_ENTRIES, SHORT_ROW, RowProductPlan, TileProductPlan
from .._runtime.device import Device
from .._runtime.launching import lower
from .batches import batch_call
from .call import Call

VECTOR_TILE = MOST_TILE_ENTRIES - SHORT_ROW
GPU_COLUMN_TILE = 128  # A thread walks one, for one column.
ENTRY_COST = 3  # Beside an element of a cheap operation.
SEARCH_COST = 32
_TILE_BYTES = 16


def column_tile(shape: tuple[int, int], entries: int, device: Device) -> int:
    """The length of a tile, such that the carries are no larger than a dense operand."""
    usual = VECTOR_TILE if device.type == "cpu" else GPU_COLUMN_TILE
    return max(usual, -(-(entries + shape[0]) // max(shape)))


@lru_cache(MEMO_SIZE)
def tiles_call(indptr: Layout, entries: int, tile_length: int) -> Call:
    """The table of tiles. Inputs: indptr and 0."""
    rows = indptr.size - 1
    count = -(-(rows + entries) // tile_length) + 1
    table = dense((count, 2), dtypes.INT64, indptr.device)
    strides = (_TILE_BYTES,), (0,), (tile_length,)
    function, words = ItemFunction("tile_start", indptr.dtype), (rows, entries, SHORT_ROW)
    return batch_call(function, [table], (count,), strides, words, SEARCH_COST, positions=1)


def _tile_products(device: Device, plan: TileProductPlan, out: Layout) -> Commands:
    """A backend's own kernel where that is faster than the item function."""
    if plan.columns == 1 or (device.type == "cpu" and plan.dtype.kind == "f"):
        return lower(device, "tile_product", plan)
    size = plan.dtype.itemsize
    pitch, fixed = plan.columns * size, (0, 0)
    function = ItemFunction("tile_product", plan.dtype, (plan.stored, plan.index_dtype))
    strides = (0, size), (pitch, size), (_TILE_BYTES, 0), fixed, fixed, fixed, (0, size)
    shape, cost = (plan.tiles, plan.columns), ENTRY_COST * plan.tile_length
    return batch_call(function, [out, out], shape, strides, (pitch,), cost).commands


def _carry_sums(device: Device, plan: TileProductPlan, out: Layout) -> Commands:
    """Operands: the result, the carries, the tiles, indptr and 0."""
    size = plan.dtype.itemsize
    function = ItemFunction("add_carries", plan.dtype, plan.index_dtype)
    strides = (0, size), (0, size), (_TILE_BYTES, 0), (0, 0), (1, 0)
    # An item that has a workspace gets a warp, which a vector's few items can afford.
    workspace = (1, 1) if plan.columns == 1 and device.type != "cpu" else (0, 0)
    shape, words = (plan.tiles, plan.columns), (plan.columns * size, plan.tile_length)
    return batch_call(function, [out], shape, strides, words, 2, workspace, positions=1).commands


@lru_cache(MEMO_SIZE)
def dense_product_call(
    tiles: Layout, indptr: Layout, values: Layout, factor: Layout, tile_length: int
) -> Call:
    """A matrix that has entries, times a compact vector or matrix that has the result's dtype.

    Inputs: the tiles, indptr, indices, values and the factor.
    """
    device, count, columns = factor.device, tiles.shape[0] - 1, factor.size // factor.shape[0]
    out = dense((indptr.size - 1, *factor.shape[1:]), factor.dtype, device)
    plan = TileProductPlan(
        factor.dtype, values.dtype, indptr.dtype, count, tile_length, factor.shape[0], columns
    )

    def commands() -> Commands:
        (result, *inputs), carries = slots(6), Slot(-1)
        steps = [on(_tile_products(device, plan, out), result, carries, *inputs)]
        if count > 1:
            steps.append(on(_carry_sums(device, plan, out), result, carries, *inputs[:2], 0))
        return CommandList(tuple(steps), (Scratch(count * columns * factor.dtype.itemsize),))

    return Call(out, commands, [None] * 5, launches=1 + (count > 1))


@lru_cache(MEMO_SIZE)
def locate_call(rows: Layout, columns: Layout) -> Call:
    """For each pair: how many entries come before it, and whether it is the next one.

    Inputs: indptr, indices, and vectors of rows and columns in range. All have one dtype.
    """
    outputs = [dense(rows.shape, dtype, rows.device) for dtype in (rows.dtype, dtypes.BOOL)]
    strides = *(x.strides for x in outputs), (0,), (0,), rows.strides, columns.strides
    return batch_call(ItemFunction("locate", rows.dtype), outputs, rows.shape, strides, (), 8)


@lru_cache(MEMO_SIZE)
def row_product_call(device: Device, plan: RowProductPlan, entries: int = 0) -> Call:
    """`entries` are the result's, which the second pass needs."""
    commands = partial(lower, device, "row_product", plan)
    if plan.dtype is None:
        return Call(dense(plan.shape[:1], dtypes.INT64, device), commands, [None] * 4)
    outputs = [dense((entries,), dtype, device) for dtype in (plan.index_dtype, plan.dtype)]
    return Call(outputs, commands, [None] * 7)
