"""Folding one window of an array that is padded already, for those that fit no tile."""

from typing import Any

from ..._ir.items import ItemFunction
from ..target import Function
from ..windows import folds, values
from .kit import Kit


def build(kit: Kit, item: ItemFunction) -> Function:
    """The option is a window function, and how many of the window's axes number its planes.

    Operands: the result, the window's first element, and the table. Words: the taps, whose steps
    are in bytes, and then the extent and stride of each of those axes, innermost first.
    """
    (function, outer), target = item.option, kit.target
    load, store = kit.loader(function.source), kit.storer(function.result)
    stage = values.stager(target, function, function.source)

    def plane(place: Any, words: Any, number: int) -> int:
        offset, rest = 0, number + 0
        for axis in range(outer):
            offset += rest % words[7 + 2 * axis] * words[8 + 2 * axis]
            rest //= words[7 + 2 * axis]
        return offset

    packs = folds.Packs(
        target.jit(lambda place, offset: stage(load(place, offset))),
        target.jit(plane),
        target.jit(lambda value: value),
        lambda name: folds.scalar_operation(target, function, name),
    )
    fold, symmetry = folds.folder(target, function, packs), folds.symmetry(target, function)
    finish = values.finisher(target, function)

    def window(operands: Any, words: Any, work: Any, lane: int) -> None:
        folded = fold(operands[1], operands[2], words, symmetry(operands[2], words))
        store(operands[0], 0, finish(folded, words))

    return target.jit(window)
