"""Planning the fused row kernel, which reduces each row and goes on to use the results."""

from typing import NamedTuple

from .._ir.commands import Commands
from .._ir.expression import Expression
from .._ir.plans import Loop, Role, RowPlan
from .._runtime.device import Device
from .._runtime.launching import lower

SMALL = 1 << 14  # Elements of a loop in which saving a launch counts for more than all else.
# A row is not shared out, so a few very long ones would leave most of a device idle.
LONGEST_OF_FEW_ROWS, FEW_ROWS = 1 << 18, 32
SMALL_FOR_CPU, SHORTEST_ROW = 1 << 10, 8


class Rows(NamedTuple):
    """A loop in two parts. Operand number `lead` is the first input, and the largest."""

    device: Device
    rows: Loop
    row: Loop
    lead: int

    def obstacle(self) -> str | None:
        """Why the folds should rather have kernels of their own, if they should."""
        device, rows, row, lead = self
        if not device._backend.folds_rows:
            return "this backend has no kernel that broadcasts a reduction back"
        if len(row.shape) > 1:
            return "the reduced axes are not one run in every operand"
        if row.size > LONGEST_OF_FEW_ROWS and rows.size < FEW_ROWS:
            return "a few very long rows are reduced faster in parts"
        along = abs(row.strides[lead][0])
        has_cheap_launches = not device._backend.bytes_per_launch
        is_small = rows.size * row.size <= (SMALL_FOR_CPU if has_cheap_launches else SMALL)
        if not is_small and row.size < SHORTEST_ROW and has_cheap_launches:
            return "short rows are reduced faster side by side"
        if not is_small and any(0 < abs(step) < along for step in rows.strides[lead]):
            return "the reduced axis is not the densest in memory"
        return None

    def commands(self, expression: Expression, roles: tuple[Role, ...]) -> Commands:
        device, rows, row, _ = self
        strides = tuple(a + b for a, b in zip(rows.strides, row.strides, strict=True))
        plan = RowPlan(expression, roles, Loop(rows.shape + row.shape, strides))
        return lower(device, "rows", plan)


def rows_of(device: Device, loop: Loop, folded: tuple[int, ...], outputs: int) -> Rows:
    kept = loop.take([axis for axis in range(len(loop.shape)) if axis not in folded])
    row = loop.take(folded).simplified(slice(None))
    return Rows(device, kept.simplified(slice(outputs, None)), row, outputs)
