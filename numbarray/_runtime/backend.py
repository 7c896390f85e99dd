"""The protocol that a backend implements, which is all that the layers above may ask of one.

`Backend` is public, and so only ever grows by methods that have a default. The built-in backends
implement the two private extensions below it as well.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._ir.commands import Command, Commands, Placed
from .._ir.errors import UnsupportedError
from .._ir.plans import (
    ElementwisePlan,
    IndexPlan,
    MatmulPlan,
    NonzeroPlan,
    ReductionPlan,
    RowPlan,
    ScanPlan,
    SearchPlan,
    SortPlan,
)
from .._ir.symbols import Graph, Symbol, Word
from .buffers import ArrayOperand, BorrowedBuffer, Buffer

Device: TypeAlias = Any  # A `Device` holds its backend, so its class is defined above this file.
# Takes one argument for each operand of its plan, outputs first: an address or a scalar's bytes.
Launch: TypeAlias = Callable[..., object]


class MissingKernelError(UnsupportedError):
    """A backend has left out a family of kernels."""


def _missing(device: Device, family: str) -> UnsupportedError:
    return MissingKernelError(f"the backend {device.type!r} has no {family} kernel")


class Backend(ABC):
    """Memory and kernels for one kind of device. It holds no NumPy semantics.

    Memory is named by integer addresses, to which byte offsets may be added. They need mean
    nothing outside the backend, but live blocks must not overlap. Work may be asynchronous if
    it happens in the order in which it was asked for.
    """

    #: The most that a device's pool keeps cached, as a share of that device's memory.
    cache_share = 1.0
    #: About how much it copies in the time of a launch. Pairs of smaller copies share one.
    bytes_per_launch = 0

    @abstractmethod
    def device_count(self) -> int:
        """How many devices there are."""

    @abstractmethod
    def memory_info(self, device: Device) -> tuple[int, int]:
        """The device's free and total bytes."""

    @abstractmethod
    def allocate(self, device: Device, nbytes: int) -> int:
        """Return the address of a new block, or raise MemoryError. Only the pool calls this."""

    @abstractmethod
    def free(self, device: Device, address: int) -> None:
        """Release a block from `allocate`."""

    @abstractmethod
    def upload(self, device: Device, address: int, source: np.ndarray) -> None:
        """Copy a flat uint8 array to `address`. The caller may then change or drop it."""

    @abstractmethod
    def download(self, device: Device, target: np.ndarray, address: int) -> None:
        """Fill a flat uint8 array from `address`, once earlier work is done."""

    @abstractmethod
    def elementwise(self, device: Device, plan: ElementwisePlan) -> Launch:
        """Prepare an elementwise operation."""

    @abstractmethod
    def reduce(self, device: Device, plan: ReductionPlan) -> Launch:
        """Prepare a reduction."""

    @abstractmethod
    def matmul(self, device: Device, plan: MatmulPlan) -> Launch:
        """Prepare a matrix product."""

    # A backend may leave out these six, and with them the functions that need them.

    def gather(self, device: Device, plan: IndexPlan) -> Launch:
        """Prepare to read the elements that indices name."""
        raise _missing(device, "gather")

    def scatter(self, device: Device, plan: IndexPlan) -> Launch:
        """Prepare to write the elements that indices name."""
        raise _missing(device, "scatter")

    def scan(self, device: Device, plan: ScanPlan) -> Launch:
        """Prepare running results."""
        raise _missing(device, "scan")

    def nonzero(self, device: Device, plan: NonzeroPlan) -> Launch:
        """Prepare to list the positions of true values."""
        raise _missing(device, "nonzero")

    def sort(self, device: Device, plan: SortPlan) -> Launch:
        """Prepare a sort."""
        raise _missing(device, "sort")

    def search(self, device: Device, plan: SearchPlan) -> Launch:
        """Prepare a search in a sorted vector."""
        raise _missing(device, "search")

    #: Whether `reduce` is quick in complex128, and knows the steps that `var` then takes.
    sums_moments = False
    #: Whether it has `rows`. If not, fusion gives each reduction a kernel of its own.
    folds_rows = False

    def rows(self, device: Device, plan: RowPlan) -> Launch:
        """Prepare elementwise operations and reductions along one axis, all in one kernel."""
        raise _missing(device, "row")

    def ask(self, device: Device, nbytes: int, write: Launch) -> Callable[[], int]:
        """Have `write(address)` store one unsigned integer, and return a function that gives it.

        That function is called at most once. It need not wait for work that was asked for later.
        """
        buffer, answer = device._pool.take(nbytes), np.empty(nbytes, np.uint8)
        write(buffer.address)
        self.download(device, answer, buffer.address)
        return answer.view(f"u{nbytes}").item

    def copy(self, device: Device, plan: ElementwisePlan) -> Launch:
        """Prepare a plan whose expression passes its one input through unchanged."""
        return self.elementwise(device, plan)

    def handle(self, device: Device, buffer: Buffer) -> Any:
        """The backend's own object for a buffer's bytes.

        It must refer to `buffer`, which keeps the memory alive, and accept weak references.
        """
        return buffer

    def synchronize(self, device: Device) -> None:  # noqa: B027 (optional)
        """Wait for all work on the device."""


