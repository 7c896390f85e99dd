"""The operators and reductions of a sparse array."""

import operator
from functools import partialmethod
from typing import Any, Self

import numpy as np

from ..._core import convert, results, storage, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.shapes import as_axes, broadcast_shapes
from ..._ir.symbols import type_of
from ..._ops import deferring, elementwise, nonzeros
from ..._planning.scan import running_dtype
from . import _merging, _products, _selecting, _summing
from ._base import CLASSES, SparseBase, is_scipys, is_scipys_matrix
from ._positions import take


def _is_scalar(operand: Any) -> bool:
    return not getattr(operand, "ndim", 0)


class SparseArithmetic(SparseBase):
    """Results have the formats that SciPy's have."""

    def _operand(self, other: Any) -> Any:
        """A number, or a dense or sparse array on this device. None if it is another library's."""
        if isinstance(other, SparseBase):
            if other.device is not self.device:
                raise storage.device_mismatch(self.device, other.device)
            return other
        if type_of(other) in convert.SCALAR_TYPES:
            return other
        if is_scipys(other):
            return CLASSES.get(other.format, CLASSES["csr"])(other, device=self.device)
        return None if deferring.defers_to(other) else convert.on_device(other, None, self.device)

    def _with_sparse(self, function: Any, other: SparseBase) -> Any:
        """`function` takes the rows of both arrays, or the rows of both transposes."""
        format, by_columns = ("csc", True) if self.format == "csc" else ("csr", False)
        stored = function(self._oriented(by_columns), other._oriented(by_columns))
        return self._made(format, stored, by_columns)

    def _sum_with(self, name: str, given: Any, is_reflected: bool = False) -> Any:
        if (other := self._operand(given)) is None:
            return NotImplemented
        if _is_scalar(other):
            if other != 0:
                raise NotImplementedError("adding a nonzero scalar would fill a sparse array")
            return -self if is_reflected and name == "subtract" else self.copy()
        step = -1 if is_reflected else 1
        if isinstance(other, NDArray):
            operands = self.toarray("C"), views.broadcast_to(other, self.shape)
            return elementwise.apply(name, operands[::step])
        if other.shape != self.shape:
            raise ValueError(f"inconsistent shapes {self.shape} and {other.shape}")
        if name == "subtract" and self.dtype == other.dtype == dtypes.BOOL:
            name = "not_equal"
        return self._with_sparse(lambda *pair: _merging.combined(name, *pair[::step]), other)

    __add__ = __radd__ = partialmethod(_sum_with, "add")
    __sub__ = partialmethod(_sum_with, "subtract")
    __rsub__ = partialmethod(_sum_with, "subtract", is_reflected=True)

    def _scaled(self, name: str, dense: NDArray) -> Any:
        """The operation on each entry and its element of a dense array, which is broadcast."""
        factors = take(views.broadcast_to(dense, self.shape), *self._coordinates())
        data = elementwise.apply(name, (self._stored.data, factors))
        return self._with_data(data.astype(dtypes.widened(data.dtype), copy=False), "coo")

    def __mul__(self, given: Any) -> Any:
        if (other := self._operand(given)) is None:
            return NotImplemented
        if _is_scalar(other):
            return self._with_data(self._stored.data * other)
        if isinstance(other, SparseBase) and other.shape == self.shape:
            return self._with_sparse(lambda *pair: _merging.combined("multiply", *pair), other)
        if broadcast_shapes(self.shape, other.shape) == self.shape and isinstance(other, NDArray):
            return self._scaled("multiply", other)
        return self._in_scipy("multiply", other)

    def __rmul__(self, given: Any) -> Any:
        """For one of SciPy's matrices, `*` is the matrix product."""
        is_matrix = is_scipys_matrix(given)
        return self.__rmatmul__(given) if is_matrix else self.__mul__(given)

    def multiply(self, other: Any) -> Any:
        """The elementwise product with a number, or with a dense or sparse array."""
        return self * other

    def __truediv__(self, given: Any) -> Any:
        if (other := self._operand(given)) is None:
            return NotImplemented
        if _is_scalar(other):
            wide = dtypes.promote(
                self.dtype, dtypes.FLOAT64 if self.dtype.kind != "c" else self.dtype
            )
            return self._with_data(self._stored.data.astype(wide, copy=False) / other)
        if broadcast_shapes(self.shape, other.shape) == self.shape and isinstance(other, NDArray):
            return self._scaled("divide", other)
        return self._in_scipy("__truediv__", other)

    def _update(self, name: str, given: Any) -> Any:
        if (other := self._operand(given)) is None or not _is_scalar(other):
            return NotImplemented
        elementwise.apply(name, (self._stored.data, other), self._data)
        return self

    __imul__ = partialmethod(_update, "multiply")
    __itruediv__ = partialmethod(_update, "divide")

    def _product(self, given: Any, is_reflected: bool = False) -> Any:
        if (other := self._operand(given)) is None:
            return NotImplemented
        if _is_scalar(other):
            raise ValueError("a scalar cannot be an operand of @: use *")
        if other.ndim > 2:
            return self._in_scipy("__rmatmul__" if is_reflected else "__matmul__", other)
        left, right = (other, self) if is_reflected else (self, other)
        if left.shape[-1] != right.shape[0]:
            raise ValueError(f"matmul: dimension mismatch of shapes {left.shape} and {right.shape}")
        if isinstance(other, NDArray) and is_reflected:
            return _summing.times_dense(self._oriented(True), other.T).T
        if isinstance(other, NDArray):
            return _summing.times_dense(self._oriented(), other)
        step = -1 if left.format == "csc" else 1
        return left._with_sparse(lambda *pair: _products.times_sparse(*pair[::step]), right)

    __matmul__ = partialmethod(_product)
    __rmatmul__ = partialmethod(_product, is_reflected=True)

    def dot(self, other: Any) -> Any:
        """The matrix product, or the product with a number."""
        operand = self._operand(other)
        return self * operand if operand is not None and _is_scalar(operand) else self @ other

    def __neg__(self) -> Self:
        if self.dtype == dtypes.BOOL:
            raise NotImplementedError("a boolean sparse array cannot be negated")
        return self._with_data(-self._stored.data)

    def __abs__(self) -> Self:
        return self._with_data(abs(self._stored.data))

    def power(self, n: Any, dtype: Any = None) -> Self:
        """Each value to the power `n`, a number other than 0."""
        if not _is_scalar(exponent := self._operand(n)) or exponent is None or exponent == 0:
            raise NotImplementedError("the exponent of a sparse array must be a nonzero scalar")
        return self._with_data(
            self._stored.data.astype(dtype or self.dtype, copy=False) ** exponent
        )

    __pow__ = power

    def conjugate(self, copy: bool = True) -> Self:
        """The complex conjugate."""
        if self.dtype.kind == "c":
            return self._with_data(self._stored.data.conj())
        return self.copy() if copy else self

    conj = conjugate

    @property
    def real(self) -> Self:
        """The real parts."""
        return self._with_data(self._stored.data.real)

    @property
    def imag(self) -> Self:
        """The imaginary parts."""
        return self._with_data(self._stored.data.imag.copy())

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> NDArray:
        """The sum of all values, or a dense vector of the sums along an axis."""
        requested = None if dtype is None else dtypes.as_dtype(dtype)
        running, axes = running_dtype("add", self.dtype, requested, None), as_axes(axis, 2)
        if not axes:
            raise ValueError("a sparse array cannot be summed over no axis")
        if len(axes) == 2:
            total = self._stored.data.sum(dtype=running)
        else:
            pattern, data = self._oriented(axes[0] == 0)
            total = _summing.run_sums(data.astype(running, copy=False), pattern.indptr)
        return results.deliver(total, out, "unsafe")

    def mean(self, axis: Any = None, dtype: Any = None, out: Any = None) -> NDArray:
        """As `sum`, divided by the number of elements, the zeros too."""
        count = float(np.prod([self.shape[x] for x in as_axes(axis, 2)], dtype=float))
        mean = self.sum(axis, self.dtype if self.dtype.kind in "fc" else dtypes.FLOAT64) / count
        return results.deliver(mean if dtype is None else mean.astype(dtype), out, "unsafe")

    def diagonal(self, k: int = 0) -> NDArray:
        """The dense vector of the elements `[i, i + k]`."""
        offset = operator.index(k)
        return _selecting.diagonal(self._stored, -offset if self._is_transposed else offset)

    def trace(self, offset: int = 0) -> NDArray:
        """The sum of a diagonal."""
        return self.diagonal(offset).sum()

    def nonzero(self) -> tuple[NDArray, NDArray]:
        """The rows and columns of the values that are not zero, in C order."""
        pattern, data = self._oriented()
        positions = nonzeros.flatnonzero(data)
        return take(pattern.rows, positions), take(pattern.indices, positions)

    def eliminate_zeros(self) -> None:
        """Remove the entries whose value is zero, in place."""
        self._hold(self._stored.without_zeros(), self._is_transposed)


for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__round__"):
    setattr(SparseArithmetic, _name, partialmethod(SparseBase._in_scipy, _name))
