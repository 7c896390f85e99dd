"""Merging the formulas of a group of values into the plan of one kernel.

A value that is not stored is computed wherever it is read, so once for each view of it. A roll cuts
the kernel's domain into *boxes*, in each of which it is a plain view, and each box is one launch.
"""

import math
import struct
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..._ir import dtypes
from ..._ir.commands import Commands
from ..._ir.dtypes import DType
from ..._ir.expression import Expression, Step
from ..._ir.layout import Layout, broadcast_strides, offset_of
from ..._ir.plans import ElementwisePlan, Loop, Role
from ..._ir.shapes import Shape, long_axes
from ..._runtime.launching import lower
from ..call import Fold
from ..reduce import reduction_commands
from ..rows import Rows, rows_of
from .accesses import Access, Index, at, indices, through
from .graph import Node, Placement, View, ancestry
from .schedule import Group

MOST_STEPS = 96  # In one kernel, casts included. Compiling takes longer with each.
MOST_OPERANDS = 48
MOST_STRIDES = 320  # With 48 bare addresses, that fits the 4 KiB of parameters of any driver.
MOST_BOXES = 27


class Constant(NamedTuple):
    """A scalar's bytes, or a position. Those with a `tag` stay apart from equal ones."""

    value: bytes | int
    tag: Any = None


# A stored value or an operand, by its number in the graph, or a constant.
Origin: TypeAlias = int | Constant


class Input(NamedTuple):
    source: Origin
    role: Role
    dtype: DType
    access: Access


class Box(NamedTuple):
    starts: tuple[int, ...]
    shape: Shape

    def span(self, axis: int, start: int, stop: int) -> "Box":
        starts, shape = list(self.starts), list(self.shape)
        starts[axis], shape[axis] = starts[axis] + start, stop - start
        return Box(tuple(starts), tuple(shape))


class MustStoreError(Exception):
    """The value with this number cannot be computed inside its reader's kernel."""

    def __init__(self, number: int) -> None:
        self.number = number


class _CrossingError(MustStoreError):
    """A piecewise value changes its expression at `place` along an axis of the box."""

    def __init__(self, number: int, axis: int, place: int) -> None:
        self.number, self.axis, self.place = number, axis, place


