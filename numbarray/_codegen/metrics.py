"""The steps of a distance between two points, for both backends.

They have no branches, so that the CPU can run them on whole vectors. Each takes the difference of
two coordinates first, which loses nothing for points that are close or far from the origin.
"""

from .._ir.metric import Metric
from .._scalar.primitives import Scalar, fabs, like, multiply_add, power, sqrt
from .target import Function, Target


def select(condition: Scalar, chosen: Scalar, other: Scalar) -> Scalar:
    return chosen if condition else other


def _square(total: Scalar, a: Scalar, b: Scalar, weight: Scalar, exponent: Scalar) -> Scalar:
    difference = a - b
    return multiply_add(difference * weight, difference, total)


def _absolute(total: Scalar, a: Scalar, b: Scalar, weight: Scalar, exponent: Scalar) -> Scalar:
    return multiply_add(fabs(a - b), weight, total)


def _largest(total: Scalar, a: Scalar, b: Scalar, weight: Scalar, exponent: Scalar) -> Scalar:
    """As in SciPy, a weight only says whether a coordinate counts, and a NaN does not."""
    size = select(weight > like(a, 0), fabs(a - b), like(a, 0))
    return select(size > total, size, total)


def _power(total: Scalar, a: Scalar, b: Scalar, weight: Scalar, exponent: Scalar) -> Scalar:
    return multiply_add(power(fabs(a - b), exponent), weight, total)


def _unequal(total: Scalar, a: Scalar, b: Scalar, weight: Scalar, exponent: Scalar) -> Scalar:
    return total + select(a == b, like(a, 0), weight)


def _relative(total: Scalar, a: Scalar, b: Scalar, weight: Scalar, exponent: Scalar) -> Scalar:
    size = fabs(a) + fabs(b)
    return multiply_add(fabs(a - b) / select(size == like(a, 0), like(a, 1), size), weight, total)


def _unchanged(total: Scalar, exponent: Scalar) -> Scalar:
    return total


def _square_root(total: Scalar, exponent: Scalar) -> Scalar:
    return sqrt(total)


def _root(total: Scalar, exponent: Scalar) -> Scalar:
    return power(total, like(total, 1) / exponent)


def _cosine(total: Scalar, exponent: Scalar) -> Scalar:
    """One less the cosine, from the squared distance of two unit vectors."""
    return select(total > like(total, 4), like(total, 4), total) * like(total, 0.5)


_ENDINGS = {"total": _unchanged, "square root": _square_root, "root": _root, "cosine": _cosine}
_TERMS = {
    "square": _square,
    "absolute": _absolute,
    "largest": _largest,
    "power": _power,
    "unequal": _unequal,
    "relative": _relative,
}


def steps(target: Target, metric: Metric) -> tuple[Function, Function]:
    """Return `accumulate(total, a, b, weight, exponent)` and `finish(total, exponent)`.

    A total starts at 0. Without weights, a kernel gives the constant 1, which compilers drop.
    """
    return target.bind(_TERMS[metric.term]), target.bind(_ENDINGS[metric.ending])
