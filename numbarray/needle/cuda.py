"""needle's backend for the first GPU. Elements are float32, and strides and offsets count elements.

It has no `matmul_tiled`, because needle would then tile the factors of its products.
"""

# ruff: noqa: F403 (this file is a namespace; each chapter lists its own names)

from . import _flat
from ._copies import *
from ._elementwise import *
from ._sums import *
from ._transfers import *

__device_name__ = "cuda"
__tile_size__ = 4


class Array(_flat.FlatArray):
    """`size` elements in the GPU's pool, not initialized."""

    __slots__ = ()
    _device_name = __device_name__
