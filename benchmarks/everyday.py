"""Everyday operations, swept over dtypes and sizes."""

from collections.abc import Iterator
from typing import NamedTuple

from .case import Case, Input, Shape, Target, Tolerance, case

EPSILONS = {"float16": 2**-10, "float32": 2**-23, "float64": 2**-52}
SUM_ERRORS = {"float16": 1e-4, "float32": 1e-4, "float64": 1e-12}  # float16 sums in float32.
MID_SHAPES = (100, 100), (316, 317), (1000, 1000)


class Operation(NamedTuple):
    """`operands` has a letter for each: see `_operand`. `error` is "ulp", "sum" or none."""

    name: str
    statement: str
    operands: str
    error: str | None = None
    kinds: str = "fi"  # Floats, integers or both.
    updates: str | None = None


OPERATIONS = [
    Operation("add", "a + b", "xx"),
    Operation("add row", "a + b", "xr"),
    Operation("add in place", "x = a; x += b", "xx", updates="a"),
    Operation("scale", "a * 3", "x"),
    Operation("compare", "a > b", "xx"),
    Operation("maximum", "xp.maximum(a, b)", "xx"),
    Operation("where", "xp.where(c, a, b)", "xxm"),
    Operation("add shifted slices", "a[1:, 1:] + b[:-1, :-1]", "xx"),
    Operation("floor divide", "a // 7", "x", kinds="i"),
    Operation("exp", "xp.exp(a)", "x", "ulp", "f"),
    Operation("sin", "xp.sin(a)", "x", "ulp", "f"),
    Operation("sqrt", "xp.sqrt(a)", "p", "ulp", "f"),
    Operation("power", "a ** 1.5", "p", "ulp", "f"),
    Operation("transposed copy", "xp.ascontiguousarray(a.T)", "x"),
    Operation("concatenate", "xp.concatenate((a, b), axis=1)", "xx"),
    Operation("sum all", "xp.sum(a)", "x", "sum"),
    Operation("sum axis 0", "xp.sum(a, axis=0)", "x", "sum"),
    Operation("sum axis 1", "xp.sum(a, axis=1)", "x", "sum"),
    Operation("max all", "xp.max(a)", "x"),
    Operation("max axis 1", "xp.max(a, axis=1)", "x"),
    Operation("argmax axis 1", "xp.argmax(a, axis=1)", "x"),
    Operation("variance all", "xp.var(a)", "x", "sum", "f"),
    Operation("variance axis 0", "xp.var(a, axis=0)", "x", "sum", "f"),
    Operation("variance axis 1", "xp.var(a, axis=1)", "x", "sum", "f"),
    Operation("cumulative sum axis 1", "xp.cumsum(a, 1)", "x", "sum"),
    Operation("gather rows", "a[b]", "xi"),
    Operation("boolean selection", "a[b]", "xm"),
]


def _operand(letter: str, shape: Shape, dtype: str) -> Input:
    return {
        "x": Input(shape, dtype),
        "p": Input(shape, dtype, positive=True),
        "r": Input(shape[1:], dtype),
        "m": Input(shape, "bool"),
        "i": Input(shape[:1], "int64", below=shape[0]),
    }[letter]


def _tolerance(error: str | None, dtype: str) -> Tolerance | None:
    if error is None or dtype not in EPSILONS:
        return None
    if error == "ulp":  # The absolute part is for results that are subnormal.
        return Tolerance(4 * EPSILONS[dtype], 2**-23 if dtype == "float16" else 1e-30)
    return Tolerance(EPSILONS[dtype], SUM_ERRORS[dtype])


def everyday(shape: Shape, dtype: str, target: Target | None) -> Iterator[Case]:
    for name, statement, operands, error, kinds, updates in OPERATIONS:
        if dtype[0] in kinds:
            yield case(
                name if dtype == "float32" else f"{dtype} {name}",
                statement,
                *(_operand(letter, shape, dtype) for letter in operands),
                target=target,
                tolerance=_tolerance(error, dtype),
                updates=updates,
            )


def large(shape: Shape, target: Target) -> Iterator[Case]:
    for dtype in ["float16", "float32", "float64", "int32"]:
        yield from everyday(shape, dtype, target)


def mid_sized() -> Iterator[Case]:
    for shape in MID_SHAPES:
        yield from everyday(shape, "float32", None)
