"""`logsumexp`, `softmax` and `log_softmax` beside SciPy's."""

import itertools

import numpy as np
import pytest
import scipy.special

import numbarray as na
from numbarray.scipy import special

from ..helpers import arrays, assert_matches, counted

NAMES = "logsumexp", "softmax", "log_softmax"
EDGES = np.array(list(itertools.product([-np.inf, -1e4, -40, 0, 1e4, np.inf, np.nan], repeat=2)))


def compare(name, *arguments, ulps=8, atol=0, **options):
    actual = getattr(special, name)(*arguments, **options)
    arguments = [na.asnumpy(x) if isinstance(x, na.NDArray) else x for x in arguments]
    expected = getattr(scipy.special, name)(*arguments, **options)
    pairs = zip(actual, expected, strict=True) if type(expected) is tuple else [(actual, expected)]
    for ours, theirs in pairs:
        assert_matches(ours, theirs, ulps=ulps, atol=atol, signs=False)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("dtype", "layout", "axis"), [("float64", "C", None), ("float32", "negative", (0, -1))]
)
def test_axes_and_layouts(device, name, dtype, layout, axis):
    compare(name, arrays((4, 5, 6), dtype, layout)[0], axis)


@pytest.mark.parametrize("name", NAMES)
def test_infinities_nan_and_terms_far_below_the_largest(device, name):
    compare(name, EDGES, 1)


@pytest.mark.parametrize("name", NAMES)
def test_integers_and_single_numbers(device, name):
    compare(name, np.array([1, 2, 3], "int16"))
    compare(name, 2.5)


@pytest.mark.parametrize("return_sign", [False, True])
def test_weights_of_any_sign(device, return_sign):
    finite = np.array(list(itertools.product([-np.inf, -40, 0, 0.25, 500], repeat=2)))
    for b in itertools.product([-2.0, -1.0, 0.0, 1e-30, 1.0], repeat=2):
        atol = 70 * 2.0**-52 * (1e-30 in b)  # SciPy adds log(1e-30), and takes it away again.
        compare("logsumexp", finite, 1, np.array(b), return_sign=return_sign, atol=atol)
    for b in [1.0, -1.0], [-1.0, -1.0], [2.0, np.nan], [np.inf, 1.0]:
        a = np.array([[np.inf, 0], [0, np.inf], [np.inf, np.inf], [np.nan, 0], [1, 2]])
        compare("logsumexp", a, 1, np.array(b), return_sign=return_sign)
    compare("logsumexp", [[np.inf, 1], [np.nan, 1]], 1, [0.0, 1.0], return_sign=return_sign)


def test_the_shapes_and_dtypes_of_logsumexp(device):
    a = np.array([0.5, 1, 2], "float32")
    compare("logsumexp", a, b=2)
    compare("logsumexp", a, 0, np.ones((2, 1)), True)
    compare("logsumexp", 1, keepdims=True, return_sign=True)
    compare("logsumexp", a.astype("float16"), ulps=2)


def test_empty_arrays(device):
    compare("logsumexp", np.ones((3, 0)), 1, return_sign=True)
    compare("logsumexp", np.ones((3, 0)), 0, keepdims=True)
    compare("logsumexp", [])
    for name in NAMES[1:]:
        compare(name, np.ones((3, 0)), 0)
        with pytest.raises(ValueError, match="no elements"):
            getattr(special, name)(np.ones((3, 0)), 1)


@pytest.mark.parametrize("name", NAMES)
def test_an_axis_out_of_range_raises(device, name):
    with pytest.raises(np.exceptions.AxisError):
        getattr(special, name)(na.ones(3), 1)


@pytest.mark.parametrize("name", NAMES)
def test_rows_take_one_kernel_and_replay(device, name):
    function = na.jit(lambda x: getattr(special, name)(x, axis=1), strict=True)
    for seed in range(3):
        ours, theirs = arrays((9, 64), "float64", seed=seed)
        found, launches = counted(function, ours)
        assert_matches(found, getattr(scipy.special, name)(theirs, axis=1), ulps=8)
        assert launches == 1
