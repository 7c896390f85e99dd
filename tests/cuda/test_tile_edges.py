"""Every family of kernels, at sizes around its tiles' edges. It is meant for compute-sanitizer."""

import itertools

import numpy as np
import pytest
import scipy.ndimage

import numbarray as na
from numbarray.cuda._kernels import specs
from numbarray.cuda._kernels.distance_specs import DistanceSpec
from numbarray.cuda._kernels.sparse_specs import RowMergeSpec, VectorProductSpec
from numbarray.cuda._kernels.window_specs import WindowSpec
from numbarray.scipy import ndimage, sparse
from numbarray.scipy.spatial.distance import cdist

from ..api.math.test_matmul import check, operands
from ..helpers import arrays, assert_matches, whole_values


def around(*edges):
    return [edge + step for edge in edges for step in (-1, 0, 1)]


def whole(shape, dtype="float32", layout="C", seed=0):
    return arrays(shape, dtype, layout, seed, whole_values)


def elementwise():
    for size, dtype in itertools.product(around(4, 1024, 4096), ["int8", "float32"]):
        for layout in ["C", "offset", "strided"]:
            a, x = whole(size, dtype, layout)
            assert_matches(a + a, x + x)
    for shape in itertools.product([3], around(256)):
        (a, x), (b, y) = whole(shape), whole(shape[1:])
        assert_matches(a * b, x * y)


def tiles():
    for shape in [*itertools.product(around(64), around(128)), (67, 1031), (2051, 37)]:
        for dtype in ["int8", "float32"]:
            a, x = whole(shape, dtype, "F")
            assert_matches(a.compact(), x)
    for columns in around(1024):
        (a, x), (b, y) = whole((65, columns + 6), layout="padded"), whole((65, columns + 6))
        a[...], x[...] = b, y
        assert_matches(a, x)
        assert_matches(na.concat([b, b], 1), np.concatenate([y, y], 1))


def reductions():
    shapes = [(3, n) for n in around(32, 4096)] + [(n, 65) for n in around(256)]
    for shape, axis in itertools.product([*shapes, (70_001, 3), (65_537, 9)], [None, 0, 1]):
        a, x = whole(shape)
        assert_matches(a.sum(axis), x.sum(axis), signs=False)
        assert_matches(a.var(axis), x.var(axis, np.float64), dtype="float32", ulps=8)
        assert_matches(a.argmax(axis), x.argmax(axis))


def rows():
    def centred(x):
        return x - x.max(axis=-1, keepdims=True)

    for length, layout in itertools.product(around(32, 256, 4096, 32768), ["C", "offset"]):
        a, x = whole((5, length), layout=layout)
        assert_matches(na.fuse(centred)(a), centred(x))


def gathers_and_scatters():
    for count, width in itertools.product(around(512, 2048), [1, 4]):
        (a, x), (b, y) = whole((300, width)), whole((count, width), seed=1)
        indices = np.random.default_rng(0).integers(-300, 300, count)
        assert_matches(a[indices], x[indices])
        a[indices], x[indices] = b, y
        na.add.at(a, indices, b)
        np.add.at(x, indices, y)
        assert_matches(a, x, signs=False)
    for size in [4, 8]:  # Atomics on bytes need the words around them, as the pool's blocks give.
        a, x = whole(size, "int8")
        na.add.at(a, [0, 2, -1, -1], 1)
        np.add.at(x, [0, 2, -1, -1], 1)
        assert_matches(a, x)


def scans():
    for size in around(4096, 8192, 33 * 4096):
        a, x = whole(size)
        assert_matches(na.cumsum(a), np.cumsum(x), signs=False)
        assert_matches(na.flatnonzero(a), np.flatnonzero(x))
    for shape, axis in itertools.product(zip(around(16), around(1088), strict=True), [0, 1]):
        a, x = whole(shape)
        assert_matches(na.cumsum(a, axis), np.cumsum(x, axis), signs=False)
    for size, dtype in zip(around(1 << 22), ["float64", "int64", "float64"], strict=True):
        a, x = whole(size + 1, dtype)
        assert_matches(na.cumsum(a), np.cumsum(x), signs=False)
        assert_matches(na.cumsum(a[:0:-1]), np.cumsum(x[:0:-1]), signs=False)
    a, x = whole((4100, 1025), "float64")
    assert_matches(na.cumsum(a, 1), np.cumsum(x, 1), signs=False)


def sorts():
    for length in around(256, 4096, 8192):
        a, x = whole((2, length), "int16")
        assert_matches(na.sort(a), np.sort(x))
        assert_matches(na.argsort(a), np.argsort(x, kind="stable"))
        assert_matches(na.searchsorted(na.sort(a[0]), a[1]), np.searchsorted(np.sort(x[0]), x[1]))


def selections():
    for length in around(1024, 2048, 8192):
        a, x = whole((3, length), "int16")
        assert_matches(na.median(a, 1), np.median(x, 1), signs=False)
        assert_matches(na.top_k(a, 300, mode="smallest")[0], np.sort(x)[:, :300])
        assert_matches(na.sort(na.partition(a, 300)[:, :300]), np.sort(x)[:, :300])


