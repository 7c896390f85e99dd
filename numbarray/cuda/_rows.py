"""Choosing how a row is spread over threads, and whether it stays in their registers."""

from collections.abc import Sequence
from functools import cache, partial

from .._logic.passes import Pass, passes
from .._logic.plans import RowPlan
from .._runtime.backend import Launch
from . import _geometry as geometry
from ._elementwise import WIDEST_VECTOR
from ._gpu import Gpu
from ._kernels.specs import (
    HOLDING_THREADS,
    STREAMING_THREADS,
    THREADS,
    VECTOR_BYTES,
    WARP,
    Access,
    RowSpec,
)

SINGLES_PER_THREAD = 8
ELEMENTS_PER_THREAD = 16, 32  # With vectors. The second is for rows that need over THREADS lanes.
MOST_GROUPS = 8
HELD_BYTES = 256  # Of a thread's registers, between two passes.


def prepare(gpu: Gpu, plan: RowPlan) -> Launch:
    return _vectors(gpu, plan) or _singles(gpu, plan)


def _vectors(gpu: Gpu, plan: RowPlan) -> Launch | None:
    """Rows may start anywhere within a vector, if they start alike in all large operands."""
    loop, dtypes = plan.loop, plan.dtypes
    arrays = [i for i, role in enumerate(plan.roles) if role == "array" and plan.varies[i]]
    dense = [i for i in arrays if loop.strides[i][-1] == dtypes[i].itemsize]
    if not dense or loop.shape[-1] <= WARP * SINGLES_PER_THREAD:
        return None
    width = min(VECTOR_BYTES // max(dtypes[i].itemsize for i in arrays), WIDEST_VECTOR)

    def phases(i: int) -> list[float]:
        return [stride / dtypes[i].itemsize % width for stride in loop.strides[i][:-1]]

    vectors = [i for i in dense if phases(i) == phases(dense[0])]
    if not all(phase.is_integer() for phase in phases(dense[0])) or width == 1:
        return None
    # Single elements a vector apart are cheap only if rows share them, and so they stay cached.
    if any(i not in vectors and all(loop.strides[i]) for i in arrays):
        return None
    few, many = (min(count // width, MOST_GROUPS) for count in ELEMENTS_PER_THREAD)
    held = many if loop.shape[-1] > THREADS * few * width else few
    return _launch(gpu, plan, vectors, width, held, few)


def _singles(gpu: Gpu, plan: RowPlan) -> Launch:
    return _launch(gpu, plan, [], 1, SINGLES_PER_THREAD, SINGLES_PER_THREAD)


def _held_bytes(plan: RowPlan, found: Sequence[Pass]) -> int:
    """The most that is kept for an element at once."""
    most, kept = 0, set[int]()
    for number, each in enumerate(found):
        kept.update(each.kept)
        later = {value for other in found[number + 1 :] for value in other.recalled}
        most = max(most, sum(max(plan.expression.dtype_of(x).itemsize, 4) for x in kept & later))
    return most


def _launch(
    gpu: Gpu, plan: RowPlan, vectors: list[int], width: int, held_groups: int, streamed_groups: int
) -> Launch:
    expression, varies, length = plan.expression, plan.varies, plan.loop.shape[-1]
    found = passes(expression, varies, range(len(expression.inputs) + len(expression.steps)))
    groups, lanes = held_groups, -(-(length // width) // held_groups)
    streams = lanes > HOLDING_THREADS or _held_bytes(plan, found) * groups * width > HELD_BYTES
    if streams:
        found, groups = passes(expression, varies, ()), streamed_groups
        lanes = min(-(-(length // width) // groups), STREAMING_THREADS)
    if lanes <= WARP:
        shift = ((WARP if vectors else lanes) - 1).bit_length()
        lanes, slots = 1 << shift, THREADS >> shift
    else:
        lanes, slots, shift = -(-lanes // WARP) * WARP, 1, (STREAMING_THREADS - 1).bit_length()

    accesses: list[Access] = [
        role if role != "array" else "vector" if i in vectors else "single"
        for i, role in enumerate(plan.roles)
    ]
    rows = plan.loop.take(range(len(plan.loop.shape) - 1))
    wide = geometry.needs_wide_indices(plan.loop)
    spec = RowSpec(
        expression, found, tuple(accesses), varies, width, groups, streams, len(rows.shape), wide
    )
    constants = (
        (rows.size, length, lanes, slots, shift),
        *(geometry.divisors(rows.shape, wide), geometry.innermost_first(rows)),
        [strides[-1] for strides in plan.loop.strides],
    )
    return gpu.launcher(
        spec,
        (-(-rows.size // slots), 1),
        constants,
        [access == "scalar" for access in accesses],
        [geometry.alignment(a, d, width) for a, d in zip(accesses, plan.dtypes, strict=True)],
        cache(partial(_singles, gpu, plan)),
        range(len(expression.outputs)),
        threads=lanes * slots,
    )
