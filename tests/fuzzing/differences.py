"""Every exemption from agreeing with NumPy. Each quotes its line of docs/differences.md."""

import numpy as np

import numbarray as na

from ..helpers import float_limits, kind, widen

QUOTES = []


def documented(quote):
    QUOTES.append(quote)
    return lambda function: function


@documented("`bfloat16` promotes like `float16`")
def stand_in(dtypes):
    """The dtype that NumPy is given for bfloat16, to learn a result's dtype or the error."""
    return np.dtype("float32" if "float16" in dtypes else "float16")


def stood_for(dtype, dtypes):
    is_stand_in = dtype == np.float16 and "bfloat16" in dtypes and "float16" not in dtypes
    return np.dtype(na.bfloat16) if is_stand_in else dtype


@documented("Reductions and full integer indexing give 0-d arrays")
def is_scalar(theirs):
    """Such a result is only read: NumPy's has no memory to view or write."""
    return isinstance(theirs, np.generic)


@documented("a call with several faults may raise the error of any of them")
def is_another_fault(ours, theirs, is_spoiled):
    """Any line may have faults of dtype and of range. A spoiled one also has one of shape."""
    return len({ours, theirs} & {TypeError, OverflowError}) >= (1 if is_spoiled else 2)


@documented("A float that does not fit an integer dtype casts to an unspecified value")
def unspecified_cast(source, dtype):
    if kind(source.dtype) not in "fc" or kind(dtype) not in "iu":
        return np.zeros(source.shape, bool)
    whole, info = np.trunc(widen(source).real.astype(np.longdouble)), np.iinfo(dtype)
    return ~((whole >= info.min) & (whole <= info.max))


@documented("A cast to `bfloat16` rounds to `float32` first")
def cast(source, dtype):
    return np.asarray(source).astype(np.float32 if dtype == na.bfloat16 else dtype).astype(dtype)


@documented("Of several complex NaNs, `max` and `min` may give any")
def is_another_nan(got, wanted):
    return np.isnan(got) & np.isnan(wanted)


@documented("`maximum`, `minimum`, `fmax` and `fmin` of `0.0` and `-0.0` may give either")
def keeps_sign_of_zero(name):
    return name not in ("maximum", "minimum", "clip", "max", "min", "fmax", "fmin")


@documented("A sum or product that is zero may have either sign")
@documented("Whether a sum or a product overflows or underflows on the way depends on its order")
def leaves_range(dtype, largest, smallest=1):
    """For bounds on the size of any partial result."""
    _, tiny, most = float_limits(dtype)
    return (largest > most / 4) | (smallest < tiny * 4)


@documented("Complex products, quotients and powers that meet an infinity or NaN")
def is_wild(*operands):
    """Where complex arithmetic on these may overflow, underflow or meet what is not finite."""
    wild = False
    for x in operands:
        _, tiny, most = float_limits(x.dtype)
        size = np.maximum(abs(x.real), abs(x.imag))
        wild = wild | ~((size == 0) | ((size > 4 * tiny**0.5) & (size < most**0.5 / 4)))
    return wild


@documented("The integer `reciprocal` of 0 is 0")
def _reciprocal(wanted, x):
    return np.where(x == 0, 0, wanted).astype(x.dtype) if x.dtype.kind in "iu" else wanted


@documented("`nextafter` of two equal `float16` values gives the second")
def _nextafter(wanted, x, y):
    return np.where(x == y, y, wanted)


@documented("Complex `clip` propagates a NaN limit")
def _clip(wanted, x, low, high):
    return np.minimum(np.maximum(x, low), high) if x.dtype.kind == "c" else wanted


@documented("Complex `log1p` stays accurate near 0")
def _log1p(wanted, z):
    if z.dtype.kind != "c":
        return wanted
    return np.where(abs(z) < 0.01, -sum((-z) ** n / n for n in range(12, 0, -1)), wanted)


def corrected(name, wanted, operands):
    """NumPy's result of an elementwise operation, changed to what we give on purpose."""
    changes = {"reciprocal": _reciprocal, "nextafter": _nextafter, "clip": _clip, "log1p": _log1p}
    return changes[name](wanted, *operands) if name in changes else wanted


@documented("The sign of a NaN is unspecified")
def reads_sign_of_nan(name, operands):
    return name in ("signbit", "copysign") and np.isnan(widen(operands[-1]))


@documented("| Complex `expm1` | The standard |")
def follows_standard(name, operands, wanted):
    return name == "expm1" and operands[0].dtype.kind == "c" and ~np.isfinite(wanted)


@documented("signs that C leaves open")
def without_open_signs(z, operand):
    """A complex function's result, without its signs where the operand is not finite."""
    z = np.array(z)
    for part in (z.real, z.imag):
        np.copyto(part, abs(part), where=~np.isfinite(operand))
    return z


@documented("With `where=` and no `out=`, the other elements of the result are 0")
def unselected(dtype):
    return np.zeros((), dtype)


@documented("Every sort is stable")
def sort_options():
    return "stable=True"


@documented("A Python int that does not fit the dtype in `where`")
@documented("A negative integer exponent or an index out of range, even for an empty result")
def is_refused(name, error):
    """Whether we refuse on purpose what NumPy has accepted."""
    if name == "where":
        return isinstance(error, OverflowError)
    if name == "take":
        return "with size 0" in str(error)
    return name == "pow" and "negative integer powers" in str(error)


@documented("A Python int of any size in a logical function")
def is_only_accepted_here(name, scalar):
    return name.startswith("logical_") and scalar == "2**63"


@documented("`bool_array ** 2` is `int64`")
def has_other_operator(name, dtype):
    return name == "pow" and dtype == "bool"


@documented("`add.at` and the like convert their values to the array's dtype first")
def dtype_of_values_at(dtype):
    return dtype
