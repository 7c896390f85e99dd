"""Checks a result against a peer's, on the peer's device."""

import string
from typing import Any

import numpy as np

from .case import Case
from .libraries import Library


class WrongResultError(Exception):
    pass


def check(case: Case, result: np.ndarray, reference: Library, scope: dict[str, Any]) -> None:
    """Raise unless `result` is what the statement gives in `scope`, which is `reference`'s."""
    xp, tolerance = reference.xp, case.tolerance
    if tolerance is None:
        expected = case.evaluate(scope)
        dtype = str(expected.dtype).removeprefix("torch.")
    else:
        names = zip(string.ascii_lowercase, case.inputs, strict=False)
        floats = [name for name, operand in names if "float" in operand.dtype]
        wide = {name: xp.astype(scope[name], xp.float64) for name in floats}
        expected = case.evaluate(scope | wide)
        dtype = case.inputs[0].dtype

    shape = tuple(expected.shape)
    if (result.dtype.name, result.shape) != (dtype, shape):
        raise WrongResultError(f"got {result.dtype} {result.shape}, expected {dtype} {shape}")

    actual, expected = reference.upload(result.reshape(-1)), expected.reshape(-1)
    if tolerance is None:
        right = actual == expected
    else:
        typical = float(xp.mean(expected * expected)) ** 0.5
        allowed = tolerance.relative * abs(expected) + tolerance.typical * typical
        right = abs(actual - expected) <= allowed  # False for NaN.
    if not bool(right.all()):
        wrong = xp.astype(~right, xp.int32)
        first = int(xp.argmax(wrong))
        index = tuple(map(int, np.unravel_index(first, shape)))
        raise WrongResultError(
            f"{int(xp.sum(wrong))} of {result.size} values are wrong; the first, at {index}, is "
            f"{actual[first].item()} and {reference.name} gives {expected[first].item()}"
        )
