"""What selects a kernel. Shapes, strides and scalar values are run-time arguments."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from ..._ir.dtypes import DType
from ..._ir.expression import Expression
from ..._ir.items import ItemFunction
from ..._ir.passes import Pass

THREADS = 256  # In a block, unless its spec says otherwise.
WARP = 32
VECTOR_BYTES = 16
# From this compute capability on, kernels use programmatic dependent launch: each starts while the
# one before it ends, and waits for it.
DEPENDENT_LAUNCH = 9, 0
HOPPER = 9, 0  # The kernels are tuned on it. For older cards, the assembler needs more registers.
MOST_ROW_VECTORS = 8  # For one thread.
ROW_THREADS = 1024  # The most for one row. It leaves each of them 64 registers.

LAST_BLOCK_COUNTERS = 1024  # In a last-block reduction, one for each group of outputs.
COUNTER_BYTES = 4

QUAD = 4  # The side of the squares that a thread sums without tensor cores.
SLICE_BYTES = 128  # How deep a slice of a factor is for tensor cores.
BOX = 64  # The side of what the TMA copies at once.
TENSOR_MAP_BYTES = 128
# Times this, the last bit of the smallest float32 is one that bfloat16 has too.
SPLIT_SCALE = 2.0**16

DIGITS = THREADS  # The values of one byte of a sort's keys, for each of which a block has a thread.

WARP_TILE = 1024  # The keys that one warp counts or moves in a partition.
REPORT_BYTES = 64  # For each operand under the bounds check. See `pointers`.

# How a kernel's arrays are declared: as (handle, byte offset), as that and the address of a report
# for the bounds check, or as bare addresses where the driver has no room for handles.
Passing: TypeAlias = Literal["handle", "checked", "address"]
Role: TypeAlias = Literal["array", "scalar", "position"]  # As in plans.

# How a thread reaches its elements of one operand.
Access: TypeAlias = Literal[
    "dense",  # In the loop's own order, so an element's number gives its address.
    "vector",  # One address is worked out for a whole vector.
    "run",  # The same, but it is not aligned, so its elements are moved one by one.
    "repeated",  # One element serves a whole vector.
    "single",  # Each element's address is worked out.
    "transposed",  # Read along the rows of a tile, and transposed in shared memory.
    "scalar",  # In the kernel's parameters.
    "position",  # Its address is its value.
    "table",  # The same, for an array.
]


def _roles_of(accesses: tuple[Access, ...]) -> tuple[Role, ...]:
    return tuple([x if x == "scalar" or x == "position" else "array" for x in accesses])


def resident_threads(capability: tuple[int, int]) -> int:
    """The most that a multiprocessor holds at once."""
    if capability == (7, 5):
        return 1024
    return 1536 if (8, 6) <= capability < (9, 0) or capability >= (11, 0) else 2048


def most_row_threads(width: int, groups: int) -> int:
    """Fewer, if each holds so many vectors that it needs 80 registers."""
    return THREADS if width > 1 and groups == MOST_ROW_VECTORS else ROW_THREADS


def tile_state_bytes(dtype: DType) -> int:
    """The room in which one block of a scan publishes its total for the look-back."""
    return 8 * -(-dtype.itemsize // 4)


@dataclass(frozen=True)
class Spec:
    """Its repr goes into the key of the kernel cache."""

    @property
    def name(self) -> str:
        return type(self).__name__.removesuffix("Spec")

    @property
    def roles(self) -> tuple[Role, ...]:
        """Those of the operands, which are the kernel's last parameter."""
        return "array", "array"

    @property
    def writes(self) -> tuple[int, ...]:
        """The numbers of the operands that the kernel writes."""
        return (0,)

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
class ExpressionSpec(Spec):
    expression: Expression
    accesses: tuple[Access, ...]  # For the outputs, then the inputs.

    @property
    def roles(self) -> tuple[Role, ...]:
        return _roles_of(self.accesses)

    @property
    def writes(self) -> tuple[int, ...]:
        return tuple(range(len(self.expression.outputs)))


@dataclass(frozen=True)
class ElementwiseSpec(ExpressionSpec):
    """A thread handles `groups` runs of `width` consecutive elements."""

    width: int
    groups: int
    rank: int
    wide: bool  # Whether indices and offsets have 64 bits rather than 32.


class Tile(NamedTuple):
    """A store that covers part of a 32-byte sector is slow, so rows can be skewed to avoid one."""

    rows: int
    columns: int
    skew: int = 0  # If set, each row's start is rounded down to a multiple of so many items.
    is_one_run: bool = False  # Whether it holds whole, adjacent rows, which are skewed as one.


