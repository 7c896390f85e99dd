"""The three loop kernels of a window function, each for one row of a tile.

They are compiled apart, so that a new dtype or a new fold needs only one of them again.
"""

from functools import partial
from typing import NamedTuple

from ..._codegen.target import Function
from ..._codegen.windows import folds, values
from ..._ir.windows import Taps
from .memory import loader, record_loader, storer, words_at
from .packs import Pack, pack_loader, pack_operation, pack_storer, spreader
from .specs import WindowEmitSpec, WindowFoldSpec, WindowStageSpec
from .target import TARGET, kernel


class Staging(NamedTuple):
    """How each row of a tile is staged. The elements from `start` to `stop` lie in the array."""

    length: int
    start: int
    stop: int
    left: int  # The position in the array of the first element.
    stride: int
    edges: int  # The address of the position of each other element, or -1 for the constant.
    constant: int


class Folding(NamedTuple):
    length: int
    taps: int  # Their address.
    table: int
    stride: int  # Of the results.


read_taps = record_loader(Taps)


def build_stage(spec: WindowStageSpec) -> Function:
    function, read = spec.function, record_loader(Staging)
    load, put = loader(function.source), storer(function.staged)
    stage = values.stager(TARGET, function, function.source)
    stage_constant = values.constant_stager(TARGET, function)
    given, size = function.source.itemsize, function.staged.itemsize

    @kernel
    def stage_row(frame: int, line: int, row: int) -> int:
        """`row` is 0 for one that lies wholly in the constant."""
        count, start, stop, left, stride, edges, bits = read(frame)
        constant = stage_constant(bits)
        if not row:
            for i in range(count):
                put(line, i * size, constant)
            return 0
        if stride == given:
            for i in range(start, stop):
                put(line, i * size, stage(load(row, (left + i) * given)))
        else:
            for i in range(start, stop):
                put(line, i * size, stage(load(row, (left + i) * stride)))
        for edge in range(count - (stop - start)):
            at, i = words_at(edges)[edge], edge if edge < start else edge + stop - start
            put(line, i * size, constant if at < 0 else stage(load(row, at * stride)))
        return 0

    return stage_row


def build_fold(spec: WindowFoldSpec) -> Function:
    function, lanes, read = spec.function, spec.lanes, record_loader(Folding)
    pack, size = Pack(function.staged, lanes), function.staged.itemsize
    planes, operation = folds.regular_planes(TARGET), partial(pack_operation, pack)
    packs = folds.Packs(pack_loader(pack), planes, spreader(pack), operation)
    fold, symmetry = folds.folder(TARGET, function, packs), folds.symmetry(TARGET, function)
    put = pack_storer(pack)

    @kernel
    def fold_row(frame: int, folded: int, line: int) -> int:
        count, address, table, _ = read(frame)
        taps = read_taps(address)
        sign = symmetry(table, taps)
        for i in range(0, count, lanes):
            put(folded, i, fold(line + i * size, table, taps, sign))
        return 0

    return fold_row


def build_emit(spec: WindowEmitSpec) -> Function:
    function, read = spec.function, record_loader(Folding)
    get, store = loader(function.staged), storer(function.result)
    finish = values.finisher(TARGET, function)
    size, dense = function.staged.itemsize, function.result.itemsize

    @kernel
    def emit_row(frame: int, out: int, folded: int) -> int:
        count, address, _, stride = read(frame)
        taps = read_taps(address)
        if stride == dense:
            for i in range(count):
                store(out, i * dense, finish(get(folded, i * size), taps))
        else:
            for i in range(count):
                store(out, i * stride, finish(get(folded, i * size), taps))
        return 0

    return emit_row
