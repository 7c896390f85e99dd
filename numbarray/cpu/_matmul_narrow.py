"""Products with few columns and a short depth, such as batches of small matrices."""

from .._ir import dtypes
from .._ir.commands import Commands, on, slots
from .._ir.plans import Loop, MatmulPlan, Role
from ._elementwise import TILE_ELEMENTS
from ._kernels import processor
from ._kernels.specs import NarrowProductSpec
from ._loader import words
from ._walk import walk, with_extra_operand

MOST_COLUMNS = 16  # Each count has a kernel of its own.
LONGEST_DEPTH = 64
LONGEST_UNROLLED = 4  # With one column, a loop over so few terms would cost more than they do.
FEWEST_ROWS = 64  # In all the matrices together. Fewer are not worth compiling a kernel for.


def fits(plan: MatmulPlan) -> bool:
    is_small = plan.columns <= MOST_COLUMNS and plan.depth <= LONGEST_DEPTH
    return is_small and plan.batch.size * plan.rows >= FEWEST_ROWS


def lower(plan: MatmulPlan) -> Commands:
    (out, left, right), summed = plan.strides, dtypes.widened(plan.dtypes[0])
    columns = next(count for count in range(1, MOST_COLUMNS + 1) if count == plan.columns)

    def has_vectors(operand: int) -> bool:
        is_dense = columns == 1 or plan.strides[operand][1] == summed.itemsize
        return is_dense and plan.dtypes[operand] == summed and summed.kind != "b"

    vector_bytes = processor.vector_registers()[0]
    unrolled = range(1, LONGEST_UNROLLED + 1) if columns == 1 else ()
    depth = next((count for count in unrolled if count == plan.depth), None)
    vectors = has_vectors(2), has_vectors(0)
    spec = NarrowProductSpec(plan.dtypes, columns, depth, *vectors, vector_bytes)
    pairs = zip(plan.batch.strides, (out[0], left[0], 0), strict=True)
    loop = Loop((*plan.batch.shape, plan.rows), tuple((*outer, down) for outer, down in pairs))
    row_work = plan.depth * (1 + columns * summed.itemsize // vector_bytes) + columns
    task_rows = TILE_ELEMENTS // row_work
    rows = min(plan.rows, task_rows)
    tile = len(loop.shape) - 2, task_rows // rows, rows
    roles: tuple[Role, ...] = "array", "array", "array", "scalar"
    command = walk(spec, roles, 1, with_extra_operand(loop), tile, loop.size * row_work)
    return on(command, *slots(3), words((plan.depth, out[1], left[1], *right)))
