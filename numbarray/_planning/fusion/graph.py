"""Recorded calls as a graph.

An *entry* is a call followed by its inputs. A number from 0 up is the result of that entry, and -1,
-2 and so on are the operands from outside: arrays and scalars.

Only *long* axes count here, those whose extent is not 1. A view that adds or drops other axes is
therefore the same value, as in `x.max(axis=-1)[:, None]`. Any other view of a result is a `View`.
"""

from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from ..._ir.layout import MEMO_SIZE, Layout
from ..._ir.shapes import Shape, broadcast_shapes, long_axes
from ..._runtime.device import Device
from ..call import Call, Formula
from ..reduce import ARG_REDUCTIONS

Entry: TypeAlias = tuple[Any, ...]
# For each long axis of a value, the axis of a larger loop that it runs along.
Placement: TypeAlias = tuple[int, ...]


class View(NamedTuple):
    """An array that starts `offset` bytes into an entry's result. Its reader has its layout."""

    number: int
    offset: int


Reference: TypeAlias = int | View


def base_of(reference: Reference) -> int:
    return reference.number if isinstance(reference, View) else reference


def renumbered(reference: Reference, number: int) -> Reference:
    return View(number, reference.offset) if isinstance(reference, View) else number


class Domain(NamedTuple):
    """The loop of a kernel: its long axes, and which of them are reduced."""

    device: Device
    shape: Shape
    reduced: tuple[int, ...] = ()
    is_arg_reduction: bool = False

    @property
    def whole(self) -> Placement:
        return tuple(range(len(self.shape)))

    @property
    def kept(self) -> Placement:
        return tuple(axis for axis in self.whole if axis not in self.reduced)


@lru_cache(MEMO_SIZE)
def _geometry(call: Call) -> tuple[Shape, Domain, list[Placement]]:
    """A call's result without its short axes, its loop, and where its inputs lie in that."""
    assert call.formula
    shapes, fold = [x.shape if x else () for x in call.formula.inputs], call.formula.fold
    span = broadcast_shapes(*shapes) if fold else call.layout.shape
    axes = long_axes(span)
    domain = Domain(
        call.layout.device,
        tuple([span[axis] for axis in axes]),
        tuple([axes.index(axis) for axis in fold.axes if axis in axes]) if fold else (),
        bool(fold and fold.reducer in ARG_REDUCTIONS),
    )
    placements = [tuple([axes.index(i + len(span) - len(x)) for i in long_axes(x)]) for x in shapes]
    return tuple([extent for extent in call.layout.shape if extent != 1]), domain, placements


class Node:
    def __init__(self, call: Call, *references: Reference) -> None:
        assert call.formula
        self.call, self.references = call, references
        self.inputs = tuple(map(base_of, references))
        self.layout: Layout = call.layout  # Where the result is stored, if it is.
        self.formula: Formula = call.formula
        self.shape, self.domain, self._placements = _geometry(call)
        self.is_draw = len(call.formula.expression.outputs) > 1
        # Whether one expression does not serve all of its elements.
        self.is_piecewise = self.is_draw or bool(call.formula.shifts)

    def placements(self, own: Placement) -> list[Placement]:
        """Those of the inputs, in a loop where the result has the placement `own`."""
        if self.formula.fold:
            return self._placements
        return [tuple([own[axis] for axis in placement]) for placement in self._placements]

    def is_in_step(self, position: int) -> bool:
        """Whether an input is read whole and in place, apart from broadcasting."""
        is_moved = isinstance(self.references[position], View) or self.formula.shifts
        return not is_moved and self.formula.roles[position] != "table"


def ancestry(nodes: Sequence[Node], roots: Iterable[int], stored: Container[int]) -> list[int]:
    """In order, the entries that must be computed to get `roots` from what is `stored`."""
    found = set(roots)
    waiting = list(found)
    for number in waiting:
        for source in nodes[number].inputs:
            if source >= 0 and source not in found and source not in stored:
                found.add(source)
                waiting.append(source)
    return sorted(found)
