"""A planned operation, which only has to be given memory."""

from collections.abc import Callable, Sequence
from typing import Any

from .._logic.layout import Layout
from .._runtime.backend import Launch
from .._runtime.pool import Allocator


def do_nothing(*operands: object) -> None:
    """The launch of an operation whose result is empty."""


class Call:
    """`launch` takes the result's address, then each input's address or packed scalar."""

    __slots__ = ("layout", "take", "launch", "packers", "hazards")

    def __init__(
        self,
        layout: Layout,
        launch: Launch,
        packers: Sequence[Callable[[Any], bytes] | None] = (),
        hazards: Sequence[tuple[int, int, bool] | None] = (),
    ) -> None:
        self.layout = layout
        self.take = Allocator(layout.device._pool, layout.nbytes).take
        self.launch = launch
        self.packers: tuple[Any, ...] = tuple(packers)  # None for an array.
        self.hazards: tuple[Any, ...] = tuple(hazards)  # See `hazard`; None for a scalar.


def hazard(out: Layout, source: Layout, in_step: bool = False) -> tuple[int, int, bool]:
    """Return (low, high, in_step), where d is the source's address less the output's.

    The two may overlap if low < d < high. That is harmless if d is 0 and `in_step`, which says
    that the operation then reads each element just before it writes the same one.
    """
    if not (out.size and source.size):
        return 0, 0, in_step
    return out.low - source.high, out.high - source.low, in_step


def check_shape(out: Layout, shape: tuple[int, ...]) -> None:
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
