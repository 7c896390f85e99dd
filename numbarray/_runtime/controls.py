"""The functions that `numbarray.cpu` and `numbarray.cuda` have in common."""

import operator
from typing import SupportsIndex, TypeAlias

from . import registry
from .device import Device, DeviceLike, as_device

Which: TypeAlias = DeviceLike | SupportsIndex | None


class DeviceControls:
    """Queries of one backend's devices. `device` is a name or an index.

    It defaults to the default device if that belongs to the backend, and else to its first.
    """

    def __init__(self, backend_name: str) -> None:
        self._name = backend_name

    def _device(self, device: Which) -> Device:
        if device is None:
            default = as_device(None)
            return default if default.type == self._name else as_device(self._name)
        if not isinstance(device, Device | str):
            return as_device(f"{self._name}:{operator.index(device)}")
        found = as_device(device)
        if found.type != self._name:
            raise ValueError(f"expected a {self._name} device, got {found}")
        return found

    def is_available(self) -> bool:
        """Whether there is a device to compute on."""
        return self.device_count() > 0

    def device_count(self) -> int:
        """The number of usable devices."""
        return registry.device_count(self._name)

    def synchronize(self, device: Which = None) -> None:
        """Wait until all work on the device is done."""
        found = self._device(device)
        found._backend.synchronize(found)

    def memory_allocated(self, device: Which = None) -> int:
        """The bytes of the blocks that live arrays hold."""
        return self._device(device)._pool.allocated

    def memory_reserved(self, device: Which = None) -> int:
        """The bytes taken from the system: those allocated, and those cached for reuse."""
        return self._device(device)._pool.reserved

    def max_memory_allocated(self, device: Which = None) -> int:
        """The peak of `memory_allocated` since the start or `reset_peak_memory_stats`."""
        return self._device(device)._pool.peak

    def reset_peak_memory_stats(self, device: Which = None) -> None:
        """Start the peak again from the current use."""
        pool = self._device(device)._pool
        pool.peak = pool.allocated

    def empty_cache(self, device: Which = None) -> None:
        """Give cached blocks back to the system, so that other programs can use them."""
        self._device(device)._pool.release_cache()
