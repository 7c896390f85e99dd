"""`cdist` against SciPy's."""

import numpy as np
import pytest
from scipy.spatial import distance

import numbarray as na
from numbarray.scipy.spatial.distance import cdist

from ..helpers import LAYOUTS, arrays, both, counted, random_values, whole_values
from .dense_helpers import assert_close, assert_replays

METRICS = [
    *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski", "cosine", "correlation"),
    *("hamming", "jaccard", "canberra", "braycurtis"),
]


def check(a, b, *arguments, **options):
    assert_close(
        cdist(a, b, *arguments, **options), distance.cdist(a, b, *arguments, **options), 16
    )


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_each_metric(device, metric, is_weighted):
    values = whole_values if metric in ("hamming", "jaccard", "canberra") else random_values
    a, b = values((13, 19), "float64"), values((21, 19), "float64", seed=1)
    options = {"w": np.arange(19.0) % 4} if is_weighted else {}
    check(a, b, metric, **options | ({"p": 2.5} if metric == "minkowski" else {}))


def test_exponents_variances_and_aliases(device):
    a, b = random_values((5, 7), "float64"), random_values((6, 7), "float64", seed=1)
    for p in (0.5, 1, 2, 3, np.inf):
        check(a, b, "pnorm", p=p)
    check(a, b, "seuclidean")
    check(a, b, "se", V=np.arange(1, 8.0))
    for name in ("eu", "SQEuclid", "cb", "cheb", "cos", "co", "matching", "m"):
        check(a, b, name)


@pytest.mark.parametrize(
    "shape",
    [(1, 1, 1), (3, 7, 2), (4, 8, 4), (63, 65, 5), (64, 128, 16), (261, 2050, 17), (9, 70, 5000)],
)
def test_sizes_around_tiles(device, shape):
    m, n, d = shape
    check(whole_values((m, d), "float64"), whole_values((n, d), "float64", seed=1))


@pytest.mark.simulate
@pytest.mark.parametrize(("shape", "metric"), [((66, 3, 3), "euclidean"), ((2, 67, 18), "cheb")])
def test_across_blocks_and_slices(device, shape, metric):
    m, n, d = shape
    a, b = random_values((m, d), "float64"), random_values((d, n), "float64", seed=1).T
    check(a, b, metric, **({"w": np.arange(d) % 3} if metric == "cheb" else {}))


@pytest.mark.parametrize("columns", [2504, 2501])
def test_a_result_too_large_for_the_cache(device, threads, columns):
    a, b = random_values((2600, 2), "float64"), random_values((columns, 2), "float64", seed=1)
    expected = distance.cdist(a, b)
    for count in (1, 3):
        threads(count)
        assert abs(na.asnumpy(cdist(a, b)) - expected).max() < 1e-14


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides_in_one_launch(device, layout):
    (a, host_a), (b, host_b) = (arrays((n, 5), "float64", layout, n) for n in (9, 11))
    result, launches = counted(cdist, a, b)
    assert_close(result, distance.cdist(host_a, host_b), 4)
    assert launches == 1


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_the_result_is_float64(device, dtype):
    check(whole_values((4, 6), dtype), whole_values((3, 6), dtype, seed=1))


def test_points_far_from_the_origin_or_close_together(device):
    near = random_values((20, 64), "float64")
    for points in (near + 1e9, near * 1e-9 + 1):
        np.testing.assert_allclose(
            na.asnumpy(cdist(points, points)), distance.cdist(points, points), 1e-14, atol=0
        )
    angle = 1e-10
    assert cdist([[1, 0]], [[1, angle]], "cosine").item() == pytest.approx(angle**2 / 2, abs=0)


@pytest.mark.parametrize("metric", METRICS)
def test_nothing_zeros_and_nan(device, metric):
    for m, n, d in [(0, 3, 2), (3, 0, 2), (2, 3, 0)]:
        assert cdist(np.ones((m, d)), np.ones((n, d)), metric).shape == (m, n)
    points = np.array([[0, 0, 0], [1, np.nan, 3], [np.inf, 1, 2], [1, 2, 4]])
    check(points, points[[0, 3]], metric)


def test_no_coordinates(device):
    for metric in ("euclidean", "hamming", "cosine"):
        check(np.ones((2, 0)), np.ones((3, 0)), metric)


def test_out_even_if_it_is_an_input(device):
    (a, host), out = both(random_values((9, 9), "float64")), na.empty((9, 9))
    assert cdist(a, a, "hamming", out=out) is out
    assert_close(out, distance.cdist(host, host, "hamming"))
    assert cdist(a, a, out=a) is a
    assert_close(a, distance.cdist(host, host))


def test_bad_input(device):
    a = na.ones((2, 3))
    for b, options in [
        (na.ones(3), {}),
        (na.ones((2, 4)), {}),
        (a * 1j, {}),
        (a, {"metric": "nearness"}),
        (a, {"w": [1, 2]}),
        (a, {"w": [1, -1, 1]}),
        (a, {"metric": "seuclidean", "V": [1]}),
        (a, {"out": na.empty((2, 3))}),
        (a, {"out": na.empty((2, 2), "float32")}),
        (a, {"out": na.empty((2, 2)).T}),
    ]:
        with pytest.raises(ValueError):
            cdist(a, b, **options)
    for options in ({"p": 3}, {"metric": 3}):
        with pytest.raises(TypeError):
            cdist(a, a, **options)


@pytest.mark.host_fallback
def test_scipy_has_the_other_metrics(device):
    a = whole_values((4, 9), "bool")
    with pytest.warns(na.HostFallbackWarning):
        assert_close(cdist(na.asarray(a), na.asarray(a), "yule"), distance.cdist(a, a, "yule"))


def test_replay(device):
    calls = [(random_values((9, 4), "float64", seed), np.arange(4.0) + seed) for seed in (1, 2)]
    assert_replays(lambda a, w: cdist(a, a + 1, w=w) + cdist(a, -a, "correlation"), *calls)


@pytest.mark.gpu
def test_over_two_billion_distances(device, large):
    points = na.arange(47_000.0)[:, None]
    assert na.array_equal(cdist(points, points)[-2:], abs(points[-2:] - points.T))
