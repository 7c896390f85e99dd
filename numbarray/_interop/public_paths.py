"""The paths by which pickles name our functions and classes.

A pickle names an object by its `__module__` and `__qualname__`. `publish` points those at the
public module, so that private files can move. `MOVED` serves the pickles that name private files.
"""

import importlib
import sys
from types import FunctionType, ModuleType
from typing import Any

from .._api.array.flags import Flags
from .._api.array.flat import Flat
from .._api.creation.grids import _Grid, _Joiner
from .._api.data_types.inspection import NamespaceInfo
from .._api.data_types.limits import FloatInfo, IntegerInfo
from .._api.sorting.sets import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from .._api.synced import Head
from .._runtime.memory_tracking import Allocation, Holder, MemoryTrace
from .missing_names import _Ufunc
from .unbound import Unbound

_NAMESPACE_FILES = (
    *("convolution", "covariance", "creation", "cumulative", "data_types", "differences"),
    *("elementwise", "extents", "files", "fusion", "histograms", "indexing", "interpolation"),
    *("joining", "linear_algebra", "manipulation", "matrices", "nan_reductions", "padding"),
    *("positions", "quantiles", "ranges", "rearranging", "selecting", "sorting", "special_values"),
    *("statistics", "stride_tricks", "vectorizing", "dtype_limits", "grids", "sets", "synced"),
    *("fallback", "inspection"),
)
# A module that a release's pickles name, and the one that has its names now. Nothing may leave this
# table. When a file that it leads to moves, change the entry.
MOVED = {
    **dict.fromkeys(("._array", "._logic", "._namespace"), ""),
    **dict.fromkeys(("._array.flags", "._array.flat", "._array.ndarray", "._array.statistics"), ""),
    **{f"._namespace.{name}": "" for name in _NAMESPACE_FILES},
    "._array.ufuncs": "._ops.ufuncs",
    "._array.values": "._api.array.values",
    "._logic.expression": ".backends",
    "._logic.layout": "._ir.layout",
    "._logic.plans": ".backends",
    "._namespace.assertions": ".testing",
    "._runtime.tracing": "",
    ".linalg._factorizations": ".linalg",
}


def returned_classes() -> dict[str, type]:
    """The classes that no public module lists, but whose objects can be pickled."""
    classes = (
        *(
            Allocation,
            Flags,
            Flat,
            FloatInfo,
            Head,
            Holder,
            IntegerInfo,
            MemoryTrace,
            NamespaceInfo,
        ),
        *(UniqueAllResult, UniqueCountsResult, UniqueInverseResult, _Grid, _Joiner, _Ufunc),
    )
    return {kind.__name__: kind for kind in classes}


def alias_moved_modules() -> None:
    """`pickle` imports the package first, and then finds these in `sys.modules`."""
    for old, new in MOVED.items():
        sys.modules[f"numbarray{old}"] = importlib.import_module(f"numbarray{new}")


def publish(module: ModuleType, **unlisted: Any) -> None:
    """Name public objects after a module, which must also serve those that are `unlisted`."""
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    for name, value in (public | unlisted).items():
        if isinstance(value, (type, FunctionType, Unbound)) and value.__name__ == name:
            _rename(value, module.__name__, name)
    for value in (public | unlisted).values():
        if isinstance(value, type) and value.__module__ == module.__name__:
            for owner in value.__mro__:
                for member, item in vars(owner).items():
                    if type(item) is FunctionType and getattr(value, member) is item:
                        _rename(item, module.__name__, f"{value.__qualname__}.{member}")


def _rename(value: Any, module: str, qualified_name: str) -> None:
    if value.__module__.startswith("numbarray.") and "._" in value.__module__:
        value.__module__, value.__qualname__ = module, qualified_name
