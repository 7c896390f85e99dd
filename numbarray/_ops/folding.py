"""The `reduce` of a binary operation that is none of the reductions, as one kernel of the CPU."""

from .._core import execute
from .._core.array import NDArray
from .._planning.scan import fold_call

# A long vector that may be reordered is cut into this many parts, which threads can share.
PARTS, SHORTEST_PART = 64, 1 << 14


def fold(
    name: str, start: NDArray, rows: NDArray, flags: NDArray | None, in_any_order: bool
) -> NDArray:
    """Take each of the rows into `start`, which is broadcast, where its flags are true."""
    if in_any_order and flags is None and rows.ndim == 1 and len(rows) >= PARTS * SHORTEST_PART:
        even = (len(rows) - 1) // PARTS * PARTS  # The rest must not be empty.
        parts = rows[:even].reshape(PARTS, -1).T
        start = fold(name, start, fold(name, parts[0], parts[1:], None, True), None, True)
        rows = rows[even:]
    inputs = (start, rows) if flags is None else (start, rows, flags)
    return execute.run(fold_call(name, in_any_order, *(x._layout for x in inputs)), inputs)
