"""What the array API standard lets a consumer ask about this namespace."""

from typing import Any

from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.shapes import MAX_DIMENSIONS
from ..._runtime import registry
from ..._runtime.device import Device, DeviceLike, as_device
from .queries import isdtype

# The standard has no 16-bit floats, and allows no other names here.
_STANDARD_DTYPES = [dtype for dtype in dtypes.SUPPORTED if not dtypes.is_half(dtype)]


class NamespaceInfo:
    """The capabilities, devices and dtypes of numbarray. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """Which optional parts of the standard are present."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": MAX_DIMENSIONS,
        }

    def default_device(self) -> Device:
        """Where arrays are made when no `device=` is given."""
        return as_device(None)

    def devices(self) -> tuple[Device, ...]:
        """Every device of every backend that works on this machine."""
        return tuple(
            as_device(f"{name}:{index}")
            for name in registry.available()
            for index in range(registry.device_count(name))
        )

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        """The dtypes that are used when none is given."""
        as_device(device)
        return {
            "real floating": dtypes.FLOAT64,
            "complex floating": dtypes.COMPLEX128,
            "integral": dtypes.INT64,
            "indexing": dtypes.INT64,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes by name, or only those of `kind` as `isdtype` takes it."""
        as_device(device)
        return {d.name: d for d in _STANDARD_DTYPES if kind is None or isdtype(d, kind)}
