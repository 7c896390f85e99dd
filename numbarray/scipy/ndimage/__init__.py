"""Filters, morphology, interpolation and measurements, on images of any number of dimensions."""

from .. import _fallback
from ._correlation import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    uniform_filter,
    uniform_filter1d,
)
from ._interpolation import affine_transform, map_coordinates, rotate, shift, zoom
from ._labelling import label
from ._measurements import center_of_mass, mean, sum, sum_labels
from ._morphology import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_opening,
    generate_binary_structure,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
)
from ._order import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    percentile_filter,
    rank_filter,
)
from ._smoothing import (
    gaussian_filter,
    gaussian_filter1d,
    gaussian_gradient_magnitude,
    gaussian_laplace,
    laplace,
    prewitt,
    sobel,
)
from ._splines import spline_filter, spline_filter1d

__all__ = [
    "affine_transform", "binary_closing", "binary_dilation", "binary_erosion", "binary_opening",
    "center_of_mass", "convolve", "convolve1d", "correlate", "correlate1d", "gaussian_filter",
    "gaussian_filter1d", "gaussian_gradient_magnitude", "gaussian_laplace",
    "generate_binary_structure", "grey_closing", "grey_dilation", "grey_erosion", "grey_opening",
    "label", "laplace", "map_coordinates", "maximum_filter", "maximum_filter1d", "mean",
    "median_filter", "minimum_filter", "minimum_filter1d", "percentile_filter", "prewitt",
    "rank_filter", "rotate", "shift", "sobel", "spline_filter", "spline_filter1d", "sum",
    "sum_labels", "uniform_filter", "uniform_filter1d", "zoom",
]  # fmt: skip

_fallback.complete(__name__)
