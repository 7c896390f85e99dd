"""Registering our array with libraries that look types up in tables of their own.

None of them is imported here. Each is told once the program has imported it, before or after us.
That includes a Dask worker, which may first meet numbarray when it unpickles a task.
"""

import importlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from .._runtime.import_hooks import around_imports

# A library's module, and ours that registers with it.
_ADAPTERS = {
    "dask.array": f"{__name__}.dask_chunks",
    "dask.sizeof": f"{__name__}.dask_sizes",
    "einops": f"{__name__}.einops_backend",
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


around_imports(dict.fromkeys(_ADAPTERS, _registering))
