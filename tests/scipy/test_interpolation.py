"""Interpolation gives SciPy's values, inside the image and beyond it."""

import numpy as np
import pytest
import scipy.ndimage

import numbarray as na
from numbarray.scipy import ndimage

from ..helpers import assert_matches
from .images import GRID_MODES, MODES, agrees, image

pytestmark = pytest.mark.usefixtures("device")


def tolerance(order):
    return 1e-13 * (order > 1)


@pytest.mark.parametrize("mode", MODES + GRID_MODES[1:])
@pytest.mark.parametrize("order", [0, 1, 3])
def test_every_mode_at_quarters_and_far_away(order, mode):
    """Halves are ties for order 0, and the edge itself is inside for "constant"."""
    options = {"order": order, "mode": mode, "cval": 2.5, "atol": tolerance(order)}
    points = np.r_[np.arange(-130, 130, 0.25), 1000 * image(99), -1e-9, 29 + 1e-9]
    for extent in (1, 30):
        agrees("map_coordinates", image(extent), points[None], **options)
    agrees("map_coordinates", image(2), points[None], prefilter=False, **options)


@pytest.mark.parametrize("order", [2, 4, 5])
def test_other_orders(order):
    x = image((40, 45))
    agrees("map_coordinates", x, 30 * image((2, 9, 9)), order=order, mode="mirror", atol=1e-12)
    agrees("spline_filter", x, order, atol=1e-12)
    agrees("spline_filter1d", x, order, 0, mode="grid-wrap", atol=1e-12)


@pytest.mark.parametrize("mode", ["reflect", "nearest", "grid-wrap", "mirror"])
def test_a_spline_passes_through_the_values_of_a_tiny_image(mode):
    x = image(3)
    found = ndimage.map_coordinates(na.array(x), [np.arange(3.0)], mode=mode)
    assert_matches(found, x, atol=1e-14)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_transforms(order):
    x, options = image((33, 40)), {"order": order, "atol": tolerance(order)}
    for factors in (2, 0.3, (1.25, 1 / 40)):
        agrees("zoom", x, factors, **options)
    agrees("shift", x, (0.5, -3.2), **options)
    agrees("shift", x, np.array([0.5, -3.2]), **options)
    agrees("affine_transform", x, np.array([0.7, 1.1]), 1.5, (20, 50), **options)
    matrix = np.array([[0.9, 0.3, 1.5], [-0.1, 1.1, -2], [0, 0, 1]])
    agrees("affine_transform", x, matrix, **options)
    agrees("affine_transform", x, matrix[:2, :2].tolist(), np.array([1, 2.1]), (9, 50), **options)
    for angle in (90, -180, 630):
        agrees("rotate", x, angle, **options)
    agrees("rotate", x, 33, **options | {"atol": 1e-13})
    agrees("rotate", x, 200, reshape=False, **options | {"atol": 1e-13})


def test_colour_and_volumes():
    x = image((30, 32, 3))
    agrees("zoom", x, (1.5, 2, 1), atol=1e-13)
    agrees("zoom", x, 1.5, order=1, mode="grid-constant", grid_mode=True)
    agrees("rotate", x, 20, atol=1e-13)
    agrees("rotate", x.T, 20, axes=(2, 1), atol=1e-13)
    agrees("affine_transform", x, image((3, 1)), 2, (9,), order=1)
    agrees("zoom", x, 1)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "complex128"])
def test_integers_round_and_saturate(dtype):
    x = image((30, 31), dtype)
    agrees("zoom", x, (59 / 30, 301 / 31), order=1)
    agrees("shift", x, 0.37, atol=1e-6 * (x.dtype.kind in "fc"))


@pytest.mark.parametrize("mode", ["constant", "reflect", "grid-wrap"])
def test_a_coordinate_that_is_no_place_gives_the_constant(mode):
    points = [[np.nan, np.inf, -np.inf]]
    found = ndimage.map_coordinates(na.ones(30), points, order=1, mode=mode, cval=7)
    assert_matches(found, np.full(3, 7.0))
    huge = ndimage.map_coordinates(
        na.ones(30), [[1e300, -1e19, 2.0**63]], order=1, mode=mode, cval=1
    )
    assert_matches(huge, np.ones(3))


def test_empty_arrays():
    assert ndimage.zoom(na.ones((0, 3)), 2).shape == (0, 6)
    assert ndimage.map_coordinates(na.ones(3), na.ones((1, 0))).shape == (0,)
    assert_matches(ndimage.map_coordinates(na.ones(0), [[0, 1]], cval=3), np.full(2, 3.0))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (RuntimeError, "order 6", lambda x: ndimage.zoom(x, 2, order=6)),
        (RuntimeError, "first axis of 2", lambda x: ndimage.map_coordinates(x, [[1]])),
        (RuntimeError, "does not map", lambda x: ndimage.affine_transform(x, np.eye(4))),
        (RuntimeError, "offset", lambda x: ndimage.affine_transform(x, np.eye(2), [1, 2, 3])),
        (ValueError, "last row", lambda x: ndimage.affine_transform(x, na.ones((3, 3)))),
        (ValueError, "axes", lambda x: ndimage.rotate(x, 1, (0, 2))),
        (ValueError, "finite", lambda x: ndimage.rotate(x, np.nan)),
        (ValueError, "negative", lambda x: ndimage.zoom(x, -1)),
        (TypeError, "complex", lambda x: ndimage.map_coordinates(x, [[1j], [1]])),
    ],
)
def test_bad_arguments(error, message, call):
    with pytest.raises(error, match=message):
        call(na.ones((4, 5)))


def test_a_registration_step_replays_with_a_new_matrix_and_shift():
    def warp(nd, x, matrix, amounts):
        return nd.shift(nd.affine_transform(x, matrix), amounts)

    compiled = na.jit(lambda *given: warp(ndimage, *given), strict=True)
    for seed in range(4):
        matrix = np.eye(3) + np.r_[0.1 * image((2, 3), seed=seed), [[0, 0, 0]]]
        given = image((33, 40), seed=seed), matrix, image(2, seed=seed)
        assert_matches(compiled(*map(na.array, given)), warp(scipy.ndimage, *given), atol=1e-13)


@pytest.mark.simulate
def test_a_tiny_image():
    x = image((4, 5))
    agrees("rotate", x, 30, order=1, mode="grid-constant", atol=1e-14)
    agrees("map_coordinates", x, 4 * image((2, 9)), prefilter=False, mode="reflect", atol=1e-14)


@pytest.mark.gpu
@pytest.mark.parametrize("order", [0, 1, 3])
def test_coordinates_keep_their_precision_far_from_the_origin(order):
    points = np.random.default_rng(0).uniform(0, 10**6, (1, 10**6))
    agrees(
        "map_coordinates", image(10**6), points, order=order, mode="mirror", atol=tolerance(order)
    )
