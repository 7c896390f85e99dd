"""The most used parts of SciPy, under its names and on our kernels.

A submodule is imported when it is first used. SciPy itself is needed only for names that we lack.
"""

import importlib as _importlib
import typing as _typing

from . import _fallback

__all__ = ["fft", "linalg", "ndimage", "signal", "sparse", "spatial", "special"]


def __getattr__(name: str) -> _typing.Any:
    if name in __all__:
        return _importlib.import_module(f"{__name__}.{name}")
    return _fallback.missing(__name__, name)


def __dir__() -> list[str]:
    return __all__


_fallback.serve_missing_modules()
