"""Planning interpolation and connected components."""

from functools import lru_cache

import numpy as np

from .._ir.items import Interpolation, ItemFunction
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.shapes import Shape
from .._ir.windows import bits_of
from .batches import batch_call
from .call import Call

NARROW = 2**30  # Below it, positions and offsets fit 32 bits, with a reflection's period too.


@lru_cache(MEMO_SIZE)
def interpolation_call(
    spline: Interpolation,
    out: Layout,
    source: Layout,
    numbers: Layout,
    carried: tuple[int, ...],
    constant: int,
    padding: int,
    mode: int,
) -> Call:
    """The axes that are `carried` go from the source to the result as they are.

    Inputs: the source, the mapping's numbers, and 0 for each index that the mapping takes.
    """
    axes, still = range(len(out.shape)), (0,) * len(out.shape)
    if isinstance(spline.mapping, int | None):
        between, step = still, 0
        indices = [tuple(int(i == axis) for i in axes) for axis in axes if axis not in carried]
    else:
        between, step, indices = numbers.strides[1:], numbers.strides[0], []
    along = tuple(source.strides[axis] if axis in carried else 0 for axis in axes)
    spanned = [
        x
        for axis, x in enumerate(zip(source.shape, source.strides, strict=True))
        if axis not in carried
    ]
    per_axis = (word for n, stride in spanned for word in (n, stride, bits_of(n - 1)))
    words = constant, bits_of(padding), step, mode, *per_axis
    if (
        out.device.type != "cpu"
        and max(source.high - source.low, *source.shape, *out.shape) < NARROW
    ):
        spline = spline._replace(index=np.int32)
    function, cost = (
        ItemFunction("interpolate", out.dtype, spline),
        16 * (spline.order + 1) ** spline.rank,
    )
    strides = out.strides, along, between, *indices
    return batch_call(function, [out], out.shape, strides, words, cost, positions=len(indices))


@lru_cache(MEMO_SIZE)
def pixels_call(name: str, parents: Layout, neighbours: Shape) -> Call:
    """ "link_pixels" or "join_pixels". Inputs: the mask, and 0."""
    function, strides = ItemFunction(name, parents.dtype, len(neighbours)), ((0,), (0,), (1,))
    return batch_call(function, [parents], (parents.size,), strides, neighbours, 8, positions=1)


@lru_cache(MEMO_SIZE)
def find_labels_call(out: Layout, parents: Layout) -> Call:
    """It shortens paths, so it writes the parents too. Inputs: the roots' labels, and 0."""
    steps, still = (
        tuple(x // parents.dtype.itemsize for x in parents.strides),
        (0,) * len(out.shape),
    )
    function, strides = ItemFunction("find_label", out.dtype), (out.strides, still, still, steps)
    return batch_call(function, [out, parents], out.shape, strides, (sum(steps),), 8, positions=1)


@lru_cache(MEMO_SIZE)
def label_in_order_call(parents: Layout, neighbours: Shape) -> Call:
    """Outputs: the labels and their number. Input: the mask."""
    function = ItemFunction("label_in_order", parents.dtype, len(neighbours))
    outputs = parents, dense((), parents.dtype, parents.device)
    return batch_call(
        function, outputs, (1,), [(0,)] * 3, (*neighbours, parents.size), 8 * parents.size
    )
