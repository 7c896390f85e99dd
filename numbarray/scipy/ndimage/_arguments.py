"""The arguments that `ndimage`'s functions share. Errors have SciPy's types."""

import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._core import capture, convert, execute, storage, transfer
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import Shape
from ..._ir.windows import CONSTANT, MIRROR, NEAREST, REFLECT, WRAP
from .._windows import built_in, overlaps, result_layout

# The array to write, or the dtype of a new one.
Output: TypeAlias = Any
Step: TypeAlias = Callable[[NDArray, Output], NDArray]

MODES = {
    **{"reflect": REFLECT, "grid-mirror": REFLECT, "mirror": MIRROR, "nearest": NEAREST},
    **{"wrap": WRAP, "grid-wrap": WRAP, "constant": CONSTANT, "grid-constant": CONSTANT},
}


def as_image(image: Any, *others: Any) -> NDArray:
    """One from the host goes to the device of our arrays among the other arguments."""
    devices = (x.device for x in (image, *others) if isinstance(x, NDArray))
    return built_in(convert.asarray(image, None, next(devices, None)))


def real_image(image: Any, *others: Any) -> NDArray:
    array = as_image(image, *others)
    if array.dtype.kind == "c":
        raise TypeError(f"complex images have no order, got dtype {array.dtype}")
    return array


def parameter(value: Any, dtype: Any = None) -> Any:
    """Weights or a matrix, which stay on their device if they are ours."""
    if isinstance(value, NDArray) or convert.first_array(value):
        return convert.asarray(value, dtype and np.dtype(dtype))
    return np.asarray(value, dtype)


def read(value: Any, dtype: Any = None) -> np.ndarray:
    """A small argument whose values choose the kernels."""
    given = parameter(value)
    return np.array(transfer.values_of(given) if isinstance(given, NDArray) else given, dtype)


def read_unless_traced(value: Any, dtype: Any) -> Any:
    """Knowing its values may save work, but reading them would stop `jit` from replaying."""
    return parameter(value, dtype) if capture.is_on() else read(value, dtype)


def per_axis(value: Any, count: int, name: str) -> list[Any]:
    if isinstance(value, str) or not np.iterable(value):
        return [value] * count
    items = value.tolist() if isinstance(value, NDArray) else list(value)
    if len(items) != count:
        raise RuntimeError(f"{name} must have one item for each of {count} axes, got {len(items)}")
    return items


def chosen_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(range(ndim))
    if not (np.iterable(axes) or isinstance(axes, SupportsIndex)):
        raise ValueError(f"axes must be an integer, several integers or None, got {axes!r}")
    return normalize_axis_tuple(cast(Any, axes), ndim, "axes")


def mode_code(mode: Any) -> int:
    if not isinstance(mode, str) and isinstance(mode, Iterable):
        raise RuntimeError("a sequence of modes needs a separable filter, so give one mode")
    if mode not in MODES:
        raise RuntimeError(f"boundary mode {mode!r} is not one of {', '.join(MODES)}")
    return MODES[mode]


def reach_before(size: int, origin: Any) -> int:
    """How many of a window's taps precede the element that it is for."""
    before = size // 2 + operator.index(origin)
    if not 0 <= before < size:
        allowed = f"{-(size // 2)} to {(size - 1) // 2}"
        raise ValueError(f"invalid origin {origin}: a window of {size} allows {allowed}")
    return before


def flipped_origins(sizes: Sequence[int], origins: Sequence[Any]) -> list[int]:
    """Those that keep the same element at the centre of a reversed window."""
    return [size % 2 - 1 - origin for size, origin in zip(sizes, origins, strict=True)]


def flipped(table: Any) -> Any:
    return table[(slice(None, None, -1),) * table.ndim]


def check_rank(table: Any, axes: Sequence[int], name: str) -> None:
    if table.ndim != len(axes) or not table.size:
        raise RuntimeError(
            f"{name} must have {len(axes)} dimensions and some elements, got shape {table.shape}"
        )


