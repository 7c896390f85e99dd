"""SciPy's spellings of what `numbarray.linalg` has."""

import numpy as np
import pytest
import scipy.linalg

import numbarray as na
from numbarray.scipy import linalg

from ..helpers import random_values
from .dense_helpers import assert_close

A = random_values((4, 4), "float64") / 4 + np.diag([2, 3, 4, 5])
INPUTS = {
    "a": A,
    "b": random_values((4, 2), "float64", seed=1),
    "z": A + np.triu(A, 1) * 1j,
    "metric": A.T @ A + np.tri(4, k=-1) / 8,
    "small": np.eye(2, dtype="int16"),
}


def both_results(call):
    ours = {name: na.asarray(x) for name, x in INPUTS.items()}
    return eval(call, vars(linalg) | ours), eval(call, vars(scipy.linalg) | INPUTS)


@pytest.mark.parametrize(
    "call",
    [
        *("solve(a, b)", "solve(a, b[:, 0], transposed=True)", "solve(2.0, 3.0)", "inv(a)"),
        *("solve(a, b, assume_a='pos')", "solve(z, b, assume_a='her')", "inv(a, assume_a='sym')"),
        *("solve(z, b, True, assume_a='sym')", "solve(a, b, assume_a='lower triangular')"),
        *("det(a)", "det(small)", "inv(small)", "norm(a)", "norm(a, 1)", "norm(a, axis=0)"),
        *("norm(a[0] * 1e200)", "norm(a[0] * 0)", "pinv(b)", "pinv(a, atol=3.5)", "svdvals(b)"),
        *("lstsq(b, a[0])[:2]", "lstsq(b, a)[::3]", "eigvalsh(a)", "eigvalsh(z, lower=False)"),
        *("eigh(a, eigvals_only=True, subset_by_index=(1, 2))", "eigvalsh(z, metric, lower=False)"),
        *("[abs(x) for x in eigh(a, metric)]", "[abs(x) for x in eigh(z, z.real, lower=False)]"),
        *("[abs(x) for x in svd(b, False)]", "svd(b, compute_uv=False)", "eigvals(a).prod()"),
        *("qr(b)", "qr(b, mode='economic')", "qr(b, mode='r')", "qr(b, mode='raw')"),
        *("abs(eig(a + a.T)[1]).sum()", "eig(a + a.T)[1] * 0", "eig(a - a.T)[1] * 0"),
    ],
)
def test_results(device, call):
    assert_close(*both_results(call))


@pytest.mark.parametrize(
    "call",
    [
        *("solve(a * 0, b)", "solve(b, b)", "solve(a, b, assume_a='odd')", "inv(b)", "det(b)"),
        *("inv(a / 0)", "norm(a / 0)", "eigh(b)", "eigh(a, -a)", "eigh(a, subset_by_index=(2, 4))"),
        *("svd(a, lapack_driver='odd')", "qr(a, mode='reduced')", "pinv(a, atol=-1)"),
    ],
)
def test_errors_are_scipys(device, call):
    with pytest.raises(Exception) as theirs:
        eval(call, vars(scipy.linalg) | INPUTS)
    with pytest.raises(theirs.type):
        eval(call, vars(linalg) | INPUTS)


@pytest.mark.host_fallback
@pytest.mark.parametrize(
    "call", ["qr(a, pivoting=True)", "eigvals(a, metric)", "solve(z, b, assume_a='diagonal')"]
)
def test_scipy_does_the_rest(device, call):
    with pytest.warns(na.HostFallbackWarning):
        assert_close(*both_results(call))
