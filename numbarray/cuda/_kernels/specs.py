"""What selects a kernel. Shapes, strides and scalar values are run-time arguments."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from ..._logic.dtypes import DType
from ..._logic.expression import Expression

THREADS = 256  # In a block, unless its spec says otherwise.
WARP = 32
VECTOR_BYTES = 16

QUAD = 4  # The side of the squares that a thread sums without tensor cores.
SLICE_BYTES = 128  # How deep a slice of a factor is for tensor cores.
BOX = 64  # The side of what the TMA copies at once.
TENSOR_MAP_BYTES = 128
# Times this, the last bit of the smallest float32 is one that bfloat16 has too.
SPLIT_SCALE = 2.0**16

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

    @property
    def threads(self) -> int:
        return THREADS

    @property
    def shared_bytes(self) -> int:
        """The shared memory that the launch must ask for, beyond what the kernel declares."""
        return 0

    @property
    def scalar_bytes(self) -> int:
        """The room for an operand that is passed by value."""
        return VECTOR_BYTES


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
class ProductSpec(Spec):
    batch_rank: int
    wide: bool


@dataclass(frozen=True)
class SmallMatmulSpec(ProductSpec):
    """A thread computes a quad of the result, by itself."""

    dtypes: tuple[DType, DType, DType]


@dataclass(frozen=True)
class MatmulSpec(ProductSpec):
    """A block computes a square of `side`, from slices of the factors that are `depth` deep."""

    dtypes: tuple[DType, DType, DType]
    side: int
    depth: int
    along_depth: tuple[bool, bool]  # Whether each factor is densest along the summed axis.
    repairs: bool  # Whether it leaves alone the squares that a split product got right.

    @property
    def resident_blocks(self) -> int:
        return 2


@dataclass(frozen=True)
class TensorCoreSpec(ProductSpec):
    """A block computes a tile, from factors of `element` whose rows start on 16-byte bounds."""

    element: DType
    result: DType
    tile: tuple[int, int]
    along_depth: tuple[bool, bool]


@dataclass(frozen=True)
class AmpereMatmulSpec(TensorCoreSpec):
    stages: int
    has_tall_doubles: bool  # Whether one float64 instruction has 16 rows rather than 8.

    @property
    def shared_bytes(self) -> int:
        return self.stages * sum(self.tile) * SLICE_BYTES


@dataclass(frozen=True)
class HopperMatmulSpec(TensorCoreSpec):
    parts: int  # Of each factor: one, or the three that a float32 is split into.

    @property
    def threads(self) -> int:
        return THREADS + WARP  # One more warp, which only asks for the factors.

    @property
    def scalar_bytes(self) -> int:
        return 2 * TENSOR_MAP_BYTES

    @property
    def part_bytes(self) -> int:
        """The room for a slice of one part of both factors."""
        return sum(self.tile) * SLICE_BYTES

    @property
    def stages(self) -> int:
        return 224 * 1024 // (self.parts * self.part_bytes)

    @property
    def shared_bytes(self) -> int:
        return self.stages * self.parts * self.part_bytes + 2048  # To align, and for barriers.
