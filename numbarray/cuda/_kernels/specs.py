"""What selects a kernel. Shapes, strides and scalar values are run-time arguments."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from ..._logic.dtypes import DType
from ..._logic.expression import Expression

THREADS = 256  # In every block.
WARP = 32
VECTOR_BYTES = 16

# How a thread reaches its elements of one operand.
Access: TypeAlias = Literal[
    "dense",  # In the loop's own order, so an element's number gives its address.
    "vector",  # One address is worked out for a whole vector.
    "repeated",  # One element serves a whole vector.
    "single",  # Each element's address is worked out.
    "crossed",  # Read along the rows of a tile, and turned in shared memory.
    "scalar",  # In the kernel's parameters.
    "position",  # Its address is its value.
]


@dataclass(frozen=True)
class Spec:
    """Its repr goes into the key of the kernel cache."""

    @property
    def resident_blocks(self) -> int:
        """How many blocks must fit on a multiprocessor, which caps each thread's registers."""
        return 1


@dataclass(frozen=True)
class ElementwiseSpec(Spec):
    """A thread handles `groups` runs of `width` consecutive elements."""

    expression: Expression
    accesses: tuple[Access, ...]  # For the outputs, then the inputs.
    width: int
    groups: int
    rank: int
    wide: bool  # Whether indices and offsets have 64 bits rather than 32.


class Tile(NamedTuple):
    """A store that covers part of a 32-byte sector is slow, so tiles can bend to avoid them."""

    rows: int
    columns: int
    skew: int = 0  # If set, each row starts early, at a multiple of so many of the output's items.
    is_one_run: bool = False  # Whether it holds whole rows, which follow on and start early as one.


@dataclass(frozen=True)
class TiledSpec(Spec):
    """A block handles a tile."""

    expression: Expression
    accesses: tuple[Access, ...]
    tile: Tile
    rank: int
    wide: bool


@dataclass(frozen=True)
class ReduceSpec(Spec):
    """A thread folds `groups` runs of `width` consecutive elements at a time."""

    reducer: str
    expression: Expression
    epilogue: Expression
    accesses: tuple[Access, ...]  # For the inputs.
    width: int
    groups: int
    along: bool  # Whether neighbouring threads share an output, or have neighbouring ones.
    kept_rank: int
    reduced_rank: int
    wide: bool

    @property
    def state_bytes(self) -> int:
        """The room for one partial result: its value, then its position if it has one."""
        itemsize = self.expression.output_dtypes[0].itemsize
        return 2 * max(itemsize, 8 if self.wide else 4) if self.locates else itemsize

    @property
    def locates(self) -> bool:
        return self.reducer.startswith("arg")


@dataclass(frozen=True)
class MatmulSpec(Spec):
    """A block computes a square of `side`, from slices of the factors that are `depth` deep."""

    dtypes: tuple[DType, DType, DType]
    side: int
    depth: int
    along_depth: tuple[bool, bool]  # Whether each factor is densest along the summed axis.
    batch_rank: int
    wide: bool

    @property
    def resident_blocks(self) -> int:
        return 2
