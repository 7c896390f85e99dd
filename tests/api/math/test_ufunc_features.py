"""`where=`, `initial=` and `casting=`, the methods of binary functions, and derived ufuncs."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import assert_matches, both, random_values
from ...statements import assert_as_numpy, assert_refused, lines, refusals

EXACT = """
    xp.divide(a, b, out=xp.zeros_like(a), where=b != 0), xp.negative(a, out=(a,), where=m[0])
    xp.add(a[:, :-1], 1, out=a[:, 1:], where=m[:, 1:]), xp.add(u, 1, b, where=[[1], [0], [1]])
    xp.add(a, 1, out=f, where=m), xp.add(a, 1, out=b, where=False), xp.add(u, 1, where=m)[m]
    xp.logical_not(m[::-1], out=m, where=m), xp.power(i, i, out=i.copy(), where=i >= 0)
    xp.add(i, 0.5, out=i, casting="unsafe"), xp.add(a, 1.5, dtype=int, casting="unsafe")
    xp.clip(a, 0, 1, out=b, where=m), i.clip(1, dtype=float), np.divmod(i, 3)
    xp.cross(t[..., 1:], u[1:])
    np.add(a, 1, out=a, where=m), np.add(i, 0.5, out=i, casting="unsafe")
    a.sum(1, where=m), xp.sum(i, initial=1.5)
    xp.prod(a, 0, initial=2, where=m), e.sum(0, initial=3)
    a.max(1, initial=-9, where=m), xp.min(a, initial=-9), e.max(0, keepdims=True, initial=1)
    xp.any(a > 0, 1, where=m), (a > 0).all(1, where=m), a.sum(0, out=u, where=m[:, :1], initial=1)
    a.mean(1, where=m), xp.mean(i, 0, keepdims=True, where=m), n.sum(where=n == n), h.mean(where=m)
    xp.add.reduce(a), xp.multiply.reduce(t, (0, 2), keepdims=True), xp.add.reduce(m, None)
    xp.maximum.reduce(n, 1), xp.minimum.reduce(i, dtype=float), xp.logical_or.reduce(a, -1)
    xp.subtract.reduce(t, 1), xp.subtract.reduce(a, 1, initial=9, where=m), xp.divide.reduce(k[2:])
    xp.bitwise_or.reduce(i, None), xp.bitwise_and.reduce(i, 1, where=m), xp.logical_xor.reduce(a, 1)
    xp.bitwise_and.reduce(i[:0].astype("uint8")), xp.hypot.reduce(a[:1]), xp.fmax.reduce(n, 1)
    xp.subtract.reduce(a, out=u) is u, xp.subtract.reduce(s), xp.subtract.reduce(e, initial=1)
    xp.add.accumulate(a), xp.maximum.accumulate(v), xp.subtract.accumulate(a, 1, out=b)
    xp.fmin.accumulate(n.ravel()), xp.fmod.accumulate(i + 9)
    xp.subtract.outer(a, v), xp.less.outer(u, [0, 1]), xp.multiply.outer(u[:3], u, out=a)
    xp.add.at(v, k, u); xp.maximum.at(a, (k[:3], [0, 0, 1]), 2)
    np.add.reduce(a, axis=1), np.maximum.accumulate(v), np.add.outer(u, v), np.add.at(v, k, 1)
    np.fmax(n, a), np.radians(a[:0]), np.vecdot(a, b, axis=0), np.matmul(f, f.T, dtype=float)
    xp.matmul(i, i.T, dtype=float), xp.inner(t, a), xp.inner(s, u), xp.vdot(z, z), xp.kron(a, u)
    xp.fmax(w[:, None], w), xp.fmin(w, 1), xp.fmod(w[:, None], w), xp.fmod(i, k), xp.fmax(i, 0)
    xp.fabs(i), xp.exp2(i), xp.exp2(f), xp.float_power(i, 2), xp.heaviside(w, 0.5), xp.divmod(i, 3)
    xp.deg2rad(i), xp.degrees(a, out=b, where=m), xp.radians(h), xp.fix(w)
    xp.isreal(z), xp.iscomplex(z), xp.isreal(a), xp.iscomplexobj(z), xp.isrealobj(a)
"""
REFUSED = refusals(
    ValueError="""
        xp.add(u, 1, out=u, where=m)
        a.max(where=m)
        u.sum(where=m)
        xp.subtract.reduce(a, (0, 1))
        xp.subtract.reduce(e)
        xp.subtract.reduce(a, where=m)
        xp.add.accumulate(a, None)
    """,
    TypeError="""
        xp.add(a, 1, out=a, where=i)
        xp.add(i, 0.5, out=i, where=m)
        xp.add(a, f, casting="no")
        xp.add(a, 1, colour=1)
        xp.matmul(a, a.T, dtype=int)
        xp.less.reduce(a)
        xp.bitwise_or.reduce(a)
        xp.add.accumulate(s)
        xp.deg2rad(z)
        xp.fmax(a, a, dtype=int)
    """,
)


@pytest.mark.parametrize("source", lines(EXACT))
def test_as_numpy(device, source):
    assert_as_numpy(source, device)


@pytest.mark.parametrize(("source", "error"), REFUSED)
def test_what_numpy_refuses(device, source, error):
    assert_refused(source, error, device)


def test_rounded_results(device):
    source = """(
        r.var(1, where=r > -1), xp.std(r, 0, ddof=1, where=r < 9), z.var(where=m),
        r.std(1, mean=r.mean(1, keepdims=True)), xp.logaddexp.reduce(r + 3, 1),
        xp.angle(z), xp.angle(a, deg=True), xp.sinc(u / 8),
    )"""
    assert_as_numpy(source, device, ulps=4)


def test_where_is_one_kernel_and_leaves_zeros_in_a_new_result(device):
    x, mask = na.asarray([1.0, 2.0]), na.asarray([True, False])
    assert na.add(x, 1, where=mask).tolist() == [2, 0]
    launched = na.kernel_stats()["launched"]
    na.add(x, 1, out=x, where=mask)
    assert na.kernel_stats()["launched"] == launched + 1


def test_a_long_reorderable_reduction_takes_few_launches(device):
    ours, theirs = both(random_values(10_001, "int64"))
    launched = na.kernel_stats()["launched"]
    assert_matches(na.bitwise_xor.reduce(ours), np.bitwise_xor.reduce(theirs))
    assert na.kernel_stats()["launched"] - launched < 50
