"""SciPy's rules for the operands of linear algebra, and the errors that depend on their values."""

from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError

from ..._api.math.elementwise import isfinite
from ..._core import capture, execute, storage
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.layout import dense
from ..._ir.shapes import broadcast_shapes
from ..._ops import checks
from .._dense import built_in_arrays, fused


@fused
def _has_other_than_finite(x: NDArray) -> NDArray:
    return (~isfinite(x)).any()


def require_finite(x: NDArray) -> None:
    if dtypes.kind(x.dtype) in "fc":
        checks.refuse(_has_other_than_finite(x), "array must not contain infs or NaNs")


def operands(values: Sequence[Any], check_finite: bool) -> list[NDArray]:
    arrays = built_in_arrays(*values)
    for x in arrays if check_finite else ():
        require_finite(x)
    return arrays


def lapack_dtype(*arrays: NDArray) -> DType:
    """The least of LAPACK's four that holds each of their dtypes."""
    return dtypes.promote(*(dtypes.promote(x.dtype, dtypes.FLOAT32) for x in arrays))


def as_floats(values: Sequence[Any], check_finite: bool) -> list[NDArray]:
    arrays = operands(values, check_finite)
    dtype = lapack_dtype(*arrays)
    return [x.astype(dtype, copy=False) for x in arrays]


def matrices(a: NDArray, is_square: bool = False) -> NDArray:
    """A single number counts as a matrix."""
    if a.ndim < 2 and a.size == 1:
        return a.reshape(1, 1)
    if a.ndim < 2 or (is_square and a.shape[-2] != a.shape[-1]):
        raise ValueError(f"expected a {'square ' * is_square}matrix, got shape {a.shape}")
    return a


def right_sides(a: NDArray, b: NDArray) -> NDArray:
    """A dense copy of `b` as matrices, with the batch of the solution. A vector is a column."""
    columns = b.reshape(b.size, 1) if b.ndim < 2 else b
    if columns.shape[-2] != a.shape[-1]:
        raise ValueError(f"the shapes of a {a.shape} and b {b.shape} are incompatible")
    shape = *broadcast_shapes(a.shape[:-2], columns.shape[:-2]), *columns.shape[-2:]
    return execute.copy_into(storage.empty(dense(shape, b.dtype, b.device)), columns)


def shaped_like(b: NDArray, solution: NDArray) -> NDArray:
    return solution[..., 0] if b.ndim < 2 else solution


def first_fault(faults: NDArray) -> int | None:
    """Its place along the last axis, if there is one. Under `jit`, none is ever found."""
    if capture.is_on() or not faults.size or checks.are_known_zeros(faults):
        return None
    return int(faults.argmax()) % faults.shape[-1]


def refuse_faults(faults: NDArray, problem: str) -> None:
    """`faults` has a boolean for each element of each matrix's diagonal."""
    if capture.is_on():
        checks.refuse(faults, problem, LinAlgError)
    elif (place := first_fault(faults)) is not None:
        raise LinAlgError(f"{problem}: it fails at diagonal {place}")
