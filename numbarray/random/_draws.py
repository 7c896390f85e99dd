"""One draw of a stream, cut into as many arrays of basic distributions as a formula needs."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .._core import execute
from .._core.array import NDArray
from .._ir.dtypes import FLOAT64, INT64, DType
from .._ir.layout import dense
from .._ir.shapes import Shape
from .._ops import elementwise
from .._planning import random as plans
from .._runtime.device import Device
from .._scalar.table import OPERATIONS
from ._stream import Stream, drawn


def apply(name: str, *operands: Any) -> Any:
    """An elementwise function. Parameters that are plain numbers need no launch."""
    if any(isinstance(x, NDArray) for x in operands):
        return elementwise.apply(name, operands)
    return getattr(np, OPERATIONS[name].numpy_name)(*operands)[()]


class Draw:
    """Each array takes the next positions of the counter. All are float64, and have `shape`."""

    def __init__(self, stream: Stream, shape: Shape, device: Device) -> None:
        self._stream, self.shape, self.device, self._position = stream, shape, device, 0

    @cached_property
    def _counter(self) -> tuple[bytes, bytes]:
        """It is put off, so that parameters that are refused take no draw."""
        return self._stream.next_draw()

    def _take_positions(self) -> int:
        first = self._position
        self._position += math.prod(self.shape) + plans.RUN_MULTIPLE
        return first

    def _standard(self, name: str) -> NDArray:
        distribution, first = plans.standard(name, FLOAT64), self._take_positions()
        return drawn(distribution, self.shape, FLOAT64, self.device, first, *self._counter)

    def uniform(self) -> NDArray:
        """Neither 0 nor 1 occurs, so every logarithm and quotient is finite."""
        return self._standard("open_uniform")

    def normal(self) -> NDArray:
        return self._standard("normal")

    def exponential(self) -> NDArray:
        return -apply("log", self.uniform())

    def by_rejection(self, name: str, *parameters: Any, dtype: DType = FLOAT64) -> NDArray:
        """One of `_scalar/rejection.py`."""
        given = [
            x.astype(FLOAT64, copy=False) if isinstance(x, NDArray) else float(x)
            for x in (*parameters, 0, 0)[:3]
        ]
        layouts = tuple([x._layout if isinstance(x, NDArray) else None for x in given])
        call = plans.rejection_call(name, dense(self.shape, dtype, self.device), layouts)
        return execute.run(call, (self._take_positions(), *self._counter, *given))

    def gamma_parts(self, shape: Any, scale: Any = 1) -> tuple[NDArray, Any]:
        """Two numbers, of which a gamma variate is `first * exp(second / shape)`."""
        is_small = shape < 1
        mode = shape + is_small - 1 / 3
        first = self.by_rejection("gamma", mode, 1 / (3 * apply("sqrt", mode)), scale)
        if not (isinstance(is_small, NDArray) or is_small):
            return first, 0.0
        return first, apply("where", is_small, -self.exponential(), 0.0)

    def gamma(self, shape: Any, scale: Any = 1) -> NDArray:
        first, second = self.gamma_parts(shape, scale)
        return first * apply("exp", second / abs(shape)) if isinstance(second, NDArray) else first

    def poisson(self, mean: Any, dtype: DType = FLOAT64) -> NDArray:
        return self.by_rejection("poisson", mean, 0, apply("exp", -mean), dtype=dtype)

    def binomial(self, n: Any, p: Any) -> NDArray:
        """`n` is int64, and so is the result."""
        rare = apply("minimum", p, 1 - p)
        chance_of_none = apply("exp", n * apply("log1p", -rare))
        counts = self.by_rejection("binomial", n, rare, chance_of_none, dtype=INT64)
        return _or_the_rest(p > 0.5, counts, n)

    def hypergeometric(self, good: Any, bad: Any, taken: Any) -> NDArray:
        """All are int64."""
        total, fewer = good + bad, apply("minimum", good, bad)
        counts = self.by_rejection(
            "hypergeometric", fewer, total, apply("minimum", taken, total - taken), dtype=INT64
        )
        counts = _or_the_rest(taken > total - taken, counts, fewer)
        return _or_the_rest(good > bad, counts, taken)


def _or_the_rest(is_turned: Any, counts: NDArray, whole: Any) -> NDArray:
    if isinstance(is_turned, NDArray):
        return apply("where", is_turned, whole - counts, counts)
    return whole - counts if is_turned else counts
