"""The loop kernel that completes a symmetric product, by copying its lower triangle upwards."""

from ..._codegen.target import Function
from . import copy
from .memory import loader, new_frame, storer, tuple_loader
from .specs import MirrorSpec, TransposeSpec
from .target import inlined, kernel

# The result, its transpose, the two factors, and how far to the right of the diagonal a tile lies.
OPERANDS = 5


def build(spec: MirrorSpec) -> Function:
    size, read = spec.dtype.itemsize, tuple_loader(OPERANDS)
    load, store, has_squares = loader(spec.dtype), storer(spec.dtype), size <= 8
    transpose = copy.build(TransposeSpec(size)) if has_squares else inlined(lambda *_: 0)

    @kernel
    def mirror(frame: int, rows: int, columns: int) -> int:
        """Tiles are square, so the diagonal crosses one only from corner to corner."""
        target, source, left, right, distance = read(frame, 0)
        down = read(frame, OPERANDS)[0]
        if left != right or distance < 0:
            return 0
        if distance and has_squares:
            return transpose(new_frame((target, source, down, size, size, down)), rows, columns)
        for row in range(rows):
            for column in range(0 if distance else row + 1, columns):
                store(target, row * down + column * size, load(source, column * down + row * size))
        return 0

    return mirror
