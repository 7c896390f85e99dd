"""A planned operation, which only has to be given memory."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._ir.commands import NOTHING, Commands
from .._ir.expression import Expression
from .._ir.layout import Layout
from .._ir.plans import Role
from .._ir.symbols import is_between
from .._runtime.launching import Linked, link


class Fold(NamedTuple):
    """How a reduction ends; see `ReductionPlan`. `axes` are those of its first input."""

    reducer: str
    axes: tuple[int, ...]
    epilogue: Expression
    divisor: float


class Formula(NamedTuple):
    """What a call computes, so that it can be fused with others. No array in it is empty.

    If `expression` has several outputs, the result is a vector that has a run of each.
    """

    name: str
    expression: Expression
    inputs: tuple[Layout | None, ...]  # None for a scalar.
    roles: tuple[Role, ...]
    fold: Fold | None = None
    constants: tuple[bytes | int, ...] = ()  # The last inputs, which are no operands of the call.
    shifts: tuple[int, ...] = ()  # By which the result is rolled along each axis.
    table: Layout | None = None  # All that a gather may read.


def roles_of(inputs: Sequence[Layout | None]) -> tuple[Role, ...]:
    return tuple("array" if layout else "scalar" for layout in inputs)


class Call:
    """An operation on particular layouts, with any number of outputs. `execute.run` runs it.

    `launch` takes the outputs and then the inputs: arrays, and scalars as their packers give them.
    """

    __slots__ = (
        *("layouts", "layout", "packers", "has_scalars", "hazards", "formula"),
        *("launch", "launches", "summary", "_commands", "_lower"),
    )

    def __init__(
        self,
        outputs: Layout | Sequence[Layout],
        lower: Callable[[], Commands] | None,
        packers: Sequence[Callable[[Any], Any] | None],
        hazards: Sequence[tuple[int, int, bool] | None] = (),
        formula: Formula | None = None,
        launches: int = 1,
    ) -> None:
        """`lower` may compile, so it is put off: a fused call never needs its own commands.

        It is None if there is nothing to do. `launches` is what the call adds to `kernel_stats`.
        """
        self.layouts = (outputs,) if isinstance(outputs, Layout) else tuple(outputs)
        self.layout = self.layouts[0]
        self.packers: tuple[Any, ...] = tuple(packers)  # None for an array.
        self.has_scalars = any(self.packers)
        self.hazards: tuple[Any, ...] = tuple(hazards)  # See `hazard`; None for a scalar.
        self.formula, self.launches = formula, launches
        self.summary: Any = None  # What `explain` says of a fused kernel.
        self._lower = lower or (lambda: NOTHING)
        self._commands: Commands | None = None
        self.launch: Linked = self._first_launch

    @property
    def commands(self) -> Commands:
        if self._commands is None:
            self._commands = self._lower()
        return self._commands

    @property
    def has_run(self) -> bool:
        return self.launch != self._first_launch

    def _first_launch(self, *operands: Any) -> None:
        self.launch = link(self.layout.device, self.commands, len(self.layouts) + len(self.packers))
        self.launch(*operands)


def hazard(out: Layout, source: Layout, in_step: bool = False) -> tuple[int, int, bool]:
    """Return (low, high, in_step), where d is the source's address less the output's.

    The two may overlap if low < d < high. That is harmless if d is 0 and `in_step`, which says
    that the operation then reads each element just before it writes the same one.
    """
    if not (out.size and source.size):
        return 0, 0, in_step
    return out.low - source.high, out.high - source.low, in_step


def is_hazardous(risk: tuple[int, int, bool], distance: int) -> bool:
    """Whether a `hazard` comes true, for a source that lies `distance` bytes after the output."""
    return is_between(risk[0], distance, risk[1]) and (distance != 0 or not risk[2])


def interleave(out: Layout, source: Layout, distance: int) -> bool:
    """Whether two arrays lie in each other's gaps, as two columns of a matrix do."""
    axes = [
        [(n, s) for n, s in zip(x.shape, x.strides, strict=True) if n > 1] for x in (out, source)
    ]
    for period in {abs(stride) for _, stride in axes[0] + axes[1]} - {0}:
        # Within a period, each array touches one range of bytes.
        reaches = [[(n - 1) * stride for n, stride in x if stride % period] for x in axes]
        lows = [sum(reach for reach in x if reach < 0) for x in reaches]
        gap = (distance + lows[1] - lows[0]) % period
        first, second = (sum(map(abs, x)) for x in reaches)
        if first + out.dtype.itemsize <= gap <= period - second - source.dtype.itemsize:
            return True
    return False


def check_shape(out: Layout, shape: tuple[int, ...]) -> None:
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
