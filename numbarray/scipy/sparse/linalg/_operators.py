"""Linear operators: matrices that are known only by their products."""

import importlib
import operator
from collections.abc import Callable
from functools import partial, partialmethod, reduce
from itertools import pairwise
from typing import Any, overload

import numpy as np

from ...._api.creation.basic import asarray, zeros
from ...._api.manipulation.joining import stack
from ...._core import convert, transfer
from ...._core.array import NDArray
from ...._ir import dtypes
from ...._ir.symbols import type_of
from ...._jit.composite import Composite
from ...._runtime.device import Device, as_device
from ... import _fallback
from .._base import SparseBase

_PRODUCTS = "matvec", "rmatvec", "matmat", "rmatmat"
_HOOKS = tuple(f"_{name}" for name in _PRODUCTS)


class LinearOperator(_fallback.HasCounterpart, Composite):
    """`LinearOperator(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None)`.

    The functions take and give arrays, and those with an `r` multiply by the conjugate transpose.
    A subclass instead defines `_matvec` or `_matmat`, and may define `_rmatvec`, `_rmatmat` or
    `_adjoint`. Operators can be added, scaled, multiplied and raised to a power.
    """

    _parts = ("shape", "dtype", "args")
    _hooks = (*_PRODUCTS, *_HOOKS, "_adjoint", "_transpose")
    args: tuple[Any, ...] = ()
    dtype: Any = None
    ndim = 2
    __array_ufunc__ = None

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return super().__new__(_Functions if cls is LinearOperator else cls)

    @overload
    def __init__(self, dtype: Any, shape: Any) -> None: ...
    @overload
    def __init__(self, *arguments: Any, **options: Any) -> None: ...  # Those of `_Functions`.
    def __init__(self, dtype: Any, shape: Any) -> None:
        try:
            rows, columns = map(operator.index, shape)
        except (TypeError, ValueError):
            rows = columns = -1
        if min(rows, columns) < 0:
            raise ValueError(f"an operator's shape must be two extents, got {shape!r}")
        self.dtype, self.shape = None if dtype is None else np.dtype(dtype), (rows, columns)

    @property
    def device(self) -> Device:
        """Where vectors from the host go: the device of its matrices, or else the default one."""
        return self._own_device() or as_device(vars(self).get("device"))

    @device.setter
    def device(self, device: Any) -> None:
        vars(self)["device"] = device

    def _own_device(self) -> Device | None:
        for part in self.args:
            if isinstance(part, (NDArray, SparseBase)) and part.ndim:
                return part.device
            if isinstance(part, LinearOperator) and (found := part._own_device()):
                return found
        return None

    def _overrides(self, name: str) -> bool:
        return name in vars(self) or getattr(type(self), name) is not getattr(LinearOperator, name)

    def _by_columns(self, product: Callable[[Any], NDArray], X: NDArray, rows: int) -> NDArray:
        if not X.shape[1]:
            return zeros((rows, 0), X.dtype, device=X.device)
        return stack([product(X[:, j]) for j in range(X.shape[1])], axis=1)

    def _matvec(self, x: NDArray) -> Any:
        if not self._overrides("_matmat"):
            raise NotImplementedError("a LinearOperator must define _matvec or _matmat")
        return self.matmat(x.reshape(-1, 1))

    def _matmat(self, X: Any) -> Any:
        return self._by_columns(self.matvec, X, self.shape[0])

    def _rmatvec(self, x: NDArray) -> Any:
        if self._overrides("_adjoint"):
            return self.H.matvec(x)
        if not self._overrides("_rmatmat"):
            raise NotImplementedError("rmatvec is not defined")
        return self.rmatmat(x.reshape(-1, 1))

    def _rmatmat(self, X: NDArray) -> Any:
        if self._overrides("_adjoint"):
            return self.H.matmat(X)
        return self._by_columns(self.rmatvec, X, self.shape[1])

    def _adjoint(self) -> "LinearOperator":
        return _Flipped(self, is_adjoint=True)

    def _transpose(self) -> "LinearOperator":
        return _Flipped(self, is_adjoint=False)

    def _apply(self, hook: Any, given: Any, shape: tuple[int, ...], is_vector: bool) -> NDArray:
        x = given if isinstance(given, NDArray) else asarray(given, device=self.device)
        fits = x.shape in ((shape[1],), (shape[1], 1)) if is_vector else x.ndim == 2
        if not fits or x.shape[0] != shape[1]:
            raise ValueError(f"dimension mismatch of shapes {shape} and {x.shape}")
        y, wanted = hook(x), (shape[0], *x.shape[1:])
        # A function's matrix may be on a GPU, and take vectors from the CPU.
        if not (isinstance(y, NDArray) and x.device.type == "cpu"):
            y = convert.on_device(y, None, x.device)
        return y if y.shape == wanted else y.reshape(wanted)

    def matvec(self, x: Any) -> NDArray:
        """The product with a vector, or with one column."""
        return self._apply(self._matvec, x, self.shape, True)

    def rmatvec(self, x: Any) -> NDArray:
        """As `matvec`, by the conjugate transpose."""
        return self._apply(self._rmatvec, x, self.shape[::-1], True)

    def matmat(self, X: Any) -> NDArray:
        """The product with a dense matrix."""
        return self._apply(self._matmat, X, self.shape, False)

    def rmatmat(self, X: Any) -> NDArray:
        """As `matmat`, by the conjugate transpose."""
        return self._apply(self._rmatmat, X, self.shape[::-1], False)

    def adjoint(self) -> "LinearOperator":
        """The conjugate transpose."""
        return self._adjoint()

    def transpose(self) -> "LinearOperator":
        """The transpose."""
        return self._transpose()

    H, T = property(adjoint), property(transpose)

    def dot(self, x: Any) -> Any:
        """The product with an operator, a number, a vector or a matrix."""
        if isinstance(x, LinearOperator):
            return _Product(self, x)
        if isinstance(x, SparseBase):
            return self._matmat(x)
        if _is_scalar(x):
            return _Scaled(self, x)
        x = x if isinstance(x, NDArray) else asarray(x, device=self.device)
        return self.matvec(x) if x.shape[1:] in ((), (1,)) else self.matmat(x)

    def __mul__(self, x: Any) -> Any:
        return self.dot(x)

    __call__ = __mul__

    def __rmul__(self, x: Any) -> Any:
        if _is_scalar(x):
            return _Scaled(self, x)
        return self.T.dot((x if hasattr(x, "T") else asarray(x, device=self.device)).T).T

    def __matmul__(self, x: Any) -> Any:
        return self * _not_scalar(x)

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_not_scalar(x))

    def __truediv__(self, x: Any) -> Any:
        if not _is_scalar(x):
            raise ValueError("an operator can only be divided by a scalar")
        return _Scaled(self, 1 / x)

    def __add__(self, other: Any) -> Any:
        return _Sum(self, other) if isinstance(other, LinearOperator) else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return _Sum(self, -other) if isinstance(other, LinearOperator) else NotImplemented

    def __neg__(self) -> Any:
        return _Scaled(self, -1)

    def __pow__(self, exponent: Any) -> Any:
        if self.shape[0] != self.shape[1] or not hasattr(exponent, "__index__") or exponent < 0:
            raise ValueError("a power needs a square operator, and an integer that is not negative")
        if not exponent:
            return _Functions(self.shape, NDArray.copy, NDArray.copy, dtype=self.dtype)
        return _Product(*[self] * exponent)

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} {type(self).__name__} with dtype={self.dtype}>"

    def _to_scipy(self) -> Any:
        def on_host(name: str, x: np.ndarray) -> np.ndarray:
            return transfer.to_numpy(getattr(self, name)(asarray(x, device=self.device)))

        theirs = importlib.import_module("scipy.sparse.linalg").LinearOperator
        return theirs(self.shape, dtype=self.dtype, **{x: partial(on_host, x) for x in _PRODUCTS})


