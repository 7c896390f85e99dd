"""Triangular systems, and the LU and Cholesky factorizations, against SciPy's."""

import itertools

import numpy as np
import pytest
import scipy.linalg

import numbarray as na
from numbarray.scipy import linalg

from ..helpers import LAYOUTS, arrays, random_values, whole_values
from .dense_helpers import assert_close, assert_replays

# A batch, an order and a dtype: leaves, halvings, and what a GPU's libraries take or leave.
PROBLEMS = [
    *[((), n, "float64") for n in (1, 2, 7, 33, 129, 300)],
    *[((2, 3), 5, "float64"), ((2,), 40, "float64"), ((7,), 150, "float64")],
    *[((), 150, "float32"), ((), 150, "complex128"), ((5,), 37, "complex128")],
]
each_problem = pytest.mark.parametrize(("batch", "n", "dtype"), PROBLEMS, ids=str)


def dominant(batch, n, dtype, seed=0):
    return (random_values((*batch, n, n), dtype, seed) / n + 3 * np.eye(n)).astype(dtype)


def definite(batch, n, dtype, seed=0):
    a = dominant(batch, n, dtype, seed)
    return a + a.mT.conj()


def shuffled(batch, n, dtype, seed=0):
    """It is well conditioned, and needs pivots that no rounding can change."""
    return dominant(batch, n, dtype, seed)[..., np.random.default_rng(seed).permutation(n), :]


def check(name, *arguments, **options):
    expected = getattr(scipy.linalg, name)(*arguments, **options)
    assert_close(getattr(linalg, name)(*arguments, **options), expected)


@each_problem
def test_solve_triangular(device, batch, n, dtype):
    a, b = dominant(batch, n, dtype), random_values((*batch, n, 3), dtype, seed=1)
    for trans, lower in itertools.product((0, "T", 2), (False, True)):
        spoilt = np.where(
            np.tri(n, dtype=bool).T if not lower else np.tri(n, dtype=bool), a, np.nan
        )
        check("solve_triangular", spoilt, b, trans, lower, trans == "T", check_finite=False)
    check("solve_triangular", a, random_values(n, dtype))
    check("solve_triangular", a, random_values(n, dtype), "C", True)


@each_problem
def test_cholesky(device, batch, n, dtype):
    b = random_values((*batch, n, 3), dtype, seed=1)
    for lower in (False, True):
        a = definite(batch, n, dtype) + (np.tri(n, k=-1).T if lower else np.tri(n, k=-1)).astype(
            dtype
        )
        check("cholesky", a, lower)
        ours, theirs = linalg.cho_factor(a, lower), scipy.linalg.cho_factor(a, lower)
        assert_close(ours[0], (np.tril if lower else np.triu)(theirs[0]))
        assert ours[1] is lower
        assert_close(linalg.cho_solve(ours, b), scipy.linalg.cho_solve(theirs, b))
        check("cho_solve", theirs, random_values(n, dtype))


@each_problem
def test_lu(device, batch, n, dtype):
    a, b = shuffled(batch, n, dtype), random_values((*batch, n, 3), dtype, seed=1)
    check("lu_factor", a)
    ours, theirs = linalg.lu_factor(a), scipy.linalg.lu_factor(a)
    for trans in range(3):
        assert_close(linalg.lu_solve(ours, b, trans), scipy.linalg.lu_solve(theirs, b, trans))
    check("lu_solve", theirs, random_values(n, dtype))


@pytest.mark.parametrize("shape", [(3, 8), (8, 3), (140, 300), (700, 90), (6, 35, 50), (6, 50, 35)])
def test_lu_of_random_rectangles(device, shape):
    a = random_values(shape, "float64")
    assert_close(linalg.lu_factor(a), scipy.linalg.lu_factor(a), 2000)
    for options in ({}, {"permute_l": True}, {"p_indices": True}):
        assert_close(linalg.lu(a, **options), scipy.linalg.lu(a, **options), 2000)


def test_many_right_sides_and_broadcast_batches(device):
    for n, batch, sides in [(70, (), (70, 531)), (40, (), (3, 40, 2)), (40, (2, 1), (2, 40, 1))]:
        a, b = shuffled(batch, n, "float64"), random_values(sides, "float64")
        check("lu_solve", scipy.linalg.lu_factor(a), b)


@pytest.mark.simulate
@pytest.mark.parametrize("n", [3, 7, 33])
def test_a_thread_a_warp_and_the_libraries(device, n):
    a, b = shuffled((), n, "float32"), random_values((n, 2), "float32")
    theirs = scipy.linalg.lu_factor(a)
    assert_close(ours := linalg.lu_factor(a, check_finite=False), theirs)
    for sides, trans in [(b, 1), (b[:, 0], 0)] if n != 7 else []:
        solution = linalg.lu_solve(ours, sides, trans, check_finite=False)
        assert_close(solution, scipy.linalg.lu_solve(theirs, sides, trans))
    check("cholesky", definite((), n, "float32"), check_finite=False)


