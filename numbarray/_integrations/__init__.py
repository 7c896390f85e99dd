"""Registering our array with libraries that look types up in tables of their own.

None of them is imported here. Each is told once the program has imported it, before or after us.
That includes a Dask worker, which may first meet numbarray when it unpickles a task.
"""

from .watcher import import_after

# A library's module, and ours that registers with it.
_ADAPTERS = {
    "dask.array": f"{__name__}.dask_chunks",
    "dask.sizeof": f"{__name__}.dask_sizes",
    "einops": f"{__name__}.einops_backend",
}

import_after(_ADAPTERS)
