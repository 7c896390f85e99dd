"""The registry of backends, which loads each on first use."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from .backend import Backend

ENTRY_POINT_GROUP = "numbarray.backends"

_loaders: dict[str, Callable[[], Backend]] = {}
_loaded: dict[str, Backend] = {}
_lock = threading.RLock()


def register(name: str, loader: Callable[[], Backend]) -> None:
    """Make `name` a kind of device.

    `loader` is called without arguments on first use. It returns a `Backend`, or raises
    RuntimeError or ImportError to say why it cannot run here.
    """
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][\w-]*", name):
        raise ValueError(f"a backend's name is a word such as 'cuda', got {name!r}")
    if not callable(loader):
        raise TypeError(f"the loader of backend {name!r} must be callable, got {loader!r}")
    if _loaders.setdefault(name, loader) is not loader:
        raise ValueError(f"a backend named {name!r} is already registered")


def get(name: str) -> Backend:
    """Return the backend called `name`, loading it if need be."""
    if name not in _loaded:
        with _lock:
            if name not in _loaded:
                _loaded[name] = _load(name)
    return _loaded[name]


def names() -> list[str]:
    _register_installed()
    return list(_loaders)


def available() -> list[str]:
    """The names of the backends that load on this machine and have a device."""
    found = []
    for name in names():
        with suppress(Exception):  # Another package's fault shows when its device is asked for.
            if get(name).device_count():
                found.append(name)
    return found


def device_count(name: str) -> int:
    try:
        return get(name).device_count()
    except (RuntimeError, ImportError):
        return 0


def _load(name: str) -> Backend:
    if name not in _loaders:
        _register_installed()
    if name not in _loaders:
        raise ValueError(f"unknown device {name!r}: the backends are {', '.join(_loaders)}")
    backend = _loaders[name]()
    if not isinstance(backend, Backend):
        raise TypeError(f"the loader of backend {name!r} returned {backend!r}, not a Backend")
    return backend


@cache
def _register_installed() -> None:
    from importlib import metadata  # Slow, and built-in devices do not need it.

    def loader_of(entry: metadata.EntryPoint) -> Callable[[], Backend]:
        return lambda: entry.load()()

    for entry in metadata.entry_points(group=ENTRY_POINT_GROUP):
        _loaders.setdefault(entry.name, loader_of(entry))


def _reset_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)