def placed(
    sizes: Sequence[int], origin: Any, axes: Sequence[int], ndim: int
) -> tuple[Shape, Shape]:
    """A window along some axes as one along all: its shape, and how far it reaches back.

    As in SciPy, its extents go to the axes in rising order, and its origins in the order given.
    """
    extents = dict(zip(sorted(axes), sizes, strict=True))
    origins = per_axis(origin, len(axes), "origin")
    shifts = dict(zip(axes if len(axes) < ndim else range(ndim), origins, strict=True))
    shape = tuple(extents.get(axis, 1) for axis in range(ndim))
    return shape, tuple(reach_before(n, shifts.get(axis, 0)) for axis, n in enumerate(shape))


def along(image: NDArray, axis: int, size: int, origin: Any) -> tuple[Shape, Shape]:
    later = image.ndim - 1 - axis
    return (*[1] * axis, size, *[1] * later), (
        *[0] * axis,
        reach_before(size, origin),
        *[0] * later,
    )


def as_output(
    output: Any, image: NDArray, shape: Shape | None = None, is_complex: bool | None = None
) -> Output:
    shape = image.shape if shape is None else shape
    is_complex = image.dtype.kind == "c" if is_complex is None else is_complex
    if output is None:
        return np.promote_types(image.dtype, np.complex64) if is_complex else image.dtype
    if isinstance(output, np.ndarray) and image.device.type != "cpu":
        raise UnsupportedError(f"output is a NumPy array, but the input is on {image.device}")
    if isinstance(output, np.ndarray) and not (output.dtype.isnative and output.flags.aligned):
        raise UnsupportedError("output is a NumPy array that is byte-swapped or not aligned")
    if isinstance(output, (NDArray, np.ndarray)):
        out: Output = convert.asarray(
            output, None, image.device if isinstance(output, np.ndarray) else None, False
        )
        storage.check_out(out, image)
        if out.shape != shape:
            raise RuntimeError(f"output has shape {out.shape}, but the result has shape {shape}")
    else:
        out = dtypes.as_dtype(output)
    if is_complex and dtype_of(out).kind != "c":
        if isinstance(output, (str, NDArray, np.ndarray)):
            raise RuntimeError(f"output must have complex dtype, got {dtype_of(out)}")
        warnings.warn("promoting specified output dtype to complex", stacklevel=4)
        return np.promote_types(out, np.complex64)
    return out


def dtype_of(out: Output) -> DType:
    return out.dtype if isinstance(out, NDArray) else out


def allocated(out: Output, shape: Shape, image: NDArray) -> NDArray:
    return (
        out if isinstance(out, NDArray) else storage.empty(result_layout(out, shape, image.device))
    )


def deliver(values: NDArray, out: Output, is_new: bool = True) -> NDArray:
    """`values` as the output. Unless it `is_new`, it is the caller's and must be copied."""
    if isinstance(out, NDArray):
        return execute.copy_into(out, values)
    return values if is_new and values.dtype == out else execute.copied(values, out, "C")


def in_turn(steps: Sequence[Step], image: NDArray, out: Output) -> NDArray:
    """As in SciPy, what each step gives the next has the output's dtype."""
    if not steps:
        return deliver(image, out, is_new=False)
    for step in steps[:-1]:
        image = step(image, dtype_of(out))
    return steps[-1](image, out)


def check_constant(cval: Any, image: NDArray) -> None:
    if type(cval) is not float and image.dtype.kind != "c" and np.iscomplexobj(cval):
        raise ValueError(f"cval is complex, but the input has dtype {image.dtype}")


def by_parts(
    compute: Callable[[NDArray, Output, float], NDArray],
    image: NDArray,
    out: Output,
    cval: Any,
    shape: Shape | None = None,
) -> NDArray:
    """Apply a real linear function, of an image and its constant, to one that may be complex."""
    if image.dtype.kind != "c":
        check_constant(cval, image)
        return compute(image, out, float(cval))
    image = execute.copied(image) if overlaps(out, image) else image
    out = allocated(out, image.shape if shape is None else shape, image)
    compute(image.real, out.real, complex(cval).real)
    compute(image.imag, out.imag, complex(cval).imag)
    return out
