"""Merging the formulas of a group of values into the plan of one kernel."""

import math
import struct
from collections.abc import Container, Sequence
from typing import NamedTuple, TypeAlias

from ..._ir import dtypes
from ..._ir.commands import Commands
from ..._ir.dtypes import DType
from ..._ir.expression import Expression, Step
from ..._ir.layout import Layout, Strides
from ..._ir.plans import ElementwisePlan, Loop, Role
from ..._ir.shapes import long_axes
from ..._runtime.launching import lower
from ..call import Fold
from ..reduce import reduction_commands
from ..rows import Rows, rows_of
from .graph import Node, Placement, ancestry
from .schedule import Group

# A stored value or an operand, by its number in the graph, or the bytes of a constant.
Origin: TypeAlias = int | bytes

MOST_STEPS = 96  # In one kernel, casts included. Compiling takes longer with each.
MOST_OPERANDS = 48
MOST_STRIDES = 320  # With 48 bare addresses, that fits the 4 KiB of parameters of any driver.


class Input(NamedTuple):
    source: Origin
    role: Role
    dtype: DType
    strides: Strides


class Merged:
    """One kernel. Its operands are the group's roots, and then `inputs`."""

    def __init__(self, nodes: Sequence[Node], group: Group, stored: Container[int]) -> None:
        self.domain, self.roots = group
        self._nodes, self._stored = nodes, stored
        self.members = ancestry(nodes, self.roots, stored)
        folds = [number for number in self.members if nodes[number].formula.fold]
        self.folds_rows = bool(folds) and (folds != self.roots or len(folds) > 1)
        self.final_fold: Fold | None = None
        if folds and not self.folds_rows:
            self.final_fold = nodes[folds[0]].formula.fold

        # Until they are put in order, inputs are -1, -2 and so on, and steps count from 0.
        self._inputs: dict[Input, int] = {}
        self._steps: dict[Step, int] = {}
        self._values: dict[tuple[int, Placement], int] = {}
        outputs, out_strides = [], []
        for root in self.roots:
            is_whole = nodes[root].shape == self.domain.shape
            placement = self.domain.whole if is_whole else self.domain.kept
            outputs.append(self._value(root, placement))
            out_strides.append(self._strides(nodes[root].call.layout, placement))
        # Backends tune their walk to the first input, so that is the largest.
        self.inputs = sorted(self._inputs, key=self._bytes_read, reverse=True)
        self.expression = self._renumbered(outputs)
        self.loop = Loop(self.domain.shape, (*out_strides, *(x.strides for x in self.inputs)))

    def _strides(self, layout: Layout | None, placement: Placement) -> Strides:
        strides = [0] * len(self.domain.shape)
        if layout:
            for axis, place in zip(long_axes(layout.shape), placement, strict=True):
                strides[place] = layout.strides[axis]
        return tuple(strides)

    def _bytes_read(self, operand: Input) -> int:
        extents = zip(self.domain.shape, operand.strides, strict=True)
        count = math.prod(extent for extent, stride in extents if stride)
        return count * operand.dtype.itemsize if operand.role == "array" else 0

    def _input(self, operand: Input) -> int:
        return self._inputs.setdefault(operand, ~len(self._inputs))

    def _step(self, step: Step) -> int:
        return self._steps.setdefault(step, len(self._steps))

    def _inline(self, expression: Expression, arguments: list[int]) -> int:
        values = list(arguments)
        for step in expression.steps:
            given = tuple(values[number] for number in step.arguments)
            values.append(self._step(Step(step.operation, given, step.dtype)))
        return values[expression.outputs[0]]

    def _value(self, number: int, placement: Placement) -> int:
        if (number, placement) in self._values:
            return self._values[number, placement]
        node = self._nodes[number]
        _, expression, layouts, roles, fold = node.formula
        arguments = []
        for i, place in enumerate(node.placements(placement)):
            source = node.inputs[i]
            if source >= 0 and source not in self._stored:
                arguments.append(self._value(source, place))
            else:
                strides = self._strides(layouts[i], place)
                arguments.append(
                    self._input(Input(source, roles[i], expression.inputs[i], strides))
                )
        value = self._inline(expression, arguments)
        if fold and self.folds_rows:
            total = [self._step(Step(fold.reducer, (value,), expression.output_dtypes[0])), 0]
            if 1 in fold.epilogue.ancestry(fold.epilogue.outputs):
                divisor, nowhere = struct.pack("d", fold.divisor), self._strides(None, ())
                total[1] = self._input(Input(divisor, "scalar", dtypes.FLOAT64, nowhere))
            value = self._inline(fold.epilogue, total)
        self._values[number, placement] = value
        return value

    def _renumbered(self, outputs: list[int]) -> Expression:
        numbers = {self._inputs[operand]: i for i, operand in enumerate(self.inputs)}
        numbers |= {i: len(self.inputs) + i for i in range(len(self._steps))}
        steps = [Step(op, tuple([numbers[x] for x in given]), to) for op, given, to in self._steps]
        inputs = tuple(operand.dtype for operand in self.inputs)
        return Expression(inputs, tuple(steps), tuple(numbers[value] for value in outputs))

    @property
    def is_too_large(self) -> bool:
        loop = self.loop if self.domain.reduced else self.loop.merged()
        operands, rank = len(loop.strides), len(loop.shape) + 1
        return (
            len(self.expression.steps) > MOST_STEPS
            or operands > MOST_OPERANDS
            or operands * rank > MOST_STRIDES
        )

    @property
    def rows(self) -> Rows:
        return rows_of(self.domain.device, self.loop, self.domain.reduced, len(self.roots))

    def commands(self) -> Commands:
        device, roles = self.domain.device, tuple(operand.role for operand in self.inputs)
        if self.final_fold:
            fold = self.final_fold._replace(axes=self.domain.reduced)
            return reduction_commands(device, self.expression, roles, fold, self.loop)
        written: Role = "array"
        roles = (written,) * len(self.roots) + roles
        if self.folds_rows:
            return self.rows.commands(self.expression, roles)
        plan = ElementwisePlan(self.expression, roles, self.loop.simplified(slice(1)))
        return lower(device, "elementwise", plan)
