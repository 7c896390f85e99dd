"""Seeded inputs in many layouts, and the comparison with NumPy."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import ml_dtypes
import numpy as np

import numbarray as na

ROOT = Path(__file__).parent.parent

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS, *COMPLEXES]
ONE_OF_EACH_SIZE = ["uint8", "int16", "float32", "int64", "complex128"]

INEXACT = {
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "exp", "expm1"),
    *("hypot", "log", "log10", "log1p", "log2", "logaddexp", "pow", "sin", "sinh", "tan", "tanh"),
    *("cbrt", "logaddexp2"),
}
INEXACT_IF_COMPLEX = {"abs", "divide", "multiply", "reciprocal", "sign", "sqrt", "square"}

LAYOUTS = ["C", "F", "rolled", "strided", "negative", "padded", "offset", "broadcast"]
WRITEABLE_LAYOUTS = LAYOUTS[:-1]
# Either side of the widths of vectors, warps, blocks and tiles.
EDGES = [1, 2, 3, 4, 5, *(n + d for n in (16, 64, 128, 256, 1024, 2048) for d in (-1, 0, 1))]


def kind(dtype):
    return "f" if np.dtype(dtype) == na.bfloat16 else np.dtype(dtype).kind


def float_limits(dtype):
    """The epsilon, the smallest normal number and the largest one."""
    info = ml_dtypes.finfo(dtype)
    return tuple(np.longdouble(float(x)) for x in (info.eps, info.smallest_normal, info.max))


def random_values(shape, dtype="float32", seed=0):
    """Integers over their whole range, and normally distributed floats."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def whole_values(shape, dtype="float32", seed=0):
    """Small whole numbers, whose sums are exact in any order and whose extremes are tied."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.2)
    values = rng.integers(0 if dtype.kind == "u" else -4, 5, shape, np.int8)
    if dtype.kind == "c":
        values = values + 1j * rng.integers(-4, 5, shape, np.int8)
    return np.asarray(values).astype(dtype)


def special_values(dtype, extremes=True):
    """Zeros, infinities, NaN, ties and limits. Complex ones are a grid of such parts."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        values = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, bits - 1, bits, high // 2 + 1, high}
        return np.array(sorted(value for value in values if value >= low), dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 2.5, np.inf]
    if extremes:
        sizes += [info.smallest_subnormal, info.smallest_normal, info.eps, 1 + info.eps, info.max]
        sizes += [1.5, 2, 3, 11, 88.5, 100, 709.5, 1e4]
    sizes = np.array([float(size) for size in sizes])
    parts = np.concatenate([sizes, -sizes, [np.nan]])
    if dtype.kind != "c":
        return parts.astype(dtype)
    values = np.empty((len(parts), len(parts)), dtype)
    values.real, values.imag = parts[:, None], parts
    return values.ravel()


def both(values):
    """The same values on the default device and in NumPy, in separate memory."""
    values = np.asarray(values)
    return na.asarray(values.copy("K")), values.copy("K")


def stored(shape, dtype="float32", layout="C", seed=0, values=random_values):
    """Return a base for an array of this layout, and the function that views either library's."""
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    ndim, size = len(shape), int(np.prod(shape))

    def broadcast(x):
        return (np if isinstance(x, np.ndarray) else na).broadcast_to(x, shape)

    base_shape, view = {
        "C": (shape, lambda x: x[...]),
        "F": (shape[::-1], lambda x: x.T),
        "rolled": (
            shape[-1:] + shape[:-1],
            lambda x: x.transpose(tuple((axis + 1) % ndim for axis in range(ndim))),
        ),
        "strided": (
            tuple(2 * n for n in shape),
            lambda x: x[(*[slice(1, None, 2)] * ndim, ...)],
        ),
        "negative": (shape, lambda x: x[(*[slice(None, None, -1)] * ndim, ...)]),
        "padded": (
            shape[:-1] + tuple(n + 3 for n in shape[-1:]),
            lambda x: x[..., 1:-2] if ndim else x[...],
        ),
        "offset": ((size + 2,), lambda x: x[1:-1].reshape(shape)),
        "broadcast": (tuple(1 if i % 2 == 0 else n for i, n in enumerate(shape)), broadcast),
    }[layout]
    return values(base_shape, dtype, seed), view


def arrays(shape, dtype="float32", layout="C", seed=0, values=random_values):
    """Equal arrays with equal strides, on the default device and in NumPy."""
    base, view = stored(shape, dtype, layout, seed, values)
    return tuple(map(view, both(base)))


def widen(values):
    """bfloat16 as float32, whose arithmetic NumPy knows."""
    return values.astype(np.float32) if values.dtype == na.bfloat16 else values


def fetch(actual, shape, dtype):
    assert isinstance(actual, na.NDArray)
    assert actual.shape == shape
    assert isinstance(actual.dtype, np.dtype)
    assert actual.dtype == dtype
    return na.asnumpy(actual)


def assert_matches(actual, expected, *, dtype=None, ulps=0, atol=0, signs=True, inputs=()):
    """Check shape, dtype and values.

    `expected` may be more precise than `dtype`. The error allowed is `atol` plus `ulps` units in
    the last place, of the modulus if complex. Where `signs` is false, zeros may have either sign.
    `inputs` are shown beside a mismatch.
    """
    expected = np.asarray(expected)
    dtype = np.dtype(dtype or expected.dtype)
    values = fetch(actual, expected.shape, dtype)
    with np.errstate(all="ignore"):
        rounded = expected.astype(dtype)
        if values.tobytes() == rounded.tobytes():
            return
        if kind(dtype) in "fc":
            right = _floats_agree(widen(values), widen(rounded), expected, dtype, ulps, atol, signs)
        else:
            right = values == rounded
    wrong = [tuple(index.tolist()) for index in np.argwhere(~right)[:8]]
    lines = [
        f"at {i}: got {values[i]}, expected {rounded[i]}"
        + "".join(f", input {np.broadcast_to(x, values.shape)[i]}" for x in inputs)
        for i in wrong
    ]
    if lines:
        raise AssertionError("\n".join([f"{np.sum(~right)} of {values.size} differ", *lines]))


def _floats_agree(values, rounded, expected, dtype, ulps, atol, signs):
    info, expected = ml_dtypes.finfo(dtype), widen(expected)
    parts = (np.real, np.imag) if dtype.kind == "c" else (np.real,)
    sizes = [np.nan_to_num(abs(part(rounded)), posinf=0).astype(float) for part in parts]
    size = np.maximum(np.max(sizes, axis=0), float(info.smallest_normal))
    allowed = ulps * np.ldexp(float(info.eps), np.frexp(size)[1] - 1) + atol
    right = True
    for part in parts:
        got, wanted = part(values), part(rounded)
        same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        near = abs(got.astype(float) - part(expected)) <= allowed
        flipped = (got == 0) & (part(expected) == 0) & (np.signbit(got) != np.signbit(wanted))
        right = right & (same | near) & ~(flipped & signs)
    return np.asarray(right)


def significant_strides(array):
    """The strides that are ever used."""
    return [s for s, n in zip(array.strides, array.shape, strict=True) if n > 1 and array.size]


def run_python(code, **environment):
    """Run `code` in a new interpreter, and return what it prints. None unsets a variable."""
    variables = {**os.environ, "NUMBARRAY_DEVICE": None, **environment}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=ROOT,
        env={name: str(value) for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout.strip()


def counted(function, *arguments, **options):
    """The result of a call, and how many kernels it has launched."""
    before = na.kernel_stats()["launched"]
    result = function(*arguments, **options)
    return result, na.kernel_stats()["launched"] - before
