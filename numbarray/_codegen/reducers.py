"""How a reduction folds values together, for either target.

Kernels take values a leaf at a time. A leaf is folded as a balanced tree and then accumulated
into a running state; states of different lanes or threads are combined as trees again. Float sums
accumulate with Kahan's compensation, so their error does not grow with the length of the axis.

A state is a pair: the value, and its position (argmax, argmin) or its compensation (the rest).
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._logic import dtypes
from .._logic.dtypes import DType
from .._scalar import complex_arithmetic, floats
from .._scalar.primitives import Scalar, like, make_complex
from .._scalar.table import OPERATIONS
from .source import Source
from .target import Function, Target

State = tuple[Scalar, Scalar]

_OPERATIONS = {
    "sum": "add",
    "prod": "multiply",
    "max": "maximum",
    "min": "minimum",
    "any": "logical_or",
    "all": "logical_and",
}


class Reducer(NamedTuple):
    locates: bool  # Whether the result is the position rather than the value.
    state_dtypes: tuple[DType, DType]
    identity: State
    accumulate: Function  # (running state, a leaf's value, its position) -> state
    combine: Function  # (state, state) -> state, in any order
    fold: Function  # Two neighbours of a leaf, in order: values, or states if it locates.


@cache
def reducer(target: Target, name: str, dtype: DType) -> Reducer:
    if name in ("argmax", "argmin"):
        return _locating_reducer(target, name, dtype)
    source = Source(target, "a, b")
    fold = source.finish(source.operate(_OPERATIONS[name], "ab", [dtype, dtype], dtype))
    zero = dtype.type(0)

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


def _locating_reducer(target: Target, name: str, dtype: DType) -> Reducer:
    comparison = OPERATIONS["greater" if name == "argmax" else "less"]
    exceeds = target.bind(comparison.function_for([dtype]))
    isnan = target.bind(complex_arithmetic.isnan if dtype.kind == "c" else floats.isnan)

    @target.jit
    def beats(a: Scalar, b: Scalar) -> bool:
        return (exceeds(a, b) | isnan(a)) & (not isnan(b))

    @target.jit
    def fold(a: State, b: State) -> State:
        later = beats(b[0], a[0])
        return (b[0] if later else a[0]), (b[1] if later else a[1])

    @target.jit
    def accumulate(a: State, value: Scalar, position: int) -> State:
        wins = beats(value, a[0]) | ((position < a[1]) & (not beats(a[0], value)))
        return (value if wins else a[0]), (np.int64(position) if wins else a[1])

    @target.jit
    def combine(a: State, b: State) -> State:
        return accumulate(a, b[0], b[1])

    identity = (_identity(name.removeprefix("arg"), dtype), np.int64(2**63 - 1))
    return Reducer(True, (dtype, dtypes.INT64), identity, accumulate, combine, fold)


def fold_leaf(source: Source, steps: Reducer, values: list[str]) -> str:
    """Fold `values`. Return the pair of their result and its number among them."""
    if steps.locates:
        values = [f"({value}, {source.call(np.int32, str(i))})" for i, value in enumerate(values)]
    while len(values) > 1:
        pairs = zip(values[::2], values[1::2], strict=True)
        values = [source.call(steps.fold, a, b) for a, b in pairs]
    return values[0] if steps.locates else f"({values[0]}, {source.call(np.int32, '0')})"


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
