"""Checking a launch's grid, block and shared memory."""

import math
import operator
from typing import Any

from .signature import Extents, Signature, three_extents

# These are the same on every card that CUDA 12 and 13 support.
_LARGEST = {"grid": (2**31 - 1, 65535, 65535), "block": (1024, 1024, 64)}
_MOST_THREADS = 1024
_ROUND_UP = "round up when dividing, as in (n + block - 1) // block"


def _integer(value: Any) -> int:
    if isinstance(value, bool):
        raise TypeError
    return operator.index(value)


def _extents(name: str, given: Any) -> Extents:
    expected = f"{name} must be an integer or a tuple of one to three, got {given!r}"
    try:
        values = [*map(_integer, given if isinstance(given, tuple | list) else [given])]
    except TypeError:
        raise TypeError(expected) from None
    if not 1 <= len(values) <= 3:
        raise ValueError(expected)
    shown = tuple(values)
    if min(values) < 0:
        raise ValueError(f"the {name} {shown} has a negative extent")
    if 0 in values:
        advice = _ROUND_UP if name == "grid" else "it needs at least one thread"
        raise ValueError(f"the {name} {shown} is empty: {advice}")
    for axis, extent, largest in zip("xyz", values, _LARGEST[name], strict=False):
        if extent > largest:
            raise ValueError(
                f"the {name} {shown} is over the card's limit of {largest} along {axis}"
            )
    return three_extents(values)


def as_grid(given: Any) -> Extents:
    return _extents("grid", given)


def as_block(given: Any, kernel: Signature) -> Extents:
    block = _extents("block", given)
    check_threads(block, _MOST_THREADS, "the card's limit")
    if kernel.required_block not in (None, block):
        raise ValueError(
            f"{kernel.name} requires a block of {kernel.required_block} (.reqntid), got {block}"
        )
    if kernel.most_threads:
        check_threads(block, kernel.most_threads, "the kernel's launch bound (.maxntid)")
    return block


def check_threads(block: Extents, most: int, limit: str) -> None:
    if (threads := math.prod(block)) > most:
        raise ValueError(f"the block {block} has {threads} threads, and {limit} is {most}")


def as_shared_bytes(given: Any, static: int, most: int) -> int:
    """`static` is what the kernel declares itself, and `most` the card's limit for both."""
    try:
        nbytes = _integer(given)
    except TypeError:
        raise TypeError(f"shared must be a whole number of bytes, got {given!r}") from None
    if nbytes < 0:
        raise ValueError(f"shared cannot be negative, got {nbytes}")
    if static + nbytes > most:
        raise ValueError(
            f"shared={nbytes} and the kernel's own {static} bytes are over "
            f"the card's limit of {most} bytes of shared memory for a block"
        )
    return nbytes
