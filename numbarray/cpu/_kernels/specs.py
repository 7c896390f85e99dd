"""What selects a kernel. Shapes, strides and scalar values are run-time arguments instead."""

from dataclasses import dataclass
from typing import TypeAlias

from ..._logic import dtypes
from ..._logic.dtypes import DType
from ..._logic.expression import Expression

# An operand's stride in the innermost loop, in bytes; None if it is only known at run time.
Step: TypeAlias = int | None

MAX_OPERANDS = 64
LEAF = 8  # Values that a reduction folds as a tree before it adds them to a running result.
MAX_LANES = 2048  # Running results that a reduction keeps side by side.
STRIDED_LANES = 64  # The same, when each reads a cache line of its own.
STATE_BYTES = 32  # Room for the largest running result: two complex128.
SEAT_BYTES = 128  # What a team keeps for each thread.


@dataclass(frozen=True)
class Spec:
    """Its repr goes into the key of the kernel cache."""


@dataclass(frozen=True)
class CallSpec(Spec):
    pass


@dataclass(frozen=True)
class ShareSpec(Spec):
    pass


@dataclass(frozen=True)
class ServeSpec(Spec):
    pass


@dataclass(frozen=True)
class WalkSpec(Spec):
    pass


@dataclass(frozen=True)
class ReduceWalkSpec(Spec):
    pass


@dataclass(frozen=True)
class ElementwiseSpec(Spec):
    expression: Expression
    positions: tuple[bool, ...]  # For each input, whether it is its own address.
    steps: tuple[Step, ...]  # For the outputs, then the inputs.


@dataclass(frozen=True)
class TransposeSpec(Spec):
    itemsize: int

    @property
    def block(self) -> int:
        """The side of the square that is transposed in registers: a cache line, if it fits."""
        return min(16, 64 // self.itemsize)


@dataclass(frozen=True)
class ReduceSpec(Spec):
    reducer: str
    expression: Expression
    epilogue: Expression
    steps: tuple[Step, ...]  # For the inputs, from lane to lane.
    wide: bool  # Whether positions need more than 32 bits.


@dataclass(frozen=True)
class MatmulSpec(Spec):
    """A packed product. Sizes count elements, so a complex number counts once."""

    dtypes: tuple[DType, DType, DType]
    staged: bool  # Whether the result is summed in scratch and then stored.
    vector_bytes: int
    registers: int

    @property
    def summed(self) -> DType:
        return dtypes.widened(self.dtypes[0])

    @property
    def parts(self) -> int:
        return 2 if self.summed.kind == "c" else 1

    # A tile of the result stays in registers: all but those that hold a row of the right panel.
    @property
    def tile_rows(self) -> int:
        return 6

    @property
    def tile_vectors(self) -> int:
        return self.registers // 8

    @property
    def tile_columns(self) -> int:
        return self.tile_vectors * self.vector_bytes // self.summed.itemsize

    # A right panel stays in the L1 cache, a left block in L2 and a right block in L3.
    @property
    def block_rows(self) -> int:
        return 144

    @property
    def block_depth(self) -> int:
        return 256 // self.parts

    @property
    def block_columns(self) -> int:
        return 2048

    def workspace(self, rows: int, depth: int, columns: int) -> list[int]:
        """The offsets of the packed right block and of the staged result, then the total bytes."""
        column_bytes = min(depth, self.block_depth) * self.summed.itemsize
        sizes = (
            min(rows, self.block_rows) * column_bytes,
            min(columns, self.block_columns) * column_bytes * self.parts,
            rows * columns * self.summed.itemsize * self.staged,
        )
        return [sum(-(-size // 64) * 64 for size in sizes[:end]) for end in (1, 2, 3)]
