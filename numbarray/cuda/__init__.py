"""NVIDIA GPUs: availability, synchronization and memory."""

from .._runtime import controls as _controls
from .._runtime import registry as _registry


def _load() -> _registry.Backend:
    from ._backend import open_backend

    return open_backend()


_registry.register("cuda", _load)
_devices = _controls.DeviceControls("cuda")

is_available = _devices.is_available
device_count = _devices.device_count
synchronize = _devices.synchronize
memory_allocated = _devices.memory_allocated
memory_reserved = _devices.memory_reserved
max_memory_allocated = _devices.max_memory_allocated
reset_peak_memory_stats = _devices.reset_peak_memory_stats
empty_cache = _devices.empty_cache
