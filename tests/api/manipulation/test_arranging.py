"""Joining, splitting, rearranging and padding; diagonals, triangles and grids."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import LAYOUTS, arrays, assert_matches
from ...statements import assert_as_numpy, assert_refused, lines, refusals, run

EXACT = """
    xp.concatenate([a, b, a[:0]]), xp.concat((a, i), axis=-1), xp.concatenate((t, s, v), None)
    xp.concatenate(t), xp.concatenate([u, [1, 2]]), xp.concatenate([a, b], dtype="float32")
    xp.concatenate([b[:, 2:], b[:, :2]], 1, out=a) is a
    xp.concatenate([a.T, b.T]).strides, xp.concatenate([a.T, b.T.copy()]).strides
    xp.stack([a, b]), xp.stack((a, b), -1), xp.stack([s, 1.0]), xp.stack([u] * 3, out=a)
    xp.hstack([v, s, 3]), xp.hstack([a, b]), xp.vstack([u, a]), xp.vstack([s, s])
    xp.dstack([a, b]), xp.dstack([u, u]), xp.column_stack([k[:3], a]), xp.column_stack([v, v])
    xp.concatenate((f, 1), None), xp.append(f, 1)
    xp.append(a, 1), xp.append(a, [[1, 2, 3, 4]], 0), xp.append([], v)
    xp.block([[a, b], [u, u]]), xp.block([v, 1, s]), xp.block([[[u]], [[u]]]), xp.block(a)
    xp.split(a, 2, 1), xp.split(v, [2, 1, -1, 9]), xp.split(v, k), xp.array_split(v, 3)
    xp.hsplit(u, 2), xp.hsplit(t, [1]), xp.vsplit(a, 3), xp.dsplit(t, 2), xp.array_split(u, 6)
    xp.unstack(t, axis=1), xp.unstack(e)
    xp.split(a, 2, 1)[1][...] = 0; xp.unstack(b)[1][...] = 0
    xp.roll(a, 5), xp.roll(a, -1, 0), xp.roll(t, (1, 2), (0, -1)), xp.roll(t, 1, (1, 2))
    xp.roll(a, (1, 2), 1), xp.roll(e, 1, 0), xp.roll(s, 1), xp.roll(a.T, 4, 0)
    xp.tile(v, 2), xp.tile(a, (2, 1, 3)), xp.tile(t.T, 2), xp.tile(s, (2, 2)), xp.tile(a, (0, 1))
    xp.resize(a, (2, 3)), xp.resize(u, (3, 3)), xp.resize(e, 2), xp.resize(u, 0)
    xp.delete(a, 1, 0), xp.delete(a, [0, -1]), xp.delete(a, slice(0, 4, 2), 1), xp.delete(u, m[0])
    xp.delete(v, k), xp.delete(v, (1, 2)), xp.delete(v, [])
    xp.insert(a, 0, 1, axis=1), xp.insert(a, 1, [7, 8, 9], 1), xp.insert(a, [1], [7, 8, 9], 1)
    xp.insert(v, k, u), xp.insert(v, [-1, 7, 0], 9), xp.insert(v, 2, u), xp.insert(a, 3, u, 0)
    xp.insert(v, slice(1, 5, 2), [8, 9]), xp.insert(v, [], [])
    xp.swapaxes(t, 0, -1), t.swapaxes(1, 1), xp.moveaxis(t, source=0, destination=2)
    xp.fliplr(t), xp.flipud(v), [xp.rot90(t, turns, (2, 0)) for turns in range(-1, 4)]
    [(xp.ravel(x, order), x.flatten(order)) for order in "CFAK" for x in (t.T, t[::-1, 1], s)]
    a.ravel()[0] = 9; b.T.ravel()[0] = 9; v[::2].ravel()[0] = 9; u.flatten()[0] = 9
    xp.atleast_1d(s), xp.atleast_2d(s, v, t), xp.atleast_3d(s, v, a, t)
    xp.shape(a), xp.ndim(t), xp.size(t), xp.size(t, -1), xp.shape([v, v]), xp.ndim(3)
    xp.shape([[1, 2]]), xp.may_share_memory(v[::2], v[1::2]), xp.may_share_memory(a, b)
    xp.copyto(a, u, where=m); xp.copyto(b, 3); xp.copyto(i, 2.5, "unsafe", where=m[0])
    [xp.diagonal(t, d, 2, 1) for d in (-5, -1, 0, 2)], a.diagonal().flags.writeable
    xp.trace(a), xp.trace(t, 1, 1, 2), a.trace(9), m.trace(), xp.trace(f, dtype="float64")
    xp.diag(u), xp.diag(u, -2), xp.diag(a, 1), xp.diagflat(a[:2, :2], 1), xp.diag(u[:0])
    [(xp.tril(t, d), xp.triu(t, d)) for d in (-9, -1, 0, 2, 9)], xp.tril(u), xp.triu(m), xp.tril(e)
    xp.tri(3), xp.tri(2, 4, 1, bool), xp.identity(2, int), xp.eye(N=2, M=3, k=1, order="F")
    xp.fill_diagonal(a, 9); xp.fill_diagonal(b.T, [1, 2]); xp.fill_diagonal(t[:, :2, :2], u)
    xp.meshgrid(u, k, v), xp.meshgrid(u, a, indexing="ij"), xp.meshgrid(u, v, sparse=True)
    xp.meshgrid(), xp.meshgrid(u)[0].flags.writeable
    xp.indices((2, 3)), xp.indices((2, 3), float, sparse=True)
    xp.mgrid[:3], xp.mgrid[0:2, 1:7:2], xp.mgrid[0:1:3j, 0:2], xp.ogrid[0:2, 0:1:0.5]
    xp.r_[u, 0, 1:3], xp.r_[f[0], 1.5], xp.r_[a, b], xp.c_[u, k], xp.c_[a, a[:, 0]]
    xp.arange(start=1, stop=4), xp.arange(stop=3), xp.array([1, 2], ndmin=3)
    xp.linspace(start=0, stop=1, num=5, retstep=True), xp.linspace(0, 1, 4, False, True)
    xp.linspace(u, 9, 5, retstep=True), xp.linspace(a, b, 3, axis=-1), xp.linspace(s, 3.5, 3)
    xp.linspace([0, 1, 2, 3], u, 3), xp.linspace(np.array(1), s, 4)
    xp.sum(a=a), xp.tile(A=u, reps=2), xp.dot(a=a, b=u), xp.flip(m=v), xp.asarray(a=u)
    xp.asfortranarray(a).strides, xp.asanyarray(a) is a
    xp.pad(a, 1), xp.pad(a, ((0, 1), (2, 0)), constant_values=((1, 2), (3, 4))), xp.pad(e, 1)
    xp.pad(a, ((0, 0), (1, 2)) if xp is np else {-1: (1, 2)})  # NumPy 2.2 takes no dict.
    xp.pad(s, 1), xp.pad(a.T, [1]).strides, xp.pad(u, 2, "empty")[2:-2]
    xp.pad(i, (2, 4), "linear_ramp", end_values=(5, -3)), xp.pad(a, 2, "linear_ramp")
    xp.pad(a, 2, "maximum", stat_length=(1, 2)), xp.pad(i, 1, "mean"), xp.pad(a, 1, "minimum")
    xp.pad(a, (1, 2), "median", stat_length=((9,), (3,))), xp.pad(a[:1], 2, "reflect")
    [xp.pad(a, ((1, 8), (13, 2)), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
    [xp.pad(a, (9, 2), mode, reflect_type="odd") for mode in ("reflect", "symmetric")]
"""
REFUSED = refusals(
    ValueError="""
        xp.concatenate([])
        xp.concatenate([s, s])
        xp.concatenate([a, u])
        xp.concatenate([a, a.T])
        xp.concatenate([u, u], out=v)
        xp.stack([u, v])
        xp.block([[u], u])
        xp.split(v, 2)
        xp.array_split(v, 0)
        xp.vsplit(u, 2)
        xp.roll(t, (1, 2), (0, 1, 2))
        xp.tile(a, -1)
        xp.diag(t)
        xp.trace(v)
        xp.diagonal(a, 0, 1, 1)
        xp.diag(a)[0] = 1
        xp.fill_diagonal(t, 0)
        xp.meshgrid(u, indexing="yx")
        xp.pad(a, -1)
        xp.pad(a, (1, 2, 3))
        xp.pad(a, 1, "mirror")
        xp.pad(a, 1, "edge", constant_values=1)
        xp.pad(e, 1, "wrap")
    """,
    TypeError="""
        xp.concatenate([a, i], dtype=int)
        xp.concatenate([u[:2], u[2:]], out=u, dtype=float)
        xp.vstack(row for row in a)
        xp.block((u, u))
        xp.copyto(i, a)
        xp.pad(a, 1.5)
        xp.arange()
    """,
    IndexError="""
        xp.delete(v, 7)
        xp.insert(v, 8, 0)
    """,
    AxisError="""
        xp.stack([a, b], 3)
        xp.roll(a, 1, 2)
        xp.swapaxes(a, 0, 2)
    """,
)


@pytest.mark.parametrize("source", lines(EXACT))
def test_as_numpy(device, source):
    assert_as_numpy(source, device)


@pytest.mark.parametrize(("source", "error"), REFUSED)
def test_what_numpy_refuses(device, source, error):
    assert_refused(source, error, device)


def test_logarithmic_ranges(device):
    source = (
        "xp.logspace(0, 2, 5, base=2), xp.geomspace(-1, -1000, 4), xp.geomspace(1, 8, 3, False)"
    )
    assert_as_numpy(source, device, ulps=4)


def test_joining_into_an_input(device):
    x = na.arange(4.0)
    assert na.concatenate([x[2:], x[:2]], out=x).tolist() == [2, 3, 0, 1]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("shape", "dtype"), [((40, 64), "int16"), ((67, 1031), "float32")])
def test_joining_pieces_of_one_layout(device, layout, shape, dtype):
    ours, theirs = zip(*(arrays(shape, dtype, layout, seed) for seed in range(3)), strict=True)
    for axis in range(2):
        assert_matches(na.concat(ours, axis), np.concatenate(theirs, axis))
    assert_matches(na.stack(ours, -1), np.stack(theirs, -1))


@pytest.mark.simulate
def test_joining_a_pair(device):
    (a, x), (b, y) = arrays((5, 7)), arrays((5, 7), seed=1)
    assert_matches(na.concat([a, b, a], 1), np.concatenate([x, y, x], 1))


def test_many_dimensions(device):
    assert na.tile(na.ones((2,) + (1,) * 31), 3).shape == (2, *[1] * 30, 3)


def test_joining_across_devices_is_refused(device):
    with pytest.raises(ValueError, match="to_device"):
        run(na, "xp.concatenate([u, xp.ones(2)])", device)
