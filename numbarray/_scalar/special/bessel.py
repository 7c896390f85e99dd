"""Bessel's functions of the first kind and their modified forms, of orders 0 and 1."""

import math
from collections.abc import Callable

from ..primitives import (
    Scalar,
    atan2,
    cos,
    fabs,
    inline_exp,
    inverse_sqrt,
    like,
    multiply_add,
    polynomial,
    rint,
    sin,
)
from . import coefficients
from .basics import alternated, by_width, sine

__all__ = ["i0", "i0e", "i1", "i1e", "j0", "j1"]

Function = Callable[[Scalar], Scalar]

FAR_I, FAR_J = 8, 6  # Where the polynomials in x**2 end.
EXP_OF_FAR_I = math.exp(FAR_I)
PI_REST_32, PI_REST_64 = -8.742278000372485e-08, 1.2246467991473532e-16


def _modified(order: int, is_scaled: bool) -> Function:
    near, far = (getattr(coefficients, f"{part}_I{order}") for part in ("NEAR", "FAR"))

    def modified(x: Scalar) -> Scalar:
        size = fabs(x)
        if size < like(x, FAR_I):
            square = x * x
            value = multiply_add(polynomial(square, near), square, like(x, 1 / (1 + order)))
            value = value * size if order else value
            value = value * inline_exp(-size) if is_scaled else value
        else:
            root = inverse_sqrt(size)
            value = root * polynomial(multiply_add(root, root, like(x, -0.5 / FAR_I)), far)
            if not is_scaled:  # exp(size) would overflow before the result does.
                value = value * like(x, EXP_OF_FAR_I) * inline_exp(size - like(x, FAR_I))
        return -value if order and x < like(x, 0) else value

    return modified


def is_moderate(x: Scalar) -> bool:
    """Whether two exact products can take the multiples of pi from it. NaN counts too."""
    return not fabs(x) > by_width(x, 2.0**17, 2.0**40)


def _first_kind(order: int) -> tuple[Function, Function]:
    """The function, and its form for moderate arguments."""
    near, modulus, phase = (
        getattr(coefficients, f"{part}_J{order}") for part in ("NEAR", "MODULUS", "PHASE")
    )
    lag = order / 2 - 0.25  # Far out, it is a sine that lags by so many half turns.

    def with_angle(x: Scalar, angle: Scalar) -> Scalar:
        size = fabs(x)
        if size < like(x, FAR_J):
            value = polynomial(multiply_add(x, x, like(x, -(FAR_J**2) / 2)), near)
            if size < by_width(x, 2.0**-5, 2.0**-13):  # Taylor's series is exact at 0.
                value = multiply_add(x * x, like(x, -1 / (4 + 12 * order)), like(x, 1 - order / 2))
            return value * x if order else value
        root = inverse_sqrt(size)
        small = root * root
        whole = rint(multiply_add(angle, like(x, 1 / math.pi), like(x, -lag)))
        turns = whole + like(x, lag)
        rest = multiply_add(turns, like(x, -math.pi), angle)
        bend = small * polynomial(small * small, phase)
        rest += multiply_add(turns, -by_width(x, PI_REST_32, PI_REST_64), bend)
        value = alternated(sine(rest), whole) * root * polynomial(small * small, modulus)
        return -value if order and x < like(x, 0) else value

    def moderate(x: Scalar) -> Scalar:
        return with_angle(x, fabs(x))

    def first_kind(x: Scalar) -> Scalar:
        size = fabs(x)
        return with_angle(x, size if is_moderate(x) else atan2(sin(size), cos(size)))

    return first_kind, moderate


i0, i0e, i1, i1e = (_modified(order, is_scaled) for order in (0, 1) for is_scaled in (False, True))
(j0, moderate_j0), (j1, moderate_j1) = _first_kind(0), _first_kind(1)
