"""The `reduce` of a binary operation that is none of the reductions, as one kernel of the CPU."""

from functools import lru_cache

from .._core import execute
from .._core.array import NDArray
from .._ir.dtypes import DType
from .._ir.layout import MEMO_SIZE, Layout
from .._planning.call import Call
from .._planning.elementwise import loop_dtypes
from .._planning.scan import fold_call, fold_from_first_call
from . import derived

# The order of these does not change their result.
IN_ANY_ORDER: tuple[str, ...] = (
    "gcd",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "logical_xor",
    "fmax",
    "fmin",
)
# Folding these by halves keeps their error small, and vectorizes.
BY_HALVES: tuple[str, ...] = ("hypot", "logaddexp", "logaddexp2")
NEGATIVE_EXPONENT = "integers to negative integer powers are not allowed"
# A long vector that may be reordered is cut into this many parts, which threads can share.
PARTS, SHORTEST_PART = 64, 1 << 14


def step_name(name: str) -> str:
    """The scalar function, for operands that already have the result's dtype."""
    return {"float_power": "pow", "fabs": "abs"}.get(name, name)


def checks_exponents(name: str, dtype: DType) -> bool:
    """Whether NumPy refuses a negative right operand, which a kernel cannot."""
    return name == "pow" and dtype.kind == "i"


def keeps_dtype(name: str, left: Layout, right: Layout | type) -> bool:
    """Whether the operation computes in the dtype of its left operand, and gives that too."""
    try:
        if name in derived.FUNCTIONS:
            return derived.result_dtype(name, (left, right), None) == left.dtype
        return set(loop_dtypes(name, (left, right), None)) == {left.dtype}
    except TypeError:
        return False


def _has_parts(name: str, rows: NDArray | Layout) -> bool:
    return name in IN_ANY_ORDER and len(rows.shape) == 1 and rows.size >= PARTS * SHORTEST_PART


@lru_cache(MEMO_SIZE)
def plain_call(name: str, source: Layout, axis: int) -> Call | None:
    """All of a `reduce` without options, if that is one launch. Views would cost more than it."""
    ndim = len(source.shape)
    if source.device.type != "cpu" or name in BY_HALVES or not -ndim <= axis < ndim:
        return None
    if source.shape[axis] < 2 or not source.size or _has_parts(name, source):
        return None
    if checks_exponents(name, source.dtype) or not keeps_dtype(name, source, source):
        return None
    return fold_from_first_call(step_name(name), source, axis % ndim)


def fold(name: str, start: NDArray, rows: NDArray, flags: NDArray | None) -> NDArray:
    """Take each of the rows into `start`, which is broadcast, where its flags are true."""
    if checks_exponents(name, rows.dtype):
        lowest = int(rows.min() if flags is None else rows.min(where=flags, initial=0))
        if lowest < 0:
            raise ValueError(f"{NEGATIVE_EXPONENT}, got {lowest}")
    if flags is None and _has_parts(name, rows):
        even = (len(rows) - 1) // PARTS * PARTS  # The rest must not be empty.
        parts = rows[:even].reshape(PARTS, -1).T
        start, rows = fold(name, start, fold(name, parts[0], parts[1:], None), None), rows[even:]
    inputs = (start, rows) if flags is None else (start, rows, flags)
    call = fold_call(step_name(name), *(x._layout for x in inputs))
    return execute.run(call, inputs)
