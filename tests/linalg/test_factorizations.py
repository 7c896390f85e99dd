"""Each route to a factorization gives small residuals, and fails as NumPy does."""

import contextlib

import numpy as np
import pytest

import numbarray as na

from ..helpers import arrays, both, counted, random_values

pytestmark = pytest.mark.usefixtures("device")

EPSILON = np.finfo(float).eps
# A thread or a warp for each matrix, and the libraries. The simulator takes only small ones.
BATCHES = [((600,), 3), ((600,), 6), ((70,), 1), ((7, 10), 7), ((70,), 32), ((70,), 90), ((), 300)]


def conditioned(batch, m, n, dtype="float64", condition=1e12, seed=0):
    u, _, vh = np.linalg.svd(random_values((*batch, m, n), dtype, seed), full_matrices=False)
    return ((u * np.geomspace(1, 1 / condition, min(m, n))) @ vh).astype(dtype)


def definite(batch, n, dtype="float64", condition=1e6):
    root = conditioned(batch, n, n, dtype, condition)
    return root @ adjoint(root)


def adjoint(x):
    return x.conj().mT


def size(x):
    return np.linalg.norm(x, axis=(-2, -1))


def skew(q):
    return size(adjoint(q) @ q - np.eye(q.shape[-1]))


def rebuilt(u, s, vh):
    return (u[..., : s.shape[-1]] * s[..., None, :]) @ vh[..., : s.shape[-1], :]


def check(name, operands, residuals, **options):
    """`residuals` takes the results, and gives errors that are relative to the operands' size."""
    given = [na.array(x) for x in operands]
    results = [getattr(xp.linalg, name)(*x, **options) for xp, x in ((na, given), (np, operands))]
    ours, theirs = (x if isinstance(x, tuple) else (x,) for x in results)
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
    errors = zip(residuals(*map(na.asnumpy, ours)), residuals(*theirs), strict=True)
    for error, lapacks in errors:
        assert error.max() <= 10 * max(lapacks.max(), np.finfo(operands[0].dtype).eps)
    for x, original in zip(given, operands, strict=True):
        assert np.array_equal(na.asnumpy(x), original)


def check_elimination(batch, n, dtype):
    a, b = conditioned(batch, n, n, dtype), random_values((*batch, n, 2), dtype)
    check("solve", (a, b), lambda x: [size(a @ x - b) / size(a) / size(x)])
    check("inv", (a,), lambda x: [size(a @ x - np.eye(n)) / size(a) / size(x)])
    s = definite(batch, n, dtype)
    check("cholesky", (s,), lambda x: [size(x @ adjoint(x) - s), size(np.triu(x, 1))])
    check("cholesky", (s,), lambda x: [size(adjoint(x) @ x - s), size(np.tril(x, -1))], upper=True)
    x, host = both(conditioned(batch, n, n, dtype, 10))
    np.testing.assert_allclose(na.asnumpy(na.linalg.det(x)), np.linalg.det(host), 1e-11)
    for ours, theirs in zip(na.linalg.slogdet(x), np.linalg.slogdet(host), strict=True):
        np.testing.assert_allclose(na.asnumpy(ours), theirs, 1e-11, 1e-14)


def check_spectra(batch, n, dtype):
    s = definite(batch, n, dtype) - np.eye(n) / 2
    values = np.linalg.eigvalsh(s)

    def residuals(w, v):
        return size(s @ v - v * w[..., None, :]), skew(v), abs(w - values) / n

    check("eigh", (np.tril(s),), residuals)
    check("eigh", (np.triu(s),), residuals, UPLO="U")
    check("eigvalsh", (s,), lambda w: [abs(w - values) / n])


def check_rectangles(batch, m, n, dtype):
    a = conditioned(batch, m, n, dtype)
    values = np.linalg.svdvals(a)

    def residuals(u, s, vh):
        return size(rebuilt(u, s, vh) - a), skew(u), skew(adjoint(vh)), abs(s - values) / n

    for is_whole in (False, True):
        check("svd", (a,), residuals, full_matrices=is_whole)
        mode = "complete" if is_whole else "reduced"
        check("qr", (a,), lambda q, r: [size(q @ r - a), skew(q), size(np.tril(r, -1))], mode=mode)
    check("svdvals", (a,), lambda s: [abs(s - values) / n])
    check("qr", (a,), lambda r: [size(adjoint(r) @ r - adjoint(a) @ a)], mode="r")


@pytest.mark.parametrize(("batch", "n"), BATCHES)
def test_elimination(batch, n):
    check_elimination(batch, n, "float64")


@pytest.mark.parametrize(("batch", "n"), BATCHES)
def test_eigh(batch, n):
    check_spectra(batch, n, "float64")


@pytest.mark.parametrize(
    ("batch", "m", "n"),
    [((600,), 3, 3), ((70,), 8, 5), ((70,), 2, 7), ((70,), 32, 32), ((), 200, 70), ((), 70, 200)],
)
def test_svd_and_qr(batch, m, n):
    check_rectangles(batch, m, n, "float64")


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_other_dtypes(dtype):
    a = conditioned((70,), 5, 5, dtype, 1e4)
    check("inv", (a,), lambda x: [size(a @ x - np.eye(5)) / size(a) / size(x)])
    if dtype == "complex128":
        check_elimination((70,), 5, dtype)
    check_spectra((70,), 5, dtype)
    check_rectangles((70,), 6, 4, dtype)


