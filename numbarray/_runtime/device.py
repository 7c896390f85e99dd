"""Devices, their names, and the default one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeAlias

from . import dry_runs, registry
from .backend import Backend
from .pool import Pool


class Device(str):
    """One processor of one backend. It is its name, and equals any spelling of that.

    `Device(name)` gives the one object for a name such as "cpu" or "cuda:1".
    """

    __slots__ = ("type", "index", "_backend", "_pool")
    type: str
    index: int  # type: ignore[assignment]  # As in PyTorch; it hides the string's method.
    _backend: Backend
    _pool: Pool

    def __new__(cls, name: str) -> "Device":
        return as_device(name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and f"{self.type}:{self.index}" in (str(other), f"{other}:0")

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__  # Plans are keyed on devices, so this must not run Python.

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (str(self),)


DeviceLike: TypeAlias = Device | str

_devices: dict[str, Device] = {}
_process_default: Device | None = None
_scoped_default: ContextVar[Device | None] = ContextVar("default_device", default=None)
# Functions that read those two, and run no Python.
DEFAULTS = _scoped_default.get, partial(globals().get, "_process_default")


def as_device(device: DeviceLike | None) -> Device:
    """Look up a device by name. None means the default device."""
    if device is None:
        found = _scoped_default.get() or _process_default or _device_from_environment()
        if dry_runs.running:
            for read in DEFAULTS:
                dry_runs.depend_on(read)
        return found
    if type(device) is Device:
        return device
    if not isinstance(device, str):
        raise TypeError(f"a device is a name such as 'cpu', 'cuda' or 'cuda:1', got {device!r}")
    return _devices.get(device) or _open(device)


def new_device(kind: str, index: int, backend: Backend) -> Device:
    device = str.__new__(Device, kind if kind == "cpu" else f"{kind}:{index}")
    device.type, device.index, device._backend = kind, index, backend
    device._pool = Pool(device, backend)
    return device


def _open(name: str) -> Device:
    kind, colon, number = name.partition(":")
    if colon and not number.isdecimal():
        raise ValueError(f"bad device {name!r}: expected a name such as 'cpu', 'cuda' or 'cuda:1'")
    backend, index = registry.get(kind), int(number or 0)
    count = backend.device_count()
    if index >= count:
        raise ValueError(f"device {name!r} does not exist: there are {count} {kind} device(s)")
    _devices[name] = _devices.setdefault(f"{kind}:{index}", new_device(kind, index, backend))
    return _devices[name]


def _device_from_environment() -> Device:
    global _process_default
    try:
        _process_default = as_device(os.environ.get("NUMBARRAY_DEVICE", "").strip() or "cpu")
    except (ValueError, RuntimeError) as error:
        raise type(error)(f"NUMBARRAY_DEVICE cannot be used: {error}") from None
    return _process_default


def set_default_device(device: DeviceLike) -> None:
    """Choose, for every thread, where arrays are made when no `device=` is given."""
    global _process_default
    _process_default = as_device(device)


@contextmanager
def default_device(device: DeviceLike) -> Iterator[Device]:
    """Make `device` the default inside a `with` block, for this thread or task only."""
    chosen = as_device(device)
    token = _scoped_default.set(chosen)
    try:
        yield chosen
    finally:
        _scoped_default.reset(token)
