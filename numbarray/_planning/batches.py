"""Planning item functions. Only the built-in backends run them."""

from collections.abc import Sequence
from functools import lru_cache, partial

from .._ir.expression import Expression
from .._ir.items import WORDS, ItemFunction
from .._ir.layout import MEMO_SIZE, Layout, Strides, broadcast_strides
from .._ir.plans import BatchPlan, Loop, Role
from .._ir.shapes import Shape
from .._runtime.launching import lower
from .call import Call


def batch_call(
    function: ItemFunction,
    outputs: Sequence[Layout],
    shape: Shape,
    strides: Sequence[Strides],
    words: Sequence[int],
    cost: int,
    workspace: tuple[int, int] = (0, 0),
    positions: int = 0,
) -> Call:
    """`strides` are every operand's, from item to item. The last few may be `positions`."""
    arrays = len(strides) - positions
    roles: tuple[Role, ...] = tuple(
        "array" if i < arrays else "position" for i in range(len(strides))
    )
    loop, padded = Loop(shape, tuple(strides)).merged(), (*words, *[0] * (WORDS - len(words)))
    plan = BatchPlan(function, roles, len(outputs), loop, padded, workspace, max(cost, 1))
    commands = partial(lower, outputs[0].device, "batch", plan) if loop.size else None
    return Call(outputs, commands, [None] * (arrays - len(outputs)) + [int] * positions)


@lru_cache(MEMO_SIZE)
def fold_ranges_call(
    step: Expression, out: Layout, values: Layout, ends: Layout, block: int
) -> Call:
    """Fold ranges of the last axis of `values` into the last axis of `out`, in place.

    Inputs: the values, and vectors of starts and of stops, both of which have the layout `ends`.
    """
    between = broadcast_strides(ends, out.shape)
    strides = out.strides, (*values.strides[:-1], 0), between, between
    cost = 2 * (block or values.shape[-1] // max(ends.size, 1)) + 4
    function = ItemFunction("fold_range", out.dtype, step)
    return batch_call(function, [out], out.shape, strides, (values.strides[-1], block), cost)


@lru_cache(MEMO_SIZE)
def hermitian_call(spectra: Layout, lengths: Shape) -> Call:
    """Make dense halves of the spectra of real arrays Hermitian, in place. The input is 0.

    Only the planes of the first frequency and of the Nyquist frequency hold both of a pair.
    """
    rows, columns = (1, 1, *lengths[:-1])[-2:]
    itemsize, line = spectra.dtype.itemsize, spectra.shape[-1] * spectra.dtype.itemsize
    shape = spectra.nbytes // (rows * columns * line), 2 - lengths[-1] % 2, rows * columns
    strides = (rows * columns * line, line - itemsize, 0), (0, 0, 1)
    function = ItemFunction("hermitian_part", spectra.dtype)
    return batch_call(function, [spectra], shape, strides, (rows, columns, line), 8, positions=1)
