"""The loop kernel that gathers from the slots that indices name, or scatters to them."""

from typing import Any

import numpy as np

from ..._codegen.source import binary_function
from ..._codegen.target import Function
from .memory import loader, storer, tuple_loader
from .specs import IndexSpec
from .target import TARGET, inlined, kernel

OPERANDS = 4  # The fourth is the address of two words: the slots' extent and step.
UNROLLED = 4  # LLVM unrolls a loop that may end early only if its count is fixed.


def _mover(spec: IndexSpec) -> Function:
    """Return `move(target, target_offset, source, source_offset)`."""
    load, store = loader(spec.dtype), storer(spec.dtype)
    if spec.operation is None:
        return inlined(lambda target, at, source, offset: store(target, at, load(source, offset)))
    load_old = loader(spec.dtype, "output")
    combine = binary_function(TARGET, spec.operation, spec.dtype)

    @inlined
    def update(target: int, at: int, source: int, offset: int) -> None:
        store(target, at, combine(load_old(target, at), load(source, offset)))

    return update


def build(spec: IndexSpec) -> Function:
    scatters, has_runs, itemsize = spec.scatters, spec.has_runs, spec.dtype.itemsize
    read, read_pair = tuple_loader(OPERANDS), tuple_loader(2)
    load_index, move, updates = loader(spec.index_dtype), _mover(spec), spec.operation is not None

    @inlined
    def slot_offsets(indices: int, offset: int, extent: int, step: int) -> tuple[Any, Any]:
        index = np.int64(load_index(indices, offset))
        slot = np.int64(
            min(np.uint64(index + extent if index < 0 else index), np.uint64(extent - 1))
        )
        return (slot * step, 0) if scatters else (0, slot * step)

    @inlined
    def into_vector(
        target: int, source: int, indices: int, across: Any, extent: int, columns: int
    ) -> int:
        """Update dense slots until an index needs adjusting. Return how many columns are done."""
        column = 0
        while column + UNROLLED <= columns:
            for _ in range(UNROLLED):
                index = np.int64(load_index(indices, 0))
                if np.uint64(index) >= np.uint64(extent):
                    return column
                move(target, index * itemsize, source, 0)
                indices, source, column = indices + across[2], source + across[1], column + 1
        return column

    @kernel
    def move_indexed(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, OPERANDS), read(frame, 2 * OPERANDS)
        extent, step = read_pair(bases[3], 0)
        for row in range(rows):
            target, source = bases[0] + row * down[0], bases[1] + row * down[1]
            if has_runs:
                at, offset = slot_offsets(bases[2], row * down[2], extent, step)
                for column in range(columns):
                    move(target + at, column * itemsize, source + offset, column * itemsize)
            else:
                done = 0
                if updates and across[0] == 0 and step == itemsize:
                    done = into_vector(
                        target, source, bases[2] + row * down[2], across, extent, columns
                    )
                for column in range(done, columns):
                    place = row * down[2] + column * across[2]
                    at, offset = slot_offsets(bases[2], place, extent, step)
                    move(target, at + column * across[0], source, offset + column * across[1])
        return 0

    return move_indexed
