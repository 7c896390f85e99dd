"""A seed's stream of draws, and the launches that fill arrays from it."""

import os
import struct
from contextlib import suppress
from typing import Any

import numpy as np

from .._core import capture, execute, storage
from .._core.array import NDArray
from .._ir.dtypes import UINT32, UINT64, DType
from .._ir.expression import Expression
from .._ir.layout import dense
from .._ir.shapes import Shape
from .._planning import random as plans
from .._planning.scalars import packer
from .._runtime.device import Device
from .._runtime.draws import DrawCounter, pack_word


class Stream(DrawCounter):
    def __init__(self, key: int, draw: int, children: int = 0) -> None:
        super().__init__(key, draw)
        self.children = children

    def before_direct_use(self) -> None:
        """A replay only takes draws, so `jit` must know if the function does more."""
        if (tracing := capture.current()) and self not in tracing.own_counters:
            capture.interrupt("{} uses a generator's state", "do that outside the function")

    def become(self, other: "Stream") -> None:
        """A trace may refer to this object, so a new seed must not replace it."""
        self.before_direct_use()
        with self._lock:
            self.key, self.draw, self.children = other.key, other.draw, other.children

    @classmethod
    def seeded(cls, seed: Any) -> "Stream":
        """NumPy's `SeedSequence` hashes the seed, so that close seeds give unrelated streams."""
        if seed is None:
            return cls(*struct.unpack("2Q", os.urandom(16)))
        if isinstance(seed, np.random.RandomState | np.random.Generator):
            seed = list(seed.bytes(16))
        elif isinstance(seed, np.random.BitGenerator):
            seed = seed.random_raw(4).tolist()
        if not isinstance(seed, np.random.SeedSequence):
            try:
                seed = np.random.SeedSequence(seed.tolist() if isinstance(seed, NDArray) else seed)
            except (TypeError, ValueError) as error:
                raise type(error)(
                    "a seed is None, an integer that is not negative, a sequence of those, "
                    f"a SeedSequence or a bit generator, got {seed!r}"
                ) from None
        stream = cls(*seed.generate_state(2, np.uint64).tolist())
        if tracing := capture.current():  # Each call starts from this seed again.
            tracing.own_counters.add(stream)
        return stream

    def child_seeds(self, count: int) -> "list[np.random.SeedSequence]":
        self.before_direct_use()
        with self._lock:
            numbers = range(self.children, self.children + count)
            self.children += len(numbers)
        return [np.random.SeedSequence(self.key, spawn_key=(number,)) for number in numbers]

    def next_draw(self) -> tuple[bytes, bytes]:
        return capture.next_draw(self)

    def sample(
        self, distribution: Expression, shape: Shape, dtype: DType, device: Device, *parameters: Any
    ) -> NDArray:
        """A new array. `parameters` have its dtype."""
        dense(shape, dtype, device)  # A shape that is refused takes no draw.
        scalars = *self.next_draw(), *map(packer(dtype), parameters)
        return drawn(distribution, shape, dtype, device, 0, *scalars)

    def fill(self, distribution: Expression, out: NDArray) -> NDArray:
        """Fill an array that has no gaps, in the order of its memory."""
        flat = storage.view(out, dense((out.size,), out.dtype, out.device))
        if out.size and plans.padded(distribution, out.size) == out.size:
            execute.run(plans.runs_call(distribution, flat._layout), (0, *self.next_draw()), flat)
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
            bounds = [pack_word(low), packer(word)(largest)]
        result = storage.empty(dense(shape, dtype, device))
        counter = self.next_draw()
        if result.size:
            words = drawn(plans.words(word), shape, word, device, 0, *counter)
            call = plans.integers_call(result._layout, words._layout, layouts)
            execute.run(call, (0, *counter, words, *bounds), result)
        return result

    def for_numpy(self) -> "np.random.Philox":
        """One draw, as a bit generator for NumPy's own distributions."""
        self.before_direct_use()
        return np.random.Philox(key=int.from_bytes(b"".join(self.next_draw()), "little"))


def drawn(
    distribution: Expression,
    shape: Shape,
    dtype: DType,
    device: Device,
    first: int,
    *scalars: bytes,
) -> NDArray:
    """A new array, from the position `first` on. Its buffer has room for whole runs."""
    layout = dense(shape, dtype, device)
    if not layout.size:
        return storage.empty(layout)
    runs = dense((plans.padded(distribution, layout.size),), dtype, device)
    padded = execute.run(plans.runs_call(distribution, runs), (first, *scalars))
    result = storage.view(padded, layout)
    with suppress(AttributeError):  # A pending view has no base.
        del result._base  # Nothing else has the padded array, so the result owns the memory.
    return result
