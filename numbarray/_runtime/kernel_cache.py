"""Compiled kernels on disk: machine code for the CPU, cubins for the GPU.

A kernel's key is a hash of everything that shapes its code. Any failure to read or write only
means compiling again.
"""

import contextlib
import ctypes
import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from . import cache_folder
from .compiling import run_compiler

PACKAGE = Path(__file__).parent.parent
_ARCHIVE = getattr(__spec__.loader, "archive", None)  # The zip file that holds it, if one does.
_SUFFIX = Path(__file__).suffix
# With a backend's own folder of kernels, these hold all the source that reaches a compiler.
SHARED_SOURCES = (
    *("_ir/dtypes.py", "_ir/errors.py", "_ir/expression.py", "_ir/passes.py"),
    *("_ir/items.py", "_ir/metric.py", "_ir/windows.py"),
    *("_scalar", "_codegen"),
)
ENGINE_SOURCES = ("_fast/_engine", "_ir/instructions.py")  # The fast path's, beside the CPU's.
# Numba's settings that leave our code as it is.
IDLE_SETTINGS = ("NUMBA_NUM_THREADS", "NUMBA_THREADING_LAYER", "NUMBA_CACHE_DIR")
_IMPORTED_AT = time.time()


class Counters(ctypes.Structure):
    """A C structure, because the fast path counts its launches here too."""

    _fields_ = tuple((name, ctypes.c_int64) for name in ("compiled", "loaded", "launched"))


counters = Counters()


def kernel_stats() -> dict[str, int]:
    """How many kernels this process has `compiled`, `loaded` from disk and `launched`."""
    return {name: getattr(counters, name) for name, *_ in Counters._fields_}


def source_files(*own_sources: str) -> list[Any]:
    """The package may lie in a zip file, and may have bytecode in place of its source."""
    import zipfile  # Slow to import, so left until the first kernel.

    package: Any = PACKAGE
    if _ARCHIVE:
        package = zipfile.Path(_ARCHIVE, f"{PACKAGE.relative_to(_ARCHIVE).as_posix()}/")
    files = []
    for name in (*SHARED_SOURCES, *own_sources):
        root = package / (name.removesuffix(".py") + _SUFFIX if name.endswith(".py") else name)
        if not (found := _modules(root)):
            raise RuntimeError(
                f"numbarray needs its own .py or .pyc files to name its kernels, and {root} has "
                "none: a frozen program must include them as files"
            )
        files += found
    return files


def _modules(path: Any) -> list[Any]:
    if not path.is_dir():
        return [path] if path.name.endswith(_SUFFIX) and path.is_file() else []
    inner = sorted((x for x in path.iterdir() if x.name != "__pycache__"), key=str)
    return [file for each in inner for file in _modules(each)]


def _refuse_without_jit() -> None:
    with contextlib.suppress(ValueError):  # Numba passes over any other value too.
        if int(os.environ.get("NUMBA_DISABLE_JIT", 0)):
            raise RuntimeError(
                "NUMBA_DISABLE_JIT is set, but numbarray's kernels run only when Numba has "
                "compiled them: unset it"
            )


def fingerprint(own_sources: Iterable[str], distributions: Iterable[str], target: object) -> bytes:
    """A hash of the source, the compilers' versions and settings, and the target processor."""
    from importlib import metadata  # Slow to import, so left until the first kernel.

    _refuse_without_jit()
    versions = {}
    for name in ("numba", "llvmlite", "numpy", *distributions):
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    names = [name for name in os.environ if name.startswith("NUMBA_") and name not in IDLE_SETTINGS]
    settings = [(name, os.environ[name]) for name in sorted(names)]
    digest = hashlib.sha256(repr((sys.version_info[:2], versions, settings, target)).encode())
    for file in source_files(*own_sources):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.digest()


def kernel_key(fingerprint: bytes, spec: object) -> str:
    """Loading any kernel begins here, so this is where it is refused once imports are off."""
    if sys.meta_path is None:
        raise ImportError("numbarray cannot load a new kernel while Python is shutting down")
    return hashlib.sha256(fingerprint + repr(spec).encode()).hexdigest()[:40]


@cache
def _own_files() -> list[Path]:
    ours = "cpu/_kernels", "cuda/_kernels", *ENGINE_SOURCES
    return [Path(_ARCHIVE)] if _ARCHIVE else source_files(*ours)


def _was_upgraded_meanwhile() -> bool:
    """Then this process may mix two versions, and its kernels fit the keys of neither."""
    modules = [sys.modules.get(name) for name in ("numba", "llvmlite", "numba_cuda")]
    files = _own_files() + [Path(each.__file__) for each in modules if each and each.__file__]
    try:
        return any(_IMPORTED_AT < file.stat().st_ctime <= time.time() for file in files)
    except OSError:  # The new version lacks that file.
        return True


def can_add(key: str) -> bool:
    """Whether the cache lacks a kernel, and would keep it."""
    folder = cache_folder.usable()
    return bool(folder and not cache_folder.read(folder, key) and not _was_upgraded_meanwhile())


def load_or_compile(key: str, compile_kernel: Callable[[], bytes]) -> bytes:
    folder = cache_folder.usable()

    def load() -> bytes | None:
        if folder and (code := cache_folder.read(folder, key)):
            counters.loaded += 1
            return code
        return None

    def compile_and_store() -> bytes:
        code = compile_kernel()
        counters.compiled += 1
        with contextlib.suppress(OSError):
            if folder and not _was_upgraded_meanwhile():
                cache_folder.write(folder, key, code)
        return code

    # Another thread may have stored it by the time that the compiler is free.
    return load() or run_compiler(lambda: load() or compile_and_store())
