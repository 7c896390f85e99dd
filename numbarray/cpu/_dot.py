"""The reductions that are dot products of many dense rows, such as a matrix times a vector."""

from .._ir import dtypes
from .._ir.commands import Commands
from .._ir.expression import Expression, Step
from .._ir.plans import Loop, ReductionPlan
from ._kernels import processor
from ._kernels.specs import DOT_ROWS, DotSpec
from ._steps import round_up
from ._walk import walk

TILE_ELEMENTS = 1 << 15
ELEMENTS_PER_THREAD = 1 << 17  # With fewer, a thread that is awake costs more than it saves.
ELEMENTS_WORTH_WAKING = 1 << 21
# A short row ends before the hardware's prefetcher has caught on, so the kernel asks for the next
# ones. That would only cost time in a matrix that the cache holds.
SHORT_ROW_BYTES, UNCACHED_BYTES = 16 << 10, 32 << 20


def is_sum_of_float_products(plan: ReductionPlan) -> bool:
    dtype = plan.expression.inputs[0]
    steps = [Step("multiply", factors, dtype) for factors in ((0, 1), (1, 0))]
    products = [Expression((dtype, dtype), (step,), (2,)) for step in steps]
    is_float = dtype in (dtypes.FLOAT32, dtypes.FLOAT64)
    return is_float and plan.reducer == "sum" and plan.expression in products


def dot_spec(plan: ReductionPlan) -> DotSpec | None:
    """The kernel for `plan`, if it is such a reduction."""
    dtype = plan.expression.inputs[0]
    row_bytes = plan.reduced.size * dtype.itemsize
    fetches_ahead = row_bytes <= SHORT_ROW_BYTES and plan.kept.size * row_bytes >= UNCACHED_BYTES
    spec = DotSpec(dtype, processor.vector_registers()[0], fetches_ahead)
    fits = (
        is_sum_of_float_products(plan)
        and (plan.epilogue.steps, plan.epilogue.outputs) == ((), (0,))
        and plan.reduced.strides == ((dtype.itemsize,),) * 2
        and plan.reduced.size >= spec.lanes
        and plan.kept.shape[-1] >= DOT_ROWS
    )
    return spec if fits else None


def lower(spec: DotSpec, plan: ReductionPlan) -> Commands:
    kept, depth = plan.kept, plan.reduced.size
    along = (0,), *plan.reduced.strides
    loop = Loop(
        (*kept.shape, depth), tuple(a + b for a, b in zip(kept.strides, along, strict=True))
    )
    rows = round_up(max(1, TILE_ELEMENTS // depth), DOT_ROWS)
    command = walk(
        spec, ("array", *plan.roles), 1, loop, (len(kept.shape) - 1, rows, depth), loop.size
    )
    grid = command.grid._replace(
        most_threads=min(command.grid.stop, loop.size // ELEMENTS_PER_THREAD),
        wakes_threads=loop.size >= ELEMENTS_WORTH_WAKING,
    )
    return command._replace(grid=grid)
