"""A seed's stream of draws, and the launches that fill arrays from it."""

import os
import struct
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import NDArray, execute, storage
from .._dispatch import random as plans
from .._dispatch.random import Distribution
from .._dispatch.scalars import packer
from .._logic.dtypes import DType
from .._logic.layout import dense
from .._logic.shapes import Shape
from .._runtime.device import Device
from .._runtime.kernel_cache import counters

_pack_word = struct.Struct("Q").pack


class Stream:
    """Philox's key, and the number of the next draw. A draw fills one array, of any size."""

    def __init__(self, key: int, draw: int, children: int = 0) -> None:
        self.key, self.draw, self.children = key, draw, children
        self._lock = threading.Lock()

    @classmethod
    def seeded(cls, seed: Any) -> "Stream":
        """NumPy's `SeedSequence` spreads the seed, so that close seeds give unrelated streams."""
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

    def _fill_runs(
        self, distribution: Distribution, runs: NDArray, parameters: Sequence[Any]
    ) -> None:
        expression = distribution.expression
        kinds, values = expression.inputs[plans.KEY + 1 :], (*parameters, *distribution.constants)
        scalars = [packer(dtype)(value) for dtype, value in zip(kinds, values, strict=True)]
        counter = self._next()
        if length := runs.size // len(expression.outputs):
            addresses = range(runs._address, runs._address + runs.nbytes, length * runs.itemsize)
            plans.runs_launch(distribution, length, runs.device)(*addresses, 0, *counter, *scalars)
            counters.launched += 1

    def sample(
        self,
        distribution: Distribution,
        shape: Shape,
        dtype: DType,
        device: Device,
        *parameters: Any,
    ) -> NDArray:
        """A new array. Its buffer has room for whole runs, so that one launch is enough."""
        layout = dense(shape, dtype, device)
        runs = storage.empty(dense((distribution.padded(layout.size),), dtype, device))
        self._fill_runs(distribution, runs, parameters)
        return storage.view(runs, layout)

    def fill(self, distribution: Distribution, out: NDArray) -> NDArray:
        """Fill an array that has no gaps, in the order of its memory."""
        flat = storage.view(out, dense((out.size,), out.dtype, out.device))
        if distribution.padded(out.size) == out.size:
            self._fill_runs(distribution, flat, ())
        else:
            execute.copy_into(flat, self.sample(distribution, flat.shape, out.dtype, out.device))
        return out

    def varying_integers(
        self, shape: Shape, dtype: DType, low: NDArray, largest: NDArray
    ) -> NDArray:
        """Integers from `low` to `low + largest`, which are uint64 arrays that broadcast."""
        result = storage.empty(dense(shape, dtype, low.device))
        counter = self._next()
        if result.size:
            launch = plans.varying_integers_launch(result._layout, low._layout, largest._layout)
            launch(result._address, 0, *counter, low._address, largest._address)
            counters.launched += 1
        return result

    def for_numpy(self) -> "np.random.Philox":
        """One draw, as a bit generator for NumPy's own distributions."""
        return np.random.Philox(key=int.from_bytes(b"".join(self._next()), "little"))
