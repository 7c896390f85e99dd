"""NVIDIA GPUs: availability, memory, streams, events and users' kernels."""

from .._runtime import controls as _controls
from .._runtime import registry as _registry
from ._raw.module import module_from_file as module_from_file
from ._raw.module import module_from_source as module_from_source
from ._streams import Event as Event
from ._streams import Stream as Stream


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
memory_stats = _devices.memory_stats
memory_summary = _devices.memory_summary
set_memory_limit = _devices.set_memory_limit
set_per_process_memory_fraction = _devices.set_per_process_memory_fraction
get_per_process_memory_fraction = _devices.get_per_process_memory_fraction
