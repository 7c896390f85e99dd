"""One NumPy-compatible array for the CPU and NVIDIA GPUs, with every kernel written in Python."""

# ruff: noqa: F401, F403, F405 (this file is the namespace; each chapter lists its own names)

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
    isscalar,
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

from . import _integrations, backends, cpu, cuda, fft, lib, linalg, needle, nn, random, testing
from ._array import NDArray
from ._array.on_host import HostFallbackWarning
from ._namespace.convolution import *
from ._namespace.covariance import *
from ._namespace.creation import *
from ._namespace.cumulative import *
from ._namespace.data_types import *
from ._namespace.differences import *
from ._namespace.dtype_limits import *
from ._namespace.elementwise import *
from ._namespace.extents import *
from ._namespace.fallback import module_attribute as __getattr__
from ._namespace.files import *
from ._namespace.fusion import *
from ._namespace.grids import *
from ._namespace.histograms import *
from ._namespace.indexing import *
from ._namespace.inspection import NamespaceInfo as __array_namespace_info__
from ._namespace.interpolation import *
from ._namespace.joining import *
from ._namespace.linear_algebra import *
from ._namespace.manipulation import *
from ._namespace.matrices import *
from ._namespace.nan_reductions import *
from ._namespace.padding import *
from ._namespace.positions import *
from ._namespace.quantiles import *
from ._namespace.ranges import *
from ._namespace.rearranging import *
from ._namespace.selecting import *
from ._namespace.sets import *
from ._namespace.sorting import *
from ._namespace.special_values import *
from ._namespace.statistics import *
from ._namespace.stride_tricks import *
from ._namespace.synced import SyncedArray
from ._namespace.vectorizing import *
from ._runtime.device import Device, default_device, set_default_device
from ._runtime.kernel_cache import kernel_stats
from ._runtime.pool import OutOfMemoryError
from ._runtime.threads import get_num_threads, set_num_threads
from ._runtime.tracing import track_memory

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

# NumPy's spellings.
ndarray = NDArray
absolute = abs
amax, amin = max, min
arccos, arcsin, arctan, arctan2 = acos, asin, atan, atan2
arccosh, arcsinh, arctanh = acosh, asinh, atanh
around = round
asanyarray = asarray
bitwise_not = invert = bitwise_invert
concatenate = concat
conjugate = conj
cross = linalg.cross
degrees, radians = rad2deg, deg2rad
fix = trunc
left_shift, right_shift = bitwise_left_shift, bitwise_right_shift
mod = remainder
power = pow
transpose = permute_dims
true_divide = divide

# `import *` must not hide the framework that `needle` is named after.
__all__ = [name for name in dir() if not name.startswith("_") and name != "needle"]
