"""Sums of products over labelled axes, as matrix products."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .._core import execute, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.shapes import check_size
from .._ir.subscripts import Equation, Labels
from . import matmul, reduce


class Term(NamedTuple):
    """An array whose axes have distinct labels."""

    array: NDArray
    labels: Labels

    def arranged(self, labels: Sequence[int]) -> NDArray:
        """A view with an axis for each of `labels`, of length one where this term has none."""
        axes = dict(
            zip(self.labels, zip(self.array.shape, self.array.strides, strict=True), strict=True)
        )
        found = [axes.get(label, (1, 0)) for label in labels]
        shape, strides = tuple(axis[0] for axis in found), tuple(axis[1] for axis in found)
        return storage.view(self.array, self.array._layout.view(shape, strides))

    def summed_to(self, labels: Collection[int], dtype: DType) -> "Term":
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in labels)
        if not axes:
            return self
        kept = tuple(label for label in self.labels if label in labels)
        return Term(reduce.reduce("sum", self.array, axes, dtype), kept)


def _term(array: NDArray, labels: Labels) -> Term:
    """Take the diagonal of repeated labels, and drop axes of length one, which broadcast."""
    axes: dict[int, tuple[int, int]] = {}
    for label, extent, stride in zip(labels, array.shape, array.strides, strict=True):
        if extent != 1:
            axes[label] = extent, stride + axes.get(label, (0, 0))[1]
    shape, strides = (tuple(axis[part] for axis in axes.values()) for part in range(2))
    return Term(storage.view(array, array._layout.view(shape, strides)), tuple(axes))


def multiply(a: Term, b: Term, needed: Collection[int], dtype: DType) -> Term:
    """The product of two terms, summed over the labels that are not `needed`."""
    a, b = a.summed_to({*needed, *b.labels}, dtype), b.summed_to({*needed, *a.labels}, dtype)
    if dtypes.promote(a.array.dtype, b.array.dtype) != dtype:
        a = Term(execute.copied(a.array, dtype), a.labels)
    batch = [label for label in a.labels if label in b.labels and label in needed]
    summed = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    labels = (*batch, *rows, *columns)
    if not summed:
        return Term(a.arranged(labels) * b.arranged(labels), labels)

    extents = dict(zip(a.labels + b.labels, a.array.shape + b.array.shape, strict=True))
    shape = tuple(extents[label] for label in labels)
    check_size(shape, dtype.itemsize)
    stacked = [extents[label] for label in batch if extents[label] != 1]

    def matrices(term: Term, down: list[int], across: list[int]) -> NDArray:
        sides = [math.prod(extents[label] for label in side) for side in (down, across)]
        return views.reshape(term.arranged(batch + down + across), stacked + sides, "C", None)

    product = matmul.matmul(matrices(a, rows, summed), matrices(b, summed, columns))
    return Term(views.reshape(product, shape, "C", None), labels)


def evaluate(equation: Equation, arrays: Sequence[NDArray], dtype: DType) -> NDArray:
    """With one operand and nothing to sum, the result is a view of it."""
    check_size(tuple(equation.extents[label] for label in equation.output), dtype.itemsize)
    terms = list(map(_term, arrays, equation.inputs))
    for places in equation.order:
        result, *others = [terms[place] for place in places]
        terms = [term for place, term in enumerate(terms) if place not in places]
        while others:
            other = others.pop(0)
            later = (label for term in terms + others for label in term.labels)
            result = multiply(result, other, {*equation.output, *later}, dtype)
        terms.append(result)
    answer = terms[0].summed_to(equation.output, dtype).arranged(equation.output)
    return answer.astype(dtype, copy=False)


def tensordot(a: NDArray, b: NDArray, left: Sequence[int], right: Sequence[int]) -> NDArray:
    """Sum over the pairs of axes `left` and `right`, which are distinct and not negative."""
    if [a.shape[axis] for axis in left] != [b.shape[axis] for axis in right]:
        raise ValueError(
            f"shapes {a.shape} and {b.shape} do not align over the axes "
            f"{tuple(left)} and {tuple(right)}"
        )
    shared = dict(zip(right, left, strict=True))
    first, second = tuple(range(a.ndim)), tuple(shared.get(i, a.ndim + i) for i in range(b.ndim))
    output = [label for label in first + second if label not in left]
    dtype = dtypes.promote(a.dtype, b.dtype)
    return multiply(Term(a, first), Term(b, second), output, dtype).arranged(output)
