"""The loop kernels that copy a block of the right matrix into panels, one tile wide.

Packing converts dtypes and absorbs strides, so one microkernel serves them all. A complex product
runs on the real one: a left element is the two columns (re, im) as it lies, and a right element
is packed as the two rows (re, im) and (-im, re).
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..._codegen.source import scalar_function
from ..._codegen.target import Function
from ..._ir import dtypes
from ..._ir.expression import conversion
from ..._scalar.primitives import Scalar
from . import copy
from .memory import I8, I64, WORD, loader, new_frame, pointer_to, storer, tuple_loader
from .specs import PackSpec, TransposeSpec
from .target import TARGET, inlined, kernel

PACKED_TOGETHER = 8  # Rows of the matrix; a few at a time keeps both sides sequential.

# The first panel, the strides between its rows and between panels; the source and its strides.
_read_frame = tuple_loader(6)


def _byte_copier(nbytes: int) -> Function:
    """Return `copy(target, source)`, as whole vectors and with no test for overlap."""
    chunk = ir.VectorType(I8, nbytes)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source = (pointer_to(builder, chunk, address, I64(0)) for address in arguments)
        builder.store(builder.load(source, align=1), target, align=1)
        return context.get_dummy_value()

    return intrinsic(lambda _, target, source: (types.void(WORD, WORD), lower))


def _row_packer(spec: PackSpec) -> Function:
    summed, step = dtypes.widened(spec.result), spec.step
    load, store, store_part = loader(spec.source), storer(summed), storer(spec.tile.dtype)
    convert = scalar_function(TARGET, conversion(spec.source, spec.result, summed))
    size, zero, reals = summed.itemsize, summed.type(0), 2 if summed.kind == "c" else 1
    width, copy_row = spec.tile.row_bytes // size, _byte_copier(spec.tile.row_bytes)
    is_plain = spec.source == summed and summed.kind in "iuf" and step == size
    # Without masks the microkernel reads whole vectors, and stale bits could be slow subnormals.
    padding = 1 if spec.tile.masked else spec.tile.vector_bytes // size

    @inlined
    def put_real(row: int, down: int, offset: int, value: Scalar) -> None:
        store(row, offset, value)

    @inlined
    def put_complex(row: int, down: int, offset: int, value: Scalar) -> None:
        store(row, offset, value)
        store_part(row + down, offset, -value.imag)
        store_part(row + down, offset + size // 2, value.real)

    put = put_complex if reals == 2 else put_real

    @kernel
    def pack(frame: int, depth: int, columns: int) -> int:
        panels, panel_down, panel_step, source, down, any_across = _read_frame(frame, 0)
        across = any_across if step is None else step
        for first in range(0, depth, PACKED_TOGETHER):
            for left in range(0, columns, width):
                panel, inside = panels + left // width * panel_step, min(width, columns - left)
                for k in range(first, min(depth, first + PACKED_TOGETHER)):
                    row, start = panel + k * reals * panel_down, source + k * down + left * across
                    if inside < width:
                        for j in range(inside):
                            put(row, panel_down, j * size, convert(load(start, j * across)))
                        for j in range(inside, inside + -inside % padding):
                            put(row, panel_down, j * size, zero)
                    elif is_plain:
                        copy_row(row, start)
                    else:  # A fixed count, which LLVM turns into a few vector instructions.
                        for j in range(width):
                            put(row, panel_down, j * size, convert(load(start, j * across)))
        return 0

    return pack


def _transposing_packer(spec: PackSpec) -> Function:
    size = spec.source.itemsize
    transpose, width = copy.build(TransposeSpec(size)), spec.tile.row_bytes // size
    store, zero = storer(spec.source), spec.source.type(0)
    padding = 1 if spec.tile.masked else spec.tile.lanes

    @kernel
    def pack(frame: int, depth: int, columns: int) -> int:
        panel, panel_down, panel_step, source, down, across = _read_frame(frame, 0)
        for left in range(0, columns, width):
            inside = min(width, columns - left)
            square = new_frame((panel, source + left * across, panel_down, down, size, across))
            transpose(square, depth, inside)
            for j in range(inside, inside + -inside % padding):
                for k in range(depth):
                    store(panel, k * panel_down + j * size, zero)
            panel += panel_step
        return 0

    return pack


def build(spec: PackSpec) -> Function:
    return _transposing_packer(spec) if spec.transposing else _row_packer(spec)
