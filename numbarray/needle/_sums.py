"""needle's reductions and its matrix product."""

from functools import lru_cache

from .._core import execute
from .._ir.layout import MEMO_SIZE, Layout
from .._planning.call import Call
from .._planning.matmul import matmul_call
from .._planning.reduce import reduction_call
from ._flat import FlatArray, Integer, common_device, leading, snapshot

__all__ = ["matmul", "reduce_sum", "reduce_max"]


def matmul(a: FlatArray, b: FlatArray, out: FlatArray, m: Integer, n: Integer, p: Integer) -> None:
    """Store the product of `a`, which is `m` by `n`, and `b`, which is `n` by `p`, in `out`."""
    call = plan_product(a._whole, b._whole, out._whole, m, n, p)
    if a is out or b is out:
        a, b = snapshot(a), snapshot(b)
    execute.launch(call, out, a, b)


@lru_cache(MEMO_SIZE)
def plan_product(a: Layout, b: Layout, out: Layout, m: Integer, n: Integer, p: Integer) -> Call:
    common_device(a, b, out)
    return matmul_call(
        leading("a", a, (m, n)), leading("b", b, (n, p)), leading("out", out, (m, p))
    )


def reduce_sum(a: FlatArray, out: FlatArray, reduce_size: Integer) -> None:
    """Store the sum of each run of `reduce_size` elements of `a` in `out`."""
    _reduce("sum", a, out, reduce_size)


def reduce_max(a: FlatArray, out: FlatArray, reduce_size: Integer) -> None:
    """Store the largest of each run of `reduce_size` elements of `a` in `out`."""
    _reduce("max", a, out, reduce_size)


def _reduce(name: str, a: FlatArray, out: FlatArray, run: Integer) -> None:
    call = _plan_reduction(name, a._whole, out._whole, run)
    if a is out:
        a = snapshot(a)
    execute.launch(call, out, a)


@lru_cache(MEMO_SIZE)
def _plan_reduction(name: str, a: Layout, out: Layout, run: Integer) -> Call:
    common_device(a, out)
    rows = leading("a", a, (out.size, run))
    if rows.size != a.size:
        raise ValueError(f"a has {a.size} elements, which is more than {out.size} runs of {run}")
    return reduction_call(name, rows, (1,), False, None, out)
