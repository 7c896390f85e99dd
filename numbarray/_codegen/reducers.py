"""How a reduction folds values together, for either target.

Kernels take values a leaf at a time. A leaf is folded as a balanced tree and then accumulated
into a running state; states of different lanes or threads are combined as trees again. Float sums
accumulate with Kahan's compensation, so their error does not grow with the length of the axis.

A state is a pair: the value, and its position (argmax, argmin) or its compensation (the rest).
The identity's position is 0, which is right if nothing beats it: then all the values are equal.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.expression import FOLDS, Expression
from .._scalar import complex_arithmetic, floats
from .._scalar.primitives import Scalar, like, make_complex
from .._scalar.table import OPERATIONS
from .source import Source, binary_function, tuple_of
from .target import Function, Target

State = tuple[Scalar, Scalar]


class Reducer(NamedTuple):
    is_arg_reduction: bool  # Whether the result is the position rather than the value.
    state_dtypes: tuple[DType, DType]
    identity: State
    accumulate: Function  # (running state, a later leaf's value, its position) -> state
    combine: Function  # (state, state) -> state, in any order
    fold: Function  # Two neighbours of a leaf, in order: values, or states in an arg-reduction.


@cache
def reducer(target: Target, name: str, dtype: DType, wide: bool) -> Reducer:
    """Positions have 64 bits if `wide`, and else 32, which halves the work of tracking them."""
    if name in ("argmax", "argmin"):
        return _arg_reducer(target, name, dtype, dtypes.INT64 if wide else dtypes.INT32)
    fold, zero = binary_function(target, FOLDS[name], dtype), dtype.type(0)

    @target.jit
    def combine(a: State, b: State) -> State:
        return fold(a[0], b[0]), zero

    if name == "sum" and dtype.kind in "fc":
        finite_part = target.bind(_finite_parts if dtype.kind == "c" else _finite_or_zero)

        def accumulate(state: State, value: Scalar, position: int) -> State:
            corrected = value - state[1]
            total = state[0] + corrected
            # After an infinity the compensation is NaN, which must not reach the total.
            return total, finite_part((total - state[0]) - corrected)

    else:

        def accumulate(state: State, value: Scalar, position: int) -> State:
            return fold(state[0], value), zero

    identity = (_identity(name, dtype), zero)
    return Reducer(False, (dtype, dtype), identity, target.jit(accumulate), combine, fold)


def reducers_of(
    target: Target, expression: Expression, folds: Sequence[int]
) -> list[tuple[str, DType, Reducer]]:
    """The name, dtype and reducer of each of these steps of a `RowPlan`."""
    steps = [expression.steps[fold - len(expression.inputs)] for fold in folds]
    return [(name, dtype, reducer(target, name, dtype, False)) for name, _, dtype in steps]


def _arg_reducer(target: Target, name: str, dtype: DType, positions: DType) -> Reducer:
    comparison = OPERATIONS["less_equal" if name == "argmax" else "greater_equal"]
    yields, index = target.bind(comparison.function_for([dtype])), positions.type
    isnan = target.bind(complex_arithmetic.isnan if dtype.kind == "c" else floats.isnan)

    @target.jit
    def beats(a: Scalar, b: Scalar) -> bool:
        return not (yields(a, b) | isnan(b))  # A NaN yields to nothing.

    @target.jit
    def fold(a: State, b: State) -> State:
        later = beats(b[0], a[0])
        return (b[0] if later else a[0]), (b[1] if later else a[1])

    @target.jit
    def accumulate(a: State, value: Scalar, position: int) -> State:
        return fold(a, (value, index(position)))

    @target.jit
    def combine(a: State, b: State) -> State:
        wins = beats(b[0], a[0]) | ((b[1] < a[1]) & (not beats(a[0], b[0])))
        return (b[0] if wins else a[0]), (b[1] if wins else a[1])

    identity = (_identity(name.removeprefix("arg"), dtype), index(0))
    return Reducer(True, (dtype, positions), identity, accumulate, combine, fold)


def fold_leaf(source: Source, steps: Reducer, values: list[str], positions: list[str]) -> str:
    """Fold `values`. Return their result and, in an arg-reduction, the winner's position."""
    if steps.is_arg_reduction:
        index = steps.state_dtypes[1].type
        positions = [source.call(index, position) for position in positions]
        values = [tuple_of(state) for state in zip(values, positions, strict=True)]
    while len(values) > 1:
        pairs, odd_one = zip(values[::2], values[1::2], strict=False), values[len(values) & ~1 :]
        values = [*(source.call(steps.fold, a, b) for a, b in pairs), *odd_one]
    return values[0] if steps.is_arg_reduction else f"({values[0]}, 0)"


def _finite_or_zero(x: Scalar) -> Scalar:
    return x if x - x == like(x, 0) else like(x, 0)


def _finite_parts(z: Scalar) -> Scalar:
    return make_complex(_finite_or_zero(z.real), _finite_or_zero(z.imag))


def _identity(name: str, dtype: DType) -> Any:
    if name not in ("max", "min"):
        return dtype.type(name in ("prod", "all"))
    if dtype.kind == "b":
        return np.bool_(name == "min")
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return dtype.type(limits.max if name == "min" else limits.min)
    extreme = math.inf if name == "min" else -math.inf
    return dtype.type(complex(extreme, extreme) if dtype.kind == "c" else extreme)
