"""Scalar functions of integers. None of them traps, whatever the input."""

from collections.abc import Callable

import numpy as np

from .primitives import Scalar, bit_width, like, quotient


def absolute(x: Scalar) -> Scalar:
    return like(x, -x) if x < like(x, 0) else x


def _is_minus_one(x: Scalar) -> bool:
    return (x < like(x, 0)) & (x == like(x, -1))


def floor_divide(a: Scalar, b: Scalar) -> Scalar:
    zero = like(a, 0)
    if b == zero:
        return zero
    if _is_minus_one(b):  # The smallest integer over -1 traps.
        return like(a, zero - a)
    whole = quotient(a, b)
    rounded_up = (like(a, whole * b) != a) & ((a < zero) != (b < zero))
    return like(a, whole - like(a, rounded_up))


def remainder(a: Scalar, b: Scalar) -> Scalar:
    return b if b == like(b, 0) else like(a, a - floor_divide(a, b) * b)


def reciprocal(x: Scalar) -> Scalar:
    return x if (x == like(x, 1)) | _is_minus_one(x) else like(x, 0)


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """Exponentiation by squaring. Negative exponents are refused before the launch."""
    result = one = like(base, 1)
    while exponent > like(exponent, 0):
        if exponent & one:
            result = like(base, result * base)
        base = like(base, base * base)
        exponent = like(exponent, exponent >> one)
    return result


def _size(x: Scalar) -> Scalar:
    return np.uint64(0) - np.uint64(x) if x < like(x, 0) else np.uint64(x)


def gcd(a: Scalar, b: Scalar) -> Scalar:
    larger, smaller = _size(a), _size(b)
    while smaller:
        larger, smaller = smaller, larger - quotient(larger, smaller) * smaller
    return larger


def lcm(a: Scalar, b: Scalar) -> Scalar:
    common = gcd(a, b)
    return quotient(_size(a), common) * _size(b) if common else common


def bitwise_count(x: Scalar) -> Scalar:
    """The ones of the absolute value. Compilers turn these sums of fields into one instruction."""
    bits = _size(x)
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)


def _is_valid_shift(count: Scalar) -> bool:
    return (count >= like(count, 0)) & (count < bit_width(count))


def left_shift(x: Scalar, count: Scalar) -> Scalar:
    return like(x, x << count) if _is_valid_shift(count) else like(x, 0)


def right_shift(x: Scalar, count: Scalar) -> Scalar:
    if _is_valid_shift(count):
        return like(x, x >> count)
    return like(x, -1) if x < like(x, 0) else like(x, 0)


def across_signs(compare: Callable[[Scalar, Scalar], bool]) -> Callable[[Scalar, Scalar], bool]:
    """Make `compare` exact between int64 and uint64, which no common dtype holds."""

    def compare_exactly(a: Scalar, b: Scalar) -> bool:
        if a < like(a, 0):
            return compare(0, 1)
        if b < like(b, 0):
            return compare(1, 0)
        return compare(np.uint64(a), np.uint64(b))

    return compare_exactly


def slot_offset(
    index: Scalar, start: Scalar, extent: Scalar, step: Scalar, lowest: Scalar, highest: Scalar
) -> Scalar:
    """Where an index points, in bytes. Even one that is out of range stays within the array."""
    offset = start + (index + extent if index < 0 else index) * step
    return lowest if offset < lowest else highest if offset > highest else offset
