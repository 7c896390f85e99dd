"""Filters and morphology give SciPy's values, and mostly its bits."""

import itertools

import numpy as np
import pytest
import scipy.ndimage

import numbarray as na
from numbarray._codegen.windows.networks import selection
from numbarray.scipy import ndimage

from ..helpers import LAYOUTS, WRITEABLE_LAYOUTS, arrays, assert_matches
from .images import GRID_MODES, MODES, agrees, image, mask

pytestmark = pytest.mark.usefixtures("device")
CROSS = [[0, 1, 0], [1, 1, 1], [0, 1, 0]]


@pytest.mark.parametrize("mode", MODES + GRID_MODES)
@pytest.mark.parametrize("shape", [(1,), (2,), (700,), (1, 9), (70, 300), (9, 11, 3), (5, 40, 37)])
def test_lines_in_every_mode(shape, mode):
    """The longest weights are longer than most of the axes."""
    x = image(shape)
    for axis, size in itertools.product(range(len(shape)), (1, 2, 5, 24)):
        options = {"axis": axis, "mode": mode, "cval": 1.5, "origin": (size - 1) // 2}
        agrees("correlate1d", x, image(size, seed=1), **options)
        agrees("convolve1d", x, image(size, seed=1), **options)
        agrees("uniform_filter1d", x, size, atol=1e-14, **options)
        agrees("minimum_filter1d", x, size, **options)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((70, 300), (3, 4)),
        ((30, 41, 3), (4, 3, 1)),
        ((3, 30, 41), (1, 2, 5)),
        ((9, 20, 37), (2, 3, 3)),
        ((2, 9, 10, 11), (1, 3, 2, 3)),
        ((9, 10, 11, 20), (3, 2, 3, 1)),
        ((4, 5, 6, 7), (2, 3, 2, 3)),
        ((3, 4, 3, 4, 3), (2, 2, 1, 3, 2)),
        ((5, 6), (7, 9)),
        ((90, 100), (81, 83)),
    ],
)
def test_windows_of_any_rank(shape, window, mode):
    x, options = image(shape), {"mode": mode, "cval": -0.5, "origin": [-(n // 2) for n in window]}
    if window[0] > shape[0]:
        options["origin"] = 0
    agrees("correlate", x, image(window, seed=1), **options)
    agrees("convolve", x, image(window, seed=1), **options)
    footprint = mask(window, 0.7, seed=2)
    agrees("maximum_filter", x, footprint=footprint, **options)
    agrees("grey_dilation", x, footprint=footprint, structure=image(window, seed=3), **options)


@pytest.mark.parametrize(
    ("mode", "padding"), [("reflect", "symmetric"), ("mirror", "reflect"), ("wrap", "wrap")]
)
def test_a_window_many_times_larger_than_the_image(mode, padding):
    """SciPy itself reads outside the image here, so NumPy's padding is the reference."""
    x, weights = image((2, 3)), image((23, 41), seed=1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [[11], [20]], padding), (23, 41))
    found = ndimage.correlate(na.array(x), weights, mode=mode)
    assert_matches(found, (windows * weights).sum((2, 3)), atol=1e-12)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float32", "complex64"])
def test_each_dtype_rounds_as_in_scipy(dtype):
    x = image((40, 50), dtype)
    x[:20, :20] = x[0, 0]  # Here the sum of the weights decides what is truncated.
    if dtype == "int64":
        x >>= 20
    agrees("gaussian_filter", x, 1.5)
    if dtype != "bool":
        agrees("uniform_filter", x, (3, 7), atol=1e-6 * (x.dtype.kind in "fc"))
        agrees("sobel", x, output=np.result_type(x, float))


def test_half_floats_are_filtered_too():
    x = image((20, 30), "float16")
    wide = scipy.ndimage.gaussian_filter1d(x.astype(float), 2)
    assert_matches(ndimage.gaussian_filter1d(na.array(x), 2), wide, dtype="float16")
    assert_matches(
        ndimage.median_filter(na.array(x), 3),
        scipy.ndimage.median_filter(x.astype(float), 3),
        dtype="float16",
    )


def test_complex_weights():
    for x in (image((9, 11)), image((9, 11), "complex128")):
        agrees("correlate", x, image((3, 2), "complex128"), mode="constant", cval=2, atol=1e-14)
        agrees("convolve1d", x, image(3, "complex128"), atol=1e-14)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides_are_read(layout):
    for shape in [(37, 45), (6, 7, 40), (3, 4, 5, 6, 7)]:
        x, _ = arrays(shape, "float64", layout)
        agrees("gaussian_filter", x, 1)
        agrees("correlate", x, image((3, 2)), axes=(-2, -1))
        agrees("map_coordinates", x, 5 * image((len(shape), 9)), order=1, mode="mirror")


@pytest.mark.parametrize("layout", WRITEABLE_LAYOUTS)
def test_any_strides_are_written(layout):
    x, (out, _) = image((37, 45, 2)), arrays((37, 45, 2), "float64", layout)
    assert ndimage.gaussian_filter(na.array(x), (1, 2, 0), output=out) is out
    assert_matches(out, scipy.ndimage.gaussian_filter(x, (1, 2, 0)))


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("correlate", [[[1, 2, 3]] * 3]),
        ("correlate1d", [[1, 2, 3], 0]),
        ("gaussian_filter", [2]),
        ("laplace", []),
        ("median_filter", [3]),
        ("grey_opening", [3]),
        ("binary_erosion", []),
        ("shift", [1]),
    ],
)
def test_the_output_may_be_the_input(name, given):
    x = image((70, 300))
    ours, out = na.array(x), np.empty_like(x)
    options = {"order": 1} if name == "shift" else {}
    getattr(ndimage, name)(ours, *given, output=ours, **options)
    assert_matches(
        ours, getattr(scipy.ndimage, name)(x, *given, output=out, **options), signs=False
    )


