"""Scalar functions that serve several kinds of number."""

from .primitives import Scalar, like, multiply_add


def identity(x: Scalar) -> Scalar:
    return x


def always(x: Scalar) -> bool:
    return True


def never(x: Scalar) -> bool:
    return False


def square(x: Scalar) -> Scalar:
    return x * x


def horner(x: Scalar, coefficients: tuple[Scalar, ...]) -> Scalar:
    """A polynomial, whose highest power comes first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = multiply_add(total, x, coefficient)
    return total


def sign(x: Scalar) -> Scalar:
    zero = like(x, 0)
    return like(x, 1) if x > zero else like(x, -1) if x < zero else zero if x == zero else x


def maximum(a: Scalar, b: Scalar) -> Scalar:
    return a if (a > b) | (a != a) else b


def minimum(a: Scalar, b: Scalar) -> Scalar:
    return a if (a < b) | (a != a) else b


def clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return minimum(maximum(x, low), high)


def where(condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    return a if condition else b
