"""Fourier transforms, by cuFFT."""

import math
from functools import partial

from .._ir import dtypes
from .._ir.commands import (
    Command,
    CommandList,
    Commands,
    Scratch,
    Slot,
    arrays,
    if_aligned,
    on,
    slots,
)
from .._ir.expression import conversion
from .._ir.plans import ElementwisePlan, FourierPlan, Loop
from . import _elementwise
from ._gpu import Gpu
from ._math_libraries import LibraryCall
from ._ordering import DriverStream

# cuFFT's name for each kind of transform, in single and in double precision, and its direction.
_KINDS = {
    "forward": ("C2C", "Z2Z", -1),
    "inverse": ("C2C", "Z2Z", 1),
    "from_real": ("R2C", "D2Z"),
    "to_real": ("C2R", "Z2D"),
}


def lower(gpu: Gpu, plan: FourierPlan) -> Commands:
    libraries, cufft, (single, double, *direction) = (
        gpu.libraries,
        gpu.libraries["cuFFT"],
        _KINDS[plan.kind],
    )
    kind, lengths = str(single if plan.dtype == dtypes.COMPLEX64 else double), list(plan.lengths)
    execute, key = getattr(cufft, f"exec_{kind.lower()}"), (kind, *plan[2:])

    def make(handle: int) -> int:
        # Without extents to embed in, cuFFT takes the arrays to be dense and to follow each other.
        side = (lengths, plan.batch, 1) if plan.is_interleaved else (0, 1, 0)
        sizes = len(lengths), lengths, *side, *side
        return cufft.make_plan_many64(handle, *sizes, getattr(cufft.Type, kind), plan.batch)

    def prepare() -> tuple[int, int]:
        return libraries.retrying("cuFFT", gpu.release_cache, libraries.plan, key, make)

    def transform(stream: DriverStream, out: int, source: int, work: int = 0) -> None:
        handle, _ = libraries.kept_plan(key) or prepare()
        cufft.set_stream(handle, stream.handle)
        if work:
            cufft.set_work_area(handle, work)
        execute(handle, source, out, *direction)

    with libraries.lock, gpu.driver.context(gpu.index):
        work_bytes = prepare()[1]
    writes = (0, *[1] * (plan.kind == "to_real"), *[2] * bool(work_bytes))
    commands: Commands = Command(
        LibraryCall("cuFFT", transform), arrays(2 + bool(work_bytes)), writes
    )
    if work_bytes:
        commands = CommandList((on(commands, *slots(2), Slot(-1)),), (Scratch(work_bytes),))
    # Even real input must be aligned as a complex number is.
    return if_aligned(
        commands, (1, plan.dtype.itemsize), partial(_from_a_copy, gpu, plan, commands)
    )


def _from_a_copy(gpu: Gpu, plan: FourierPlan, commands: Commands) -> Commands:
    part = dtypes.raw(dtypes.component(plan.dtype))
    count = plan.batch * math.prod(plan.lengths) * (1 if plan.kind == "from_real" else 2)
    loop = Loop((count,), ((part.itemsize,),) * 2)
    copy = _elementwise.lower(gpu, ElementwisePlan(conversion(part), ("array", "array"), loop))
    steps = on(copy, Slot(-1), Slot(1)), on(commands, Slot(0), Slot(-1))
    return CommandList(steps, (Scratch(count * part.itemsize),))