def test_derivatives_and_options():
    x = image((12, 14, 9))
    agrees("gaussian_filter", x, (1, 0, 2), order=(1, 0, 3), mode=MODES[:3], cval=1, atol=1e-15)
    agrees("gaussian_filter", x, 2, radius=(1, 3), axes=(2, 0))
    agrees("gaussian_filter1d", x, 1, axis=1, order=2, truncate=2, atol=1e-15)
    agrees("gaussian_laplace", x, (1, 2), axes=(0, 2), atol=1e-15)
    agrees("gaussian_gradient_magnitude", x, 1, atol=1e-15)
    agrees("laplace", x, mode=MODES[1:4])
    agrees("prewitt", x, 1)
    agrees("uniform_filter", x, (4, 3), origin=(1, -1), axes=(2, 1), atol=1e-14)
    agrees("gaussian_filter", x, 0, output="float32")


def test_a_mean_of_integers_sums_and_then_divides():
    for size in (3, 7, 49, 201):
        assert (ndimage.uniform_filter(na.ones((9, 9), "uint8"), size) == 1).all()


@pytest.mark.parametrize("size", [5, 301])
def test_nan_stays_in_its_windows(size):
    x = np.ones(2000)
    x[900] = np.nan
    touched = abs(np.arange(2000) - 900) <= size // 2
    for function in (ndimage.uniform_filter, ndimage.minimum_filter, ndimage.maximum_filter):
        assert_matches(function(na.array(x), size), np.where(touched, np.nan, 1))
    assert_matches(ndimage.median_filter(na.array(-x), size), np.full(2000, -1.0))


def test_a_weight_of_zero_hides_nan():
    x = image((9, 9))
    x[4, 4] = np.nan
    agrees("correlate", x, np.array(CROSS, float))


@pytest.mark.parametrize("mode", MODES)
def test_long_lines(mode):
    for shape, axis in [((1000,), 0), ((150, 7), 0), ((3, 900, 2), 1)]:
        options = {"axis": axis, "mode": mode, "cval": 0.5, "origin": -17}
        agrees("uniform_filter1d", image(shape), 200, atol=1e-14, **options)
        agrees("maximum_filter1d", image(shape), 201, **options)
    agrees("gaussian_filter1d", image(9000), 1000, mode=mode)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "float32", "float64"])