@pytest.mark.parametrize("layout", LAYOUTS[1:-1])
def test_any_strides_and_inputs_are_kept(device, layout):
    (a, host_a), (b, host_b) = (arrays((40, n), "float64", layout, n) for n in (40, 3))
    a[...] = host_a[...] = definite((), 40, "float64")
    assert_close(
        linalg.solve_triangular(a, b, overwrite_b=True),
        scipy.linalg.solve_triangular(host_a, host_b),
    )
    assert_close(linalg.lu_factor(a, overwrite_a=True), scipy.linalg.lu_factor(host_a))
    assert_close(linalg.cholesky(a, overwrite_a=True), scipy.linalg.cholesky(host_a))
    assert_close((a, b), (host_a, host_b), 0)


def test_complex_numbers_that_are_aligned_only_as_their_parts(device):
    a, b = dominant((), 40, "complex128"), random_values((40, 3), "complex128")
    shifted = na.empty(2 * a.size + 1)[1:].view("complex128").reshape(a.shape)
    shifted[...] = a
    assert_close(linalg.solve_triangular(shifted, b), scipy.linalg.solve_triangular(a, b))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Later versions of SciPy give one.
@pytest.mark.parametrize("dtype", ["bool", "int16", "int32", "float16"])
def test_dtypes(device, dtype):
    check("lu_factor", np.eye(3, dtype=dtype))
    check("solve_triangular", np.eye(3, dtype=dtype), whole_values(3, "float32"))


def test_nothing(device):
    nothing = np.ones((0, 0))
    check("cholesky", nothing)
    check("lu_factor", nothing)
    check("solve_triangular", nothing, np.ones(0))
    check("solve_triangular", np.zeros((2, 2)), np.ones((2, 0)))
    check("cho_solve", (nothing, True), np.ones((0, 2)))
    check("lu_solve", scipy.linalg.lu_factor(nothing), np.ones(0))
    assert [x.shape for x in linalg.lu_factor(np.ones((0, 3, 2)))] == [(0, 3, 2), (0, 2)]
    assert [x.shape for x in linalg.lu(np.ones((3, 0)))] == [(3, 3), (3, 0), (0, 0)]


@pytest.mark.parametrize("n", [5, 150])
def test_singular_and_indefinite_matrices(device, n):
    a = definite((2,), n, "float64")
    a[1, n - 2] = a[1, :, n - 2] = 0
    with pytest.raises(linalg.LinAlgError, match=f"singular.* {n - 2}$"):
        linalg.solve_triangular(a, np.ones(n))
    check("solve_triangular", a, np.ones(n), unit_diagonal=True)
    for matrix in (a, a - 1e-3 * np.eye(n)):
        with pytest.raises(linalg.LinAlgError, match=f"positive definite.* {n - 2}$"):
            linalg.cho_factor(matrix)
    with pytest.warns(linalg.LinAlgWarning, match=f"number {n - 1} is exactly zero") as caught:
        linalg.lu_factor(a)
    assert caught[0].filename == __file__
    p, lower, upper = linalg.lu(a)
    assert_close(p @ lower @ upper, a)


@pytest.mark.parametrize("n", [9, 150])
def test_unchecked_nan_gives_pivots_in_range(device, n):
    pivots = linalg.lu_factor(np.full((5, n, n), np.nan), check_finite=False)[1]
    assert 0 <= pivots.min() <= pivots.max() < n


@pytest.mark.parametrize(
    "call",
    [
        *("solve_triangular(a * inf, b)", "solve_triangular(a, b * inf)", "lu_factor(a * inf)"),
        *("cho_factor(a * inf)", "cho_solve((a, False), b * inf)", "lu_solve((a, piv), b * inf)"),
        *("solve_triangular(a[:2], b)", "solve_triangular(b, b)", "solve_triangular(a, b[:2])"),
        *("cho_factor(a[:2])", "cho_solve((a, True), b[:2])", "lu_solve((a, piv), b[:2])"),
        *(
            "solve_triangular(a, b, 'X')",
            "lu_solve((a, piv[:2]), b)",
            "lu_solve((a, piv * 0.5), b)",
        ),
        *(
            "lu_solve((a, piv + 1), b)",
            "lu_solve((a, piv - 1), b)",
            "lu_solve((a, piv + 2**32), b)",
        ),
    ],
)
def test_bad_input(device, call):
    names = {"a": na.eye(3), "b": na.ones(3), "piv": na.arange(3), "inf": np.inf}
    with pytest.raises(ValueError) as caught:
        eval(f"linalg.{call}", names | {"linalg": linalg})
    assert caught.type is ValueError


@pytest.mark.parametrize("n", [6, 140])
def test_replay_with_its_errors(device, n):
    def program(a, b):
        x = linalg.lu_solve(linalg.lu_factor(a), b)
        return linalg.solve_triangular(a, linalg.cho_solve(linalg.cho_factor(a), x))

    calls = [(definite((), n, "float64", s), random_values(n, "float64", s)) for s in (1, 2)]
    compiled, (a, b) = assert_replays(program, *calls), map(na.asarray, calls[0])
    with pytest.raises(linalg.LinAlgError, match="positive definite"):
        compiled(-a, b)
    with pytest.raises(ValueError, match="infs or NaNs"):
        compiled(a * np.nan, b)


def test_replay_survives_wild_pivots(device):
    def solve(pivots):
        return linalg.lu_solve((na.eye(3), pivots), na.ones(3))

    compiled = assert_replays(solve, (np.array([2, 1, 2], "int32"),))
    with pytest.raises(ValueError, match="out of range"):
        compiled(na.asarray([2**30, -(2**30), 0], "int32"))
