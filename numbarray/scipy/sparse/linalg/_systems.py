"""What the solvers share: taking a user's system, and the inner products of an iteration."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from ...._api.creation.basic import asarray, zeros_like
from ...._api.manipulation.joining import stack
from ...._core import convert
from ...._core.array import NDArray
from ...._ir import dtypes
from ...._ir.dtypes import DType
from ...._jit.function import Compiled
from ...._ops import elementwise
from ...._runtime.device import Device
from ... import _fallback
from .._base import SparseBase, is_scipys
from .._formats import csr_array, device_for
from ._operators import Composed, LinearOperator

Product: TypeAlias = Callable[[NDArray], NDArray]


class MatrixOperator(Composed):
    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.dtype, matrix.shape)
        self.args = (matrix,)

    @property
    def A(self) -> Any:
        return self.args[0]

    def _matmat(self, X: NDArray) -> Any:
        return self.A @ X

    def _rmatmat(self, X: NDArray) -> Any:
        return (self.A.T @ X.conj()).conj() if self.dtype.kind == "c" else self.A.T @ X


def aslinearoperator(A: Any) -> LinearOperator:
    """An operator for a dense or sparse matrix, or for an object that has `shape` and `matvec`."""
    return as_operator(A, None)


def as_operator(A: Any, device: Device | None) -> LinearOperator:
    """A matrix from the host goes to `device`."""
    if isinstance(A, LinearOperator):
        return A
    if isinstance(A, SparseBase):
        return MatrixOperator(A)
    if is_scipys(A):
        return MatrixOperator(csr_array(A, device=device))
    if hasattr(A, "shape") and hasattr(A, "matvec"):
        products = {x: getattr(A, x, None) for x in ("matvec", "rmatvec", "matmat", "rmatmat")}
        if any(kind.__module__.startswith("scipy.") for kind in type(A).__mro__):
            products = {x: partial(_on_host, x, method) for x, method in products.items()}
        return LinearOperator(shape=A.shape, dtype=getattr(A, "dtype", None), **products)
    if not hasattr(A, "ndim"):
        raise TypeError(f"a {type(A).__name__} is neither a matrix nor a linear operator")
    if A.ndim > 2:
        raise ValueError(f"a matrix has at most two dimensions, got shape {A.shape}")
    matrix = A if isinstance(A, NDArray) else asarray(A, device=device)
    return MatrixOperator(matrix if matrix.ndim == 2 else matrix.reshape(1, -1))


def _on_host(name: str, method: Any, x: NDArray) -> Any:
    return _fallback.through_scipy(f"LinearOperator.{name}", method, (x,), {})


def place_of(A: Any, *others: Any) -> Device:
    """The device of the matrix, or else of another argument, or the default one."""
    own = A._own_device() if isinstance(A, LinearOperator) else None
    return device_for((A, *others), own)


def product_of(operator: LinearOperator, dtype: DType, is_adjoint: bool = False) -> Product:
    """A function that gives `dtype`. A sparse matrix is put in rows once, not in every call."""
    product = operator.rmatvec if is_adjoint else operator.matvec
    if isinstance(operator, MatrixOperator) and isinstance(matrix := operator.A, SparseBase):
        product = (matrix.conj(copy=False).T if is_adjoint else matrix).tocsr().__matmul__
    return lambda x: product(x).astype(dtype, casting="same_kind", copy=False)


def solution_dtype(operator: LinearOperator, b: NDArray, probe: Product) -> DType:
    """As in SciPy, single precision needs both the matrix and the vector to have it."""
    own = probe(b).dtype if operator.dtype is None else operator.dtype
    return dtypes.promote(*(x if x.char in "fdFD" else dtypes.FLOAT64 for x in (own, b.dtype)))


def as_vector(name: str, given: Any, length: int, device: Device) -> NDArray:
    vector = convert.on_device(given, None, device)
    if vector.shape not in ((length,), (length, 1)):
        raise ValueError(f"{name} must be a vector of length {length}, got shape {vector.shape}")
    return vector.reshape(length)


class System(NamedTuple):
    """A square system. Its vectors have one dtype, and the solver may change `x`."""

    times: Product
    precondition: Product | None
    b: NDArray
    x: NDArray
    is_x_zero: bool
    b_norm: float
    tolerance: float  # For the norm of the residual.

    def residual(self) -> NDArray:
        return self.b.copy() if self.is_x_zero else self.b - self.times(self.x)

    def preconditioned(self, vector: NDArray) -> NDArray:
        return self.precondition(vector) if self.precondition else vector


def system_of(A: Any, b: Any, x0: Any, M: Any, rtol: Any, atol: Any) -> System:
    if atol is None or isinstance(atol, str) or atol < 0:
        raise ValueError(f"atol must be a real number that is not negative, got {atol!r}")
    device = place_of(A, b, M, x0)
    operator = as_operator(A, device)
    if operator.shape[0] != operator.shape[1]:
        raise ValueError(f"expected a square matrix, got shape {operator.shape}")
    b = as_vector("b", b, operator.shape[0], device)
    b = b.astype(solution_dtype(operator, b, operator.matvec), copy=False)
    precondition = None
    if M is None and not isinstance(A, SparseBase) and hasattr(A, "psolve"):
        M = LinearOperator(shape=operator.shape, matvec=A.psolve, dtype=b.dtype)
    if M is not None:
        if (inverse := as_operator(M, device)).shape != operator.shape:
            raise ValueError(f"the matrix has shape {operator.shape}, but M has {inverse.shape}")
        precondition = product_of(inverse, b.dtype)
    if x0 is None:
        x = zeros_like(b)
    elif not isinstance(x0, str):
        x = as_vector("x0", x0, b.size, device).astype(b.dtype)
    elif x0 == "Mb":
        x = (precondition(b.copy()) if precondition else b).copy()
    else:
        raise ValueError(f"x0 must be a vector or 'Mb', got {x0!r}")
    b_norm = float(squared_norm(b)) ** 0.5
    tolerance = max(float(atol), float(rtol) * b_norm)
    return System(product_of(operator, b.dtype), precondition, b, x, x0 is None, b_norm, tolerance)


def compiled(step: Callable[..., Any]) -> Callable[..., Any]:
    """As `jit`, but with no warning for the ninth trace, since systems have many sizes."""
    call = Compiled(step, is_strict=False, warns=False).call
    return lambda *arguments: call(arguments, {})


def inner(a: NDArray, b: NDArray) -> NDArray:
    return ((a.conj() if a.dtype.kind == "c" else a) * b).sum()


def squared_norm(a: NDArray) -> NDArray:
    return inner(a, a).real if a.dtype.kind == "c" else inner(a, a)


def quotient(a: NDArray, b: NDArray) -> NDArray:
    """Zero where `b` is. The host learns of a breakdown later, and no product may meet a NaN."""
    return elementwise.apply("where", (b == 0, 0, a / b))


def read(*scalars: NDArray) -> list[Any]:
    """An iteration's one wait for the device."""
    return stack(scalars).tolist()