def _not_scalar(x: Any) -> Any:
    if _is_scalar(x):
        raise ValueError("a scalar cannot be an operand of @: use *")
    return x


def _is_scalar(x: Any) -> bool:
    return type_of(x) in convert.SCALAR_TYPES or getattr(x, "ndim", None) == 0


def _common_dtype(*parts: Any) -> Any:
    known = [getattr(part, "dtype", type_of(part)) for part in parts]
    return None if any(dtype is None for dtype in known) else dtypes.promote(*known)


class _Functions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Any,
        rmatvec: Any = None,
        matmat: Any = None,
        dtype: Any = None,
        rmatmat: Any = None,
    ) -> None:
        super().__init__(dtype, shape)
        self.args = matvec, rmatvec, matmat, rmatmat
        if dtype is None:  # The smallest dtype leaves the result's to the function.
            self.dtype = self.matvec(zeros(self.shape[1], dtypes.INT8)).dtype

    def _overrides(self, name: str) -> bool:
        return name != "_adjoint" and self.args[_HOOKS.index(name)] is not None

    def _product(self, name: str, x: NDArray) -> Any:
        if self._overrides(name):
            return self.args[_HOOKS.index(name)](x)
        return getattr(LinearOperator, name)(self, x)

    _matvec, _rmatvec, _matmat, _rmatmat = map(partial(partialmethod, _product), _HOOKS)


