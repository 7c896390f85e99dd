"""Philox4x32-10, and the functions that turn its bits into numbers of a distribution.

Philox is from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011). Here its
counter is a `position` and a `draw` of 64 bits each, and pairs of words go low word first.

A step of an expression has one value, so functions that share work each do all of it. They are
inlined, and the compiler merges what they have in common.
"""

import math
from collections.abc import Callable

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .floats import LN2
from .primitives import Scalar, from_bits, like, multiply_add, sqrt, to_bits

ROUNDS = 10
MULTIPLIERS = u32(0xD2511F53), u32(0xCD9E8D57)
KEY_STEPS = u32(0x9E3779B9), u32(0xBB67AE85)
# No array has this many elements, so the positions from here on are free for second tries.
RETRY_STEP = 2**48

# Taylor series in x**2 of sin(x) / x and cos(x), highest power first, for |x| <= pi / 4.
SINE_64 = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))
COSINE_64 = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, -1, -1))
SINE_32, COSINE_32 = tuple(map(f32, SINE_64[-5:])), tuple(map(f32, COSINE_64[-5:]))
# A minimax fit of 2 (f - log(1 + f)) / f**2, for sqrt(1/2) <= 1 + f < sqrt(2).
LOG_32 = tuple(
    map(
        f32,
        (
            -0.17469673,
            0.28615037,
            -0.29835948,
            0.33141017,
            -0.39924145,
            0.5000351,
            -0.666679,
            0.9999998,
        ),
    )
)
SQRT_HALF_BITS = 0x3F3504F3
INVERSE_ROOT_BITS = 0x5F3759DF


def upper_word(bits: Scalar) -> Scalar:
    return u32(bits >> u64(32))


def wide_product(a: Scalar, b: Scalar) -> Scalar:
    """The whole product of two words. A target may replace it with one instruction."""
    return u64(a) * u64(b)


def _joined(lower: Scalar, upper: Scalar) -> Scalar:
    return u64(lower) | (u64(upper) << u64(32))


def _philox(position: Scalar, draw: Scalar, key: Scalar) -> tuple[Scalar, Scalar]:
    a, b, c, d = u32(position), upper_word(u64(position)), u32(draw), upper_word(draw)
    first_key, second_key = u32(key), upper_word(key)
    for _ in range(ROUNDS):
        left, right = wide_product(a, MULTIPLIERS[0]), wide_product(c, MULTIPLIERS[1])
        a, b = u32(upper_word(right) ^ b ^ first_key), u32(right)
        c, d = u32(upper_word(left) ^ d ^ second_key), u32(left)
        first_key, second_key = u32(first_key + KEY_STEPS[0]), u32(second_key + KEY_STEPS[1])
    return _joined(a, b), _joined(c, d)


def first_half(position: Scalar, draw: Scalar, key: Scalar) -> Scalar:
    return _philox(position, draw, key)[0]


def second_half(position: Scalar, draw: Scalar, key: Scalar) -> Scalar:
    return _philox(position, draw, key)[1]


def fraction_32(bits: Scalar) -> Scalar:
    """A multiple of 2**-24 in [0, 1)."""
    return f32(i32(bits >> u32(8))) * f32(2.0**-24)


def fraction_64(bits: Scalar) -> Scalar:
    """A multiple of 2**-53 in [0, 1). In two parts, since AVX2 converts no 64-bit integers."""
    upper, lower = i32(bits >> u64(37)), i32((bits >> u64(11)) & u64(2**26 - 1))
    return f64(upper) * 2.0**-27 + f64(lower) * 2.0**-53


def positive_fraction_64(bits: Scalar) -> Scalar:
    return 1.0 - fraction_64(bits)


def open_fraction(bits: Scalar) -> Scalar:
    """An odd multiple of 2**-53 in (0, 1)."""
    return fraction_64(bits | u64(1 << 11))


def _polynomial(x: Scalar, coefficients: tuple[Scalar, ...]) -> Scalar:
    total = coefficients[0]
    for k in range(1, len(coefficients)):
        total = multiply_add(total, x, coefficients[k])
    return total


def _root_32(x: Scalar) -> Scalar:
    """sqrt(x) for zero or a normal float. A GPU's own has a branch, which splits the kernel."""
    inverse = from_bits(i32(INVERSE_ROOT_BITS - (to_bits(x) >> 1)))  # Within 4 percent.
    # Two corrections by the series of (1 - error) ** -0.5.
    error = multiply_add(-x * inverse, inverse, f32(1))
    inverse *= multiply_add(multiply_add(error, f32(0.375), f32(0.5)), error, f32(1))
    root = x * inverse
    return multiply_add(root * f32(0.5), multiply_add(-root, inverse, f32(1)), root)


