"""Comparing a function of `ndimage` with SciPy's."""

import numpy as np
import scipy.ndimage

import numbarray as na
from numbarray.scipy import ndimage

from ..helpers import assert_matches, random_values

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
GRID_MODES = ["grid-mirror", "grid-constant", "grid-wrap"]


def image(shape, dtype="float64", seed=0):
    return random_values(shape, dtype, seed)


def mask(shape, share=0.5, seed=0):
    return np.random.default_rng(seed).random(shape) < share


def _ours(value):
    return na.array(value) if isinstance(value, np.ndarray) else value


def _numpys(value):
    return na.asnumpy(value) if isinstance(value, na.NDArray) else value


def agrees(name, *arguments, atol=0, **options):
    """Our function gets our arrays. Without `atol`, the values must be equal."""
    ours = getattr(ndimage, name)(
        *map(_ours, arguments), **{k: _ours(x) for k, x in options.items()}
    )
    theirs = getattr(scipy.ndimage, name)(*map(_numpys, arguments), **options)
    assert_matches(ours, theirs, atol=atol, signs=False)
