"""Planning the work that is left to other libraries: NumPy on the CPU, and NVIDIA's on a GPU."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from .._ir import dtypes
from .._ir.commands import Command, HostFunction, arrays
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.plans import FourierPlan, SolverPlan
from .._runtime.host_memory import transient_view
from .._runtime.launching import lower
from .call import Call


def numpy_call(
    function: Callable[..., object], outputs: Sequence[Layout], inputs: Sequence[Layout]
) -> Call:
    """`function` gets NumPy's view of each output and each input, none of which is empty."""
    forms = [(x.shape, x.dtype, x.strides) for x in (*outputs, *inputs)]

    def on_views(*addresses: int) -> None:
        function(*[transient_view(at, *form) for at, form in zip(addresses, forms)])  # noqa: B905 (slower)

    command = Command(HostFunction(on_views), arrays(len(forms)), tuple(range(len(outputs))))
    return Call(outputs, lambda: command, [None] * len(inputs))


@lru_cache(MEMO_SIZE)
def fourier_call(kind: Any, source: Layout, lengths: tuple[int, ...], is_interleaved: bool) -> Call:
    """Transform the last axes of a dense array, or if it `is_interleaved` the first ones."""
    dtype, shape, rank = dtypes.promote(source.dtype, complex), source.shape, len(lengths)
    others = shape[rank:] if is_interleaved else shape[:-rank]
    out = dense(shape, dtype, source.device)
    if kind == "from_real":
        out = dense((*shape[:-1], lengths[-1] // 2 + 1), dtype, source.device)
    elif kind == "to_real":
        out = dense((*shape[:-1], lengths[-1]), dtypes.component(dtype), source.device)
    plan = FourierPlan(
        kind, dtype, lengths, dense(others, dtype, source.device).size, is_interleaved
    )
    return Call(out, partial(lower, source.device, "fourier", plan), [None])


@lru_cache(MEMO_SIZE)
def solver_call(plan: SolverPlan, outputs: tuple[Layout, ...], inputs: int) -> Call:
    return Call(outputs, partial(lower, outputs[0].device, "solver", plan), [None] * inputs)
