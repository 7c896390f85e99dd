"""Convolution gives SciPy's values by either method."""

import itertools

import numpy as np
import pytest
import scipy.signal

import numbarray as na
from numbarray.scipy import signal

from ..helpers import LAYOUTS, arrays, assert_matches, random_values, whole_values

pytestmark = pytest.mark.usefixtures("device")
MODES = ["full", "same", "valid"]


def agrees(name, a, b, *options, atol=1e-11, **keywords):
    found = getattr(signal, name)(na.asarray(a), na.asarray(b), *options, **keywords)
    expected = getattr(scipy.signal, name)(na.asnumpy(a), na.asnumpy(b), *options, **keywords)
    assert_matches(found, expected, atol=atol, signs=False)


def operands(first, second, dtype="float64", values=random_values):
    return values(first, dtype), values(second, dtype, seed=1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "shapes",
    [
        ((), ()),
        (50, 1),
        (50, 8),
        (7, 50),
        ((9, 40), (4, 5)),
        ((3, 2), (8, 9)),
        ((1, 9, 8), (1, 1, 3)),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_both_methods(dtype, shapes, mode):
    a, b = operands(*shapes, dtype)
    for name, method in itertools.product(("convolve", "correlate"), ("direct", "fft", "auto")):
        agrees(name, a, b, mode, method)
    agrees("fftconvolve", a, b.real, mode)


def test_neither_need_contain_the_other():
    for mode, method in itertools.product(MODES[:2], ("direct", "fft")):
        agrees("convolve", *operands((2, 9), (7, 4)), mode, method)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_dtypes(dtype):
    a, b = operands((20, 30), (4, 3), dtype, whole_values)
    agrees("convolve", a[0], b[0], "same", "direct", atol=0)
    agrees("fftconvolve", a, b, atol=1e-4)
    if dtype != "bool":
        agrees("convolve", a, b, "same", "direct", atol=0)
        agrees("correlate", a, b, "full", "fft", atol=1e-4)


def test_large_integers_are_exact():
    a, b = (x >> 36 for x in operands(200_000, 3000, "int64"))
    assert signal.choose_conv_method(na.array(a), na.array(b)) == "direct"
    assert_matches(signal.convolve(na.array(a), na.array(b)), np.convolve(a, b))


def test_the_method_follows_the_sizes():
    large = na.ones((1000, 1000))
    assert signal.choose_conv_method(large, na.ones((3, 3))) == "direct"
    assert signal.choose_conv_method(large, na.ones((99, 99))) == "fft"
    assert signal.choose_conv_method(large.astype(int), na.ones((99, 99), int)) == "fft"


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
def test_matrices_with_boundaries(name, method, monkeypatch):
    monkeypatch.setattr(signal._convolution, "_prefers_fft", lambda *_: method == "fft")
    shapes = [((9, 12), (4, 3)), ((5, 4), (6, 7))]
    for pair, mode, boundary in itertools.product(shapes, MODES, ("fill", "wrap", "symm")):
        agrees(name, *operands(*pair), mode, boundary, 1.5)
        if mode != "valid":  # SciPy's `correlate2d` conjugates the wrong one if it swaps them.
            agrees(name, *operands(*pair, "complex128"), mode, boundary)
    agrees(name, *operands((9, 12), (2, 3), "complex128"), fillvalue=1 + 2j)
    agrees(name, *operands((9, 12), (2, 3), "int64", whole_values), fillvalue=3)


@pytest.mark.parametrize("mode", MODES)
def test_axes_and_broadcasting(mode):
    agrees("fftconvolve", *operands((3, 40), (3, 7)), mode, axes=1)
    agrees("fftconvolve", *operands((30, 1, 4), (5, 6, 4)), mode, axes=[0])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(layout):
    a, b = (arrays(shape, "float64", layout)[0] for shape in ((20, 30), (3, 4)))
    agrees("convolve", a, b, "same", "direct")


def test_empty_inputs():
    assert signal.fftconvolve(na.ones(0), na.ones(3)).shape == (0,)
    with pytest.raises(ValueError, match="empty"):
        signal.convolve(na.ones(0), na.ones(3))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("mode", lambda x: signal.convolve(x, x, "all")),
        ("method", lambda x: signal.correlate(x, x, method="fast")),
        ("dimensionality", lambda x: signal.fftconvolve(x, x[0])),
        ("contain", lambda x: signal.convolve(x, x.T, "valid")),
        ("incompatible", lambda x: signal.fftconvolve(x, x.T, axes=0)),
        ("2-D", lambda x: signal.convolve2d(x[0], x[0])),
        ("boundary", lambda x: signal.convolve2d(x, x, boundary="edge")),
        ("fillvalue", lambda x: signal.convolve2d(x, x, fillvalue=1j)),
    ],
)
def test_bad_arguments(message, call):
    with pytest.raises(ValueError, match=message):
        call(na.ones((4, 5)))


def test_it_replays():
    def chain(module, a, b):
        return module.fftconvolve(module.convolve2d(a, b, "same", "symm"), b)

    compiled = na.jit(lambda a, b: chain(signal, a, b), strict=True)
    for seed in range(4):
        a, b = random_values((20, 30), float, seed), random_values((3, 4), float, seed)
        assert_matches(compiled(na.array(a), na.array(b)), chain(scipy.signal, a, b), atol=1e-12)
