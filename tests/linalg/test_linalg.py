"""`linalg` agrees with NumPy's."""

import math
import warnings

import numpy as np
import pytest

import numbarray as na
from numbarray._ops import factorizing

from ..helpers import arrays, assert_matches, both, fetch, random_values, whole_values
from ..hosting import allowing_fallback, on_device, place  # noqa: F401 (a fixture)

pytestmark = pytest.mark.usefixtures("device")

SQUARE = random_values((2, 3, 3), "float64")
OPERANDS = {
    "square": SQUARE,
    "definite": SQUARE @ SQUARE.mT + np.eye(3),
    "tall": random_values((5, 3), "float32"),
    "vector": random_values(3, "float64"),
    "long": random_values(5, "float32"),
    "block": random_values((2, 3, 6), "float64"),
    "whole": np.array([[2, 1], [1, 1]]),
}


def evaluate(xp, call):
    return eval(f"xp.linalg.{call}", {"xp": xp, **{k: xp.array(v) for k, v in OPERANDS.items()}})


@pytest.mark.parametrize(
    "call",
    [
        *("cholesky(definite, upper=True)", "cond(square)", "det(whole)", "eigh(definite, 'U')"),
        *("eigvalsh(definite)", "inv(square.mT)", "lstsq(tall, long)", "matrix_rank(square)"),
        *("matrix_rank(vector)", "matrix_rank(square, rtol=xp.asarray([0.0, 2.0]))", "pinv(tall)"),
        *("pinv(tall, rtol=0.5)", "qr(tall)", "qr(tall, 'r')", "slogdet(square)", "svd(square)"),
        *("solve(square, vector)", "solve(whole, [1, 2])", "svd(tall, compute_uv=False)"),
        *("svdvals(tall[::-1])", "tensorinv(block)", "tensorsolve(block, square[..., 0])"),
        "matrix_power(whole, -1)",
    ],
)
def test_factorizations_are_numpys(place, call):  # noqa: F811
    with warnings.catch_warnings(), allowing_fallback() as names:
        warnings.simplefilter("ignore", na.HostFallbackWarning)
        actual, expected = evaluate(na, call), evaluate(np, call)
    assert not names or place.type not in ("cpu", "cuda")
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    assert type(actual) is type(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.device == place
        if call.startswith(("eigh", "svd(")):  # The sign of each vector is arbitrary.
            ours, theirs = abs(ours), abs(theirs)
        precision = np.finfo(np.result_type(theirs, 0.0)).eps
        assert_matches(ours, theirs, ulps=64, atol=64 * precision, signs=False)


@pytest.mark.parametrize("matrix", [[[2, 1], [1, 2]], [[0, -1], [1, 0]]])
def test_eigenvalues_are_always_complex(matrix):
    x, host = both(np.array(matrix, np.float32))
    (values, vectors), expected = na.linalg.eig(x), np.sort(np.linalg.eigvals(host))
    assert_matches(x @ vectors - vectors * values, np.zeros((2, 2), "F"), atol=1e-6, signs=False)
    assert_matches(na.sort(na.linalg.eigvals(x)), expected, dtype="F", atol=1e-6, signs=False)


def test_numpy_gets_the_memory_of_a_cpu_array_and_keeps_that_of_a_large_result(monkeypatch):
    x, seen = na.eye(123, device="cpu").T, []
    monkeypatch.setattr(np.linalg, "inv", lambda a: seen.extend([a, a + 1]) or seen[1])
    result = na.linalg.inv(x)
    factorizing.route.cache_clear()  # It holds the patch.
    assert np.shares_memory(seen[0], na.asnumpy(x))
    assert np.shares_memory(seen[1], na.asnumpy(result))


@pytest.mark.parametrize("ord", [None, 0, 1, 2, 3, -1, 0.5, math.inf, -math.inf])
def test_vector_norms(ord):
    x, host = arrays((4, 5, 6), "float64", "rolled")
    with on_device():
        assert_matches(na.linalg.norm(x, ord, 1), np.linalg.norm(host, ord, 1), ulps=8)
        for axis in (None, (0, 2), ()):
            options = {"axis": axis, "keepdims": True, "ord": 2 if ord is None else ord}
            expected = np.linalg.vector_norm(host, **options)
            assert_matches(na.linalg.vector_norm(x, **options), expected, ulps=8)


@pytest.mark.parametrize("ord", ["fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf])
def test_matrix_norms(device, ord):
    x, host = arrays((4, 5, 6), "float64")
    ulps = 4 if device == "cpu" or ord not in ("nuc", 2, -2) else 32  # The method is not LAPACK's.
    with on_device():
        expected = np.linalg.matrix_norm(host, ord=ord)
        assert_matches(na.linalg.matrix_norm(x, ord=ord), expected, ulps=ulps)
        expected = np.linalg.norm(host, ord, (2, 0), True)
        assert_matches(na.linalg.norm(x, ord, (2, 0), True), expected, ulps=ulps)


@pytest.mark.parametrize("dtype", ["int8", "float16", "bfloat16", "complex64"])
def test_norms_are_real_floats_and_small_dtypes_do_not_overflow(dtype):
    x = na.full(100, 72 + 96j if dtype == "complex64" else 120, dtype)
    result = {"int8": "float64", "complex64": "float32"}.get(dtype, dtype)
    assert_matches(na.linalg.norm(x), 1200, dtype=result)


def test_norms_of_nothing_and_of_a_scalar():
    for ord in (None, 1, math.inf):
        assert_matches(na.linalg.norm(na.zeros((0, 2)), ord, 0), np.zeros(2))
        assert_matches(na.linalg.norm(na.zeros((0, 0)), ord), 0.0)
    assert_matches(na.linalg.norm(-3.0), 3.0)


def test_the_2_norm_stores_no_squares(memory):
    x = na.ones((1000, 1000), na.float32).T
    memory.reset_peak_memory_stats()
    before = memory.memory_allocated()
    assert_matches(na.linalg.norm(x), np.float32(1000))
    assert memory.max_memory_allocated() - before < x.nbytes // 8


@pytest.mark.parametrize(
    ("call", "shapes"),
    [
        ("cross(a, b)", [(4, 1, 3), (2, 3)]),
        ("cross(a, b, axis=-2)", [(3, 2), (5, 3, 1)]),
        ("cross(a, b)", [(3,), (3,)]),
        ("outer(a, b)", [(2,), (3,)]),
        ("diagonal(a, offset=1)", [(2, 3, 4)]),
        ("trace(a, offset=-1)", [(2, 3, 4)]),
        *((f"matrix_power(a, {n})", [(2, 3, 3)]) for n in (0, 1, 2, 5, 6)),
        ("matrix_power(a, 0)", [(0, 0)]),
        ("multi_dot([a, b])", [(3,), (3,)]),
        ("multi_dot([a, b, c])", [(9, 2), (2, 9), (9, 3)]),
        ("multi_dot([a, b, b.T, c])", [(3,), (3, 5), (3,)]),
        ("multi_dot([a, b, b.T, c])", [(2, 3), (3, 5), (3,)]),
    ],
)
def test_products_run_on_our_kernels(call, shapes):
    def run(xp):
        values = [xp.array(whole_values(s, "float64", seed)) for seed, s in enumerate(shapes)]
        return eval(f"xp.linalg.{call}", {"xp": xp, **dict(zip("abc", values, strict=False))})

    with on_device():
        assert_matches(run(na), run(np), signs=False)


def test_multi_dot_never_forms_a_needlessly_large_product():
    tall = na.broadcast_to(na.ones(1), (10**6, 1))
    out = na.empty((10**6, 1))
    assert na.linalg.multi_dot([tall, tall.T, tall], out=out) is out
    assert np.all(fetch(out, (10**6, 1), na.float64) == 10**6)


@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
@pytest.mark.parametrize(
    "call",
    [
        *("inv(tall)", "inv(whole * 0)", "cholesky(-definite)", "inv(xp.ones((1, 1), 'float16'))"),
        *("matrix_power(tall, 2)", "matrix_power(square, 1.5)", "multi_dot([whole])"),
        *("multi_dot([whole, square, whole])", "multi_dot([whole, whole, tall])"),
        *("cross(long, long)", "outer(whole, vector)", "norm(square, 1)", "norm(vector, 'fro')"),
        *("norm(whole, 3)", "norm(whole, axis=(0, 0))", "norm(whole, axis=2)", "trace(vector)"),
        "matrix_norm(vector)",
    ],
)
@pytest.mark.host_fallback
def test_errors_are_numpys(call):
    with pytest.raises((ValueError, TypeError)) as expected:
        evaluate(np, call)
    with pytest.raises(expected.type):
        evaluate(na, call)


def test_nothing_of_numpys_module_is_missing():
    assert set(np.linalg.__all__) == set(na.linalg.__all__)