def batches():
    for count, n in [
        *itertools.product(around(576), [3]),
        *itertools.product([99], around(32, 78)),
    ]:
        x = whole((count, n, n), "float64")[1] + 5 * n * np.eye(n)
        assert_matches(na.linalg.inv(na.array(x)), np.linalg.inv(x), atol=1e-15, signs=False)


def small_products():
    for side in around(4, 16):
        check(*operands((2000, side, side), (2000, side, side)))


def thin_products():
    for rows, depth, columns in zip(
        around(4, 8, 15), around(512, 640, 1024), around(256, 288, 384), strict=True
    ):
        for layouts in ["CC", "FF"]:
            check(*operands((rows, 8 * depth), (8 * depth, columns), "float32", layouts))
            check(*operands((9 * columns, depth), (depth, rows), "float32", layouts))


def products_of(tier, *dtypes):
    def products():
        for dtype, (rows, depth) in itertools.product(dtypes, [(63, 65), (128, 64), (129, 63)]):
            check(*operands((rows, depth), (depth, 256 - rows), dtype), tier)

    products.__name__ = f"products_of_tier_{tier}"
    return products


def random_numbers():
    for size in around(4, 2048):
        drawn, expected = (
            na.random.default_rng(0).random(size, na.float32, device=name) for name in (None, "cpu")
        )
        assert_matches(drawn, na.asnumpy(expected))


def windows():
    for shape in [*zip(around(4, 96), around(128, 1024), strict=True), (4095,), (5, 33, 34)]:
        a, x = whole(shape)
        assert_matches(
            ndimage.gaussian_filter(a, 2), scipy.ndimage.gaussian_filter(x, 2), signs=False
        )
        assert_matches(ndimage.median_filter(a, 3), scipy.ndimage.median_filter(x, 3), signs=False)


def images():
    for shape in zip(around(16), around(256), strict=True):
        a, x = whole(shape, "float64")
        assert_matches(ndimage.label(a > 0)[0], scipy.ndimage.label(x > 0)[0])
        found, expected = (
            nd.zoom(y, 1.3, mode="grid-wrap") for nd, y in ((ndimage, a), (scipy.ndimage, x))
        )
        assert_matches(found, expected, atol=1e-12, signs=False)


def sparse_products():
    for size in around(32, 1024):
        _, x = whole((size, size), "float64")
        x[1:] *= np.random.default_rng(0).random((size - 1, size)) < 3 / size
        matrix = sparse.csr_array(na.array(x))
        assert_matches(matrix @ na.array(x[0]), x @ x[0], signs=False)
        assert_matches(matrix @ na.array(x[:, :5]), x @ x[:, :5], signs=False)
        assert_matches((matrix[1:] @ matrix).toarray(), x[1:] @ x, signs=False)


def distances():
    for m, n, depth in zip(around(64), around(128), around(16), strict=True):
        (a, x), (b, y) = whole((m, depth), "float64"), whole((n, depth), "float64", seed=1)
        assert_matches(cdist(a, b, "cityblock"), abs(x[:, None] - y).sum(-1))


FAMILIES = {
    elementwise: [specs.ElementwiseSpec],
    random_numbers: [specs.ElementwiseSpec],
    tiles: [specs.TiledSpec],
    reductions: [specs.ReduceSpec],
    rows: [specs.RowSpec],
    gathers_and_scatters: [specs.IndexSpec, specs.DuplicateSpec],
    scans: [specs.ScanSpec, specs.LineScanSpec, specs.NonzeroSpec],
    sorts: [specs.RankSpec, specs.DigitCountSpec, specs.DigitSortSpec, specs.SearchSpec],
    selections: [
        specs.SelectCountSpec,
        specs.SelectDigitSpec,
        specs.SideCountSpec,
        specs.PartitionSpec,
    ],
    batches: [specs.BatchSpec],
    windows: [WindowSpec],
    images: [specs.BatchSpec],
    sparse_products: [VectorProductSpec, RowMergeSpec],
    distances: [DistanceSpec],
    small_products: [specs.SmallMatmulSpec],
    thin_products: [specs.ThinMatmulSpec],
    products_of(3, "float32"): [specs.MatmulSpec],
    products_of(2, "float16", "float64"): [specs.AmpereMatmulSpec],
    products_of(1, "float16", "float32"): [specs.HopperMatmulSpec],
}


def test_no_family_is_left_out():
    pytest.importorskip("numba_cuda")
    from numbarray.cuda._kernels.compiler import BUILDERS

    assert set(itertools.chain(*FAMILIES.values())) == set(BUILDERS)


@pytest.mark.gpu
@pytest.mark.parametrize("run", FAMILIES)
def test_edges(device, run):
    where = na.empty(0).device
    gpu = where._backend.gpus[where.index]
    needs = {specs.AmpereMatmulSpec: range(8, 100), specs.HopperMatmulSpec: [9]}
    if any(gpu.capability[0] not in needs[family] for family in FAMILIES[run] if family in needs):
        pytest.skip("this card lacks these tensor cores")
    run()
    assert set(FAMILIES[run]) <= {type(spec) for spec, _ in gpu._functions}
