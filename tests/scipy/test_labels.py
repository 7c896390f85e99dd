"""Labels have SciPy's numbers, and sums over them its values."""

import numpy as np
import pytest
import scipy.ndimage

import numbarray as na
from numbarray.scipy import ndimage

from ..helpers import LAYOUTS, arrays, assert_matches
from .images import agrees, image, mask

pytestmark = pytest.mark.usefixtures("device")


def labels_agree(x, structure=None):
    found, count = ndimage.label(x if isinstance(x, na.NDArray) else na.array(x), structure)
    expected, number = scipy.ndimage.label(na.asnumpy(x), structure)
    assert_matches(found, expected)
    assert type(count) is int
    assert count == number


@pytest.mark.parametrize("share", [0, 0.2, 0.45, 0.6, 1])
@pytest.mark.parametrize(
    "shape", [(), (1,), (0, 3), (5000,), (1, 90), (90, 1), (400, 517), (30, 1, 40), (30, 41, 50)]
)
def test_numbering(shape, share):
    for connectivity in {1, len(shape)}:
        structure = scipy.ndimage.generate_binary_structure(len(shape), connectivity)
        labels_agree(mask(shape, share), structure)


@pytest.mark.parametrize("seed", range(8))
def test_any_symmetric_structure(seed):
    half = mask((3, 3, 3), 0.03 * seed, seed)
    labels_agree(mask((9, 20, 2), 0.7, seed), half | np.flip(half))
    labels_agree(mask((40, 50), 0.7, seed), half[1] | np.flip(half[1]))


def test_one_long_winding_part():
    x = np.ones((801, 900), bool)
    x[1::4, 1:] = x[3::4, :-1] = False
    labels_agree(x)
    labels_agree(x.T)
    labels_agree(mask((3, 4, 5, 6), 0.4))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(layout):
    labels_agree(arrays((20, 30), "bool", layout)[0])


def test_outputs():
    x, out = na.arange(600) % 2 * np.float32(0.5), na.empty(600, "uint16")
    assert ndimage.label(x, output=out) == 300
    assert out[-1] == 300
    assert ndimage.label(x, output=float)[0].dtype == float
    with pytest.raises(RuntimeError, match="bit-depth in uint8"):
        ndimage.label(x, output="uint8")


@pytest.mark.parametrize(
    ("error", "message", "structure"),
    [
        (RuntimeError, "dimensions", [1, 1, 1]),
        (ValueError, "3 long", np.ones((3, 5))),
        (ValueError, "symmetric", np.tri(3)),
    ],
)
def test_bad_structures(error, message, structure):
    with pytest.raises(error, match=message):
        ndimage.label(na.ones((4, 4)), structure)


@pytest.mark.parametrize(
    "index", [None, 2, [], [3, 1, 3, 99, -4, 0, 2**40], [[1, 2], [2, 0]], range(1, 6)], ids=str
)
@pytest.mark.parametrize("name", ["sum_labels", "mean"])
def test_sums(name, index):
    x, labels = image((70, 90)), image((70, 90), "uint8", seed=1).astype("int32") // 32 - 1
    agrees(name, x, labels, index, atol=1e-12)
    agrees(name, x > 0, labels[0] * 1.0, index, atol=1e-15)
    agrees(name, x, atol=1e-12)


def test_center_of_mass():
    x, (labels, count) = abs(image((9, 20, 30))), scipy.ndimage.label(mask((9, 20, 30), 0.1))
    for given in [(), (labels,), (labels, 3), (labels, np.arange(1, count + 1))]:
        found = ndimage.center_of_mass(na.array(x), *given)
        expected = scipy.ndimage.center_of_mass(x, *given)
        assert type(found) is type(expected)
        assert_matches(na.array(found), np.array(expected), atol=1e-12)


def test_measuring_replays():
    def measure(nd, x):
        labels, count = nd.label(x > 0)
        return nd.mean(x, labels, [1, 2, 3]) + count

    compiled = na.jit(lambda x: measure(ndimage, x), strict=True)
    for seed in range(4):
        x = image((30, 40), seed=seed)
        assert_matches(compiled(na.array(x)), measure(scipy.ndimage, x), atol=1e-13)


@pytest.mark.simulate
def test_a_tiny_image():
    labels_agree(mask((7, 9), 0.6), np.ones((3, 3)))
    agrees("mean", image(9), np.arange(9) % 3, [2, 1], atol=1e-15)


@pytest.mark.gpu
def test_a_large_image_is_labelled_and_measured():
    x = scipy.ndimage.gaussian_filter(image((3000, 3100), "float32"), 3)
    labels_agree(x > 0)
    labels, count = scipy.ndimage.label(x > 0.03)
    agrees("sum_labels", x, labels, np.arange(1, count + 1), atol=1e-9)
