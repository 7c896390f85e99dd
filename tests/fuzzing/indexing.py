"""Lines that read through index arrays and masks, and lines that assign."""

import math

import numpy as np

from ..helpers import kind
from . import differences
from .arranging import abbreviated, basic_key, integer_text, slice_text
from .bounds import same
from .operands import MOST_ELEMENTS, OVERLAPS
from .program import VARIABLE, Step
from .values import numpy_scalar, python_scalar


def _index_array(draw, extent, shape, dtype="int64"):
    """Ours, NumPy's or a list. It may name an element twice."""
    reach = min(extent, np.iinfo(dtype).max)
    span = (-reach if kind(dtype) == "i" else 0, max(reach, 1))
    if reach == extent < 100 and draw.spoils():
        span = (extent - 1 if extent else 0, extent + 2)
    if draw.chance(0.8):
        return draw.new(dtype, shape, "C", span)
    is_short = 0 < math.prod(shape) < 9
    return draw.host(dtype, shape, span) + ".tolist()" * (is_short and draw.chance(0.5))


def _mask(draw, shape):
    if draw.spoils():
        shape = (*shape[:-1], shape[-1] + 1)
    return draw.array("bool", shape, "C") if draw.chance(0.85) else draw.host("bool", shape)


def advanced_key(draw, shape):
    index_type, free = draw.fixed.choice(["int64"] * 8 + ["int32", "uint8", "int16"]), draw.free
    items = [free.choice([":", ":", slice_text(draw, n)]) for n in shape]
    first = free.randrange(len(shape))
    if draw.chance(0.35):
        first, stop = (0, len(shape)) if draw.chance(0.4) else (first, first + free.randint(1, 2))
        items[first:stop] = [_mask(draw, shape[first:stop])]
        return abbreviated(draw, items)
    common = draw.new_shape(free.choice([1, 1, 1, 2]))
    if math.prod(common) * math.prod(shape) > MOST_ELEMENTS * max(shape[first], 1):
        common = (3,)
    for axis, extent in enumerate(shape):
        if axis == first or draw.chance(0.25):
            own = tuple(1 if axis != first and draw.chance(0.3) else n for n in common)
            items[axis] = _index_array(draw, extent, own, index_type)
        elif extent and draw.chance(0.15):
            items[axis] = integer_text(draw, extent)
    return abbreviated(draw, items)


def gather(draw, _, dtype):
    x = draw.any_array(dtype, least=1)
    shape, name = draw[x].shape, draw.free.choice(["index"] * 6 + ["take", "along", "nonzero"])
    if name == "index":
        return Step("gather", name, x + advanced_key(draw, shape))
    axis = draw.free.randrange(len(shape))
    if name == "nonzero":
        return Step("gather", name, f"xp.argwhere({draw.array('bool', shape, 'C')})")
    span, count = (-shape[axis], max(shape[axis], 1)), draw.extent(large=0)
    if name == "take":
        return Step("gather", name, f"{x}.take({draw.new('int64', (count,), 'C', span)}, {axis})")
    indices = draw.new("int64", (*shape[:axis], count, *shape[axis + 1 :]), "C", span)
    return Step("gather", "take_along_axis", f"xp.take_along_axis({x}, {indices}, {axis})")


def _target(draw, dtype, least=0):
    x = draw.any_array(dtype, least)
    if draw[x].flags.writeable or draw.spoils():
        return x
    return draw.array(dtype, draw[x].shape, is_target=True)


def _selected_shape(draw, text):
    try:
        return np.shape(eval(text, draw.program.mirror))
    except IndexError:
        return ()


def _source(draw, dtype, shape, is_exact=False):
    """A scalar, or an array of ours or NumPy's that broadcasts to `shape`."""
    if draw.chance(0.12):
        return python_scalar(draw.free, kind(dtype))
    if draw.chance(0.08):
        return numpy_scalar(draw.free, dtype)
    if draw.chance(0.1):
        return draw.host(dtype, shape)
    return draw.array(dtype, shape, broadcasts=bool(shape) and not is_exact)


def assign(draw, _, dtype):
    if draw.chance(0.3):
        x, source = draw.overlapping(dtype, draw.shape(dtype), draw.free.choice(OVERLAPS))
        return Step(
            "assign", "overlap", f"{x}[...] = {source}", x, _as_if_copied(x, "[...]", source)
        )
    x = _target(draw, dtype)
    key = basic_key(draw, draw[x].shape)
    source = _source(draw, dtype, _selected_shape(draw, x + key))
    return Step("assign", "basic", f"{x}{key} = {source}", x, _as_if_copied(x, key, source))


def overwrite(draw, step):
    """Fill an array that a line has just read, and so has yet to read if it is fused."""
    found = [x for x in VARIABLE.findall(step.text) if not differences.is_scalar(draw[x])]
    found = [x for x in found if draw[x].flags.writeable and x != step.writes]
    return Step("assign", "fill", f"{found[0]}.fill(1)", found[0]) if found else None


def assign_cast(draw, _, dtype):
    other, (layouts, ndim) = draw.other_dtype(dtype, 1), draw.layouts(2)
    shape = draw.shape(dtype, ndim)
    x = draw.array(dtype, shape, layouts[0], is_target=True)
    source = draw.array(other, shape, layouts[1], broadcasts=True)
    is_unfit = differences.unspecified_cast(np.asarray(draw[source]), dtype).any()
    if is_unfit or differences.is_scalar(draw[source]):
        source = draw.new(other, shape, layouts[1] or "C", (0, 100))

    def agrees(got, theirs, before):
        return same(got, differences.cast(before(source), got.dtype))

    return Step("assign", "cast", f"{x}[...] = {source}", x, agrees)


def scatter(draw, _, dtype):
    x = _target(draw, dtype, least=1)
    key = advanced_key(draw, draw[x].shape)
    source = _source(draw, dtype, _selected_shape(draw, x + key), is_exact=draw.chance(0.5))
    return Step("scatter", "index", f"{x}{key} = {source}", x, _as_if_copied(x, key, source))


def _as_if_copied(x, key, source):
    """NumPy's own result is undefined for some overlaps, and its order for some layouts."""

    def agrees(got, theirs, before):
        wanted = before(x).copy()
        index, value = before(f"np.s_{key}"), before(source)
        items = index if isinstance(index, tuple) else (index,)
        index = tuple(i.copy() if isinstance(i, np.ndarray) else i for i in items)
        wanted[index] = value.copy() if isinstance(value, np.ndarray) else value
        return same(got, wanted)

    return agrees


def at(draw, _, dtype):
    """Small whole numbers, whose sum is the same in any order."""
    name = draw.fixed.choice(
        ["add", "subtract", "maximum", "minimum"][: 2 + 2 * ("x" not in dtype)]
    )
    shape = draw.new_shape(draw.free.choice([1, 1, 2]))
    x = draw.new(dtype, shape, "C", (1, 5))
    count = min(draw.extent(), 60 * shape[0], 20 if draw[x].itemsize <= 2 else 9000)
    indices = draw.new("int64", (count,), "C", (-shape[0], max(shape[0], 1)))
    values = draw.new(differences.dtype_of_values_at(dtype), (count, *shape[1:]), "C", (1, 5))
    return Step("scatter", f"{name}.at", f"xp.{name}.at({x}, {indices}, {values})", x)
