"""The GPU's kernels for images compile with no card, and stay in registers."""

import itertools
import re

import numpy as np
import pytest

from numbarray.scipy import ndimage

from ..cuda.compiling import TARGET_CARDS, compiled_for
from ..cuda.offline import specs_of
from ..cuda.test_compile import empty

PROGRAMS = {
    "line": lambda: ndimage.gaussian_filter1d(empty(999, 999), 2),
    "wide": lambda: ndimage.uniform_filter1d(empty(2**17, 2**16, dtype="uint8"), 3),
    "network": lambda: ndimage.median_filter(empty(999, 999), 5),
    "bisection": lambda: ndimage.median_filter(empty(999, 999), 11),
    "padded": lambda: ndimage.correlate(empty(9, 9, 9, 9), np.ones((3, 3, 3, 3))),
    "spline": lambda: ndimage.rotate(empty(999, 999), 30, prefilter=False),
    "label": lambda: ndimage.label(empty(999, 999)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_kernels_compile(name):
    specs = [spec for spec in specs_of(PROGRAMS[name]) if spec.name in ("Window", "Batch")]
    assert specs
    for spec, card in itertools.product(specs, TARGET_CARDS):
        _, ptx, cubin = compiled_for(card, spec)
        assert not re.search(r"\b(ld|st)\.local", ptx)
        assert cubin.startswith(b"\x7fELF")
