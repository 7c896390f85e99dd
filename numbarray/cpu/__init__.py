"""The CPU: its memory pool, under the same names as in `numbarray.cuda`."""

from .._runtime import controls as _controls
from .._runtime import registry as _registry


def _load() -> _registry.Backend:
    from ._backend import CpuBackend

    return CpuBackend()


_registry.register("cpu", _load)
_devices = _controls.DeviceControls("cpu")

is_available = _devices.is_available
device_count = _devices.device_count
synchronize = _devices.synchronize
memory_allocated = _devices.memory_allocated
memory_reserved = _devices.memory_reserved
max_memory_allocated = _devices.max_memory_allocated
reset_peak_memory_stats = _devices.reset_peak_memory_stats
empty_cache = _devices.empty_cache
memory_stats = _devices.memory_stats
memory_summary = _devices.memory_summary
set_memory_limit = _devices.set_memory_limit
set_per_process_memory_fraction = _devices.set_per_process_memory_fraction
get_per_process_memory_fraction = _devices.get_per_process_memory_fraction
