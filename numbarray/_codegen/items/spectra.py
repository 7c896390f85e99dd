"""Making the spectrum of a real signal exactly Hermitian."""

from typing import Any

from ..._ir.items import ItemFunction
from ..._scalar.primitives import like, make_complex
from ..target import Function
from .kit import Kit


def build(kit: Kit, function: ItemFunction) -> Function:
    """In a plane, average one element and the conjugate of that at the opposite frequencies.

    Operands: the plane, and the element's number. Words: its rows, columns, and elements' stride.
    """
    load, store = kit.loader(function.dtype), kit.storer(function.dtype)
    joined, typed = kit.target.bind(make_complex), kit.target.bind(like)

    def hermitian_part(operands: Any, words: Any, work: Any, lane: int) -> None:
        plane, number, rows, columns, stride = (
            operands[0],
            operands[1],
            words[0],
            words[1],
            words[2],
        )
        opposite = (rows - number // columns) % rows * columns + (
            columns - number % columns
        ) % columns
        if number <= opposite:
            a, b = load(plane, number * stride), load(plane, opposite * stride)
            half = typed(a.real, 0.5)
            real = a.real * half + b.real * half
            imag = typed(half, 0) if number == opposite else a.imag * half - b.imag * half
            store(plane, opposite * stride, joined(real, -imag))
            store(plane, number * stride, joined(real, imag))

    return kit.target.jit(hermitian_part)
