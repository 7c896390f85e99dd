"""float16 conversions for processors that have no instruction for them."""

import numpy as np

from ..._scalar.primitives import Scalar, copysign, fabs, from_bits, to_bits

INFINITY = 0x7C00
REBIAS = (127 - 15) << 23  # Between the two formats' exponents, in float32's position.


def half_to_float(bits: Scalar) -> Scalar:
    size = np.int32(bits & 0x7FFF)
    shifted = (size << 13) + (2 * REBIAS if size >= INFINITY else REBIAS)
    subnormal = np.float32(size) * np.float32(2.0**-24)
    value = subnormal if size < 0x400 else from_bits(np.int32(shifted))
    return copysign(value, from_bits(np.int32(np.int64(bits) << 16)))


def float_to_half(x: Scalar) -> Scalar:
    size = fabs(x)
    bits = np.int64(to_bits(size))
    if size < np.float32(2.0**-14):
        # The last bit of 0.5 is worth float16's smallest subnormal, so adding does the rounding.
        result = np.int64(to_bits(size + np.float32(0.5))) - to_bits(np.float32(0.5))
    elif size < np.float32(65520):
        result = (bits - REBIAS + 0xFFF + ((bits >> 13) & 1)) >> 13
    else:
        result = INFINITY if size == size else INFINITY | 0x200
    return np.uint16(result | ((to_bits(x) >> 16) & 0x8000))
