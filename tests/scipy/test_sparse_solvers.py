"""Linear operators and the iterative solvers."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as their_linalg

import numbarray as na
from numbarray._core import storage
from numbarray.scipy import sparse
from numbarray.scipy.sparse import linalg

from ..helpers import random_values, whole_values
from .sparse_helpers import assert_same, ours, pair

SQUARE = ["cg", "bicgstab", "gmres"]
SIZE = 60


def system(name, dtype="float64"):
    """A well conditioned matrix that suits the solver, and a right-hand side."""
    noise = random_values((SIZE, SIZE), dtype) * (random_values((SIZE, SIZE), seed=1) > 1.3)
    dense = (noise + noise.conj().T if name == "cg" else noise) + np.diag(np.linspace(12, 40, SIZE))
    return scipy.sparse.csr_array(dense.astype(dtype)), random_values(SIZE, dtype, seed=2)


def assert_close(found, expected, tolerance=1e-9):
    assert isinstance(found, na.NDArray) and found.dtype == expected.dtype
    np.testing.assert_allclose(na.asnumpy(found), expected, 0, tolerance * abs(expected).max())


def history(module, name, a, b, **options):
    seen = []
    options |= {"callback_type": options.get("callback_type", "pr_norm")} if name == "gmres" else {}
    x, info = getattr(module, name)(a, b, callback=lambda x: seen.append(np.array(x)), **options)
    return x, info, np.array(seen)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", SQUARE)
def test_each_iterate_is_scipys(device, name, dtype):
    a, b = system(name, dtype)
    jacobi, start = scipy.sparse.diags_array(1 / a.diagonal().real).tocsr(), np.ones(SIZE)
    choices = [{}, {"M": jacobi}, {"x0": start}, {"M": jacobi, "x0": "Mb"}, {"maxiter": 2}]
    choices += [{"rtol": 0, "atol": 1e-3}]
    if name == "gmres":
        choices += [{"restart": 3, "M": jacobi}, {"restart": 2, "callback_type": "x"}]
        choices += [{"restart": 2, "maxiter": 5, "callback_type": "legacy"}]
        choices += [{"restart": 2, "maxiter": 2}]
    for options in choices:
        options = {"rtol": 1e-9} | options
        x, info, seen = history(linalg, name, ours(a), na.asarray(b), **options)
        expected, their_info, theirs = history(their_linalg, name, a, b, **options)
        assert (info, seen.shape) == (their_info, theirs.shape), options
        assert_close(x, expected)
        np.testing.assert_allclose(seen, theirs, 1e-6, 1e-12)
    assert start.tolist() == [1] * SIZE


@pytest.mark.parametrize("name", SQUARE)
def test_every_kind_of_matrix(device, name):
    a, b = system(name)
    expected, matrix = np.linalg.solve(a.toarray(), b), ours(a)
    function = linalg.LinearOperator(a.shape, lambda x: matrix @ x)
    identity = linalg.LinearOperator(a.shape, lambda x: x, dtype=float)
    for given in (matrix.tocsc(), matrix.tocoo(), matrix.toarray(), a, a.toarray(), function):
        x, info = getattr(linalg, name)(given, b[:, None].tolist(), rtol=1e-12, M=identity)
        assert info == 0
        assert_close(x, expected)


def test_dtypes(device):
    a, b = system("cg", "float32")
    assert_close(linalg.cg(ours(a), b)[0], their_linalg.cg(a, b)[0], 1e-5)
    whole = whole_values(SIZE, "int64")
    assert_close(linalg.cg(ours(a), whole)[0], their_linalg.cg(a, whole)[0])


@pytest.mark.parametrize("name", SQUARE)
def test_systems_that_are_solved_at_once(device, name):
    solve, identity = getattr(linalg, name), sparse.eye_array(3)
    for b, options in [
        ([0.0, 0.0, 0.0], {"x0": [1.0, 1.0, 1.0]}),
        ([1.0, 2.0, 3.0], {"x0": [1.0, 2.0, 3.0]}),
        ([0.0, 2.0, 0.0], {"rtol": 0.0}),
    ]:
        x, info = solve(identity, b, **options)
        assert (x.tolist(), info) == (b, 0)
    x, info = solve(sparse.eye_array(0), [])
    assert (x.shape, info) == ((0,), 0)


@pytest.mark.parametrize(
    ("name", "matrix", "b"),
    [
        ("bicgstab", [[0.0, 1.0], [-1.0, 0.0]], [1.0, 0.0]),
        ("bicgstab", [[1.0, 1.0], [-1.0, 0.0]], [1.0, 0.0]),
        ("bicgstab", [[1.0, 0.0, 0.0], [1.0, 2.0, 1.0], [0.0, 1.0, 3.0]], [1.0, 0.0, 0.0]),
        ("gmres", [[0.0, 1.0], [0.0, 0.0]], [1.0, 0.0]),
        ("gmres", [[0.0, 1.0], [1.0, 0.0]], [1.0, 0.0]),
        ("cg", [[0.0, 0.0], [0.0, 0.0]], [1.0, 0.0]),
        *((name, [[1.0, 0.0], [0.0, 1.0]], [np.nan, 0.0]) for name in SQUARE),
    ],
)
def test_breakdowns(device, name, matrix, b):
    x, info = getattr(linalg, name)(sparse.csr_array(matrix), b)
    expected, their_info = getattr(their_linalg, name)(scipy.sparse.csr_array(matrix), np.array(b))
    assert info == their_info
    if np.isfinite(expected).all():
        np.testing.assert_allclose(na.asnumpy(x), expected, atol=1e-15)


@pytest.mark.parametrize("name", SQUARE)
def test_bad_arguments(device, name):
    a, solve = sparse.eye_array(3), getattr(linalg, name)
    wrong = {"x0": [1.0], "M": sparse.eye_array(2), "atol": -1, "b": [1.0], "A": a[:2]}
    for key, value in wrong.items():
        with pytest.raises(ValueError):
            solve(**{"A": a, "b": na.ones(3), key: value})
    with pytest.raises(TypeError):
        solve("matrix", na.ones(3))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_lsqr(device, dtype):
    square, b = system("lsqr", dtype)
    tall, wide = square[:, :25], square[:25]
    for a, options in [
        (tall, {}),
        (tall, {"damp": 3.0, "calc_var": True}),
        (tall, {"x0": np.ones(25), "iter_lim": 3}),
        (tall, {"conlim": 2}),
        (wide, {"atol": 1e-3, "btol": 1e-3}),
        (0 * tall, {}),
    ]:
        x, *numbers, var = linalg.lsqr(ours(a), b[: a.shape[0]], **options)
        expected, *their_numbers, their_var = their_linalg.lsqr(a, b[: a.shape[0]], **options)
        np.testing.assert_allclose(numbers, their_numbers, 1e-6)
        np.testing.assert_allclose(na.asnumpy(x), expected, 1e-8, 1e-12)
        np.testing.assert_allclose(na.asnumpy(var), their_var, 1e-6)
    x, istop, itn, *_ = linalg.lsqr(sparse.eye_array(2), [3, 0])
    assert (x.tolist(), istop, itn) == ([3, 0], 1, 1)


@pytest.mark.parametrize("name", [*SQUARE, "lsqr"])
def test_an_iteration_waits_for_the_device_once(device, name, monkeypatch):
    """Whatever gives Python a value inspects or exposes an array's memory first."""
    a, b = system(name)
    matrix, b, waits = ours(a).tocsc(), na.asarray(b), []
    jacobi = sparse.diags_array(1 / matrix.diagonal())
    backend = type(b.device._backend)
    reads = (
        ("inspect", "expose")
        if device == "cpu"
        else ("download", "read_back", "upload", "synchronize")
    )
    for read in reads:
        holder = storage if device == "cpu" else backend
        real = getattr(holder, read)
        monkeypatch.setattr(holder, read, lambda *x, real=real: waits.append(1) or real(*x))

    def count(iterations):
        waits.clear()
        if name == "lsqr":
            assert linalg.lsqr(matrix, b, atol=0, btol=0, iter_lim=iterations)[2] == iterations
        else:
            limit = (
                {"maxiter": iterations // 2, "restart": 2}
                if name == "gmres"
                else {"maxiter": iterations}
            )
            assert getattr(linalg, name)(matrix, b, rtol=0, M=jacobi, **limit)[1] > 0
        return len(waits)

    assert count(8) - count(2) == 6


class OnlyMatmat(linalg.LinearOperator):
    def __init__(self, matrix):
        super().__init__(matrix.dtype, matrix.shape)
        self.matrix = matrix

    def _matmat(self, X):
        return self.matrix @ X

    def _adjoint(self):
        return OnlyMatmat(self.matrix.conj().T)


def test_the_algebra_of_operators(device):
    a, expected = pair((4, 4), "complex128", density=0.7)
    dense, x = expected.toarray(), whole_values((4, 2), "complex128")
    functions = linalg.LinearOperator(a.shape, a.dot, a.conj().T.dot)
    for operator in (
        linalg.aslinearoperator(a),
        linalg.aslinearoperator(dense),
        functions,
        OnlyMatmat(a),
    ):
        for made, matrix in [
            (operator, dense),
            (operator.T, dense.T),
            (2j * operator - operator.H / 2, 2j * dense - dense.conj().T / 2),
            (operator**2 @ operator.T + operator**0, dense @ dense @ dense.T + np.eye(4)),
        ]:
            assert made.dtype == np.complex128
            assert_same(made @ x, matrix @ x)
            assert_same(made.matvec(x[:, :1]), matrix @ x[:, :1])
            assert_same(made.rmatvec(x[:, 0]), matrix.conj().T @ x[:, 0])
            assert_same(made.H @ x, matrix.conj().T @ x)
            assert_same(x.T @ made, x.T @ matrix)


def test_an_operator_may_bring_its_preconditioner(device):
    a, b = system("cg")
    operator, inverse = linalg.aslinearoperator(ours(a)), na.asarray(np.linalg.inv(a.toarray()))
    operator.psolve = inverse.dot
    assert linalg.cg(operator, b, maxiter=2)[1] == 0
    assert_same(operator @ sparse.eye_array(SIZE), a)


def test_solving_systems_of_many_sizes_gives_no_warning(device, recwarn):
    for size in range(20, 32):
        assert linalg.cg(sparse.eye_array(size), na.ones(size))[0].tolist() == [1] * size
    assert not recwarn.list


def test_bad_operators(device):
    operator = linalg.LinearOperator((2, 3), lambda x: x[:2])
    assert operator.dtype == np.int8
    with pytest.raises(NotImplementedError):
        operator.rmatvec(na.ones(2))
    for call in (
        lambda: operator @ na.ones(2),
        lambda: operator @ 2,
        lambda: operator @ operator,
        lambda: operator + operator.T,
        lambda: operator**2,
        lambda: linalg.LinearOperator((2,), abs),
        lambda: linalg.LinearOperator((2, 3), abs, dtype=float) @ na.ones(3),
    ):
        with pytest.raises(ValueError):
            call()


@pytest.mark.host_fallback
def test_operators_pass_to_and_from_scipy(device):
    a, b = system("cg")
    with pytest.warns(na.HostFallbackWarning):
        x, _ = linalg.minres(linalg.aslinearoperator(ours(a)), na.asarray(b), rtol=1e-13)
    assert_close(x, expected := np.linalg.solve(a.toarray(), b))
    exact = their_linalg.LinearOperator(a.shape, their_linalg.splu(a.tocsc()).solve)
    with pytest.warns(na.HostFallbackWarning):
        assert_close(linalg.cg(ours(a), b, M=exact)[0], expected)
