"""The lengths that have only small prime factors, and so a quick transform."""

import operator
from functools import lru_cache
from typing import SupportsIndex

_LONGEST = 2**64 // 11  # As in SciPy.


def _odd_parts(limit: int, real: bool) -> list[int]:
    """Every product of the small odd primes, up to `limit`."""
    parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for part in parts:  # The list grows meanwhile, which gives the higher powers.
            if part * prime <= limit:
                parts.append(part * prime)
    return parts


@lru_cache(256)
def _nearest(target: int, real: bool, is_above: bool) -> int:
    if target < 0:
        raise ValueError(f"a target length must not be negative, got {target}")
    if target > _LONGEST:
        raise ValueError(f"a length of {target} is too large for a transform")
    if not target:
        return 0
    if is_above:
        return min(x << ((target - 1) // x).bit_length() for x in _odd_parts(2 * target, real))
    return max(x << (target // x).bit_length() - 1 for x in _odd_parts(target, real))


def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The least length from `target` on with no prime factor above 11, or if `real` above 5."""
    return _nearest(operator.index(target), bool(real), True)


def prev_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """The greatest length up to `target` with no prime factor above 11, or if `real` above 5."""
    return _nearest(operator.index(target), bool(real), False)
