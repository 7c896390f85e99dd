"""The kernel that runs an item function on each item of a batch."""

from typing import Any

import numpy as np

from ..._codegen import items
from ..._codegen.items.kit import Kit
from ..._codegen.source import Source
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.dtypes import DType
from .access import index_type, locator, row_bases, words
from .atomics import swapper
from .primitives import (
    TARGET,
    cuda,
    device,
    loader,
    pointers,
    register_allocator,
    shared_allocator,
    shuffler,
    storer,
    sync_warp,
)
from .specs import BatchSpec


def _offset_storer(dtype: DType) -> Function:
    store = storer(dtype)
    return device(lambda base, offset, value: store(base + offset, value))


def _workspace(spec: BatchSpec) -> tuple[Function, Function, Function]:
    """Return `find(operands, pitch)`, which gives an item's `work`, and its `get` and `put`.

    It lies column by column, since the lanes of a warp take neighbouring rows.
    """
    wide, rows = dtypes.promote(spec.function.dtype, dtypes.FLOAT64), spec.rows
    if spec.place == "scratch":
        load, store, itemsize = loader(wide), storer(wide), wide.itemsize
        return (
            device(lambda operands, pitch: (operands[-1], pitch)),
            device(lambda work, i, j: load(work[0] + (j * work[1] + i) * itemsize)),
            device(lambda work, i, j, value: store(work[0] + (j * work[1] + i) * itemsize, value)),
        )
    allocate = (shared_allocator if spec.place == "shared" else register_allocator)(
        wide, spec.elements
    )

    @device
    def put(work: Any, i: int, j: int, value: Any) -> None:
        work[0][np.int32(j * work[1] + i)] = value

    return (
        device(lambda operands, pitch: (allocate(), rows or pitch)),
        device(lambda work, i, j: work[0][np.int32(j * work[1] + i)]),
        put,
    )


def build(spec: BatchSpec) -> tuple[Any, tuple[Any, ...]]:
    (find_work, get, put), index = _workspace(spec), index_type(spec.wide)
    lanes, per_block = spec.lanes, spec.threads // spec.lanes
    kit = Kit(
        TARGET, TARGET.loader, _offset_storer, TARGET.loader, get, put, lanes == 1, swapper=swapper
    )
    if lanes > 1:
        kit = kit._replace(lanes=lanes, sync_lanes=sync_warp, shuffler=shuffler)
    item, source = items.build(kit, spec.function), Source(TARGET, "operands, row, axes, strides")
    located = source.finish(
        row_bases(source, ["single"] * len(spec.roles), locator(spec.rank, spec.wide))
    )

    @cuda.jit
    def batch(count: int, axes: Any, strides: Any, given: Any, pitch: int, operands: Any) -> None:
        thread = np.int64(cuda.threadIdx.x)
        number = np.int64(cuda.blockIdx.x) * per_block + (thread if lanes == 1 else 0)
        if number < count:
            own = located(pointers(operands), index(number), axes, strides)
            item(own, given, find_work(own, pitch), 0 if lanes == 1 else thread)

    axes, strides = words(spec.wide, spec.rank, 3), words(spec.wide, len(spec.roles), spec.rank)
    return batch, (words(True), axes, strides, words(True, spec.words), words(True))