@dataclass(frozen=True)
class TiledSpec(ExpressionSpec):
    """A block handles a tile."""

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
    def roles(self) -> tuple[Role, ...]:
        """The output, the inputs, and the scratch for partial results."""
        return "array", *_roles_of(self.accesses), "array"

    @property
    def writes(self) -> tuple[int, ...]:
        return 0, len(self.accesses) + 1

    @property
    def state_bytes(self) -> int:
        """The room for one partial result: its value, then its position if it has one."""
        itemsize = self.expression.output_dtypes[0].itemsize
        return 2 * max(itemsize, 8 if self.wide else 4) if self.is_arg_reduction else itemsize

    @property
    def is_arg_reduction(self) -> bool:
        return self.reducer.startswith("arg")


@dataclass(frozen=True)
class RowSpec(ExpressionSpec):
    """A thread has `groups` runs of `width` in a row or, if it `streams`, in each stretch of it."""

    passes: tuple[Pass, ...]
    varies: tuple[bool, ...]
    width: int
    groups: int
    streams: bool
    rank: int  # Of the loop over rows.
    wide: bool
    resident: int  # For blocks of fewer than `ROW_THREADS`.

    @property
    def threads(self) -> int:
        """The most; a launch has as many as its rows need."""
        return most_row_threads(self.width, self.groups)

    @property
    def resident_blocks(self) -> int:
        return self.resident if self.threads < ROW_THREADS else 1


@dataclass(frozen=True)
class ProductSpec(Spec):
    batch_rank: int
    wide: bool

    @property
    def roles(self) -> tuple[Role, ...]:
        return "array", "array", "array"


@dataclass(frozen=True)
class SmallMatmulSpec(ProductSpec):
    """A thread computes a quad of the result, by itself."""

    dtypes: tuple[DType, DType, DType]


