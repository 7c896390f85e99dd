"""The inputs of a program: seeded arrays, and scalars as source text."""

from functools import cache

import numpy as np

from ..helpers import kind, random_values, special_values, whole_values

STYLES = [
    "random",
    "random",
    "whole",
    "whole",
    "sprinkled",
    "sprinkled",
    "special",
    "scaled",
    "bits",
]
PYTHON_SCALARS = {
    "b": ["True", "False"],
    "i": ["0", "1", "2", "3", "-1", "-7", "63", "127", "200", "-129", "70000", "2**31", "2**63"],
    "f": ["0.0", "-0.0", "0.5", "1.0", "2.0", "-2.5", "0.1", "1e-40", "1e30", "inf", "-inf", "nan"],
    "c": ["1j", "(2-3j)", "(0.5+0j)", "0j"],
}

_special = cache(special_values)


def values(shape, dtype, style, seed):
    """A NumPy array. A style that is a pair of numbers gives integers in that range."""
    rng = np.random.default_rng(seed)
    if isinstance(style, tuple):
        return np.asarray(rng.integers(*style, shape)).astype(dtype)
    if style == "whole":
        return whole_values(shape, dtype, seed)
    result = random_values(shape, dtype, seed)
    if style in ("scaled", "bits") and kind(dtype) == "f":
        if style == "bits":
            result = random_values(shape, f"u{result.itemsize}", seed).view(dtype)
            result[np.isnan(result)] = np.nan  # C libraries disagree about signalling ones.
            return result
        return np.asarray(result * 2.0 ** rng.integers(-14, 25, shape)).astype(dtype)
    if style in ("scaled", "bits") and kind(dtype) in "iu":
        return np.asarray(result >> rng.integers(0, 8 * result.itemsize, shape, dtype))
    if style != "random":
        chosen = np.asarray(rng.random(shape) < (1 if style == "special" else 0.05))
        result[chosen] = rng.choice(_special(dtype), chosen.sum())
    return result


def python_scalar(rng, letter):
    return rng.choice(PYTHON_SCALARS["i" if letter == "u" else letter])


def numpy_scalar(rng, dtype):
    if kind(dtype) in "biu":
        return f"{dtype_text(dtype)}({rng.choice(_special(dtype).tolist())})"
    return f"{dtype_text(dtype)}({python_scalar(rng, kind(dtype))})"


def dtype_text(dtype):
    return "bfloat16" if dtype == "bfloat16" else f"np.{dtype}"
