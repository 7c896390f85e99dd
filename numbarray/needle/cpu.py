"""needle's backend for the CPU. Elements are float32, and strides and offsets count elements."""

# ruff: noqa: F401, F403 (this file is a namespace; each chapter lists its own names)

from . import _flat, _tiled
from ._copies import *
from ._elementwise import *
from ._sums import *
from ._tiled import matmul_tiled
from ._transfers import *

__device_name__ = "cpu"
__tile_size__ = _tiled.TILE


class Array(_flat.FlatArray):
    """`size` elements in the CPU's pool, not initialized."""

    __slots__ = ()
    _device_name = __device_name__