def test_ranks(dtype):
    x = image((33, 70), dtype)
    agrees("median_filter", x, 3, mode="constant", cval=7)
    agrees("percentile_filter", x, -30, (9, 6), mode="wrap", origin=(1, -2))


def test_ranks_over_footprints():
    x = image((9, 33, 40), "float32")
    agrees("median_filter", x, 5, axes=(1, 2))
    agrees("rank_filter", x, -2, footprint=mask((2, 3, 3)), mode="mirror")
    agrees("rank_filter", x, 30, footprint=mask((5, 5, 6)), mode="nearest")
    agrees("median_filter", x.reshape(3, 3, 33, 40), 2)
    agrees("percentile_filter", x, 100, (2, 3), axes=(0, 2), mode=["wrap", "mirror"], origin=(0, 1))
    agrees("rank_filter", x, 0, footprint=CROSS, axes=(1, 2))


def test_64_bit_integers_keep_every_bit():
    x = 2**62 + np.arange(9) % 4
    assert_matches(ndimage.maximum_filter(na.array(x), 2), np.maximum(x, np.r_[x[0], x[:-1]]))


@pytest.mark.parametrize("count", range(2, 14))
def test_a_selection_network_is_right_for_every_input_of_zeros_and_ones(count):
    bits = np.arange(2**count) >> np.arange(count)[:, None] & 1
    for rank in range(count):
        wires, (comparisons, result) = list(bits), selection(count, rank)
        for low, high, needs_low, needs_high in comparisons:
            a, b = wires[low], wires[high]
            wires[low], wires[high] = a & b if needs_low else None, a | b if needs_high else None
        assert (wires[result] == np.sort(bits, 0)[rank]).all()


@pytest.mark.parametrize("cval", [-1, 2.5, 300])
def test_a_constant_that_the_dtype_cannot_hold(cval):
    x, options = image((5, 6), "uint8"), {"mode": "constant", "cval": cval}
    agrees("minimum_filter", x, 3, output=np.float64, **options)
    agrees("median_filter", x, 3, **options)


@pytest.mark.parametrize("name", ["erosion", "dilation", "opening", "closing"])
def test_morphology(name):
    x, grey = mask((40, 300), 0.8 if name in ("erosion", "opening") else 0.2), image((20, 30))
    agrees(f"binary_{name}", x)
    agrees(
        f"binary_{name}", x * 1.5, mask((2, 3)), 2, border_value=1, origin=(-1, 1), brute_force=True
    )
    agrees(f"binary_{name}", x, np.ones((10, 13)), origin=(2, -1), border_value=1)
    agrees(f"binary_{name}", x, iterations=0, mask=mask(x.shape, seed=1))
    agrees(f"binary_{name}", x.reshape(40, 10, 30), CROSS, axes=(0, 2))
    agrees(f"grey_{name}", grey, (2, 3))
    agrees(f"grey_{name}", grey, footprint=mask((4, 3)), origin=(1, 0), mode="nearest")
    agrees(f"grey_{name}", grey, structure=image((2, 3), seed=1), mode="constant", cval=1)


def test_generate_binary_structure():
    for rank, connectivity in itertools.product(range(4), range(4)):
        agrees("generate_binary_structure", rank, connectivity)


