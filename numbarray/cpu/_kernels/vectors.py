"""LLVM vector values that more than one kernel builds."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from .memory import I32, I64


def broadcast(builder: Any, value: Any, lanes: int) -> Any:
    """A vector with `value` in every lane."""
    empty, first = ir.VectorType(value.type, lanes)(None), ir.VectorType(I32, lanes)(None)
    return builder.shuffle_vector(builder.insert_element(empty, value, I32(0)), empty, first)


def shuffled(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """A vector of these lanes, which count through `first` and on through `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(list(lanes)))


def lanes_below(builder: Any, count: Any, lanes: int, itemsize: int) -> Any:
    """The mask of a vector's first `count` lanes."""
    lane = ir.IntType(8 * itemsize)
    limit = broadcast(builder, count if lane == I64 else builder.trunc(count, lane), lanes)
    return builder.icmp_signed("<", ir.VectorType(lane, lanes)(list(range(lanes))), limit)
