"""scikit-learn and SciPy, through their dispatch on the array API standard."""

import warnings

import numpy as np
import pytest

import numbarray as na

from ..guests import assert_agrees, home, no_downloads  # noqa: F401

# ruff: noqa: E402, F811 (the libraries are optional, and the fixture `home` is imported)

sklearn = pytest.importorskip("sklearn", minversion="1.9")

from scipy import special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytestmark = pytest.mark.integration

_rng = np.random.default_rng(0)
X = _rng.standard_normal((120, 5)) * [1, 1.5, 2, 2.5, 3] + 1
TARGET = X @ [1, -1, 0.5, 0, 0.25] + 2 * _rng.standard_normal(len(X))
LABELS = np.digitize(TARGET, [-1, 2])


@pytest.fixture
def factorizing(home):
    """Only an outside backend, which has no solvers, may factorize on the host."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", na.HostFallbackWarning)
        if str(home).startswith("remote"):
            warnings.filterwarnings("ignore", "linalg.(svd|eigh) runs", na.HostFallbackWarning)
        yield


def assert_same_model(make, home, x, y, attributes, methods):
    """Fit one model to NumPy's arrays without dispatch, and one to ours with it."""
    theirs, ours_x = make().fit(x, y), na.asarray(x, device=home)
    expected = [getattr(theirs, name) for name in attributes]
    expected += [getattr(theirs, name)(x) for name in methods]
    with sklearn.config_context(array_api_dispatch=True):
        ours = make().fit(ours_x, None if y is None else na.asarray(y, device=home))
        actual = [getattr(ours, name) for name in attributes]
        with no_downloads(home):
            actual += [getattr(ours, name)(ours_x) for name in methods]
    for pair in zip(actual, expected, strict=True):
        assert_agrees(*pair, home)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_standard_scaler(home, dtype):
    x = X.astype(dtype)
    x[3, 2] = np.nan
    methods = ["transform", "inverse_transform", "fit_transform"]
    assert_same_model(StandardScaler, home, x, None, ["mean_", "var_"], methods)


@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
@pytest.mark.host_fallback
@pytest.mark.usefixtures("factorizing")
def test_pca(home, solver):
    attributes = ["components_", "explained_variance_ratio_", "mean_"]
    assert_same_model(lambda: PCA(3, svd_solver=solver), home, X, None, attributes, ["transform"])


@pytest.mark.host_fallback
@pytest.mark.usefixtures("factorizing")
def test_ridge(home):
    attributes = ["coef_", "intercept_"]
    assert_same_model(lambda: Ridge(solver="svd"), home, X, TARGET, attributes, ["predict"])


@pytest.mark.host_fallback
@pytest.mark.usefixtures("factorizing")
def test_linear_discriminant_analysis(home):
    class Discriminant(LinearDiscriminantAnalysis):
        def distances(self, x):
            return abs(self.transform(x))  # Each solver chooses its singular vectors' signs.

    attributes, methods = ["coef_", "means_", "classes_"], ["predict", "predict_proba", "distances"]
    assert_same_model(Discriminant, home, X, LABELS, attributes, methods)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression(home, classes):
    labels, methods = LABELS.clip(max=classes - 1), ["predict", "predict_proba"]
    assert_same_model(LogisticRegression, home, X, labels, ["coef_", "intercept_"], methods)


@pytest.mark.host_fallback
@pytest.mark.usefixtures("factorizing")
def test_a_pipeline(home):
    def make():
        return make_pipeline(StandardScaler(), PCA(3), LogisticRegression())

    assert_same_model(make, home, X, LABELS, ["classes_"], ["predict", "decision_function"])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("function", [special.softmax, stats.zscore])
def test_scipy(home, function, axis, dtype):
    x = X.astype(dtype)
    with no_downloads(home):
        actual = function(na.asarray(x, device=home), axis=axis)
    assert_agrees(actual, function(x, axis=axis), home)