@pytest.mark.parametrize("shape", [(0,), (0, 4), (3, 0, 2), ()])
def test_empty_images(shape):
    x = na.ones(shape)
    for found in (
        ndimage.gaussian_filter(x, 1),
        ndimage.uniform_filter(x, 500),
        ndimage.median_filter(x, 3),
        ndimage.correlate(x, np.ones((1,) * len(shape))),
        ndimage.grey_erosion(x, 3),
    ):
        assert_matches(found, np.ones(shape))
    assert_matches(ndimage.binary_dilation(x), np.ones(shape, bool))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (RuntimeError, "'edge' is not one of", lambda x: ndimage.sobel(x, mode="edge")),
        (RuntimeError, "one mode", lambda x: ndimage.median_filter(x, 3, mode=["wrap"] * 2)),
        (RuntimeError, "sigma must have", lambda x: ndimage.gaussian_filter(x, [1, 2, 3])),
        (RuntimeError, "weights must have 2", lambda x: ndimage.correlate(x, [1, 2])),
        (RuntimeError, "output has shape", lambda x: ndimage.laplace(x, na.empty(3))),
        (RuntimeError, "at least 1", lambda x: ndimage.uniform_filter1d(x, 0)),
        (RuntimeError, "rank 9", lambda x: ndimage.rank_filter(x, 9, 3)),
        (RuntimeError, "percentile", lambda x: ndimage.percentile_filter(x, 101, 3)),
        (RuntimeError, "size or footprint", lambda x: ndimage.minimum_filter(x)),
        (RuntimeError, "mask has shape", lambda x: ndimage.binary_erosion(x, mask=[1])),
        (
            RuntimeError,
            "structure has shape",
            lambda x: ndimage.grey_erosion(x, None, CROSS, [[1]]),
        ),
        (ValueError, "origin 2", lambda x: ndimage.uniform_filter(x, 3, origin=2)),
        (ValueError, "origin 9", lambda x: ndimage.binary_erosion(x, origin=9)),
        (ValueError, "all-zero", lambda x: ndimage.maximum_filter(x, footprint=[[0]])),
        (ValueError, "axis", lambda x: ndimage.gaussian_filter(x, 1, axes=(0, 0))),
        (ValueError, "read-only", lambda x: ndimage.sobel(x, output=na.broadcast_to(x, x.shape))),
        (TypeError, "complex", lambda x: ndimage.median_filter(x * 1j, 3)),
    ],
)
def test_bad_arguments(error, message, call):
    with pytest.raises(error, match=message):
        call(na.ones((4, 5)))


def test_threads_do_not_change_the_result(threads):
    x = image((900, 1100), "float32")
    for count in (1, 3):
        threads(count)
        agrees("gaussian_filter", x, 2)


def test_a_pipeline_replays_with_new_weights_and_footprints():
    def pipeline(nd, x, weights, footprint):
        smooth = nd.median_filter(nd.correlate(nd.gaussian_filter(x, 1), weights), 3)
        edges = nd.maximum_filter(nd.uniform_filter(smooth, (1, 200)), footprint=footprint)
        return nd.binary_opening(nd.rotate(smooth - edges, 10, order=1) > 0, footprint)

    compiled = na.jit(lambda *given: pipeline(ndimage, *given), strict=True)
    for seed in range(4):
        given = image((30, 40), seed=seed), image((3, 3), seed=seed), mask((3, 3), 0.6, seed)
        assert_matches(compiled(*map(na.array, given)), pipeline(scipy.ndimage, *given))


@pytest.mark.simulate
def test_each_kind_of_window_on_a_tiny_image():
    x = image((5, 6, 2))
    agrees("gaussian_filter", x, (0, 0.5, 0), mode="constant", cval=2)
    agrees("correlate", x[..., 0], np.array(CROSS, float), mode="mirror")
    agrees("median_filter", x[..., 1], 2)
    agrees("binary_dilation", x > 1)
    agrees("correlate", image((2, 2, 2, 2)), image((2, 2, 2, 2), seed=1))


@pytest.mark.gpu
def test_an_image_of_more_than_2_to_the_32_elements(large):
    x = na.zeros((2**16 + 1, 2**16), "uint8")
    x[-1, -2] = 9
    found = ndimage.maximum_filter(x, footprint=CROSS)
    assert found.sum() == 4 * 9
    assert found[-2:, -3:].tolist() == [[0, 9, 0], [9, 9, 9]]
    assert ndimage.map_coordinates(x, [[2**16], [2**16 - 2]], order=1).tolist() == [9]