@dataclass(frozen=True)
class ThinMatmulSpec(ProductSpec):
    """A block computes some columns of a result that has at most `rows` rows."""

    dtypes: tuple[DType, DType, DType]
    rows: int
    along_depth: bool  # Whether the right factor is densest along the summed axis.
    steps: int  # Along the depth, for which a thread has loads under way.
    resident: int

    @property
    def shares(self) -> int:
        """The threads that sum one column, each over every so many steps of the depth."""
        return WARP if self.along_depth else THREADS // WARP

    @property
    def columns(self) -> int:
        return QUAD * THREADS // self.shares

    @property
    def resident_blocks(self) -> int:
        return self.resident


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
        """A warp for every 16 rows, and one more that only asks for the factors."""
        return (self.tile[0] // 16 + 1) * WARP

    @property
    def has_short_boxes(self) -> bool:
        """Whether the left factor's boxes have only its own rows. The TMA is slow to pad them."""
        return self.tile[0] == BOX and self.along_depth[0]

    @property
    def roles(self) -> tuple[Role, ...]:
        """Each factor's tensor map follows the arrays."""
        return "array", "array", "array", "scalar", "scalar"

    @property
    def scalar_bytes(self) -> int:
        return TENSOR_MAP_BYTES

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


@dataclass(frozen=True)
class IndexSpec(Spec):
    """A thread moves `groups` elements, each a vector of `width` if that is set."""

    dtype: DType
    width: int | None
    index_dtype: DType
    groups: int
    rank: int
    wide: bool
    scatters: bool
    operation: str | None
    is_masked: bool  # Whether one more operand says which elements to scatter.

    @property
    def roles(self) -> tuple[Role, ...]:
        """The array that is written, the one that is read, the indices, and the flags."""
        return "array", "array", "array", "array"


@dataclass(frozen=True)
class DuplicateSpec(Spec):
    """A thread inserts one index in a hash table, or looks up whether it is the last duplicate."""

    index_dtype: DType
    rank: int
    wide: bool
    looks_up: bool

    @property
    def roles(self) -> tuple[Role, ...]:
        """The flags, the hash table and the indices."""
        return "array", "array", "array"

    @property
    def writes(self) -> tuple[int, ...]:
        return 0, 1


@dataclass(frozen=True)
class ScanSpec(Spec):
    """A block scans a tile of the flattened loop. A thread has `groups` runs of `width`."""

    operation: str
    dtypes: tuple[DType, DType]
    accesses: tuple[Access, Access]
    width: int
    groups: int
    rank: int
    wide: bool
    resident: int

    @property
    def roles(self) -> tuple[Role, ...]:
        """The output, the input, and the totals that blocks pass on."""
        return "array", "array", "array"

    @property
    def writes(self) -> tuple[int, ...]:
        return 0, 2

    @property
    def resident_blocks(self) -> int:
        return self.resident


@dataclass(frozen=True)
class LineScanSpec(Spec):
    """A thread scans a whole line."""

    operation: str
    dtypes: tuple[DType, DType]
    rank: int
    wide: bool

    @property
    def threads(self) -> int:
        return 2 * WARP  # Small blocks spread a few thousand lines over the card.


@dataclass(frozen=True)
class NonzeroSpec(Spec):
    groups: int  # Of one element each, for a thread.
    wide: bool

    @property
    def roles(self) -> tuple[Role, ...]:
        """The output, the mask, its number of true values, and the totals that blocks pass on."""
        return "array", "array", "position", "array"

    @property
    def writes(self) -> tuple[int, ...]:
        return 0, 3


@dataclass(frozen=True)
class RankSpec(Spec):
    """A thread finds its key's place by counting those that come before it in its row."""

    dtype: DType
    is_argsort: bool
    wide: bool


@dataclass(frozen=True)
class DigitCountSpec(Spec):
    """A block counts the digits in a tile, of which a thread has `items` keys."""

    dtype: DType
    items: int
    wide: bool


@dataclass(frozen=True)
class DigitSortSpec(DigitCountSpec):
    """A block moves a tile's keys to their places in the order of one digit."""

    is_argsort: bool  # Whether positions move with them.

    @property
    def roles(self) -> tuple[Role, ...]:
        """Where keys and positions go, where they come from, and the scanned counts."""
        return "array", "array", "array", "array", "array"

    @property
    def writes(self) -> tuple[int, ...]:
        return 0, 1

    @property
    def resident_blocks(self) -> int:
        return 3


@dataclass(frozen=True)
class SearchSpec(Spec):
    dtype: DType
    inclusive: bool

    @property
    def roles(self) -> tuple[Role, ...]:
        return "array", "array", "array"


@dataclass(frozen=True)
class BatchSpec(Spec):
    """A thread takes an item whose workspace is in registers, and a warp takes any other."""

    function: ItemFunction
    given: tuple[Any, ...]  # The roles of the item's operands.
    outputs: int
    rank: int
    words: int
    wide: bool
    place: Literal["registers", "shared", "scratch"]
    elements: int = 0  # The room in the first two places.
    rows: int = 0  # Of the workspace, if they are compiled in.
    is_light: bool = False  # Whether an item does so little that it needs few registers.

    @property
    def roles(self) -> tuple[Role, ...]:
        return (*self.given, "array") if self.place == "scratch" else self.given

    @property
    def writes(self) -> tuple[int, ...]:
        return *range(self.outputs), *range(len(self.given), len(self.roles))

    @property
    def lanes(self) -> int:
        return 1 if self.place == "registers" else WARP

    @property
    def threads(self) -> int:
        return WARP if self.place != "registers" else 2 * WARP if self.rows else 4 * WARP

    @property
    def resident_blocks(self) -> int:
        """An item with no workspace mostly waits for memory, which only other warps can hide."""
        return 1 if self.threads < 4 * WARP else 10 if self.is_light else 8


@dataclass(frozen=True)
class KeySpec(Spec):
    dtype: DType
    descending: bool


@dataclass(frozen=True)
class SelectCountSpec(KeySpec):
    """A block counts one digit of the keys in part of a row that begin as a sought key does."""

    sought: int

    @property
    def roles(self) -> tuple[Role, ...]:
        """The counts, the keys, and the searches' states."""
        return "array", "array", "array"

    @property
    def resident_blocks(self) -> int:
        return 4


@dataclass(frozen=True)
class SelectDigitSpec(KeySpec):
    """A warp finds one more digit of a sought key from the counts, and sets them to zero."""

    has_ranks: bool  # Whether each search has a rank in an array, or all have the same.

    @property
    def roles(self) -> tuple[Role, ...]:
        """The searches' states, the counts, the values that are found, and the ranks."""
        return "array", "array", "array", "array"

    @property
    def writes(self) -> tuple[int, ...]:
        return 0, 1, 2

    @property
    def threads(self) -> int:
        return WARP


@dataclass(frozen=True)
class SideCountSpec(KeySpec):
    """A warp counts the keys in a tile that come before a pivot, equal it, and follow it."""

    @property
    def roles(self) -> tuple[Role, ...]:
        """The counts, the keys, and the states of the searches for the pivots."""
        return "array", "array", "array"


@dataclass(frozen=True)
class PartitionSpec(KeySpec):
    """A warp moves a tile's keys, or their positions, to their side of the pivot."""

    is_argpartition: bool

    @property
    def roles(self) -> tuple[Role, ...]:
        """The output, the keys, the searches' states, and the scanned counts."""
        return "array", "array", "array", "array"
