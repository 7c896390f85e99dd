"""The functions that `numbarray.cpu` and `numbarray.cuda` have in common."""

import importlib
import numbers
import operator
from decimal import Decimal
from typing import Any, SupportsIndex, TypeAlias

from . import registry
from .device import Device, DeviceLike, as_device
from .sizes import format_bytes

Which: TypeAlias = DeviceLike | SupportsIndex | None


class DeviceControls:
    """Queries of one backend's devices. `device` is a name or an index.

    It defaults to the default device if that belongs to the backend, and else to its first.
    """

    def __init__(self, backend_name: str) -> None:
        self._name = backend_name

    def __reduce__(self) -> tuple[Any, ...]:
        """Its methods then pickle as the public module's functions, which they are."""
        return importlib.import_module, (f"numbarray.{self._name}",)

    def device(self, device: Which) -> Device:
        if device is None:
            default = as_device(None)
            return default if default.type == self._name else as_device(self._name)
        if not isinstance(device, str):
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
        found = self.device(device)
        found._backend.synchronize(found)

    def memory_allocated(self, device: Which = None) -> int:
        """The bytes of the blocks that live arrays hold."""
        return self.device(device)._pool.allocated

    def memory_reserved(self, device: Which = None) -> int:
        """The bytes taken from the system: those allocated, and those cached for reuse."""
        return self.device(device)._pool.reserved

    def max_memory_allocated(self, device: Which = None) -> int:
        """The peak of `memory_allocated` since the start or `reset_peak_memory_stats`."""
        return self.device(device)._pool.peak

    def reset_peak_memory_stats(self, device: Which = None) -> None:
        """Start the peaks again from the current use."""
        pool = self.device(device)._pool
        pool.peak, pool.peak_reserved = pool.allocated, pool.reserved

    def empty_cache(self, device: Which = None) -> None:
        """Give cached blocks back to the system, so that other programs can use them."""
        self.device(device)._pool.release_all()

    def memory_stats(self, device: Which = None) -> dict[str, int]:
        """The pool's figures: see docs/memory.md for the keys."""
        pool = self.device(device)._pool.start()
        return {
            "allocated": pool.allocated,
            "peak_allocated": pool.peak,
            "reserved": pool.reserved,
            "peak_reserved": pool.peak_reserved,
            "cached": pool.reserved - pool.allocated,
            "limit": pool.limit,
            "total": pool.total,
            "hits": pool.requests - pool.misses,
            "misses": pool.misses,
            "retries": pool.retries,
            "failures": pool.failures,
        }

    def memory_summary(self, device: Which = None) -> str:
        """`memory_stats` as a table to print."""
        found, stats = self.device(device), self.memory_stats(device)
        size = {name: format_bytes(value) for name, value in stats.items()}
        free = format_bytes(found._backend.memory_info(found)[0])
        return (
            f"Memory of {found}\n"
            f"  allocated {size['allocated']:>11}   peak {size['peak_allocated']}\n"
            f"  reserved  {size['reserved']:>11}   peak {size['peak_reserved']}\n"
            f"  cached    {size['cached']:>11}\n"
            f"  limit     {size['limit']:>11}\n"
            f"  free      {free:>11}   of the device's {size['total']}\n"
            f"  {stats['hits']} hits, {stats['misses']} misses, "
            f"{stats['retries']} retries, {stats['failures']} failures"
        )

    def set_memory_limit(self, limit: SupportsIndex | None, device: Which = None) -> None:
        """Cap the reserved bytes; None means the whole device. Arrays that exist are kept."""
        if limit is not None and (isinstance(limit, bool) or not hasattr(limit, "__index__")):
            raise TypeError(f"a memory limit is a whole number of bytes or None, got {limit!r}")
        if limit is not None and operator.index(limit) < 0:
            raise ValueError(f"a memory limit cannot be negative, got {limit}")
        pool = self.device(device)._pool.start()
        nbytes = pool.total if limit is None else min(operator.index(limit), pool.total)
        pool.set_limit(nbytes, nbytes / pool.total)

    def set_per_process_memory_fraction(self, fraction: float, device: Which = None) -> None:
        """Cap the reserved bytes at a share of the device's total memory."""
        is_real = isinstance(fraction, numbers.Real | Decimal)
        if not is_real or fraction != fraction or not 0 <= fraction <= 1:
            raise ValueError(f"a memory fraction is a real number from 0 to 1, got {fraction!r}")
        pool = self.device(device)._pool.start()
        pool.set_limit(int(pool.total * float(fraction)), float(fraction))

    def get_per_process_memory_fraction(self, device: Which = None) -> float:
        """The limit as a share of the device's total memory, however it was set."""
        return self.device(device)._pool.start().fraction