class Composed(LinearOperator):
    """An operator whose `_matmat` and `_rmatmat` take vectors too."""

    def _matvec(self, x: NDArray) -> Any:
        return self._matmat(x)

    def _rmatvec(self, x: NDArray) -> Any:
        return self._rmatmat(x)


def _adjoint_times(part: LinearOperator, x: NDArray) -> NDArray:
    return part.rmatvec(x) if x.ndim == 1 else part.rmatmat(x)


class _Flipped(Composed):
    def __init__(self, inner: LinearOperator, is_adjoint: bool) -> None:
        super().__init__(inner.dtype, inner.shape[::-1])
        self.args = inner, is_adjoint

    def _matmat(self, X: NDArray) -> Any:
        inner, is_adjoint = self.args
        return _adjoint_times(inner, X) if is_adjoint else _adjoint_times(inner, X.conj()).conj()

    def _rmatmat(self, X: NDArray) -> Any:
        inner, is_adjoint = self.args
        return inner.dot(X) if is_adjoint else inner.dot(X.conj()).conj()


class _Scaled(Composed):
    def __init__(self, inner: LinearOperator, factor: Any) -> None:
        super().__init__(_common_dtype(inner, factor), inner.shape)
        self.args = inner, factor

    def _matmat(self, X: NDArray) -> Any:
        return self.args[1] * self.args[0].dot(X)

    def _rmatmat(self, X: NDArray) -> Any:
        return self.args[1].conjugate() * _adjoint_times(self.args[0], X)


class _Sum(Composed):
    def __init__(self, first: LinearOperator, second: LinearOperator) -> None:
        if first.shape != second.shape:
            raise ValueError(f"cannot add operators of shapes {first.shape} and {second.shape}")
        super().__init__(_common_dtype(first, second), first.shape)
        self.args = first, second

    def _matmat(self, X: NDArray) -> Any:
        return self.args[0].dot(X) + self.args[1].dot(X)

    def _rmatmat(self, X: NDArray) -> Any:
        return _adjoint_times(self.args[0], X) + _adjoint_times(self.args[1], X)


class _Product(Composed):
    def __init__(self, *factors: LinearOperator) -> None:
        if any(left.shape[1] != right.shape[0] for left, right in pairwise(factors)):
            raise ValueError(f"cannot multiply operators of shapes {[x.shape for x in factors]}")
        super().__init__(_common_dtype(*factors), (factors[0].shape[0], factors[-1].shape[1]))
        self.args = factors

    def _matmat(self, X: NDArray) -> Any:
        return reduce(lambda x, factor: factor.dot(x), self.args[::-1], X)

    def _rmatmat(self, X: NDArray) -> Any:
        return reduce(lambda x, factor: _adjoint_times(factor, x), self.args, X)
