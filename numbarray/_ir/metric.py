"""A metric, as the kernels of distances know it."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    """How the coordinates of two points become a distance. It is compiled into a kernel.

    A `term` of each pair of coordinates is summed, or for "largest" the greatest is kept. The
    `ending` turns the total into the distance: "root" undoes the exponent of "power".
    """

    term: Literal["square", "absolute", "largest", "power", "unequal", "relative"]
    ending: Literal["total", "square root", "root", "cosine"] = "total"
    is_weighted: bool = False
