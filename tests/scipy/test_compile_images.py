"""The GPU's kernels for images compile with no card, and stay in registers."""

import re

import numpy as np
import pytest

from numbarray.scipy import ndimage

from ..cuda.offline import specs_of
from ..cuda.test_compile import compiled, empty

PROGRAMS = {
    "line": lambda: ndimage.gaussian_filter1d(empty(999, 999), 2),
    "wide": lambda: ndimage.uniform_filter1d(empty(2**17, 2**16, dtype="uint8"), 3),
    "network": lambda: ndimage.median_filter(empty(999, 999), 5),
    "bisection": lambda: ndimage.median_filter(empty(999, 999), 11),
    "padded": lambda: ndimage.correlate(empty(9, 9, 9, 9), np.ones((3, 3, 3, 3))),
    "spline": lambda: ndimage.rotate(empty(999, 999), 30, prefilter=False),
    "label": lambda: ndimage.label(empty(999, 999)),
}


@pytest.mark.parametrize("capability", [(7, 5), (9, 0)], ids=["sm_75", "sm_90"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_kernels_compile(name, capability):
    specs = [spec for spec in specs_of(PROGRAMS[name]) if spec.name in ("Window", "Batch")]
    assert specs
    for spec in specs:
        _, ptx, cubin = compiled(spec, capability)
        assert not re.search(r"\b(ld|st)\.local", ptx)
        assert cubin.startswith(b"\x7fELF")
