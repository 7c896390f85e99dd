"""Telling the user of copies from a device to the host that the program did not ask for."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Literal, TypeAlias, cast, get_args

from .._core.array import NDArray
from .._runtime import dry_runs

Mode: TypeAlias = Literal["allow", "warn", "raise"]

_VARIABLE = "NUMBARRAY_IMPLICIT_DOWNLOADS"


class HostFallbackWarning(UserWarning):
    """NumPy has done work that numbarray cannot do, or an array was copied to the host for it."""


def _checked(mode: str, name: str) -> Mode:
    if mode not in get_args(Mode):
        raise ValueError(f"{name} must be 'allow', 'warn' or 'raise', got {mode!r}")
    return cast(Mode, mode)


_process_mode = _checked(os.environ.get(_VARIABLE, "").strip() or "allow", _VARIABLE)
_scoped_mode: ContextVar[Mode | None] = ContextVar("implicit_downloads", default=None)


def set_implicit_downloads(mode: Mode) -> None:
    """Choose, for every thread, what happens when a library copies a GPU array to the host.

    `mode` is "allow", "warn" or "raise". `asnumpy`, `get` and `to_device` are always allowed.
    """
    global _process_mode
    _process_mode = _checked(mode, "mode")


@contextmanager
def implicit_downloads(mode: Mode) -> Iterator[None]:
    """As `set_implicit_downloads`, inside a `with` block, for this thread or task only."""
    token = _scoped_mode.set(_checked(mode, "mode"))
    try:
        yield
    finally:
        _scoped_mode.reset(token)


def _mode() -> Mode:
    return _scoped_mode.get() or _process_mode


def _caller() -> tuple[FrameType, int]:
    """The first frame from outside the two libraries, and its `stacklevel` in our caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and _package_of(frame) in ("numbarray", "numpy"):
        frame, level = frame.f_back, level + 1
    return frame, level


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def warn(message: str, category: type[Warning] = HostFallbackWarning) -> None:
    dry_runs.refuse("it warns")
    warnings.warn(message, category, _caller()[1])


def announce(message: str) -> None:
    """Warn of a download, or refuse it if that is the setting."""
    if _mode() != "raise":
        return warn(message)
    frame, _ = _caller()
    place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
    raise RuntimeError(f"{message}, at {place}. Implicit downloads are set to 'raise'")


def note_conversion(array: NDArray) -> None:
    """Call this before an array becomes NumPy's at another library's request."""
    if _mode() != "allow" and array.ndim and array.device.type != "cpu":
        announce(f"an array of shape {array.shape} is copied from {array.device} to the host")