class Part:
    """One launch, which stores each root in each of some boxes of one shape.

    Its operands are `outputs`, each a root with its offset, and then `inputs`.
    """

    def __init__(self, kernel: "Merged", boxes: Sequence[Box]) -> None:
        self._kernel, self._nodes, self._shape = kernel, kernel.nodes, boxes[0].shape
        # Until they are put in order, inputs are -1, -2 and so on, and steps count from 0.
        self._inputs: dict[Input, int] = {}
        self._steps: dict[Step, int] = {}
        self._values: dict[tuple[int, Access], int] = {}
        domain, results, out_strides = kernel.domain, [], []
        self.outputs: list[tuple[int, int]] = []
        for box in boxes:
            self._starts = box.starts
            for root in kernel.roots:
                node = self._nodes[root]
                placement = domain.whole if node.shape == domain.shape else domain.kept
                access = self._placed(node.layout, placement)
                results.append(self._value(root, access, placement))
                self.outputs.append((root, access.offset))
                out_strides.append(access.strides)
        self.evaluations = Counter(number for number, _ in self._values)
        # Backends tune their walk to the first input, so that is the largest.
        self.inputs = sorted(self._inputs, key=self.bytes_read, reverse=True)
        self.expression = self._renumbered(results)
        self.loop = Loop(self._shape, (*out_strides, *(x.access.strides for x in self.inputs)))

    def _placed(self, layout: Layout | None, placement: Placement) -> Access:
        strides = [0] * len(self._shape)
        if layout:
            for axis, place in zip(long_axes(layout.shape), placement, strict=True):
                strides[place] = layout.strides[axis]
        return Access(offset_of(self._starts, strides), tuple(strides))

    def bytes_read(self, operand: Input) -> int:
        extents = zip(self._shape, operand.access.strides, strict=True)
        count = math.prod([extent for extent, stride in extents if stride])
        return count * operand.dtype.itemsize if operand.role == "array" else 0

    def _input(self, operand: Input) -> int:
        return self._inputs.setdefault(operand, ~len(self._inputs))

    def _step(self, step: Step) -> int:
        return self._steps.setdefault(step, len(self._steps))

    def _inline(self, expression: Expression, arguments: list[int], output: int = 0) -> int:
        values = list(arguments)
        for step in expression.steps:
            given = tuple([values[number] for number in step.arguments])
            values.append(self._step(Step(step.operation, given, step.dtype)))
        return values[expression.outputs[output]]

    def _value(self, number: int, access: Access, placement: Placement | None) -> int:
        """A value that is not read through a view has a placement too, which saves work."""
        if (number, access) in self._values:
            return self._values[number, access]
        node, lane = self._nodes[number], 0
        formula, expression = node.formula, node.formula.expression
        places: Sequence[Placement | None] = [None] * len(formula.inputs)
        if formula.shifts:
            reads = [self._rolled(number, access)]
        elif node.is_draw:
            lane, position = self._in_run(number, access)
            reads = [position, *[self._placed(None, ())] * (len(places) - 1)]
        elif placement is None:
            reads = [self._through(number, access, layout) for layout in formula.inputs]
        else:
            places = node.placements(placement)
            reads = list(map(self._placed, formula.inputs, node.placements(placement)))

        arguments = []
        constants = [Constant(x, (number, i)) for i, x in enumerate(formula.constants)]
        for i, source in enumerate((*node.references, *constants)):
            read, place = reads[i], places[i]
            if isinstance(source, View):
                read, place = Access(read.offset + source.offset, read.strides), None
                source = source.number
            if isinstance(source, int) and source >= 0 and source not in self._kernel.stored:
                arguments.append(self._value(source, read, place))
            else:
                operand = Input(source, formula.roles[i], expression.inputs[i], read)
                arguments.append(self._input(operand))
        value = self._inline(expression, arguments, lane)
        if formula.fold and self._kernel.folds_rows:
            value = self._folded(formula.fold, value, expression.output_dtypes[0])
        self._values[number, access] = value
        return value

    def _folded(self, fold: Fold, value: int, dtype: DType) -> int:
        total = [self._step(Step(fold.reducer, (value,), dtype)), 0]
        if 1 in fold.epilogue.ancestry(fold.epilogue.outputs):
            divisor, nowhere = Constant(struct.pack("d", fold.divisor)), self._placed(None, ())
            total[1] = self._input(Input(divisor, "scalar", dtypes.FLOAT64, nowhere))
        return self._inline(fold.epilogue, total)

    def _through(self, number: int, access: Access, layout: Layout | None) -> Access:
        if layout is None:
            return self._placed(None, ())
        own = self._nodes[number].layout
        found = through(access, self._shape, own, broadcast_strides(layout, own.shape))
        if found is None:
            raise MustStoreError(number)
        return found

    def _indices(self, number: int, access: Access) -> list[Index]:
        own = self._nodes[number].layout
        found = indices(access, self._shape, list(zip(own.shape, own.strides, strict=True)))
        if found is None:
            raise MustStoreError(number)
        return found

    def _rolled(self, number: int, access: Access) -> Access:
        formula, moved = self._nodes[number].formula, []
        source: Any = formula.inputs[0]
        axes = zip(self._indices(number, access), formula.shifts, source.shape, strict=True)
        for index, shift, extent in axes:
            low, high = index.bounds(self._shape)
            if low < shift <= high:
                (axis, step), *others = [pair for pair in enumerate(index.steps) if pair[1]]
                if others:
                    raise MustStoreError(number)
                distance = shift - 1 - index.start if step > 0 else shift - index.start
                raise _CrossingError(number, axis, distance // step + 1)
            moved.append(Index((index.start - shift) % extent, index.steps))
        return at(moved, source.strides, len(self._shape))

    def _in_run(self, number: int, access: Access) -> tuple[int, Access]:
        """The run of a draw that is read, and the positions in that."""
        node, (index,) = self._nodes[number], self._indices(number, access)
        lanes = len(node.formula.expression.outputs)
        run, (low, high) = node.layout.size // lanes, index.bounds(self._shape)
        if low // run != high // run:
            slowest = max(range(len(self._shape)), key=lambda axis: abs(index.steps[axis]))
            raise _CrossingError(number, slowest, lanes)
        return low // run, Access(index.start % run, index.steps)

    def _renumbered(self, outputs: list[int]) -> Expression:
        numbers = {self._inputs[operand]: i for i, operand in enumerate(self.inputs)}
        numbers |= {i: len(self.inputs) + i for i in range(len(self._steps))}
        steps = [Step(op, tuple([numbers[x] for x in given]), to) for op, given, to in self._steps]
        inputs = tuple(operand.dtype for operand in self.inputs)
        return Expression(inputs, tuple(steps), tuple(numbers[value] for value in outputs))

    @property
    def is_too_large(self) -> bool:
        loop = self.loop if self._kernel.domain.reduced else self.loop.merged()
        operands, rank = len(loop.strides), len(loop.shape) + 1
        return (
            len(self.expression.steps) > MOST_STEPS
            or operands > MOST_OPERANDS
            or operands * rank > MOST_STRIDES
        )

    @property
    def rows(self) -> Rows:
        domain = self._kernel.domain
        return rows_of(domain.device, self.loop, domain.reduced, len(self.outputs))

    def commands(self) -> Commands:
        kernel, roles = self._kernel, tuple(operand.role for operand in self.inputs)
        device = kernel.domain.device
        if kernel.final_fold:
            fold = kernel.final_fold._replace(axes=kernel.domain.reduced)
            return reduction_commands(device, self.expression, roles, fold, self.loop)
        written: Role = "array"
        roles = (written,) * len(self.outputs) + roles
        if kernel.folds_rows:
            return self.rows.commands(self.expression, roles)
        plan = ElementwisePlan(self.expression, roles, self.loop.simplified(slice(1)))
        return lower(device, "elementwise", plan)


class Merged:
    """One kernel, which stores a group's roots. It may raise `MustStoreError`."""

    def __init__(self, nodes: Sequence[Node], group: Group, stored: Container[int]) -> None:
        self.domain, self.roots = group
        self.nodes, self.stored = nodes, stored
        self.members = ancestry(nodes, self.roots, stored)
        folds = [number for number in self.members if nodes[number].formula.fold]
        self.folds_rows = bool(folds) and (folds != self.roots or len(folds) > 1)
        self.final_fold: Fold | None = None
        if folds and not self.folds_rows:
            self.final_fold = nodes[folds[0]].formula.fold

        self.parts: list[Part] = []
        boxes = [Box((0,) * len(self.domain.shape), self.domain.shape)]
        while boxes:
            box = boxes.pop()
            try:
                self.parts.append(Part(self, [box]))
            except _CrossingError as crossing:
                number, axis, place = crossing.number, crossing.axis, crossing.place
                if folds or len(self.parts) + len(boxes) + 2 > MOST_BOXES:
                    raise MustStoreError(number) from None
                if nodes[number].is_draw:
                    self.parts.append(self._in_lanes(number, box, axis, place))
                else:
                    boxes += box.span(axis, place, box.shape[axis]), box.span(axis, 0, place)
        self.inputs = [operand for part in self.parts for operand in part.inputs]

    def _in_lanes(self, draw: int, box: Box, axis: int, lanes: int) -> Part:
        """A block of random bits serves an element in each run, so one turn computes all those."""
        length, rest = divmod(box.shape[axis], lanes)
        if rest:
            raise MustStoreError(draw)
        boxes = [box.span(axis, lane * length, (lane + 1) * length) for lane in range(lanes)]
        try:
            part = Part(self, boxes)
        except _CrossingError:
            raise MustStoreError(draw) from None
        if part.is_too_large and len(self.members) > 1:
            raise MustStoreError(draw)
        return part

    @property
    def is_too_large(self) -> bool:
        return any(part.is_too_large for part in self.parts)
