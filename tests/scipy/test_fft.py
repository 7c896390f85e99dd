"""`numbarray.scipy.fft` against SciPy's."""

import itertools

import numpy as np
import pytest
import scipy.fft

import numbarray as na
from numbarray.scipy import fft

from ..helpers import arrays, random_values, whole_values
from .dense_helpers import assert_close, assert_replays

FOURIER = [x + y for x in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft") for y in ("", "2", "n")]


def check(name, x, *arguments, **options):
    ours, host = x if isinstance(x, tuple) else (x, x)
    before = host.copy()
    result = getattr(fft, name)(ours, *arguments, **options)
    assert_close(result, getattr(scipy.fft, name)(before.copy(), *arguments, **options), 16)
    assert np.array_equal(na.asnumpy(ours), before)


@pytest.mark.parametrize("name", FOURIER)
def test_fourier_transforms(device, name):
    x = arrays((3, 4, 5), "float64" if name[:4] in ("rfft", "ihff") else "complex128")
    check(name, x)
    if name.endswith("t"):
        check(name, x, 7, 1, "ortho", True, -1)
    else:
        check(name, x, (6, -1), (2, 0), "forward", workers=2)
        check(name, x, s=4, axes=1)
    if name.endswith("n"):
        check(name, x, (2, 8))


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "complex64"])
def test_dtypes(device, dtype):
    for name in ("fft", "irfft", "dct"):
        check(name, whole_values(6, dtype))


def test_frequencies(device):
    for name in ("fftfreq", "rfftfreq"):
        assert_close(getattr(fft, name)(7, 0.5), getattr(scipy.fft, name)(7, 0.5))
    check("fftshift", np.arange(5.0))
    check("ifftshift", np.arange(5.0))


@pytest.mark.parametrize("type", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["dct", "idct"])
def test_cosine_transforms(device, name, type):
    for n in (1, 2, 3, 4, 5, 6, 31, 1024)[type == 1 :]:
        check(name, arrays(n, "float64"), type)
    for norm, orthogonalize in itertools.product((None, "ortho", "forward"), (None, False, True)):
        check(name, arrays(7, "float64"), type, norm=norm, orthogonalize=orthogonalize)
    x = arrays((6, 5), "float64")
    for n, axis in [(4, 0), (9, 0), (8, 1)]:
        check(name, x, type, n, axis)
    check(f"{name}n", x, type, norm="ortho")
    check(f"{name}n", x, type, (3, 7), (1, 0))
    assert getattr(fft, name)(na.ones((0, 4)), type).shape == (0, 4)


@pytest.mark.parametrize("layout", ["F", "negative", "broadcast"])
def test_cosine_transforms_of_any_strides(device, layout):
    check("dctn", arrays((4, 6), "float64", layout))


def test_single_precision_stays_accurate_for_long_signals(device):
    for type in (3, 4):
        check("dct", random_values(30_000, "float32"), type)


def test_fast_lengths():
    for target, real in itertools.product([*range(300), 93_059, 10**12 + 1], (False, True)):
        assert fft.next_fast_len(target, real) == scipy.fft.next_fast_len(target, real)
        assert fft.prev_fast_len(target, real) == scipy.fft.prev_fast_len(target, real)


@pytest.mark.parametrize(
    "call",
    [
        *("fft(x, workers=0)", "fft(x, plan=1)", "fft(x, 0)", "fft(x, axis=2)", "rfft(x * 1j)"),
        *("fftn(x, axes=(0, 0))", "fftn(x, axes=3)", "fftn(x, (1, 2, 3))", "fftn(x, (1, 2), 0)"),
        *("fftn(x, 1.5)", "rfftn(x, axes=())", "fft2(x[0])", "hfftn(x, norm='unit')"),
        *("dct(x, 5)", "idct(x, 0)", "dct(x, n=0)", "dct(x[:, :0])", "dct(x, 1, 1)"),
        *("dct(x, norm='unit')", "dct(x, axis=2)", "dctn(x, axes=(1, -1))"),
        *("next_fast_len(-1)", "next_fast_len(2.5)", "next_fast_len(2**62)"),
    ],
)
def test_errors_are_scipys(device, call):
    with pytest.raises(Exception) as theirs:
        eval(f"fft.{call}", {"fft": scipy.fft, "x": np.ones((2, 3))})
    with pytest.raises(theirs.type):
        eval(f"fft.{call}", {"fft": fft, "x": na.ones((2, 3))})


def test_replay(device):
    def program(x):
        for type in (1, 2, 3, 4):
            x = fft.dct(x, type, norm="ortho")
        return fft.irfft(fft.rfft(x))

    assert_replays(program, *[(random_values(10, "float64", seed),) for seed in (1, 2)])
