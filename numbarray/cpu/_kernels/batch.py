"""The loop kernel that runs an item function on each item of a batch."""

from ..._codegen import items
from ..._codegen.items.kit import Kit
from ..._codegen.lowering import private_allocator
from ..._codegen.source import Source, tuple_of
from ..._codegen.target import Function
from ..._ir import dtypes
from .memory import loader, storer, tuple_loader
from .specs import BatchSpec
from .target import TARGET, inlined, kernel

# Beyond this, swapping rows by selection costs more than keeping them in memory.
LARGEST_IN_REGISTERS = 4
_no_workspace = inlined(lambda: None)
PLAIN_KIT = Kit(
    TARGET, loader, storer, lambda dtype: loader(dtype, "output"), _no_workspace, _no_workspace
)


def build(spec: BatchSpec) -> Function:
    """The last operand is the words."""
    count, (rows, pitch), extents = spec.operands, spec.workspace, spec.function.extents
    wide = dtypes.promote(spec.function.dtype, dtypes.FLOAT64)
    allocate = private_allocator(TARGET.intrinsic, wide, max(rows * pitch, 1))

    @inlined
    def put(work: list[complex], i: int, j: int, value: complex) -> None:
        work[i * pitch + j] = value

    get = inlined(lambda work, i, j: work[i * pitch + j])
    in_registers = bool(extents and rows <= LARGEST_IN_REGISTERS)
    kit = PLAIN_KIT._replace(get=get, put=put, in_registers=in_registers)
    item, read, read_words = (
        items.build(kit, spec.function),
        tuple_loader(count),
        tuple_loader(spec.words),
    )
    located = Source(TARGET, "bases, down, across, row, column").finish(
        tuple_of(f"bases[{i}] + row * down[{i}] + column * across[{i}]" for i in range(count))
    )

    @kernel
    def batch(frame: int, rows: int, columns: int) -> int:
        bases, down, across = read(frame, 0), read(frame, count), read(frame, 2 * count)
        words, work = read_words(bases[count - 1], 0), allocate()
        for row in range(rows):
            for column in range(columns):
                item(located(bases, down, across, row, column), words, work, 0)
        return 0

    return batch
