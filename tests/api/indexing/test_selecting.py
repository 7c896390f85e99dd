"""Choosing elements, arrays of indices, and the methods that go with them."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import whole_values
from ...statements import assert_as_numpy, assert_refused, lines, refusals

EXACT = """
    xp.where(m), xp.where(v), xp.argwhere(t), xp.argwhere(s), xp.argwhere(e), m.nonzero()
    xp.select([a > 1, m], [a, 7], -1), xp.select([m[0]], [f]), xp.extract(m, a)
    xp.choose(k, a), k.choose([u, 9, a])
    xp.choose(i, [a, b], mode="wrap"), i.choose([0, 1], mode="clip")
    xp.compress([0, 1, 1], a, 0), a.compress(m[0]), xp.lexsort((a, m)), xp.lexsort(t[:, 0], 0)
    a.take(k, 1), a.repeat(2, 0), a.cumsum(), a.cumprod(1), v.argsort(stable=True), a.put([0], 9)
    v.sort(); a.T.sort(0); v.searchsorted(u, "right")
    xp.partition(v, 3)[3], xp.partition(a, (0, -1), 0)[::2], xp.partition(n, 2, None)[2]
    r[0][xp.argpartition(r[0], -2)[-2]], r.argpartition(1, 0)[1]
    x = v.copy(); x.partition(2); x[2]
    list(a.T.flat), a.T.flat[5], a.flat[::5], a.flat[k], len(t.flat), xp.sum(a.flat), u + u.flat
    a.flat[::5] = 9; b.T.flat[-2] = 8; t.T.flat[k[1:]] = [1, 2, 3]; v.flat = 3; i.flat = a.T
    a.flat[:2][0] = 9
    a.T.tobytes(), a.T.tobytes("A"), a.setflags(write=False), a.flags.writeable
    a[xp.ix_(k[:2], m[0])], xp.ix_(k, k[:0]), xp.tril_indices_from(a, 1), xp.triu_indices_from(a)
    xp.tril_indices(3), xp.triu_indices(3, 1, 4), xp.diag_indices(2, 3)
    xp.diag_indices_from(a[:, :3]), xp.unravel_index(a.argmax(), a.shape)
    xp.unravel_index(k + 9, (2, 3, 4), "F"), xp.ravel_multi_index((k, k), (3, 5))
    xp.ravel_multi_index((i, k), (3, 2), ("wrap", "clip"), "F")
"""
REFUSED = refusals(
    ValueError="""
        xp.where(m, a)
        xp.select([m], [])
        xp.choose(i, [a, b])
        xp.compress(m, a)
        xp.partition(v, 7)
        xp.argpartition(a, -4, 0)
        v.partition(1, kind="heapsort")
        xp.unravel_index(k, (2, 1))
        xp.ravel_multi_index((k, k), (3, 2))
        xp.ix_(i)
    """,
    TypeError="""
        xp.select([a], [a])
        xp.partition(v, 1.0)
        a.sort(None)
        xp.unravel_index(u, (9, 9))
    """,
    IndexError="a.flat[12]",
)


@pytest.mark.parametrize("source", lines(EXACT))
def test_as_numpy(device, source):
    assert_as_numpy(source, device)


@pytest.mark.parametrize(("source", "error"), REFUSED)
def test_what_numpy_refuses(device, source, error):
    assert_refused(source, error, device)


@pytest.mark.parametrize("kth", [0, -1, (3, 17), range(0, 20, 3)])
@pytest.mark.parametrize("axis", [0, 1])
def test_argpartition_with_ties_and_nan(device, kth, axis):
    values = whole_values((20, 20), "float64")
    values[::3, ::2] = np.nan
    order = na.asnumpy(na.argpartition(values, kth, axis))
    ordered, found = np.sort(values, axis), np.take_along_axis(values, order, axis)
    assert np.array_equal(np.sort(order, axis), np.indices(values.shape)[axis])
    for position in np.atleast_1d(kth) % 20:
        for part, wanted in zip(
            *(np.split(x, [position, position + 1], axis) for x in (found, ordered)), strict=True
        ):
            np.testing.assert_array_equal(np.sort(part, axis), wanted)
