"""Plans: backend-neutral descriptions of one operation on particular layouts.

An outside backend turns a plan into a launch function, once. That function then takes one argument
for each operand, outputs first: the address of its first element, or a scalar's bytes. The built-in
backends turn a plan into commands, whose operands come in the same order.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from .dtypes import DType
from .expression import Expression, conversion, plain_epilogue
from .items import ItemFunction
from .layout import Strides, memory_order
from .shapes import Shape

# "array": loaded from its address. "scalar": passed as the bytes of its dtype.
# "position": an int64 that is its own address, so its strides count instead of locating.
# "table": an array whose value is its address, for a fused gather. Outside backends get none.
Role: TypeAlias = Literal["array", "scalar", "position", "table"]
ADDRESS_ROLES = "position", "table"  # Those whose value is not loaded.
SMALLEST_TILED_RESULT = 64  # Elements of a product; a smaller one would be mostly a tile's padding.


class Loop(NamedTuple):
    """Nested loops, outermost first, with each operand's byte strides. It has at least one axis."""

    shape: Shape
    strides: tuple[Strides, ...]

    @property
    def size(self) -> int:
        """The number of points."""
        return math.prod(self.shape)

    def take(self, axes: Sequence[int]) -> "Loop":
        """The loop over `axes` only, in that order."""
        if not axes:
            return Loop((1,), ((0,),) * len(self.strides))
        return Loop(
            tuple([self.shape[axis] for axis in axes]),
            tuple([tuple([strides[axis] for axis in axes]) for strides in self.strides]),
        )

    def merged(self) -> "Loop":
        """Visit the same elements in the same order with as few axes as possible."""
        if len(self.shape) == 1 and self.shape[0] != 1:
            return self
        axes: list[int] = []
        extents: list[int] = []
        for axis, extent in enumerate(self.shape):
            if extent == 1:
                continue
            if axes and all(s[axes[-1]] == s[axis] * extent for s in self.strides):
                axes.pop()
                extent *= extents.pop()
            axes.append(axis)
            extents.append(extent)
        return Loop(tuple(extents) or (1,), self.take(axes).strides)

    def simplified(self, leaders: slice) -> "Loop":
        """Put the axes in the memory order of the operands `leaders`, and merge them."""
        if len(self.shape) == 1:
            return self.merged()
        return self.take(memory_order(self.shape, self.strides[leaders])).merged()

    def transposed_axis(self, operand: int) -> int | None:
        """The axis along which an operand is densest, if that is not the innermost loop."""
        strides = self.strides[operand]
        if strides[-1] == 0:
            return None
        axis = min((abs(stride), -axis) for axis, stride in enumerate(strides) if stride)[1]
        return None if -axis == len(strides) - 1 else -axis

    def crossed_axis(self, operand: int) -> int | None:
        """Another name of `transposed_axis`, which outside backends may call."""
        return self.transposed_axis(operand)

    def tiled(self, row_axis: int, rows: int, columns: int) -> "Loop":
        """The loop over tiles that span `row_axis` and the last axis, which become its last two."""
        outer = [axis for axis in range(len(self.shape) - 1) if axis != row_axis]
        shape, strides = self.take([*outer, row_axis, -1])
        return Loop(
            (*shape[:-2], -(-shape[-2] // rows), -(-shape[-1] // columns)),
            tuple((*s[:-2], s[-2] * rows, s[-1] * columns) for s in strides),
        )


class ElementwisePlan(NamedTuple):
    """Evaluate `expression` at each point of `loop`, which is never empty.

    Operands: the outputs, then the inputs; `roles` has one for each. An output overlaps an input
    only if the two are the very same elements.
    """

    expression: Expression
    roles: tuple[Role, ...]
    loop: Loop

    @property
    def dtypes(self) -> tuple[DType, ...]:
        """For every operand."""
        return self.expression.output_dtypes + self.expression.inputs


class ReductionPlan(NamedTuple):
    """For each point of `kept`, reduce `expression` over `reduced`. Neither loop is empty.

    Operands: the output, then the expression's inputs, which it does not overlap and which have
    `roles`. `reducer` is sum, prod, max, min, any, all, argmax or argmin; the last two give the
    position within `reduced`. What is stored is `epilogue` of that result and of `divisor`.
    """

    reducer: str
    expression: Expression
    roles: tuple[Role, ...]
    epilogue: Expression
    divisor: float
    kept: Loop
    reduced: Loop

    @property
    def lies_along(self) -> bool:
        """Whether the largest input is denser along the reduced loop than across the kept one."""

        def distinct_elements(strides: tuple[Strides, Strides]) -> int:
            axes = zip(self.kept.shape + self.reduced.shape, strides[0] + strides[1], strict=True)
            return math.prod(extent for extent, stride in axes if stride)

        inputs = zip(self.kept.strides[1:], self.reduced.strides, strict=True)
        across, along = (abs(strides[-1]) for strides in max(inputs, key=distinct_elements))
        return across == 0 or 0 < along < across


def sum_of_parts(summed: DType, result: DType, kept: Loop, parts: Loop) -> ReductionPlan:
    """Add up the partial results of a product that was cut along its depth."""
    epilogue = plain_epilogue(summed, result)
    return ReductionPlan("sum", conversion(summed), ("array",), epilogue, 1.0, kept, parts)


class RowPlan(ElementwisePlan):
    """An elementwise plan in which a step may also fold a value along the last axis of `loop`.

    The loop has at least two axes. An output whose last stride is 0 gets one value for each row.
    """

    __slots__ = ()

    @property
    def varies(self) -> tuple[bool, ...]:
        """For every operand, whether it changes along a row."""
        return tuple(strides[-1] != 0 for strides in self.loop.strides)


class MatmulPlan(NamedTuple):
    """For each point of `batch`, multiply (rows, depth) by (depth, columns). None is empty.

    Operands: the result, which overlaps neither of the others, the left and the right matrix.
    `dtypes` and `strides` (between rows, between columns) are in that order. The factors are
    converted to the result's dtype, and 16-bit floats accumulate in float32.
    """

    rows: int
    depth: int
    columns: int
    dtypes: tuple[DType, DType, DType]
    strides: tuple[Strides, Strides, Strides]
    batch: Loop

    def transposed(self) -> "MatmulPlan":
        """The same result, from the factors in the other order."""
        (result, left_type, right_type), (out, left, right) = self.dtypes, self.strides
        outs, lefts, rights = self.batch.strides
        return MatmulPlan(
            *(self.columns, self.depth, self.rows),
            dtypes=(result, right_type, left_type),
            strides=(out[::-1], right[::-1], left[::-1]),
            batch=Loop(self.batch.shape, (outs, rights, lefts)),
        )


class IndexPlan(NamedTuple):
    """Move elements between a plain array and the slots of another that an index array names.

    Operands: the array that is written, the one that is read, and the indices; `loop` has their
    strides in that order, and is never empty. An index picks one of `extent` slots, which lie
    `step` bytes apart, and counts from the end if it is negative. A gather reads the slots, and
    for an index out of range reads any of them. A scatter writes them, and gets no such index.
    """

    dtype: DType
    index_dtype: DType
    extent: int
    step: int
    loop: Loop
    # For a scatter: "add", "subtract", "maximum" or "minimum" of each slot and all its values.
    # Without one, the value that comes last in the loop stays.
    operation: str | None = None
    is_distinct: bool = False  # Whether it is known that no slot is named twice.


class ScanPlan(NamedTuple):
    """Along the last axis of `loop`, store each running result of a binary `operation`.

    Operands: the output, then the input, which is apart from it or the very same elements. Values
    are converted to the output's dtype, and 16-bit floats run in float32. The loop has at least two
    axes, and is never empty.
    """

    operation: str
    dtypes: tuple[DType, DType]
    loop: Loop


class FoldPlan(NamedTuple):
    """Along the last axis of `loop`, apply a binary `operation` to a start and each value in turn.

    Operands: the output, the start, the values, and perhaps booleans that say which values count.
    The first two have no stride along that axis. The loop has at least two axes, and is never
    empty. Only the CPU is given this plan.
    """

    operation: str
    dtype: DType
    loop: Loop


class SegmentPlan(NamedTuple):
    """NumPy's `reduceat` along an axis of `length` values, which are `stride` bytes apart.

    Operands: the output, the values, and a dense vector of as many int64 starts as
    there are `segments`, all in range. `loop` is over the output, with strides for it, for the
    values and for the segment's number. Only the CPU is given this plan.
    """

    operation: str
    dtype: DType
    loop: Loop
    segments: int
    length: int
    stride: int


class NonzeroPlan(NamedTuple):
    """Store the int64 positions of the true values in a dense vector of `length` booleans.

    Operands: the dense output, the vector, and the number of true values, which is not 0.
    """

    length: int


class SortPlan(NamedTuple):
    """Sort each dense row of real numbers, with equal ones kept in order and NaN last.

    Operands: the dense output and the input, which are apart and not empty. If it `locates`, the
    output is each value's int64 position in its row.
    """

    dtype: DType
    rows: int
    length: int
    locates: bool


class SearchPlan(NamedTuple):
    """For each of the `values`, count the items of a sorted vector that come before it.

    Operands, all dense: the int64 output, the vector of `length` and the values. If `inclusive`,
    equal items count too. No dtype is a 16-bit float, and neither size is 0.
    """

    dtype: DType
    length: int
    values: int
    inclusive: bool


class BatchPlan(NamedTuple):
    """Run an item function at each point of `loop`, which is never empty.

    This plan, and those below, are given only to the built-in backends.
    """

    function: ItemFunction
    roles: tuple[Role, ...]
    outputs: int
    loop: Loop
    words: tuple[int, ...]
    workspace: tuple[int, int]  # The rows and columns of each item's scratch.
    cost: int  # Of an item, in elements of a cheap operation.


class SelectPlan(NamedTuple):
    """From each dense row of real numbers, take the values that a sort would put at some ranks.

    Operands, all dense: the output, the rows, and so many int64 `ranks` for each row, all in range.
    """

    dtype: DType
    rows: int
    length: int
    ranks: int


class PartitionPlan(NamedTuple):
    """Arrange each dense row of real numbers about the one of rank `kth`, with NaN last.

    Operands: the dense output, which has only the first `kept` of each row, and the input. If it
    `locates`, the output is each value's int64 position in its row.
    """

    dtype: DType
    rows: int
    length: int
    kth: int
    kept: int
    locates: bool
    descending: bool


class FourierPlan(NamedTuple):
    """Unscaled transforms of a `batch` of dense arrays, whose real forms have 1 to 3 `lengths`.

    Operands: the output and the input, which a transform to real numbers overwrites. The arrays
    follow each other, or else are interleaved element by element. Only a GPU is given this plan.
    """

    kind: Literal["forward", "inverse", "from_real", "to_real"]
    dtype: DType  # The complex one.
    lengths: Shape
    batch: int
    is_interleaved: bool


class SolverPlan(NamedTuple):
    """One of LAPACK's routines on a `batch` of dense, column-major matrices of m by n doubles.

    `cuda/_solver.py` has each one's operands. Only a GPU is given this plan.
    """

    routine: str
    dtype: DType
    batch: int
    m: int
    n: int
    columns: int  # Of a right side, or of the vectors that are wanted.
