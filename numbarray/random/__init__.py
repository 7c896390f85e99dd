"""Random numbers, which are made on the device by Philox4x32-10."""

import typing as _typing

import numpy as _numpy

from ._generator import Generator, RandomState, default_rng

__all__ = [
    "Generator", "RandomState", "default_rng",
    "choice", "get_state", "normal", "permutation", "rand", "randint", "randn", "random",
    "random_sample", "seed", "set_state", "shuffle", "standard_normal", "uniform",
]  # fmt: skip

# The older functions share one stream.
_shared = RandomState()
choice = _shared.choice
get_state = _shared.get_state
normal = _shared.normal
permutation = _shared.permutation
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_sample = _shared.random_sample
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_normal = _shared.standard_normal
uniform = _shared.uniform


def __getattr__(name: str) -> _typing.Any:
    """The rest of NumPy's module, but for its bit generators."""
    if name == "SeedSequence":  # Found late, because importing it is slow.
        return _numpy.random.SeedSequence
    if name in ("ranf", "sample"):
        return random_sample
    if name.startswith("_") or not hasattr(_shared, name):
        raise AttributeError(f"module 'numbarray.random' has no attribute {name!r}")
    return getattr(_shared, name)
