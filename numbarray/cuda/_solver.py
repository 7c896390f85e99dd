"""LAPACK's routines, by cuSOLVER.

Each has these operands. Those before the semicolon are written, and `info` has an int32 for each
matrix. A routine on a matrix of m by n has k = min(m, n). The first two take single precision too.

    potrf   a, info                 The lower triangle.
    getrf   a, pivots, info         The pivots are int64, and count from 1.
    getrs   b, info; a, pivots
    geqrf   a, tau, info
    orgqr   q, info; tau            Here n is the number of reflectors, which q holds at first.
    syevd   a, w, info              The lower triangle.
    gesvd   a, s, u, vt, info       For m >= n.
    geev    a, w, v, info           `w` is complex. A real `v` is packed as in LAPACK.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._ir.commands import Command, CommandList, Commands, Scratch, Slot, arrays, on, slots
from .._ir.plans import SolverPlan
from .._runtime.host_memory import address_of
from ._gpu import Gpu
from ._ordering import DriverStream

DATA_TYPES = {"f": 0, "d": 1, "F": 4, "D": 5}  # Each dtype's cudaDataType.
REAL, COMPLEX = DATA_TYPES["d"], DATA_TYPES["D"]
LOWER = NO_TRANSPOSE = NO_VECTORS = 0


def _describe(plan: SolverPlan) -> tuple[list[int], int, Callable[..., tuple[Any, ...]]]:
    """Each operand's bytes for one matrix, the place of `info`, and the routine's arguments."""
    routine, dtype, _, m, n, columns = plan
    kind, item, k = DATA_TYPES[dtype.char], dtype.itemsize, min(m, n)
    matrix, job = m * n * item, ord("N" if not columns else "A" if columns == m else "S")
    vectors = int(bool(columns))
    descriptions: dict[str, tuple[list[int], int, Callable[..., tuple[Any, ...]]]] = {
        "potrf": ([matrix, 4], 1, lambda a: (LOWER, n, kind, a, n, kind)),
        "getrf": ([matrix, 8 * k, 4], 2, lambda a, pivots: (m, n, kind, a, m, pivots, kind)),
        "getrs": (
            [n * columns * item, 4, matrix, 8 * n],
            1,
            lambda b, a, pivots: (NO_TRANSPOSE, n, columns, kind, a, n, pivots, kind, b, n),
        ),
        "geqrf": ([matrix, k * item, 4], 2, lambda a, tau: (m, n, kind, a, m, kind, tau, kind)),
        "orgqr": ([m * columns * item, 4, n * item], 1, lambda q, tau: (m, columns, n, q, m, tau)),
        "syevd": (
            [matrix, 8 * n, 4],
            2,
            lambda a, w: (vectors, LOWER, n, kind, a, n, REAL, w, kind),
        ),
        "gesvd": (
            [matrix, 8 * n, m * columns * item, vectors * n * n * item, 4],
            4,
            lambda a, s, u, vt: (
                *(job, job, m, n, kind, a, m, REAL, s),
                *(kind, u, m, kind, vt, n, kind),
            ),
        ),
        "geev": (
            [matrix, 16 * n, vectors * matrix, 4],
            3,
            lambda a, w, v: (
                *(NO_VECTORS, vectors, n, kind, a, n, COMPLEX, w),
                *(kind, 0, 1, kind, v, n, kind),
            ),
        ),
    }
    return descriptions[routine]


def lower(gpu: Gpu, plan: SolverPlan) -> Commands:
    libraries, library = gpu.libraries, gpu.libraries["cuSOLVER"]
    steps, info, arguments_for = _describe(plan)
    # Only this one lacks a form that takes any dtype and 64-bit sizes.
    is_older = plan.routine == "orgqr"
    name = ("zungqr" if plan.dtype.kind == "c" else "dorgqr") if is_older else f"x{plan.routine}"

    def workspaces() -> tuple[int, int]:
        """The bytes that it needs on the device and on the host."""
        handle, parameters = libraries.solver()
        if plan.routine == "getrs":
            return 0, 0
        ask, arguments = (
            getattr(library, f"{name}_buffer_size"),
            arguments_for(*[0] * (len(steps) - 1)),
        )
        if is_older:
            return ask(handle, *arguments) * plan.dtype.itemsize, 0
        if plan.routine == "getrf":  # Its question leaves out the pivots.
            arguments = (*arguments[:5], arguments[6])
        return ask(handle, parameters, *arguments)

    with libraries.lock, gpu.driver.context(gpu.index):
        device_bytes, host_bytes = libraries.retrying("cuSOLVER", gpu.release_cache, workspaces)
    function = getattr(library, name)

    def solve(stream: DriverStream, *addresses: int) -> None:
        handle, parameters = libraries.retrying(
            "cuSOLVER", gpu.release_cache, libraries.solver, stream.handle
        )
        work, host = addresses[-1], np.empty(host_bytes + 1, np.uint8)
        leading, room = (handle, parameters), (work, device_bytes, address_of(host), host_bytes)
        if is_older:
            leading, room = leading[:1], (work, device_bytes // plan.dtype.itemsize)  # type: ignore[assignment]
        for number in range(plan.batch):
            own = [start + number * step for start, step in zip(addresses, steps, strict=False)]
            status = own.pop(info)
            function(*leading, *arguments_for(*own), *room[: 4 * (plan.routine != "getrs")], status)
        if host_bytes:  # The host's workspace must outlive the work.
            stream.record_event().wait()

    count, call = len(steps), libraries.on_fixed_stream("cuSOLVER", solve)
    command = Command(call, arrays(count + 1), (*range(info + 1), count))
    return CommandList((on(command, *slots(count), Slot(-1)),), (Scratch(device_bytes),))
