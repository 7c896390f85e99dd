"""Seeded random inputs on the host."""

import functools
import math

import numpy as np

from .case import Input


class RandomStream:
    """Normal numbers that are drawn once: drawing 64M takes longer than timing a case."""

    def __init__(self, seed: int) -> None:
        self._generator = np.random.default_rng(seed)
        self._values = np.empty(0, np.float32)

    def first(self, count: int) -> np.ndarray:
        if (missing := count - self._values.size) > 0:
            more = self._generator.standard_normal(missing, np.float32)
            self._values = np.concatenate([self._values, more]) if self._values.size else more
        return self._values[:count]


_stream = functools.cache(RandomStream)


@functools.lru_cache(4)  # Every library asks in turn.
def host_array(operand: Input, position: int) -> np.ndarray:
    """The values of a case's input. They may be shared with other cases, so do not write them."""
    if operand.below:
        return np.random.default_rng(position).integers(operand.below, size=operand.shape)
    if operand.between:
        low, high = operand.between
        shares = np.random.default_rng(position).random(operand.shape, np.float32)
        return low + (high - low) * shares
    values = _stream(position).first(math.prod(operand.shape)).reshape(operand.shape)
    if operand.dtype == "bool":
        return values > 0
    if operand.positive:
        values = np.maximum(np.abs(values), np.finfo(np.float32).tiny)
    if np.dtype(operand.dtype).kind == "i":
        values = values * 100  # Or nearly all would round to -1, 0 or 1.
    return values.astype(operand.dtype, copy=False)
