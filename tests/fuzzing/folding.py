"""Lines that reduce, scan, sort and multiply, and the bounds on their errors."""

import math

import numpy as np

from ..helpers import float_limits, kind, widen
from . import differences
from .bounds import accumulator, finite_size, precise, same, within
from .operands import LAYOUTS, OVERLAPS
from .program import Step
from .values import dtype_text

ROUNDING = ["sum", "prod", "mean", "var", "std"]
REDUCTIONS = [*ROUNDING, "max", "min", "any", "all", "argmax", "argmin"]
SCANS = ["cumsum", "cumprod", "maximum.accumulate"]
SORTS = ["sort", "argsort", "searchsorted"]
WIDER = {"b": "int32", "i": "int16", "u": "float64", "f": "float64", "c": "complex128"}
MOST_MULTIPLICATIONS = 1 << 22


def _operand(draw, dtype, least=0):
    (layout,), ndim = draw.layouts(1)
    return draw.array(dtype, draw.shape(dtype, ndim, least), layout)


def reduction(draw, name, dtype):
    fixed = draw.fixed
    style = fixed.choice(["all", "first", "last", "last", "some"])
    requested = fixed.random() < 0.2 and name in ("sum", "prod") and WIDER[kind(dtype)]
    has_mask = fixed.random() < 0.12 and name in ("sum", "any", "all")
    has_initial = fixed.random() < 0.15 and name in ("max", "min")
    keeps_dtype = name in ("max", "min") or (name in ("sum", "mean") and kind(dtype) in "fc")
    overlaps = fixed.random() < 0.2 and keeps_dtype
    x = _operand(draw, dtype)
    ndim = draw[x].ndim
    if style == "some" and ndim and not name.startswith("arg"):
        axis = tuple(draw.free.sample(range(ndim), draw.free.randint(0, ndim)))
    else:
        axis = (
            {"all": None, "first": 0, "last": -1, "some": draw.axis(ndim)}[style] if ndim else None
        )
    options = f"axis={axis}" + ", keepdims=True" * draw.chance(0.4)
    options += f", where={draw.array('bool', draw[x].shape, 'C')}" if has_mask else ""
    if has_initial:
        options += f", initial={draw.free.choice([0, 1, 3])}"
    given = options + (f", dtype={dtype_text(requested)}" if requested else "")
    out = None
    if overlaps and ndim > 1 and draw[x].size and draw[x].flags.writeable and not requested:
        options, out = "axis=0", draw.program.prepare(f"{x}[{draw.free.choice([0, -1])}]")
        given = f"{options}, out={out}"
    text = draw.free.choice([f"{x}.{name}({given})", f"xp.{name}({x}, {given})"])

    def agrees(got, theirs, before):
        source, keywords = np.asarray(before(x)), before(f"dict({options})")
        if name not in ROUNDING or kind(got.dtype) in "biu":
            is_stale = dtype == "bfloat16" or out
            wanted = getattr(np, name)(widen(source), **keywords) if is_stale else theirs
            return _extreme_agrees(name, got, wanted)
        count = source.size // max(got.size, 1)
        if name in ("var", "std"):
            source = source.astype(got.dtype) if kind(dtype) in "biu" else source
            return _variance_agrees(name, got, precise(source), count, keywords)

        def fold(values):
            return getattr(np, name)(values, **keywords)

        if name == "prod":
            return _product_agrees(got, fold, precise(source), count)
        terms = precise(source)
        size = fold(finite_size(terms))
        wild = differences.leaves_range(
            accumulator(got.dtype), size * (count if name == "mean" else 1)
        )
        if name == "mean" and got.dtype.kind == "c":  # It is a complex quotient.
            wild = wild | ~np.isfinite(fold(terms))
        return _sum_agrees(got, fold(terms), size, _pairwise(count)) | wild

    return Step("reduction", name, text, out, agrees, promotes=True)


def _extreme_agrees(name, got, wanted):
    right = same(got, wanted, differences.keeps_sign_of_zero(name))
    return right | differences.is_another_nan(got, wanted)


def _pairwise(count):
    """The roundings that a term meets in pairwise summation, with a few for casts and means."""
    return math.log2(count + 1) + 4


def _sum_agrees(got, exact, size, roundings):
    eps, tiny, _ = float_limits(accumulator(got.dtype))
    return within(got, exact, roundings * eps * (size / 2 + tiny), got.dtype)


def _product_agrees(got, fold, factors, count):
    working, exact = accumulator(got.dtype), fold(factors)
    sizes = np.where(finite_size(factors) == 0, 1, finite_size(factors))
    wild = differences.leaves_range(working, fold(np.maximum(sizes, 1)), fold(np.minimum(sizes, 1)))
    if got.dtype.kind == "c":
        wild = wild | ~np.isfinite(exact)
    return (
        within(got, exact, 2 * count * float_limits(working)[0] * finite_size(exact), got.dtype)
        | wild
    )


