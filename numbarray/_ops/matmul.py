"""Matrix products of arrays."""

from functools import partial
from typing import Any

from .._core import convert, execute
from .._core.array import NDArray
from .._planning.matmul import matmul_call


def matmul(a: Any, b: Any, out: NDArray | None = None, tier: int | None = None) -> NDArray:
    """`tier` is for tests and benchmarks: see `matmul_call`."""
    is_plain = out is None and isinstance(a, NDArray) and isinstance(b, NDArray)
    if is_plain and a._layout.device is b._layout.device:
        return execute.run(matmul_call(a._layout, b._layout, None, tier), (a, b))
    a, b = convert.arrays((a, b), out)
    return execute.run_into(partial(matmul_call, a._layout, b._layout, tier=tier), (a, b), out)
