"""What `info` prints. A part that fails gives its error, since that is when `info` is wanted."""

import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata
from typing import Any, TypeAlias

from .. import __version__
from .._runtime import cache_folder, registry
from .._runtime.device import as_device
from .._runtime.sizes import format_bytes
from .._runtime.threads import get_num_threads

Rows: TypeAlias = Iterator[tuple[str, object]]


def _versions() -> Rows:
    yield "numbarray", __version__
    yield "python", f"{platform.python_version()} on {platform.platform()}"
    for name in ("numpy", "numba", "llvmlite", "ml_dtypes", "numba-cuda"):
        try:
            yield name, metadata.version(name)
        except metadata.PackageNotFoundError:
            yield name, "not installed"


def _cpu() -> Rows:
    from ..cpu._kernels import processor

    device = as_device("cpu")
    memory = format_bytes(device._backend.memory_info(device)[1])
    vectors = f"{8 * processor.vector_registers()[0]}-bit vectors"
    yield "cpu", f"{processor.identity()[1]}, {vectors}, {get_num_threads()} thread(s), {memory}"


def _cuda() -> Rows:
    backend: Any = registry.get("cuda")
    if not backend.gpus:
        raise RuntimeError("CUDA is not available: the driver finds no GPU")
    for gpu in backend.gpus:
        major, minor = divmod(gpu.driver.version // 10, 100)
        card = "{}, sm_{}{}".format(gpu.name, *gpu.capability)
        memory = format_bytes(gpu.driver.total_memory(gpu.index))
        yield f"cuda:{gpu.index}", f"{card}, {memory}, driver for CUDA {major}.{minor}"


def _other(name: str) -> Rows:
    yield name, f"{registry.get(name).device_count()} device(s)"


def _default() -> Rows:
    yield "default", as_device(None)


def _cache() -> Rows:
    folder = cache_folder.location()
    yield "folder", folder or "none"
    reason = cache_folder.why_unused()
    yield "state", f"no kernel is stored, because {reason}" if reason else "in use"
    yield "bound", format_bytes(cache_folder.bound())
    found = cache_folder.entries(folder) if folder else []
    yield "size", f"{format_bytes(sum(entry.nbytes for entry in found))} in {len(found)} file(s)"


def _settings() -> Rows:
    for name, value in sorted(os.environ.items()):
        if name.startswith(("NUMBARRAY_", "NUMBA_")) or name == "CUDA_VISIBLE_DEVICES":
            yield name, value


def report() -> str:
    others = {x: partial(_other, x) for x in registry.names() if x not in ("cpu", "cuda")}
    sections: dict[str, dict[str, Callable[[], Rows]]] = {
        "Versions": {"error": _versions},
        "Devices": {"cpu": _cpu, "cuda": _cuda, **others, "default": _default},
        "Kernel cache": {"error": _cache},
        "Environment": {"error": _settings},
    }
    lines = []
    for title, parts in sections.items():
        rows: list[tuple[str, object]] = []
        for label, part in parts.items():
            try:
                rows.extend(part())
            except Exception as error:
                rows.append((label, error))
        if rows:
            lines += [title, *(f"  {name:<11} {value}" for name, value in rows)]
    return "\n".join(lines)
