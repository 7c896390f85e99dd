"""Integer division by way of floats, since there is no vector instruction for it.

A quotient that is not whole lies at least 1 / b from a whole number. So if `a` has fewer bits than
the float, rounding cannot reach that number, and the floor is exact.
"""

from numpy import float64 as f64

from ...._codegen.target import Function
from ...._scalar.primitives import Scalar, fabs, floor, like, to_bits
from .polynomials import ROUNDER_32, ROUNDER_64


def _through(rounder: Scalar) -> dict[str, Function]:
    def floor_divide(a: Scalar, b: Scalar) -> Scalar:
        whole = floor(like(rounder, a) / like(rounder, b))
        return b if b == like(b, 0) else like(a, to_bits(whole + rounder) - to_bits(rounder))

    def remainder(a: Scalar, b: Scalar) -> Scalar:
        return b if b == like(b, 0) else like(a, a - floor_divide(a, b) * b)

    return {"floor_divide": floor_divide, "remainder": remainder}


def fits_float64(a: Scalar, b: Scalar) -> bool:
    return fabs(f64(a)) < 2.0**51


THROUGH_FLOAT32, THROUGH_FLOAT64 = _through(ROUNDER_32), _through(ROUNDER_64)
