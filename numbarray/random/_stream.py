"""A seed's stream of draws, and the launches that fill arrays from it."""

import os
import struct
import threading
from typing import Any

import numpy as np

from .._core import execute, storage
from .._core.array import NDArray
from .._ir.dtypes import UINT32, UINT64, DType
from .._ir.expression import Expression
from .._ir.layout import dense
from .._ir.shapes import Shape
from .._planning import random as plans
from .._planning.scalars import packer
from .._runtime.device import Device

_pack_word = struct.Struct("Q").pack


class Stream:
    """Philox's key, and the number of the next draw. A draw fills one array, of any size."""

    def __init__(self, key: int, draw: int, children: int = 0) -> None:
        self.key, self.draw, self.children = key, draw, children
        self._lock = threading.Lock()

    @classmethod
    def seeded(cls, seed: Any) -> "Stream":
        """NumPy's `SeedSequence` hashes the seed, so that close seeds give unrelated streams."""
        if seed is None:
            return cls(*struct.unpack("2Q", os.urandom(16)))
        if not isinstance(seed, np.random.SeedSequence):
            try:
                seed = np.random.SeedSequence(seed.tolist() if isinstance(seed, NDArray) else seed)
            except (TypeError, ValueError) as error:
                raise type(error)(
                    "a seed is None, an integer that is not negative, a sequence of those "
                    f"or a SeedSequence, got {seed!r}"
                ) from None
        return cls(*seed.generate_state(2, np.uint64).tolist())

    def child_seeds(self, count: int) -> "list[np.random.SeedSequence]":
        with self._lock:
            numbers = range(self.children, self.children + count)
            self.children += len(numbers)
        return [np.random.SeedSequence(self.key, spawn_key=(number,)) for number in numbers]

    def _next(self) -> tuple[bytes, bytes]:
        with self._lock:
            draw = self.draw
            self.draw = (draw + 1) % 2**64
        return _pack_word(draw), _pack_word(self.key)

    def sample(
        self, distribution: Expression, shape: Shape, dtype: DType, device: Device, *parameters: Any
    ) -> NDArray:
        """A new array. `parameters` have its dtype."""
        result, runs = _with_runs(distribution, shape, dtype, device)
        _fill_runs(distribution, runs, *self._next(), *map(packer(dtype), parameters))
        return result

    def fill(self, distribution: Expression, out: NDArray) -> NDArray:
        """Fill an array that has no gaps, in the order of its memory."""
        flat = storage.view(out, dense((out.size,), out.dtype, out.device))
        if plans.padded(distribution, out.size) == out.size:
            _fill_runs(distribution, flat, *self._next())
        else:
            execute.copy_into(flat, self.sample(distribution, flat.shape, out.dtype, out.device))
        return out

    def integers(
        self, shape: Shape, dtype: DType, device: Device, low: Any, largest: Any
    ) -> NDArray:
        """From `low` (modulo 2**64) to `low + largest`: two ints, or two uint64 arrays."""
        if isinstance(largest, NDArray):
            word, layouts = UINT64, (low._layout, largest._layout)
            bounds: list[Any] = [low, largest]
        else:
            word, layouts = UINT32 if largest < 2**32 else UINT64, None
            bounds = [_pack_word(low), packer(word)(largest)]
        result = storage.empty(dense(shape, dtype, device))
        drawn, runs = _with_runs(plans.words(word), shape, word, device)
        counter = self._next()
        if result.size:
            _fill_runs(plans.words(word), runs, *counter)
            call = plans.integers_call(result._layout, drawn._layout, layouts)
            execute.run(call, (0, *counter, drawn, *bounds), result)
        return result

    def for_numpy(self) -> "np.random.Philox":
        """One draw, as a bit generator for NumPy's own distributions."""
        return np.random.Philox(key=int.from_bytes(b"".join(self._next()), "little"))


def _with_runs(
    distribution: Expression, shape: Shape, dtype: DType, device: Device
) -> tuple[NDArray, NDArray]:
    """A new array, and its buffer, which has room for whole runs so that one launch is enough."""
    layout = dense(shape, dtype, device)
    runs = storage.empty(dense((plans.padded(distribution, layout.size),), dtype, device))
    return storage.view(runs, layout), runs


def _fill_runs(distribution: Expression, runs: NDArray, *scalars: bytes) -> None:
    if runs.size:
        execute.run(plans.runs_call(distribution, runs._layout), (0, *scalars), runs)