class BoundKernel(NamedTuple):
    """A command's kernel as a function of its operands, which come in the command's order."""

    function: Callable[..., object]
    # An array is passed as its buffer's size and address and its own offset, or as its address.
    takes_buffers: bool


class KernelBackend(Backend):
    """A backend whose launches are data: it lowers plans to commands, and binds their kernels."""

    @abstractmethod
    def lower(self, device: Device, primitive: str, plan: Any, **options: Any) -> Commands:
        """The commands for a plan of one of `PRIMITIVES`. `options` override how it chooses."""

    @abstractmethod
    def bind(self, device: Device, command: Command) -> BoundKernel:
        """The function that launches a command's kernel with its grid and its constants."""

    @abstractmethod
    def read_back(
        self, device: Device, nbytes: int, write: Callable[[ArrayOperand], object]
    ) -> Callable[[], int]:
        """A scalar readback. It is `ask`, except that `write` is given an operand."""

    @abstractmethod
    def record(
        self, device: Device, graph: Graph, command: Command, operands: Sequence[Any]
    ) -> None:
        """Add to a routine what `bind`'s function does. A scalar operand is a tuple of words."""

    @abstractmethod
    def record_read_back(
        self, device: Device, graph: Graph, nbytes: int, write: Callable[[ArrayOperand], object]
    ) -> Callable[[], Symbol]:
        """Add a scalar readback to a routine."""

    @abstractmethod
    def record_download(self, device: Device, graph: Graph, address: Word, nbytes: int) -> Word:
        """Add the download of one element to a routine. Return its address on the host."""

    @abstractmethod
    def compile_jobs(
        self, device: Device, command: Command, seen: set[Any]
    ) -> dict[str, Callable[[], bytes]]:
        """By their keys, functions that compile a command's kernels, and that can be pickled.

        It leaves out the kernels that are loaded or in `seen`, and adds the others to that.
        """

    @abstractmethod
    def executable(
        self, device: Device, steps: Sequence[Placed], sizes: Sequence[int], scalars: int
    ) -> Callable[[list[int], Sequence[bytes]], None] | None:
        """One call for all the steps, if there can be one. It takes the addresses of blocks of
        these sizes, and so many scalars."""

    def replay_settings(
        self, device: Device, steps: Sequence[Placed]
    ) -> Sequence[Callable[[], object]]:
        """What `executable` reads, besides the settings in its commands' conditions."""
        return ()

    def library_problem(self, device: Device, name: str) -> str | None:
        """Why "cuFFT" or "cuSOLVER" cannot be used, if it cannot. This loads it."""
        return f"{device} has no {name}"

    def has_fast_float64(self, device: Device) -> bool:
        """Whether narrower results may be computed in float64 at little cost."""
        return True

    def drop_plans(self, device: Device) -> None:
        """Release the memory that libraries keep for calls that may come again."""

    def buffer_class(self, device: Device) -> Any:
        """The backend's own subclass of `PooledBuffer`, if it has one."""
        return None

    def borrow(
        self, device: Device, address: int, nbytes: int, owner: object, writeable: bool
    ) -> Buffer:
        """A buffer over another library's memory, which keeps `owner` while work may use it."""
        return BorrowedBuffer(address, nbytes, owner, writeable)

    def operand_at(self, device: Device, address: int) -> ArrayOperand:
        """An operand for a bare address, which is all that a `Launch` is given."""
        return BorrowedBuffer(address, 0, None, True)


class StreamBackend(KernelBackend):
    """A backend whose work goes to CUDA streams, and what sharing its memory therefore needs."""

    @abstractmethod
    def index_of(self, address: int) -> int:
        """The number of the device that holds an address."""

    @abstractmethod
    def current_stream(self, device: Device) -> int:
        """The handle of the stream that this thread's work goes to."""

    @abstractmethod
    def claim(self, device: Device, address: int) -> int:
        """Order the current stream after all our work on a block. Return that stream."""

    @abstractmethod
    def export(self, device: Device, buffer: Buffer) -> None:
        """Note that a buffer is handed out. Work on any stream may use it, even after it dies."""

    @abstractmethod
    def export_on_current_stream(self, device: Device, buffer: Buffer) -> int:
        """`export` and `claim`. The stream that is returned lives as long as the buffer."""

    @abstractmethod
    def export_to_stream(self, device: Device, buffer: Buffer, stream: int) -> None:
        """`export`, and make a consumer's stream wait for our work on the buffer."""

    @abstractmethod
    def wait_for_stream(self, device: Device, stream: int) -> None:
        """Make our later work wait for a producer's stream."""

    @abstractmethod
    def pinned_bytes(self, device: Device, nbytes: int) -> np.ndarray:
        """New host memory that the device can copy from by itself."""

    @abstractmethod
    def upload_pinned(self, device: Device, address: int, source: int, nbytes: int) -> None:
        """Only enqueue the copy. `source` must not change until it has happened."""