def radius_32(bits: Scalar) -> Scalar:
    """sqrt(-2 log u), for u in (0, 1]. The library's log would test for cases that cannot arise."""
    u = multiply_add(f32(bits), f32(2.0**-32), f32(2.0**-33))  # A small u keeps all its bits.
    exponent = i32(i32(to_bits(u) - SQRT_HALF_BITS) & i32(-(2**23)))
    f = from_bits(i32(to_bits(u) - exponent)) - f32(1)
    slope = multiply_add(_polynomial(f, LOG_32), f, f32(-2))
    return _root_32(multiply_add(f32(exponent), f32(-LN2 * 2.0**-22), slope * f))


def radius_64(logarithm: Scalar) -> Scalar:
    return sqrt(-2.0 * logarithm)


def on_circle(
    bits: Scalar, angle: Scalar, sines: tuple[Scalar, ...], cosines: tuple[Scalar, ...]
) -> tuple[Scalar, Scalar]:
    """`angle` is within a quarter of the circle, and two of `bits` reflect it into any quarter.

    The library's sine and cosine would reduce their argument again, and do not vectorize.
    """
    square = angle * angle
    sine, cosine = angle * _polynomial(square, sines), _polynomial(square, cosines)
    x, y = (sine, cosine) if u32(bits) & u32(1) else (cosine, sine)
    return (-x, -y) if u32(bits) & u32(2) else (x, y)


def _direction_32(bits: Scalar) -> tuple[Scalar, Scalar]:
    steps = f32(i32((bits & u32(2**32 - 4)) | u32(2)))  # The middle of one of 2**30 arcs.
    return on_circle(bits, steps * f32(math.pi * 2.0**-33), SINE_32, COSINE_32)


def _direction_64(bits: Scalar) -> tuple[Scalar, Scalar]:
    return on_circle(bits, (fraction_64(bits) - 0.5) * (math.pi / 2), SINE_64, COSINE_64)


def _item(pair_of: Callable[[Scalar], tuple[Scalar, Scalar]], k: int) -> Callable[[Scalar], Scalar]:
    return lambda bits: pair_of(bits)[k]


def _scaled_32(bits: Scalar, largest: Scalar) -> tuple[Scalar, Scalar]:
    """The upper and the lower half of `bits * (largest + 1)`."""
    product = u64(bits) * u64(largest) + u64(bits)
    return upper_word(product), u32(product)


def _scaled_64(bits: Scalar, largest: Scalar) -> tuple[Scalar, Scalar]:
    a, b = u64(u32(bits)), u64(upper_word(bits))
    c, d = u64(u32(largest)), u64(upper_word(largest))
    # A product of two words leaves room for two more words.
    lowest = a * c + a
    middle = b * c + b + u64(upper_word(lowest))
    other_middle = a * d + u64(u32(middle))
    upper = b * d + u64(upper_word(middle)) + u64(upper_word(other_middle))
    return upper, _joined(u32(lowest), u32(other_middle))


def _surplus(largest: Scalar) -> Scalar:
    """How many bit patterns are left when each integer up to `largest` has an equal share."""
    others = like(largest, ~largest)
    return like(largest, others % like(largest, largest + like(largest, 1))) if others else others


def _bounded(scaled: Callable[[Scalar, Scalar], tuple[Scalar, Scalar]]) -> Callable[..., Scalar]:
    def up_to(position: Scalar, draw: Scalar, key: Scalar, bits: Scalar, largest: Scalar) -> Scalar:
        """Lemire's method. `position` is this element's own, and names its further tries."""
        value, rest = scaled(bits, largest)
        while rest < largest and rest < _surplus(largest):  # The first test saves a division.
            position = i64(position + RETRY_STEP)
            value, rest = scaled(like(bits, first_half(position, draw, key)), largest)
        return value

    return up_to


# By the name of a step, then by the dtype of its last argument.
STEPS: dict[str, dict[str, Callable[..., Scalar]]] = {
    "philox_first_half": {"uint64": first_half},
    "philox_second_half": {"uint64": second_half},
    "upper_word": {"uint64": upper_word},
    "fraction": {"uint32": fraction_32, "uint64": fraction_64},
    "positive_fraction": {"uint64": positive_fraction_64},
    "open_fraction": {"uint64": open_fraction},
    "normal_radius": {"uint32": radius_32, "float64": radius_64},
    "direction_x": {"uint32": _item(_direction_32, 0), "uint64": _item(_direction_64, 0)},
    "direction_y": {"uint32": _item(_direction_32, 1), "uint64": _item(_direction_64, 1)},
    "integer_up_to": {"uint32": _bounded(_scaled_32), "uint64": _bounded(_scaled_64)},
}
