"""The cube root."""

import math

from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64

from ...._scalar.primitives import Scalar, copysign, fabs, from_bits, like, multiply_add, to_bits

# Less a third of a float64's upper word, this is that of its inverse cube root, to 4 percent.
INVERSE_ROOT_WORD = 0x553EF0FF


def _improved(inverse: Scalar, x: Scalar) -> Scalar:
    """By the series of (1 - error) ** (-1 / 3), which needs no division."""
    error = 1 - (x * inverse) * inverse * inverse
    return inverse + inverse * error * (1 / 3 + error * (2 / 9 + error * (14 / 81)))


def cube_root(x: Scalar) -> Scalar:
    size = fabs(f64(x))
    is_small = size < 1
    scaled = size * (2.0**300 if is_small else 2.0**-300)  # So that the last step has room.
    word = INVERSE_ROOT_WORD - i32(f64(i32(to_bits(scaled) >> 32)) * (1 / 3))
    inverse = _improved(_improved(from_bits(i64(word) << 32), scaled), scaled)
    root = scaled * inverse * inverse
    square = root * root
    excess = multiply_add(square, root, -scaled) + multiply_add(root, root, -square) * root
    root = (root - excess * (inverse * inverse * (1 / 3))) * (2.0**-100 if is_small else 2.0**100)
    return copysign(like(x, root), x) if (size > 0) & (size < math.inf) else x
