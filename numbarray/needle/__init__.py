"""Backends for needle, the framework of CMU's Deep Learning Systems course."""

import sys as _sys

from ..cuda import is_available as _has_gpu
from . import cpu, cuda

__all__ = ["cpu", "cuda", "install"]

_PACKAGE = "needle.backend_ndarray"


def install() -> None:
    """Make needle use these backends: `cpu`, and `cuda` if there is a GPU.

    Call it before `import needle`.
    """
    prefix = f"{_PACKAGE}.ndarray_backend_"
    if _PACKAGE in _sys.modules and _sys.modules.get(f"{prefix}cpu", cpu) is not cpu:
        raise RuntimeError(
            "needle has already loaded its own backend: "
            "call numbarray.needle.install() before `import needle`"
        )
    _sys.modules[f"{prefix}cpu"] = cpu
    if _has_gpu():
        _sys.modules[f"{prefix}cuda"] = cuda
