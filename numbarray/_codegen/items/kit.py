"""What a backend gives to an item function."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..._ir.dtypes import DType
from ..target import Function, Target


class Kit(NamedTuple):
    target: Target
    loader: Callable[[DType], Function]  # Gives `load(address, offset)`.
    storer: Callable[[DType], Function]  # Gives `store(address, offset, value)`.
    reloader: Callable[[DType], Function]  # As `loader`, for memory that the item stores to.
    get: Function  # (work, row, column)
    put: Function  # (work, row, column, value)
    in_registers: bool = False  # If so, every row and column of `work` must be a constant.
    lanes: int = 1
    sync_lanes: Function | None = None  # After it, each lane sees what the others have put.
    shuffler: Callable[[DType], Function] | None = None  # See the GPU's primitives.
    swapper: Callable[[DType], Function] | None = None  # See the GPU's atomics.

    @property
    def sync(self) -> Function:
        return self.sync_lanes or self.target.jit(lambda: None)

    def across_lanes(self, combine: Function, dtype: DType) -> Function:
        """Return a function that combines one value of each lane, and gives all the same result."""
        if self.shuffler is None:
            return self.target.jit(lambda value: value)
        shuffle, pair, steps = (
            self.shuffler(dtype),
            self.target.jit(combine),
            self.lanes.bit_length(),
        )

        def combined(value: Any) -> Any:
            for step in range(steps - 1):
                value = pair(value, shuffle(value, 1 << step))
            return value

        return self.target.jit(combined)
