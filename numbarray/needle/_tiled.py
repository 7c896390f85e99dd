"""needle's product of matrices that are stored tile by tile."""

import operator
from functools import lru_cache

from .._core import execute
from .._ir.dtypes import FLOAT32
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._planning.call import Call
from .._planning.elementwise import copy_call
from .._runtime.device import Device
from ._flat import FlatArray, Integer
from ._sums import matmul, plan_product

TILE = 8


def matmul_tiled(
    a: FlatArray, b: FlatArray, out: FlatArray, m: Integer, n: Integer, p: Integer
) -> None:
    """As `matmul`, with all three matrices stored as [rows / 8][columns / 8][8][8]."""
    # Our product packs panels of its own shape, so the tiles are undone first and redone after.
    untile_a, untile_b, tile_out = _plan_copies(a._whole, b._whole, out._whole, m, n, p)
    if untile_a:
        a = _copied(untile_a, a)
    if untile_b:
        b = _copied(untile_b, b)
    by_rows = type(out)(tile_out.layout.size) if tile_out else out
    matmul(a, b, by_rows, m, n, p)
    if tile_out:
        execute.launch(tile_out, out, by_rows)


def _copied(call: Call, source: FlatArray) -> FlatArray:
    target = type(source)(call.layout.size)
    execute.launch(call, target, source)
    return target


@lru_cache(MEMO_SIZE)
def _plan_copies(a: Layout, b: Layout, out: Layout, *extents: Integer) -> tuple[Call | None, ...]:
    """None stands for a matrix one tile wide, whose tiles are its rows."""
    m, n, p = map(operator.index, extents)
    if m % TILE or n % TILE or p % TILE:
        raise ValueError(f"m, n and p must be multiples of {TILE}, got {m}, {n} and {p}")
    plan_product(a, b, out, m, n, p)  # Checks the sizes before anything is copied.
    device = out.device
    pairs = _orders(m, n, device), _orders(n, p, device), _orders(m, p, device)[::-1]
    return tuple(
        None if target.c_contiguous and source.c_contiguous else copy_call(target, source)
        for target, source in pairs
    )


def _orders(rows: int, columns: int, device: Device) -> tuple[Layout, Layout]:
    """The same elements of a matrix, stored by rows and by tiles."""
    shape = rows // TILE, TILE, columns // TILE, TILE
    return dense(shape, FLOAT32, device), dense(shape, FLOAT32, device, (0, 2, 1, 3))
