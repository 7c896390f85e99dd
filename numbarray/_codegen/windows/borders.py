"""Where the elements beyond the ends of an axis come from."""

from ..._ir.windows import CONSTANT, NEAREST, REFLECT, WRAP
from ..._scalar.primitives import Scalar, like, quotient


def _floored_rest(a: Scalar, b: Scalar) -> Scalar:
    """`a % b` for a positive `b` of the same type. Numba's own would compute in 64 bits."""
    rest = like(a, a - quotient(a, b) * b)
    return like(a, rest + b if rest < 0 else rest)


def extended(position: Scalar, extent: Scalar, mode: int) -> Scalar:
    """The position within the axis that stands for this one, or -1 for the constant."""
    if 0 <= position < extent:
        return position
    if mode == CONSTANT:
        return like(position, -1)
    if mode == NEAREST or extent == 1:
        return like(position, 0 if position < 0 else extent - 1)
    if mode == WRAP:
        return _floored_rest(position, like(position, extent))
    repeats_end = 1 if mode == REFLECT else 0
    period = like(position, 2 * (extent - 1 + repeats_end))
    phase = like(position, -position - repeats_end if position < 0 else position)
    if phase >= period:
        phase = _floored_rest(phase, period)
    return like(position, phase if phase < extent else period - phase - repeats_end)


def extended_by_channel(position: Scalar, extent: Scalar, mode: int, channels: Scalar) -> Scalar:
    """The same, for an axis of interleaved channels."""
    if 0 <= position < extent:
        return position
    if channels == 1:
        return extended(position, extent, mode)
    count = like(position, channels)
    pixel = quotient(like(position, position - _floored_rest(position, count)), count)
    source = extended(pixel, quotient(like(position, extent), count), mode)
    return like(position, -1 if source < 0 else position + (source - pixel) * channels)
