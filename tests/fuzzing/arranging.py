"""Lines that view, copy, cast and join arrays."""

import math

import numpy as np

from . import differences
from .bounds import same
from .operands import subscript
from .program import Step
from .values import dtype_text


def slice_text(draw, extent):
    def end():
        return "" if draw.chance(0.55) else draw.free.randint(-extent - 2, extent + 2)

    step = draw.free.choice(["", "", "", ":-1", ":2", ":-2", ":3", f":{extent + 1}", ":-5"])
    return f"{end()}:{end()}{step}"


def integer_text(draw, extent):
    if not extent or draw.spoils():
        return str(draw.free.choice([extent, -extent - 1]))
    index = draw.free.randrange(-extent, extent)
    return f"np.int64({index})" if draw.chance(0.1) else str(index)


def abbreviated(draw, items):
    """Put an ellipsis for a run of whole slices or drop the last ones, and add new axes."""
    items = list(items)
    if draw.chance(0.3):
        start = stop = draw.free.randint(0, len(items))
        while stop < len(items) and items[stop] == ":":
            stop += 1
        items[start:stop] = ["..."]
    while "..." not in items and items[-1:] == [":"] and draw.chance(0.7):
        items.pop()
    while draw.chance(0.12):
        items.insert(draw.free.randint(0, len(items)), "None")
    return subscript(items)


def basic_key(draw, shape):
    makers = [slice_text, slice_text, slice_text, integer_text, lambda *_: ":", lambda *_: ":"]
    return abbreviated(draw, [draw.free.choice(makers[: 6 if n else 3])(draw, n) for n in shape])


def _factors(draw, size):
    shape = []
    for _ in range(draw.free.randint(0, 3)):
        shape.append(draw.free.choice([n for n in range(1, 34) if size % n == 0]))
        size //= shape[-1]
    shape.append(size + 1 if draw.spoils() else -1 if draw.chance(0.3) else size)
    draw.free.shuffle(shape)
    return tuple(shape)


def view(draw, _, dtype):
    x, free = draw.any_array(dtype), draw.free
    shape, ndim = draw[x].shape, draw[x].ndim
    if not ndim and draw.chance(0.5):
        return Step("view", "newaxis", f"{x}[None]")

    def axis(count=ndim):
        return draw.axis(count)

    def widened():
        return (*[2] * draw.chance(0.5), *(free.randint(0, 4) if n == 1 else n for n in shape))

    texts = {
        "index": lambda: x + basic_key(draw, shape),
        "transpose": lambda: f"{x}.transpose({tuple(free.sample(range(ndim), ndim))})",
        "T": lambda: f"{x}.{free.choice(['T', 'mT'])}",
        "swapaxes": lambda: f"{x}.swapaxes({axis()}, {axis()})",
        "moveaxis": lambda: f"xp.moveaxis({x}, {axis()}, {axis()})",
        "flip": lambda: f"xp.flip({x}, {axis()})",
        "rot90": lambda: f"xp.rot90({x}, {free.randint(-1, 4)})",
        "broadcast_to": lambda: f"xp.broadcast_to({x}, {widened()})",
        "reshape": lambda: (
            f"{x}.reshape({_factors(draw, math.prod(shape))}, order={free.choice('CCCF')!r})"
        ),
        "ravel": lambda: f"{x}.ravel({free.choice('CF')!r})",
        "expand_dims": lambda: f"xp.expand_dims({x}, {axis(ndim + 1)})",
        "squeeze": lambda: f"{x}.squeeze({axis() if ndim and draw.chance(0.3) else ''})",
        "diagonal": lambda: f"{x}.diagonal({free.randint(-3, 3)}, {axis()}, {axis()})",
        "part": lambda: f"{x}.{free.choice(['real', 'imag']) if 'complex' in dtype else 'real'}",
        "split": lambda: f"xp.array_split({x}, 3, {axis()})[{free.randrange(3)}]",
        "windows": lambda: (
            f"xp.lib.stride_tricks.sliding_window_view({x}, {free.randint(1, 3)}, {axis()})"
        ),
    }
    name = "index" if draw.chance(0.35) or not ndim else free.choice(list(texts))
    return Step("view", name, texts[name]())


def copy(draw, _, dtype):
    x = draw.any_array(dtype)
    name = draw.free.choice(["copy", "copy", "flatten"])
    return Step("copy", name, f"{x}.{name}({draw.free.choice('CFA' + 'K' * (name == 'copy'))!r})")


def cast(draw, target, dtype):
    (layout,), ndim = draw.layouts(1, plain=0.7)
    x = draw.array(dtype, draw.shape(dtype, ndim), layout)

    def agrees(got, theirs, before):
        source = np.asarray(before(x))
        right = same(got, differences.cast(source, got.dtype))
        return right | differences.unspecified_cast(source, got.dtype)

    return Step("cast", "astype", f"{x}.astype({dtype_text(target)})", agrees=agrees)


def join(draw, _, dtype):
    x, free = draw.any_array(dtype, least=1), draw.free
    shape = draw[x].shape
    name = free.choice(["concatenate", "concatenate", "stack", "roll", "tile", "repeat", "pad"])
    axis = draw.axis(len(shape) + (name == "stack"))
    if name in ("concatenate", "stack"):
        pieces = [x]
        for _ in range(free.randint(0, 3)):
            other = list(shape)
            if name == "concatenate" and axis < len(shape) and draw.chance(0.6):
                other[axis] = draw.extent(large=0)
            pieces.append(draw.array(dtype, tuple(other)))
        return Step("join", name, f"xp.{name}([{', '.join(pieces)}], axis={axis})")
    if name == "pad":
        mode = free.choice(["constant", "edge", "reflect", "symmetric", "wrap"])
        widths = [(free.randint(0, 3), free.randint(0, 3)) for _ in shape]
        return Step("join", name, f"xp.pad({x}, {widths}, {mode!r})")
    arguments = {
        "roll": f"{free.randint(-9, 9)}, {free.choice([axis, None])}",
        "tile": f"{tuple(free.choice([0, 1, 1, 2, 2]) for _ in range(free.randint(1, 3)))}",
        "repeat": f"{free.randint(0, 3)}, {free.choice([axis, None])}",
    }
    return Step("join", name, f"xp.{name}({x}, {arguments[name]})")
