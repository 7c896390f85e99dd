"""One NumPy-compatible array for the CPU and NVIDIA GPUs, with every kernel written in Python."""

# ruff: noqa: F401, F403, F405 (this file is the namespace; each chapter lists its own names)

import importlib as _importlib
import sys as _sys
import typing as _typing
from math import e, inf, nan, pi

from ml_dtypes import bfloat16
from numpy import (
    bool,
    bool_,
    byte,
    cdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    double,
    dtype,
    euler_gamma,
    exceptions,
    float16,
    float32,
    float64,
    floating,
    generic,
    get_printoptions,
    half,
    index_exp,
    inexact,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    long,
    ndindex,
    newaxis,
    number,
    printoptions,
    s_,
    set_printoptions,
    short,
    signedinteger,
    single,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    unsignedinteger,
    ushort,
)

from . import _methods, backends, cpu, cuda, fft, lib, linalg, needle, nn, random, testing
from ._api.compiling import *
from ._api.creation.basic import *
from ._api.creation.grids import *
from ._api.creation.matrices import *
from ._api.creation.ranges import *
from ._api.creation.requirements import *
from ._api.data_types.inspection import NamespaceInfo as __array_namespace_info__
from ._api.data_types.limits import *
from ._api.data_types.queries import *
from ._api.fusion import *
from ._api.indexing.positions import *
from ._api.indexing.selecting import *
from ._api.indexing.taking import *
from ._api.io.files import *
from ._api.logic.comparison import *
from ._api.logic.error_settings import *
from ._api.manipulation.bits import *
from ._api.manipulation.extents import *
from ._api.manipulation.joining import *
from ._api.manipulation.padding import *
from ._api.manipulation.rearranging import *
from ._api.manipulation.shapes import *
from ._api.manipulation.stride_tricks import *
from ._api.math.convolution import *
from ._api.math.cumulative import *
from ._api.math.differences import *
from ._api.math.elementwise import *
from ._api.math.float_parts import *
from ._api.math.interpolation import *
from ._api.math.polynomials import *
from ._api.math.products import *
from ._api.math.rounding import *
from ._api.math.windows import *
from ._api.sorting.ordering import *
from ._api.sorting.partitions import *
from ._api.sorting.sets import *
from ._api.statistics.covariance import *
from ._api.statistics.histograms import *
from ._api.statistics.nan_reductions import *
from ._api.statistics.quantiles import *
from ._api.statistics.reductions import *
from ._api.synced import SyncedArray
from ._api.vectorizing import *
from ._core.array import NDArray
from ._interop import guarding as _guarding
from ._interop import missing_names as _missing_names
from ._interop import public_paths as _public_paths
from ._interop import registration as _registration
from ._interop.pickling import _unpickle_array
from ._ops.downloads import HostFallbackWarning, implicit_downloads, set_implicit_downloads
from ._runtime.device import Device, default_device, set_default_device
from ._runtime.kernel_cache import kernel_stats
from ._runtime.memory_tracking import track_memory
from ._runtime.pool import OutOfMemoryError
from ._runtime.threads import get_num_threads, set_num_threads

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

# NumPy's spellings.
ndarray = NDArray
absolute = abs
amax, amin = max, min
arccos, arcsin, arctan, arctan2 = acos, asin, atan, atan2
arccosh, arcsinh, arctanh = acosh, asinh, atanh
around = round
bitwise_not = invert = bitwise_invert
concatenate = concat
conjugate = conj
degrees, radians = rad2deg, deg2rad
fix = trunc
left_shift, right_shift = bitwise_left_shift, bitwise_right_shift
mod = remainder
power = pow
row_stack = vstack
transpose = permute_dims
true_divide = divide

# `import *` must not hide the framework that `needle` is named after.
__all__ = [name for name in dir() if not name.startswith("_") and name != "needle"]

# Public functions return objects of these classes. Pickles find them here, but `dir` does not.
_UNLISTED = _public_paths.returned_classes()


def __getattr__(name: str) -> _typing.Any:
    if name == "scipy":  # It is imported on request, since most programs never use it.
        return _importlib.import_module("numbarray.scipy")
    return _UNLISTED.get(name) or _missing_names.module_attribute(name)


_methods.attach()
_guarding.guard_modules(lib.stride_tricks, _sys.modules[__name__], fft, linalg, testing)
_public_paths.publish(_sys.modules[__name__], **_UNLISTED)
for _module in (backends, cuda, fft, linalg, needle.cpu, needle.cuda, nn, random, testing):
    _public_paths.publish(_module)
_public_paths.alias_moved_modules()
_registration.install()
