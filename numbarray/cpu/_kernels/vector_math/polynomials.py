"""What the approximations share."""

from numpy import float32 as f32

from ...._scalar.generic import horner
from ...._scalar.primitives import Scalar, multiply_add

# Adding these leaves the nearest integer in the low bits.
ROUNDER_32, ROUNDER_64 = f32(1.5 * 2**23), 1.5 * 2**52


def singles(*values: float) -> tuple[f32, ...]:
    return tuple(map(f32, values))


def horner_in_halves(x: Scalar, coefficients: tuple[Scalar, ...]) -> Scalar:
    """Odd and even powers side by side, which halves the chain of steps that wait on each other."""
    square = x * x
    return multiply_add(horner(square, coefficients[0]), x, horner(square, coefficients[1]))


def halves(coefficients: tuple[float, ...]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Those of the odd powers, and those of the even ones."""
    first_odd = len(coefficients) % 2
    return coefficients[first_odd::2], coefficients[1 - first_odd :: 2]


def sum_and_error(large: Scalar, small: Scalar) -> tuple[Scalar, Scalar]:
    """The rounded sum, and exactly what it lost if `large` has no bits below those of `small`."""
    total = large + small
    return total, (large - total) + small
