"""Registering our array with libraries that look types up in tables of their own.

None of them is imported here. Each is told once the program has imported it, before or after us.
That includes a Dask worker, which may first meet numbarray when it unpickles a task.
These libraries have no entry point for it. Dask's `sizeof` has: see `_numbarray_entry_points.py`.
"""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from .._runtime.import_hooks import around_imports
from . import module_aliases, numba_kernels

# A library's module, and ours that registers with it.
_ADAPTERS = {
    "dask.array": f"{__package__}.dask_chunks",
    "numba": f"{__package__}.numba_functions",
    "torch": f"{__package__}.torch_buffers",
    "einops": f"{__package__}.einops_backend",
}


@contextmanager
def _registering(library: ModuleType) -> Iterator[None]:
    yield
    try:
        importlib.import_module(_ADAPTERS[library.__name__])
    except Exception as error:  # A release that we do not know must still be importable.
        warnings.warn(
            f"numbarray could not register its arrays with {library.__name__}: {error!r}",
            RuntimeWarning,
            stacklevel=1,
        )


def install() -> None:
    module_aliases.install()
    around_imports(dict.fromkeys(_ADAPTERS, _registering) | numba_kernels.HOOKS)
