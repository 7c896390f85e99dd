"""Drawing shapes, and finding or making arrays that fit them."""

import math

from ..helpers import DTYPES, kind
from . import differences
from .values import STYLES

SMALL = [1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16]
EDGES = [n + d for n in (32, 64, 128, 256, 1024) for d in (-1, 0, 1)] + [2048, 3001, 4100, 9000]
MOST_ELEMENTS = 70_000
LAYOUTS = ["C", "C", "F", "strided", "negative", "padded", "broadcast"]


def layout_of(array):
    if array.flags.c_contiguous:
        return "C"
    strides = [s for s, n in zip(array.strides, array.shape, strict=True) if n > 1]
    if 0 in strides:
        return "broadcast"
    if array.flags.f_contiguous:
        return "F"
    return (
        "negative" if strides[-1] < 0 else "strided" if strides[-1] > array.itemsize else "padded"
    )


def subscript(items):
    return f"[{', '.join(items) or '...'}]"


class Draw:
    """The choices for one line.

    Compiling takes far longer than running. So whatever selects a kernel comes from `fixed`, which
    repeats itself at each use of a recipe, and all else from `free`. With `is_loose`, operands may
    have any layout.
    """

    def __init__(self, program, fixed, free, seeds, is_loose):
        self.program, self.fixed, self.free, self.seeds = program, fixed, free, seeds
        self.is_loose, self.is_spoiled = is_loose, False

    def __getitem__(self, name):
        return self.program.mirror[name]

    def chance(self, probability):
        return self.free.random() < probability

    def spoils(self):
        """Whether to put a fault in the line, which has at most one."""
        spoils = not self.is_spoiled and self.chance(0.015)
        self.is_spoiled |= spoils
        return spoils

    def other_dtype(self, dtype, probability):
        other = self.fixed.choice(DTYPES)
        return other if self.fixed.random() < probability else dtype

    def layouts(self, count, plain=0.5):
        """A layout for each operand, and the number of axes, which is None if any will do."""
        layouts = [self.fixed.choice(LAYOUTS) for _ in range(count)]
        ndim, is_plain = self.fixed.choice([1, 2, 2, 2, 3, 3, 4]), self.fixed.random() < plain
        if self.is_loose or is_plain:
            return [None if self.is_loose else "C"] * count, None
        return layouts, ndim

    def extent(self, large=0.15):
        return 0 if self.chance(0.03) else self.free.choice(EDGES if self.chance(large) else SMALL)

    def new_shape(self, ndim):
        while True:
            shape = tuple(self.extent(0.4 if ndim == 1 else 0.18) for _ in range(ndim))
            if math.prod(filter(None, shape)) <= MOST_ELEMENTS:
                return shape

    def shape(self, dtype, ndim=None, least=0):
        """Mostly that of a live array, so that results become operands."""
        found = [self[x].shape for x in self.live(dtype) if ndim in (None, self[x].ndim)]
        found = [shape for shape in found if len(shape) >= least]
        if found and self.chance(0.85 if self.is_loose else 0.6):
            return self.free.choice(found[-4:])
        if ndim is None:
            ndim = max(least, self.free.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5]))
        return self.new_shape(ndim)

    def axis(self, ndim):
        return ndim + 1 if self.spoils() else self.free.randrange(-ndim, ndim) if ndim else 0

    def live(self, dtype):
        arrays = ((x, self[x]) for x in self.program.pool)
        return [x for x, array in arrays if array.dtype == dtype and array.size <= MOST_ELEMENTS]

    def any_array(self, dtype, least=0):
        """A live array, or now and then a new one. It is not one of NumPy's scalars."""
        found = [x for x in self.live(dtype) if self[x].ndim >= least]
        found = [x for x in found if not differences.is_scalar(self[x])]
        if found and self.chance(0.85):
            return self.free.choice(found)
        return self.new(dtype, self.shape(dtype, least=least), self.free.choice(LAYOUTS))

    def array(self, dtype, shape, layout=None, broadcasts=False, is_target=False):
        """An array of this shape, or with `broadcasts` perhaps one that broadcasts to it."""
        if broadcasts and self.spoils():
            return self.new(dtype, (*shape[:-1], sum(shape[-1:]) + 2))
        if broadcasts and (layout == "broadcast" or (layout is None and self.chance(0.25))):
            shape = self._shrunk(shape, layout)
            layout = layout and "C"
        found = [x for x in self.live(dtype) if self[x].shape == shape]
        found = [x for x in found if layout in (None, layout_of(self[x]))]
        if is_target:
            found = [x for x in found if not differences.is_scalar(self[x])]
            is_refused = self.spoils()
            found = [x for x in found if self[x].flags.writeable != is_refused]
            layout = "broadcast" if is_refused else "C" if layout == "broadcast" else layout
        if found and self.chance(0.75):
            return self.free.choice(found[-3:])
        return self.new(dtype, shape, layout or self.free.choice(LAYOUTS[: -1 if is_target else 9]))

    def _shrunk(self, shape, layout):
        if layout:
            return tuple(n if axis % 2 else 1 for axis, n in enumerate(shape))
        shape = tuple(1 if self.chance(0.4) else n for n in shape)
        return shape[self.free.randint(0, len(shape)) :] if self.chance(0.5) else shape

    def host(self, dtype, shape, style=None):
        style = style or self.free.choice(STYLES[: 4 if kind(dtype) == "b" else None])
        return f"values({shape}, {dtype!r}, {style!r}, {self.seeds.randrange(10**4)})"

    def new(self, dtype, shape, layout="C", style=None):
        ndim, start = len(shape), self.free.choice([0, 1, 4])
        stored, view = {
            "C": (shape, ""),
            "F": (shape[::-1], "{}.T"),
            "strided": (
                (*shape[:-1], *(2 * n for n in shape[-1:])),
                "{}[..., 1::2]" if ndim else "",
            ),
            "negative": (shape, "{}" + subscript(["::-1"] * ndim)),
            "padded": (
                (*shape[:-1], *(n + 8 for n in shape[-1:])),
                f"{{}}[..., {start}:{start - 8}]" if ndim else "",
            ),
            "broadcast": (self._shrunk(shape, layout), f"xp.broadcast_to({{}}, {shape})"),
        }[layout]
        name = self.program.prepare(f"xp.asarray({self.host(dtype, stored, style)})")
        return self.program.prepare(view.format(name)) if view else name

    def overlapping(self, dtype, shape, how):
        """Two views of this shape that share memory."""
        if how == "same" or not shape:
            name = self.array(dtype, shape, "C", is_target=True)
            return name, name
        if how == "shifted":
            shift = self.free.choice([1, 1, 2, 16])
            base = self.array(dtype, (shape[0] + shift, *shape[1:]), "C", is_target=True)
            texts = [f"{base}[{shift}:]", f"{base}[:{-shift}]"]
        elif how == "interleaved":
            base = self.array(dtype, (*shape[:-1], 2 * shape[-1]), "C", is_target=True)
            texts = [f"{base}[..., ::2]", f"{base}[..., {self.free.choice(['1::2', '::-2'])}]"]
        else:
            base = self.array(dtype, shape, "C", is_target=True)
            mirrored = f"{base}.T" if shape == shape[::-1] and len(shape) > 1 else f"{base}[::-1]"
            texts = [f"{base}[...]", mirrored]
        if how == "shifted" and self.chance(0.5):
            texts.reverse()
        return tuple(map(self.program.prepare, texts))


OVERLAPS = ["same", "shifted", "shifted", "interleaved", "mirrored"]
