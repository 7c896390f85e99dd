"""SciPy serves the names that we lack, with a warning, and is needed for nothing else."""

import importlib
import inspect
import pickle

import numpy as np
import pytest
import scipy.ndimage
import scipy.stats

import numbarray as na
from numbarray.scipy import ndimage

from ..helpers import assert_matches, run_python
from ..hosting import place  # noqa: F401 (it is a fixture)
from .images import image, mask

MODULES = [
    *("fft", "linalg", "ndimage", "signal", "sparse", "sparse.linalg"),
    *("spatial.distance", "special"),
]


def warns(name):
    return pytest.warns(na.HostFallbackWarning, match=f"{name} runs through SciPy")


@pytest.mark.host_fallback
def test_a_missing_function_gives_our_arrays_and_warns_once_at_the_caller(place):  # noqa: F811
    x = mask((9, 9), 0.8)
    with warns("scipy.ndimage.distance_transform_edt") as caught:
        found = ndimage.distance_transform_edt(na.array(x))
    assert [warning.filename for warning in caught] == [__file__]
    assert found.device == place
    assert_matches(found, scipy.ndimage.distance_transform_edt(x))


@pytest.mark.host_fallback
def test_a_missing_function_writes_its_output(place):  # noqa: F811
    x, out = mask((9, 9), 0.8), na.zeros((9, 9), bool)
    with warns("binary_fill_holes"):
        ndimage.binary_fill_holes(na.array(x), output=out)
    assert_matches(out, scipy.ndimage.binary_fill_holes(x))


@pytest.mark.host_fallback
def test_a_missing_module(device):
    from numbarray.scipy.integrate import trapezoid

    x = image(9)
    with warns("trapezoid"):
        assert_matches(trapezoid(na.array(x)), np.trapezoid(x), ulps=4)
    with warns("scipy.stats.norm.cdf"):
        assert_matches(na.scipy.stats.norm.cdf(na.array(x)), scipy.stats.norm.cdf(x))
    assert na.scipy.constants.c == 299_792_458


@pytest.mark.host_fallback
def test_an_outside_backend_is_served_by_scipy(place):  # noqa: F811
    if place.type in ("cpu", "cuda"):
        pytest.skip("it has our kernels")
    with warns("gaussian_filter"):
        found = ndimage.gaussian_filter(na.array(image(9)), 1)
    assert_matches(found, scipy.ndimage.gaussian_filter(image(9), 1))


def test_a_name_that_scipy_lacks_too():
    with pytest.raises(AttributeError, match="no attribute 'blur'"):
        ndimage.blur  # noqa: B018
    with pytest.raises(ModuleNotFoundError, match=r"numbarray\.scipy\.images"):
        importlib.import_module("numbarray.scipy.images")


def test_all_that_is_ours_works_without_scipy(device):
    printed = run_python(
        f"""
        import sys
        sys.modules["scipy"] = None
        import numbarray as na
        from numbarray.scipy import fft, linalg, ndimage, signal, sparse, special
        from numbarray.scipy.sparse.linalg import cg
        from numbarray.scipy.spatial.distance import cdist

        na.set_default_device("{device}")
        eye, ones = na.eye(3), na.ones(3)
        results = [
            fft.idct(fft.dct(ones)), linalg.solve_triangular(eye, ones), cdist(eye, 0 * eye),
            ndimage.uniform_filter(ones), signal.convolve(ones, [1.0]), special.expit(99 * ones),
            cg(sparse.eye_array(3), ones)[0],
        ]
        print(all(na.allclose(x, 1) for x in results), hasattr(ndimage, "watershed_ift"))
        missing = "ndimage.watershed_ift", "special.erf(1j * ones)", "import numbarray.scipy.stats"
        for statement in missing:
            try:
                exec(statement)
            except Exception as error:
                print(type(error).__name__, "pip install scipy" in str(error))
        """
    )
    assert printed.splitlines() == [
        "True False",
        "AttributeError True",
        "UnsupportedError True",
        "ModuleNotFoundError True",
    ]


@pytest.mark.parametrize("name", MODULES)
def test_public_names_are_scipys_and_pickle(name):
    ours, theirs = (importlib.import_module(f"{x}.{name}") for x in ("numbarray.scipy", "scipy"))
    for public in ours.__all__:
        value = getattr(ours, public)
        assert hasattr(theirs, public)
        assert value.__doc__, public
        assert inspect.ismodule(value) or pickle.loads(pickle.dumps(value)) is value


@pytest.mark.parametrize("name", ["ndimage", "signal"])
def test_signatures_are_scipys(name):
    def outline(function):
        parameters = inspect.signature(function).parameters.values()
        return [(x.name, x.kind, x.default) for x in parameters]

    ours, theirs = (importlib.import_module(f"{x}.{name}") for x in ("numbarray.scipy", "scipy"))
    for public in ours.__all__:
        assert outline(getattr(ours, public)) == outline(getattr(theirs, public)), public
