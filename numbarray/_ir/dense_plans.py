"""The plans of distances and of triangular systems. Only the built-in backends are given them."""

from typing import NamedTuple

from .dtypes import DType
from .layout import Strides
from .metric import Metric


class DistancePlan(NamedTuple):
    """The distance from each of `rows` points to each of `columns` others, all in float64.

    Operands: the dense result, the two sets of points, a dense vector of weights that is read only
    if the metric has some, and the exponent as a scalar. No extent is 0.
    """

    metric: Metric
    rows: int
    columns: int
    depth: int
    strides: tuple[Strides, Strides]  # For each set, between points and between coordinates.


class TriangularPlan(NamedTuple):
    """For each of a `batch` of triangles of order `n`, solve for `columns` right sides in place.

    Operands: the right sides and the triangles. Each matrix is dense, and lies row by row unless
    the plan says otherwise. Only a GPU is given this plan.
    """

    dtype: DType
    batch: int
    n: int
    columns: int
    is_lower: bool
    has_unit_diagonal: bool
    is_transposed: bool  # Whether the triangles lie column by column.
    step: int  # The bytes from one triangle to the next.
