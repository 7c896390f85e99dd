"""Folding a window around each element, as filters do.

A *tap* is one position in the window. A *tile* is a box of results. Its inputs, with the *halo*
that the windows add, are first *staged* in a dense buffer, so that no tap tests a boundary.
"""

import struct
from typing import Literal, NamedTuple, TypeAlias

from . import dtypes
from .dtypes import DType

# How an axis goes on beyond its ends.
CONSTANT, NEAREST, WRAP, REFLECT, MIRROR = range(5)
# Splines have two more, whose taps are mirrored: the constant begins right at the end, or the axis
# wraps with its two ends joined into one element.
CUT, JOINED = 5, 6

# A "mean" is along one axis. So is a "line": a weighted sum, which is faster if it is symmetric.
Fold: TypeAlias = Literal["sum", "line", "mean", "minimum", "maximum", "rank"]
# What a dense table says of each tap. Taps are left out where "sparse weights" are about zero,
# where a "mask" is false, and where "heights", which are added to the values, are NaN.
Table: TypeAlias = Literal["weights", "sparse weights", "mask", "heights"] | None


def bits_of(number: float) -> int:
    """A float64 as one of a kernel's words."""
    return struct.unpack("q", struct.pack("d", number))[0]


class WindowFunction(NamedTuple):
    """All that is compiled into a kernel."""

    fold: Fold
    source: DType
    carrier: DType  # In which the values and the constant beyond the ends are folded.
    result: DType
    table: Table = None
    # A rank and its taps, if they are few enough for a selection network.
    network: tuple[int, tuple[tuple[int, ...], ...]] | None = None

    @property
    def staged(self) -> DType:
        """Ranks are found among integer keys. Without a network, the keys' dtype counts too."""
        if self.fold != "rank":
            return self.carrier
        is_narrow = self.carrier.itemsize < 4 and not self.network
        if is_narrow or self.carrier == dtypes.FLOAT32:
            return dtypes.INT32
        return dtypes.INT64 if self.carrier == dtypes.FLOAT64 else self.carrier


class Axis(NamedTuple):
    outputs: int
    inputs: int
    out_stride: int
    in_stride: int
    before: int  # How far the window of the first result begins before the first input.
    halo: int
    tile: int = 1
    tiles: int = 1


class Taps(NamedTuple):
    """The window as three nested loops. Steps are in elements of the staged buffer."""

    planes: int
    rows: int
    columns: int
    plane_step: int
    row_step: int
    column_step: int
    rank: int


class Border(NamedTuple):
    mode: int
    channels: int  # The last axis has so many interleaved lines, which are extended alike.
    constant: int  # The bits of a float64.


class WindowPlan(NamedTuple):
    """Operands: the result, the input, and the table, for which the input stands if it is None."""

    function: WindowFunction
    axes: tuple[Axis, ...]  # There are four, and the first has no halo and a tile of 1.
    taps: Taps
    border: Border
    pitches: tuple[int, int, int]  # The elements of the staged buffer, of a plane, and of a row.
