"""The largest arrays whose kernels count in 32 bits. Each test needs up to 8 GiB of a card."""

import math

import numpy as np
import pytest
import scipy.ndimage

import numbarray as na
from numbarray.cuda._geometry import NARROW_LIMIT
from numbarray.scipy import ndimage

from ..helpers import assert_matches

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("large")]

# Extents just above a power of two have the largest factors in a division by multiplication.
ITEM = 33, 17
GROUP = 65  # Some programs take so many items as one row.
COUNT = (NARROW_LIMIT - 1) // math.prod(ITEM) // GROUP * GROUP
ORDER = np.random.default_rng(0).permutation(ITEM[1])


def random_items():
    return na.random.default_rng(0).integers(0, 255, (COUNT, *ITEM), np.uint8)


def in_long_rows(function, a):
    return function(a.reshape(-1, GROUP * math.prod(ITEM))).reshape(a.shape)


def scattered(xp, a):
    result = xp.zeros_like(a)
    result[..., ORDER] = a
    return result


def from_greatest(a):
    return a.max(axis=-1, keepdims=True) - a


PROGRAMS = {
    "broadcast rows": lambda xp, a: a - a[:, :1],
    "broadcast columns": lambda xp, a: a - a[..., :1],
    "reversed": lambda xp, a: a[:, ::-1] - a[..., ::-1],
    "stencil": lambda xp, a: a[:, 1:, 1:] - a[:, :-1, :-1],
    "transposed": lambda xp, a: xp.ascontiguousarray(a.mT),
    "roll": lambda xp, a: xp.roll(a, 1, -1),
    "short reductions": lambda xp, a: a.sum(1, np.uint8),
    "many reductions": lambda xp, a: xp.broadcast_to(a[:, ::-1], (2, *a.shape)).sum(0, np.uint8),
    "fused rows": lambda xp, a: (from_greatest if xp is np else na.fuse(from_greatest))(a),
    "scan across": lambda xp, a: xp.cumsum(a, 1, np.uint8),
    "scan along": lambda xp, a: xp.cumsum(a, 2, np.uint8),
    "long scans": lambda xp, a: in_long_rows(lambda x: xp.cumsum(x, 1, np.uint8), a),
    "short sorts": lambda xp, a: xp.sort(a),
    "long sorts": lambda xp, a: in_long_rows(xp.sort, a),
    "gather": lambda xp, a: a[..., ORDER],
    "scatter": scattered,
    "products": lambda xp, a: a @ a[:, : ITEM[1]],
    "filter": lambda xp, a: (scipy.ndimage if xp is np else ndimage).maximum_filter(a, (1, 3, 3)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_items_throughout_the_array(name):
    a = random_items()
    result = PROGRAMS[name](na, a)
    for start in np.linspace(0, COUNT // GROUP - 1, 9, dtype=int) * GROUP:
        part = slice(start, start + GROUP)
        assert_matches(result[part], PROGRAMS[name](np, na.asnumpy(a[part])))


def test_all_of_a_view():
    view = random_items()[:, 1:, 1:]
    view[-1, 3, 5] = 255
    place = np.ravel_multi_index((COUNT - 1, 3, 5), view.shape)
    assert int(view.argmax()) == place
    assert na.flatnonzero(view == 255).tolist() == [place]
    total = sum(int(part.sum()) for part in na.array_split(view, 4))
    assert int(view.sum()) == total
    assert int(na.cumsum(view, dtype=np.uint8)[-1]) == total % 256
