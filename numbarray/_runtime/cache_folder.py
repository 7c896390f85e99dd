"""The folder of compiled kernels: where it is, whether to trust it, and its bound.

A file starts with a checksum, and is renamed into place whole, so processes share it without locks.
It holds code that will be run, so nothing is read that another user could have written.
"""

import hashlib
import os
import re
import stat
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .sizes import parse_limit

SUFFIX = ".kernel"
CHECKSUM_BYTES = 32
DEFAULT_BOUND = 256 << 20
SLACK = 16  # A process measures the folder each time it has added this share of the bound.
ABANDONED_SECONDS = 60  # The age at which a partial file's writer counts as dead.
_OUR_NAME = re.compile(r"[0-9a-f]{40}\.(kernel|\w+\.partial)")
# A link may lead anywhere, and a named pipe would block.
_READING = os.O_RDONLY | sum(getattr(os, f"O_{x}", 0) for x in ("NOFOLLOW", "NONBLOCK", "BINARY"))

_room: dict[Path, int] = {}  # The bytes that this process may add before it measures again.
_warned: set[Path] = set()


class Entry(NamedTuple):
    last_used: float
    nbytes: int
    path: Path


def location() -> Path | None:
    if chosen := os.environ.get("NUMBARRAY_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return base / "numbarray" if base.is_absolute() else None


def bound() -> int:
    if not (text := os.environ.get("NUMBARRAY_CACHE_SIZE", "").strip()):
        return DEFAULT_BOUND
    if "%" not in text:
        with suppress(ValueError):
            return parse_limit(text, 0)
    raise ValueError(f"NUMBARRAY_CACHE_SIZE must be a size such as 1GiB or 500 MB, got {text!r}")


def _distrust(path: Path, status: os.stat_result) -> str | None:
    if not hasattr(os, "geteuid"):  # Windows keeps a user's folders private by other means.
        return None
    if status.st_uid != os.geteuid():
        return f"{path} belongs to another user"
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return f"other users can write to {path} (chmod go-w mends that)"
    return None


def why_unsafe(folder: Path) -> str | None:
    if not os.environ.get("NUMBARRAY_CACHE_DIR") and hasattr(os, "geteuid"):
        with suppress(OSError):  # Containers often have /tmp as their home.
            above = next(parent for parent in folder.parents if parent.exists())
            if above.stat().st_mode & stat.S_IWOTH:
                return f"{above} is shared by all users (set NUMBARRAY_CACHE_DIR to a private one)"
    try:
        return _distrust(folder, folder.stat())
    except OSError:
        return None


def why_unused() -> str | None:
    """Why new kernels would not be stored. It makes the folder, and tries a write."""
    if not bound():
        return "NUMBARRAY_CACHE_SIZE is 0"
    if (folder := location()) is None:
        return "there is no home folder (set NUMBARRAY_CACHE_DIR)"
    if reason := why_unsafe(folder):
        return reason
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(4096))
    except OSError as error:
        return f"{folder} cannot be written ({error.strerror})"
    return None


def _warn_once(folder: Path, message: str) -> None:
    if folder not in _warned:
        _warned.add(folder)
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def usable() -> Path | None:
    folder = location() if bound() else None
    if folder and (reason := why_unsafe(folder)):
        _warn_once(folder, f"numbarray does not use its kernel cache, because {reason}")
        return None
    return folder


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(folder: Path, key: str) -> bytes | None:
    path = folder / (key + SUFFIX)
    try:
        with open(path, "rb", opener=lambda name, _: os.open(name, _READING)) as file:
            status = os.fstat(file.fileno())  # Of what was opened, whatever has the name by now.
            if reason := _distrust(path, status):
                _warn_once(folder, f"numbarray compiles a cached kernel again, because {reason}")
                return None
            content = file.read() if stat.S_ISREG(status.st_mode) else b""
    except OSError:
        return None
    code = content[CHECKSUM_BYTES:]
    if content[:CHECKSUM_BYTES] != _checksum(key, code):
        return None
    with suppress(OSError):
        os.utime(path)  # Many disks keep no times of access.
    return code


def write(folder: Path, key: str, code: bytes) -> None:
    """It may raise OSError, and then leaves nothing behind."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(".partial", f"{key}.", folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(_checksum(key, code) + code)
        os.replace(partial, folder / (key + SUFFIX))
    except BaseException:
        os.unlink(partial)
        raise
    _room[folder] = _room.get(folder, 0) - CHECKSUM_BYTES - len(code)
    if _room[folder] < 0:
        _room[folder] = slack = bound() // SLACK
        _trim(folder, bound() - slack)


def entries(folder: Path) -> list[Entry]:
    """Our own files, the least recently used first."""
    found = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as listing:
        for item in listing:
            with suppress(FileNotFoundError):  # Another process has removed it.
                if _OUR_NAME.fullmatch(item.name) and item.is_file(follow_symlinks=False):
                    status = item.stat()
                    found.append(Entry(status.st_mtime, status.st_size, folder / item.name))
    return sorted(found)


def _trim(folder: Path, keep: int) -> None:
    found = entries(folder)
    total, long_ago = sum(entry.nbytes for entry in found), time.time() - ABANDONED_SECONDS
    for last_used, nbytes, path in found:
        if path.suffix == SUFFIX:
            is_removed = total > keep
        else:
            is_stored = (folder / (path.name.partition(".")[0] + SUFFIX)).exists()
            is_removed = is_stored or last_used < long_ago
        if is_removed:
            path.unlink(missing_ok=True)
            total -= nbytes
