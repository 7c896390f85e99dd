"""Compiled kernels on disk: machine code for the CPU, cubins for the GPU.

A file is named by a hash of everything that shapes its code, starts with a checksum, and is
renamed into place whole. Any failure to read or write only means compiling again.
"""

import contextlib
import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

PACKAGE = Path(__file__).parent.parent
# With a backend's own folder of kernels, these hold all the source that reaches a compiler.
SHARED_SOURCES = (
    *("_logic/dtypes.py", "_logic/expression.py", "_logic/passes.py"),
    *("_scalar", "_codegen"),
)
SUFFIX = ".kernel"
CHECKSUM_BYTES = 32


class Counters:
    __slots__ = ("compiled", "loaded", "launched")

    def __init__(self) -> None:
        self.compiled = self.loaded = self.launched = 0


counters = Counters()


def kernel_stats() -> dict[str, int]:
    """How many kernels this process has `compiled`, `loaded` from disk and `launched`."""
    return {name: getattr(counters, name) for name in Counters.__slots__}


def cache_directory() -> Path | None:
    if chosen := os.environ.get("NUMBARRAY_CACHE_DIR"):
        return Path(os.path.expanduser(chosen))
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return base / "numbarray" if base.is_absolute() else None


def source_files(kernel_folder: str) -> list[Path]:
    roots = [PACKAGE / name for name in (*SHARED_SOURCES, kernel_folder)]
    return [file for root in roots for file in (sorted(root.rglob("*.py")) or [root])]


def fingerprint(kernel_folder: str, distributions: Iterable[str], target: object) -> bytes:
    """A hash of the source, the compilers' versions and settings, and the target processor."""
    from importlib import metadata  # Slow to import, so left until the first kernel.

    versions = {}
    for name in ("numba", "llvmlite", "numpy", *distributions):
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    digest = hashlib.sha256(repr((sys.version_info[:2], versions, settings, target)).encode())
    for file in source_files(kernel_folder):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.digest()


def kernel_key(fingerprint: bytes, spec: object) -> str:
    return hashlib.sha256(fingerprint + repr(spec).encode()).hexdigest()[:40]


def load_or_compile(key: str, compile_kernel: Callable[[], bytes]) -> bytes:
    directory = cache_directory()
    if directory and (code := _read(directory, key)):
        counters.loaded += 1
        return code
    code = run_compiler(compile_kernel)
    counters.compiled += 1
    if directory:
        with contextlib.suppress(OSError):
            _write(directory, key, code)
    return code


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _read(directory: Path, key: str) -> bytes | None:
    try:
        content = (directory / (key + SUFFIX)).read_bytes()
    except OSError:
        return None
    code = content[CHECKSUM_BYTES:]
    return code if content[:CHECKSUM_BYTES] == _checksum(key, code) else None


def _write(directory: Path, key: str, code: bytes) -> None:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(".partial", dir=directory)
    try:
        with open(descriptor, "wb") as file:
            file.write(_checksum(key, code) + code)
        os.replace(partial, directory / (key + SUFFIX))
    except BaseException:
        os.unlink(partial)
        raise


# Held across a fork, so that no child inherits a compiler that was stopped halfway.
compiler_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler_lock.acquire,
        after_in_parent=compiler_lock.release,
        after_in_child=compiler_lock.release,
    )


def run_compiler(compile_kernel: Callable[[], Result]) -> Result:
    """In its own thread: Numba's reference cycles hold every frame above it, and so arrays."""
    results: list[Result] = []
    errors: list[BaseException] = []

    def work() -> None:
        try:
            with compiler_lock:
                results.append(compile_kernel())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=work, name="numbarray-compiler")
    try:
        thread.start()
    except RuntimeError:  # No threads can start while the interpreter exits.
        work()
    else:
        thread.join()
    if errors:
        raise errors.pop()
    return results[0]
