"""Scalar functions for running results, in which each step waits for the one before."""

from ..._ir import dtypes
from ..._scalar import primitives

# The form of an operation that ends soonest, where the usual one is built to fill vectors.
SERIAL = "serial {}"
SPECIALISTS = {(SERIAL.format("pow"), name): primitives.power for name in ("float32", "float64")}


def serial_name(name: str, dtype: dtypes.DType) -> str:
    return (
        SERIAL.format(name)
        if (SERIAL.format(name), dtypes.widened(dtype).name) in SPECIALISTS
        else name
    )
