"""The private switch that forces a tier of the GPU's matrix product."""

from collections.abc import Iterator
from contextlib import contextmanager

from numbarray._dispatch.matmul import matmul_call
from numbarray.cuda import _matmul


def force_tier(tier: int | None) -> None:
    if tier != _matmul.forced_tier:
        _matmul.forced_tier = tier
        matmul_call.cache_clear()


@contextmanager
def forced_tier(tier: int) -> Iterator[None]:
    force_tier(tier)
    try:
        yield
    finally:
        force_tier(None)