@pytest.mark.simulate
@pytest.mark.parametrize(("batch", "n", "dtype"), [((2,), 3, "float64"), ((), 33, "complex128")])
def test_few_matrices(batch, n, dtype):
    check_elimination(batch, n, dtype)
    check_spectra(batch, n, dtype)
    check_rectangles(batch, n, 2, dtype)


@pytest.mark.simulate
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_eig(dtype):
    x, a = arrays((9, 9), dtype)
    values, vectors = map(na.asnumpy, na.linalg.eig(x))
    assert size(a @ vectors - vectors * values) < 200 * np.finfo(dtype).eps
    distances = abs(na.asnumpy(na.linalg.eigvals(x))[:, None] - np.linalg.eigvals(a))
    assert max(distances.min(0).max(), distances.min(1).max()) < 200 * np.finfo(dtype).eps


@pytest.mark.parametrize("scale", [1e-200, 1e200, 0])
@pytest.mark.parametrize("batch", [(600,), (70,)])
def test_matrices_of_low_rank_and_extreme_size(batch, scale):
    a = random_values((*batch, 3, 1), "float64") * np.ones(3)
    s = a @ a.mT
    u, values, vh = map(na.asnumpy, na.linalg.svd(na.array(a * scale)))
    w, v = map(na.asnumpy, na.linalg.eigh(na.array(s * scale)))
    assert max(skew(x).max() for x in (u, vh, v)) < 30 * EPSILON
    assert (
        size(rebuilt(u, values / (scale or 1), vh) - a * bool(scale)) < 30 * EPSILON * size(a)
    ).all()
    assert (
        size(rebuilt(v, w / (scale or 1), v.mT) - s * bool(scale)) < 30 * EPSILON * size(s)
    ).all()


@pytest.mark.parametrize(("batch", "n"), [((600,), 3), ((70,), 7), ((1,), 7), ((2,), 300)])
def test_one_bad_matrix_raises_on_every_path(batch, n):
    def with_last(value, row=slice(None)):
        a = definite(batch, n, condition=3)
        a[-1, row] = value
        return na.array(a)

    singular, spoilt = with_last(0, 1), with_last(np.nan)
    for fail in (
        lambda: na.linalg.inv(singular),
        lambda: na.linalg.solve(singular, na.ones((n, 2))),
        lambda: na.linalg.cholesky(with_last(-np.eye(n))),
        lambda: na.linalg.svd(spoilt),
    ):
        with pytest.raises(na.linalg.LinAlgError):
            fail()
    with contextlib.suppress(na.linalg.LinAlgError):  # NumPy raises only for small matrices.
        assert na.isnan(na.linalg.eigh(spoilt).eigenvalues[-1]).all()
    assert na.isnan(na.linalg.cholesky(spoilt)[-1, -1]).all()
    sign, logarithm = na.linalg.slogdet(singular)
    assert (sign[-1], logarithm[-1], na.linalg.det(singular)[-1]) == (0, -np.inf, 0)
    assert na.isnan(na.linalg.inv(spoilt)[-1]).all() and na.isnan(na.linalg.det(spoilt)[-1])


def test_operands_broadcast_and_may_be_views():
    x, a = arrays((70, 1, 7, 7), "float64", "negative")
    for shape in ((7,), (3, 7, 2), (70, 1, 7, 1)):
        y, b = arrays(shape, "float32", "strided")
        np.testing.assert_allclose(na.asnumpy(na.linalg.solve(x, y)), np.linalg.solve(a, b), 1e-8)
    (x, a), (y, b) = arrays((40, 40), "float64"), arrays((3, 40, 2), "float64")
    np.testing.assert_allclose(na.asnumpy(na.linalg.solve(x, y)), np.linalg.solve(a, b), 1e-8)


@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "eigh", "svd", "qr", "pinv", "slogdet"])
@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
def test_nothing_to_factorize(name, shape):
    results = [getattr(xp.linalg, name)(xp.zeros(shape)) for xp in (na, np)]
    for ours, theirs in zip(*(x if isinstance(x, tuple) else (x,) for x in results), strict=True):
        np.testing.assert_array_equal(na.asnumpy(ours), theirs, strict=True)


@pytest.mark.parametrize(("m", "n", "rank"), [(90, 40, 40), (40, 90, 40), (90, 40, 9), (9, 4, 4)])
def test_least_squares(m, n, rank):
    x, a = both(random_values((m, rank), "float64") @ random_values((rank, n), "float64", 1))
    y, b = arrays((m, 2), "float64")
    for ours, theirs in zip(na.linalg.lstsq(x, y), np.linalg.lstsq(a, b), strict=True):
        np.testing.assert_allclose(na.asnumpy(ours), theirs, 1e-8, 1e-11, strict=True)


def test_a_batch_is_one_kernel_and_a_check():
    x = na.array(definite((600,), 3))
    assert counted(na.linalg.inv, x)[1] <= 2


@pytest.mark.parametrize("shape", [(600, 3, 3), (90, 90)])
def test_factorizations_replay(shape):
    def step(a):
        return na.linalg.solve(na.linalg.cholesky(a), a) + na.linalg.eigvalsh(a)[..., None]

    compiled = na.jit(step, strict=True)
    for condition in (2, 3, 4, 5):
        x = na.array(definite(shape[:-2], shape[-1], condition=condition))
        na.testing.assert_allclose(compiled(x), step(x), 1e-12, 1e-14)
    with pytest.raises(na.linalg.LinAlgError, match="positive definite"):
        compiled(-x)
