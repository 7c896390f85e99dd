"""The order in which NumPy sorts, and searching by it, for either target."""

from .._ir.dtypes import DType
from .._scalar.primitives import Scalar
from .target import Function, Target


def _precedes(a: Scalar, b: Scalar) -> bool:
    return (a < b) | ((b != b) & (a == a))


def _nan_rank(z: Scalar) -> int:
    return 2 * (z.real != z.real) + (z.imag != z.imag)


def _complex_precedes(a: Scalar, b: Scalar) -> bool:
    if _nan_rank(a) != _nan_rank(b):
        return _nan_rank(a) < _nan_rank(b)
    return (a.real < b.real) | ((not b.real < a.real) & (a.imag < b.imag))


def counts_before(target: Target, dtype: DType, inclusive: bool) -> Function:
    """Return `counts(item, value)`: whether a search for `value` ends after `item`."""
    precedes = target.bind(_complex_precedes if dtype.kind == "c" else _precedes)
    if inclusive:
        return target.jit(lambda item, value: not precedes(value, item))
    return precedes
