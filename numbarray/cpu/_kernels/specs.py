"""What selects a kernel. Shapes, strides and scalar values are run-time arguments instead."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, dataclass_transform

from ..._ir.dtypes import DType
from ..._ir.expression import Expression
from ..._ir.items import ItemFunction
from ..._ir.passes import Pass
from ..._ir.windows import WindowFunction

# An operand's stride in the innermost loop, in bytes; None if it is only known at run time.
InnerStride: TypeAlias = int | None

MAX_OPERANDS = 64
LEAF = 8  # Values that a reduction folds as a tree before it adds them to a running result.
LANE_BYTES = 32 << 10  # Room for each half of the running results that are kept side by side.
SCAN_LANES = 1024  # Running results that a scan keeps side by side.
STRIDED_LANES = 64  # The most of them when each reads a cache line of its own.
DOT_ROWS = 4  # Dot products that are summed side by side.
# For what one pass along a row keeps for another. A thread's stack may be as small as 128 KiB.
KEPT_STACK_BYTES = 32 << 10
CACHE_LINE = 64
AHEAD_BYTES = 4096  # How far along a row a kernel prefetches.
WORKER_BYTES = 128  # What a pool keeps for each thread.


@dataclass_transform()
class Spec:
    """A dataclass that is never changed. Its repr goes into the key of the kernel cache.

    The subclasses share these methods, since generating them would delay the first result by 10 ms.
    """

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` formats the signature.
        dataclass(eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}{vars(self)}"


class CallSpec(Spec):
    pass


class ShareSpec(Spec):
    pass


class ServeSpec(Spec):
    pass


class ReplaySpec(Spec):
    pass


class WalkSpec(Spec):
    streams: bool = False  # Whether the first operand is written past the caches.


class ReduceWalkSpec(Spec):
    pass


class MatmulWalkSpec(Spec):
    pass


class ElementwiseSpec(Spec):
    expression: Expression
    positions: tuple[bool, ...]  # For each input, whether it is its own address.
    steps: tuple[InnerStride, ...]  # For the outputs, then the inputs.


class LongMathSpec(ElementwiseSpec):
    """For a costly expression on rows that fill several vectors a turn. See `math_loop`."""


class RowSpec(ElementwiseSpec):
    passes: tuple[Pass, ...]

    @property
    def kept(self) -> list[int]:
        return [value for each in self.passes for value in each.kept]


class TransposeSpec(Spec):
    itemsize: int

    @property
    def block(self) -> int:
        """The side of the square that is transposed in registers: a cache line, if it fits."""
        return min(16, 64 // self.itemsize)


class ReduceSpec(Spec):
    reducer: str
    expression: Expression
    epilogue: Expression
    positions: tuple[bool, ...]
    steps: tuple[InnerStride, ...]  # For the inputs, from lane to lane.
    wide: bool  # Whether positions need more than 32 bits.


class WeightedRowsSpec(ReduceSpec):
    """A sum of the product of two floats: one the same in all lanes, and the other dense."""

    fetches_ahead: bool

    @property
    def dtype(self) -> DType:
        return self.expression.inputs[0]


class DenseRowsSpec(ReduceSpec):
    """Here `steps` are along the reduced axis, and each is 0 or the size of an item."""


class DotSpec(Spec):
    dtype: DType
    vector_bytes: int
    fetches_ahead: bool

    @property
    def lanes(self) -> int:
        return self.vector_bytes // self.dtype.itemsize


class TileSpec(Spec):
    """The product of two blocks of real numbers, a tile of registers at a time."""

    dtype: DType
    vector_bytes: int
    registers: int
    masked: bool  # Whether part of a vector can be loaded and stored.

    @property
    def lanes(self) -> int:
        return self.vector_bytes // self.dtype.itemsize

    # The tile takes three quarters of the registers. The rest hold the factors.
    @property
    def rows(self) -> int:
        return 6

    @property
    def vectors(self) -> int:
        return self.registers // 8

    @property
    def row_bytes(self) -> int:
        return self.vectors * self.vector_bytes


class PackSpec(Spec):
    """Copying a block of the right matrix into panels that are as wide as a tile."""

    source: DType
    result: DType  # The product's, which the source is rounded to before it is widened.
    tile: TileSpec
    step: InnerStride  # The source's, from column to column.
    transposing: bool  # Whether squares are transposed in registers.


class NarrowProductSpec(Spec):
    dtypes: tuple[DType, DType, DType]
    columns: int
    depth: int | None  # If it is compiled in.
    # Whether the right matrix's rows, and the result's, lie in memory as they do in a register.
    reads_vectors: bool
    writes_vectors: bool
    vector_bytes: int


class MirrorSpec(Spec):
    dtype: DType


class MatmulTable(NamedTuple):
    """What the walker of products reads. Strides are in bytes, and extents in elements."""

    # The addresses of loop kernels. A matrix that has none is used where it lies.
    multiply: Any
    copy_out: Any
    copy_left: Any
    pack_right: Any
    # The product.
    rows: int
    depth: int
    columns: int
    out_down: int
    out_across: int
    left_down: int
    left_across: int
    right_down: int
    right_across: int
    itemsize: int  # Of a sum.
    reals: int  # In an element: two if it is complex.
    may_be_symmetric: int  # If so, factors at one address need only the lower triangle.
    # A task, and the steps in which it is done.
    task_rows: int
    task_depth: int
    task_columns: int
    block_rows: int
    block_depth: int
    run_depth: int
    panel_columns: int
    panel_down: int
    lookahead: int  # How far along its rows an unpacked right matrix is prefetched, if at all.
    # The workspace: the shared blocks' counters, those blocks, and then a region for each worker.
    shared_start: int  # 0 if each thread packs for itself.
    shared_step: int
    piece_depth: int
    piece_columns: int
    workers_start: int
    worker_bytes: int
    left_offset: int
    stage_offset: int
    rank: int  # Of the loop over tasks, whose axes follow.


class IndexSpec(Spec):
    dtype: DType
    index_dtype: DType
    scatters: bool
    operation: str | None
    has_runs: bool  # Whether one index serves each row, which is dense on both sides.


class ScanSpec(Spec):
    operation: str
    dtypes: tuple[DType, DType]
    along: bool  # Whether it runs along each row, or down all the columns at once.


class FoldSpec(Spec):
    operation: str
    dtype: DType
    # The first two are as for a scan. In the third, each output has a segment of a line.
    form: Literal["along", "down", "segments"]
    # For the output, the start, the values and any flags. For segments, only the values' stride.
    steps: tuple[InnerStride, ...]


class RandomOrderSpec(Spec):
    deals: bool  # Whether it deals the words into buckets, or sorts each of those.


class BatchSpec(Spec):
    function: ItemFunction
    operands: int
    workspace: tuple[int, int]
    words: int


class WindowWalkSpec(Spec):
    pass


class WindowStageSpec(Spec):
    function: WindowFunction


class WindowFoldSpec(Spec):
    function: WindowFunction
    lanes: int


class WindowEmitSpec(Spec):
    function: WindowFunction


class NonzeroSpec(Spec):
    pass


class SearchSpec(Spec):
    dtype: DType
    inclusive: bool
