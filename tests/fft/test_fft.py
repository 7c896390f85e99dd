"""The transforms, their frequencies and their shifts agree with NumPy's."""

import itertools

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import arrays, assert_matches
from ..hosting import on_device, through_host

pytestmark = pytest.mark.usefixtures("device")

HELPERS = {"fftfreq", "rfftfreq", "fftshift", "ifftshift"}


def assert_close(ours, theirs):
    tolerance = 20 * np.finfo(theirs.dtype).eps * abs(theirs).max(initial=0)
    assert_matches(ours, theirs, atol=tolerance, signs=False)


@pytest.mark.simulate
@pytest.mark.parametrize("name", sorted(set(np.fft.__all__) - HELPERS))
def test_transforms_are_numpys(device, name):
    is_real = name.startswith(("rfft", "ihfft"))
    x, host = arrays((3, 4, 5), "float32" if is_real else "complex64", "negative")
    arguments = ((6, 2), (0, 2), "ortho") if name[-1] in "2n" else (6, 1, "forward")
    for given in ((), arguments):
        result = getattr(na.fft, name)(x, *given)
        assert result.device == device
        assert_close(result, getattr(np.fft, name)(host, *given))


CALLS = [
    *("fft(z, axis=0)", "ifft(z, 1)", "fft(x)", "rfft(x, 1)", "irfft(z, 1)", "irfft(x, 7, 0)"),
    *("fftn(z)", "ifftn(z, None, (0, 1))", "rfftn(x)", "irfftn(z)", "fftn(z, None, (1, 1))"),
    *("irfftn(z, (3, 1, 5), (2, 0, 1))", "rfftn(x, (2, 1), (1, 0))", "fftn(z, None, ())"),
    *("fft(z[:0])", "fft(z[..., :0], 3)", "rfft(x.reshape(-1)[1:9])", "irfft2(z, norm='ortho')"),
]


@pytest.mark.simulate
@pytest.mark.parametrize("call", CALLS)
def test_axes_lengths_and_layouts(device, call):
    layouts = ["C"] if device == "simulated" else ["C", "F", "strided"]
    for layout, (real, whole) in itertools.product(layouts, ("fF", "dD")):
        (x, real_host), (z, host) = (arrays((2, 3, 2, 4), t, layout) for t in (real, whole))
        expected = eval(f"np.fft.{call}", {"np": np, "x": real_host, "z": host})
        assert_close(eval(f"na.fft.{call}", {"na": na, "x": x, "z": z}), expected)
        assert_matches(z, host)


@pytest.mark.parametrize("shape", [(64,), (1009,), (3, 4096), (100_003,), (64, 128), (16, 17, 32)])
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_input_that_is_not_hermitian_gives_numpys_answer(shape, dtype):
    z, host = arrays(shape, dtype)
    axes = range(len(shape))
    for lengths in (shape, (*shape[:-1], 2 * shape[-1] - 2)):
        assert_close(na.fft.irfftn(z, lengths, axes), np.fft.irfftn(host, lengths, axes))
    assert_close(na.fft.fftn(z), np.fft.fftn(host))


def test_out_other_dtypes_and_lengths_without_axes():
    x, host = arrays((3, 4), "bfloat16")
    wide, out = host.astype(np.float32), na.zeros((3, 4), na.complex64)
    assert na.fft.fft(x, out=out) is out
    assert_close(out, np.fft.fft(wide))
    assert_close(na.fft.fftn(x, (6,)), np.fft.fft(wide, 6))
    for dtype in ("bool", "int8", "float16"):
        x, host = arrays(6, dtype)
        assert_close(na.fft.rfft(x), np.fft.rfft(host))
        assert_close(na.fft.irfft(x), np.fft.irfft(host))
    with pytest.raises(ValueError, match="number of FFT data points"):
        na.fft.fft(x, 0)


@pytest.mark.simulate
def test_transforms_of_a_prime_length_replay():
    compiled = na.jit(lambda x: na.fft.irfft(na.fft.rfft(x + 1) * 2, 131) - 1, strict=True)
    for seed in range(4):
        x, host = arrays(131, "float64", seed=seed)
        assert_close(compiled(x), 2 * host + 1)
        if seed == 2:
            x.device._backend.drop_plans(x.device)


def test_an_outside_backend_leaves_them_to_numpy():
    with na.default_device(numpy_backend.register()) as place, through_host(place):
        assert_close(na.fft.rfft(na.arange(6.0)), np.fft.rfft(np.arange(6.0)))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    ours, theirs = getattr(na.fft, name), getattr(np.fft, name)
    with on_device():
        for n in (1, 2, 7, np.int8(8)):
            assert_matches(ours(n, 0.3), theirs(int(n), 0.3))
    assert_matches(ours(7, dtype=na.float32), theirs(7), dtype="float32")
    assert ours(4, device="cpu").device == "cpu"
    for n, options in ((2.0, {}), (-1, {}), (4, {"dtype": int})):
        with pytest.raises(ValueError, match=r"integer|floating"):
            ours(n, **options)


@pytest.mark.parametrize("axes", [None, 0, (-1,), (1, 0), ()])
def test_shifts(axes):
    x, host = arrays((5, 4))
    with on_device():
        shifted = na.fft.fftshift(x, axes)
        assert_matches(shifted, np.fft.fftshift(host, axes) if axes != () else host)
        assert_matches(na.fft.ifftshift(shifted, axes), host)
