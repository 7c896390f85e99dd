"""The loop kernel for transposed copies, whose sides are densest along different axes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..._codegen.target import Function
from .memory import I32, I64, WORD, loader, pointer_to, storer, tuple_loader
from .specs import TransposeSpec
from .target import kernel


def _block_transposer(itemsize: int, side: int) -> Function:
    """Return `transpose(target, target_stride, source, source_stride)` for one square."""
    vector = ir.VectorType(ir.IntType(8 * itemsize), side)
    halves = [
        ir.Constant(ir.VectorType(I32, side), [start + i // 2 + i % 2 * side for i in range(side)])
        for start in (0, side // 2)
    ]

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def lines(base: Any, stride: Any) -> list[Any]:
            return [
                pointer_to(builder, vector, base, builder.mul(stride, I64(i))) for i in range(side)
            ]

        rows = [builder.load(line, align=1) for line in lines(*arguments[2:])]
        # Interleaving the top rows with the bottom ones log2(side) times is a transposition.
        for _ in range(side.bit_length() - 1):
            pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
            rows = [builder.shuffle_vector(a, b, half) for a, b in pairs for half in halves]
        for row, line in zip(rows, lines(*arguments[:2]), strict=True):
            builder.store(row, line, align=1)
        return context.get_dummy_value()

    return intrinsic(lambda _, a, b, c, d: (types.void(WORD, WORD, WORD, WORD), lower))


def build(spec: TransposeSpec) -> Function:
    size, side = spec.itemsize, spec.block
    transpose_block = _block_transposer(size, side)
    load, store = loader(np.dtype(f"u{size}")), storer(np.dtype(f"u{size}"))
    read_frame = tuple_loader(6)

    @kernel
    def transpose(frame: int, rows: int, columns: int) -> int:
        target, source, target_stride, _, _, source_stride = read_frame(frame, 0)
        if rows < side or columns < side:
            for row in range(rows):
                for column in range(columns):
                    value = load(source, column * source_stride + row * size)
                    store(target, row * target_stride + column * size, value)
            return 0
        # The last square in each direction steps back, and copies some elements twice.
        for top in range(0, rows, side):
            row = min(top, rows - side)
            for left in range(0, columns, side):
                column = min(left, columns - side)
                transpose_block(
                    target + row * target_stride + column * size,
                    target_stride,
                    source + column * source_stride + row * size,
                    source_stride,
                )
        return 0

    return transpose