def _variance_agrees(name, got, source, count, keywords):
    """An error in the mean adds its square to the variance."""
    working = accumulator(got.dtype)
    eps, tiny, _ = float_limits(working)
    variance, size = np.var(source, **keywords), np.mean(finite_size(source), **keywords)
    relative = 2 * _pairwise(count) * eps
    error = relative * (variance + tiny) + (relative * size) ** 2
    wild = differences.leaves_range(working, count * np.maximum(variance + error, size))
    if name == "var":
        return within(got, variance, error, got.dtype) | wild
    low, high = np.sqrt(np.maximum(variance - error, 0)), np.sqrt(variance + error)
    return within(got, (low + high) / 2, (high - low) / 2, got.dtype) | wild


def scan(draw, name, dtype):
    style = draw.fixed.choice([0, -1, -1, None if name in ("cumsum", "cumprod") else 0])
    overlap = draw.fixed.choice([None] * 12 + OVERLAPS)
    x = _operand(draw, dtype, least=1)
    axis = draw[x].ndim if draw.spoils() else style
    out = None
    if overlap and style is not None and (kind(dtype) in "fc" or name == "maximum.accumulate"):
        out, x = draw.overlapping(dtype, draw[x].shape, overlap)

    def agrees(got, theirs, before):
        def fold(values):
            return eval(f"np.{name}")(values, axis=axis)

        source = before(x)
        if name == "maximum.accumulate" or kind(dtype) in "biu":
            return _extreme_agrees("maximum", got, fold(widen(source)))
        terms, count = precise(source), got.shape[axis or 0]
        if name == "cumprod":
            return _product_agrees(got, fold, terms, count)
        size = fold(finite_size(terms))
        wild = differences.leaves_range(accumulator(got.dtype), size)
        return _sum_agrees(got, fold(terms), size, count) | wild

    return Step("scan", name, f"xp.{name}({x}, axis={axis}, out={out})", out, agrees, promotes=True)


def sort(draw, name, dtype):
    if name == "searchsorted":
        side = draw.fixed.choice(["left", "right"])
        ordered = f"np.sort({draw.host(dtype, draw.new_shape(1))}, {differences.sort_options()})"
        if dtype == "bfloat16":  # ml_dtypes does not put NaN last.
            ordered = ordered.replace(", stable", ".astype('f4'), stable") + ".astype(bfloat16)"
        x = draw.program.prepare(f"xp.asarray({ordered})")
        operands, options = [x, draw.array(dtype, draw.shape(dtype), "C")], f"side={side!r}"
    else:
        axis = draw.fixed.choice([0, -1, -1, None])
        operands = [_operand(draw, dtype, least=1)]
        options = f"axis={axis}, {differences.sort_options()}"

    def agrees(got, theirs, before):
        given = [widen(np.asarray(before(x))) for x in operands]
        return same(got, getattr(np, name)(*given, **before(f"dict({options})")))

    if name == "sort" and axis is not None and draw.chance(0.3):
        (x,) = operands
        return Step("sort", "in place", f"{x}.sort({options})", x, agrees, promotes=True)
    text = f"xp.{name}({', '.join(operands)}, {options})"
    return Step("sort", name, text, agrees=agrees, promotes=True)


def matmul(draw, _, dtype):
    fixed, other = draw.fixed, draw.other_dtype(dtype, 0.15)
    layouts = [fixed.choice(["C", "C", "F", *LAYOUTS[:-1]]) for _ in range(2)]
    form = fixed.choice(["matrices"] * 4 + ["batch", "batch", "row", "column"])
    while True:
        rows, depth, columns = (draw.extent(large=0.5) for _ in range(3))
        batch = draw.free.randint(1, 4) if form == "batch" else 1
        is_small = max(rows * depth, depth * columns, rows * columns) * batch < 300_000
        if is_small and batch * rows * depth * columns <= MOST_MULTIPLICATIONS:
            break
    left, right = (rows, depth), (depth + draw.spoils(), columns)
    if form == "batch":
        left, right = (batch, *left), (*draw.free.choice([(), (1,), (batch,)]), *right)
    left, right = left[form == "row" :], right[: 1 if form == "column" else None]
    a, b = draw.array(dtype, left, layouts[0]), draw.array(other, right, layouts[1])

    def agrees(got, theirs, before):
        if kind(got.dtype) in "biu":
            return same(got, theirs)
        x, y = (precise(before(name).astype(got.dtype)) for name in (a, b))
        size = finite_size(x) @ finite_size(y)
        wild = differences.leaves_range(accumulator(got.dtype), size)
        exact = x @ y
        if got.dtype.kind == "c":
            wild = wild | ~np.isfinite(exact)
        return _sum_agrees(got, exact, size, 2 * depth + 4) | wild

    if form == "matrices" and other == dtype and columns <= depth and draw.chance(0.3):
        out = draw.program.prepare(f"{a}[:, :{columns}]")
        return Step("matmul", "overlap", f"xp.matmul({a}, {b}, out={out})", out, agrees, True)
    return Step("matmul", form, f"{a} @ {b}", agrees=agrees, promotes=True)
