"""A planned operation, which only has to be given memory."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._logic.expression import Expression
from .._logic.layout import Layout
from .._logic.plans import Role
from .._runtime.backend import Launch
from .._runtime.pool import Allocator


def do_nothing(*operands: object) -> None:
    """The launch of an operation whose result is empty."""


class Fold(NamedTuple):
    """How a reduction ends; see `ReductionPlan`. `axes` are those of its first input."""

    reducer: str
    axes: tuple[int, ...]
    epilogue: Expression
    divisor: float


class Formula(NamedTuple):
    """What a call computes, so that it can be fused with others. No array in it is empty."""

    name: str
    expression: Expression
    inputs: tuple[Layout | None, ...]  # None for a scalar.
    roles: tuple[Role, ...]
    fold: Fold | None = None


def roles_of(inputs: Sequence[Layout | None]) -> tuple[Role, ...]:
    return tuple("array" if layout else "scalar" for layout in inputs)


class Call:
    """`launch` takes the result's address, then each input's address or packed scalar."""

    __slots__ = ("layout", "take", "launch", "packers", "hazards", "formula")

    def __init__(
        self,
        layout: Layout,
        launch: Launch,
        packers: Sequence[Callable[[Any], Any] | None] = (),
        hazards: Sequence[tuple[int, int, bool] | None] = (),
    ) -> None:
        self.layout = layout
        self.take = Allocator(layout.device._pool, layout.nbytes).take
        self.launch = launch
        self.packers: tuple[Any, ...] = tuple(packers)  # None for an array.
        self.hazards: tuple[Any, ...] = tuple(hazards)  # See `hazard`; None for a scalar.
        self.formula: Formula | None = None

    def make_fusable(self, formula: Formula, prepare: Callable[[], Launch]) -> None:
        """Put off preparing the launch, which may compile: a fused call never needs its own."""

        def first_launch(*operands: Any) -> None:
            if self.launch is first_launch:
                self.launch = prepare()
            self.launch(*operands)

        self.formula, self.launch = formula, first_launch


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
    return risk[0] < distance < risk[1] and (distance != 0 or not risk[2])


def check_shape(out: Layout, shape: tuple[int, ...]) -> None:
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
