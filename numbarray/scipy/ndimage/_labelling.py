"""Numbering the connected parts of a mask."""

from typing import Any

import ml_dtypes
import numpy as np

from ..._api.math.cumulative import cumsum
from ..._core import capture, execute, storage
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.layout import dense, dense_strides
from ..._ir.shapes import Shape
from ..._ops import checks, elementwise
from ..._planning.images import find_labels_call, label_in_order_call, pixels_call
from . import _arguments as arguments
from ._morphology import neighbourhood

NARROW_PIXELS = 2**31 - 2


def _structure(structure: Any, ndim: int) -> np.ndarray:
    mask = neighbourhood(ndim, 1) if structure is None else arguments.read(structure, bool)
    if mask.ndim != ndim:
        raise RuntimeError(f"structure has {mask.ndim} dimensions, but the input has {ndim}")
    if mask.shape != (3,) * ndim:
        raise ValueError(f"structure must be 3 long on every axis, got shape {mask.shape}")
    if (mask != arguments.flipped(mask)).any():
        raise ValueError("structure must be symmetric about its centre")
    return mask


def _earlier_neighbours(structure: np.ndarray, shape: Shape) -> Shape:
    """How far back each lies in a dense array of this shape, nearest first."""
    distances = (1 - np.argwhere(structure)) @ np.array(dense_strides(shape, 1))
    return tuple(sorted({distance for distance in distances.tolist() if distance > 0}))


def _in_parallel(mask: NDArray, parents: NDArray, neighbours: Shape) -> tuple[NDArray, NDArray]:
    for name in ("link_pixels", "join_pixels")[: 1 + (len(neighbours) > 1)]:
        execute.run(pixels_call(name, parents._layout, neighbours), (mask, 0), parents)
    is_root = parents.reshape(-1) == execute.iota(mask.size, parents.dtype, mask.device)
    is_root[:1] = False  # That is the background's.
    numbers = cumsum(is_root, dtype=parents.dtype)
    labels = storage.empty(dense(tuple(n - 1 for n in mask.shape), parents.dtype, mask.device))
    execute.run(find_labels_call(labels._layout, parents._layout), (numbers, 0), (labels, parents))
    return labels, numbers[-1]


def _components(image: NDArray, structure: np.ndarray) -> tuple[NDArray, NDArray]:
    """The labels, with no axis of one element unless all are, and their number."""
    kept = [extent > 1 for extent in image.shape]
    kept[-1] |= not any(kept)
    structure = structure[tuple(slice(None) if x else 1 for x in kept)]
    image = image[tuple(slice(None) if x else 0 for x in kept)]
    shape, inside = tuple(n + 1 for n in image.shape), (slice(1, None),) * image.ndim
    mask = execute.fill(storage.empty(dense(shape, dtypes.BOOL, image.device)), False)
    elementwise.apply("not_equal", (image, image.dtype.type(0)), mask[inside])
    layout = dense(shape, dtypes.INT32 if mask.size < NARROW_PIXELS else dtypes.INT64, image.device)
    neighbours = _earlier_neighbours(structure, shape)
    if image.device.type != "cpu":
        return _in_parallel(mask, storage.empty(layout), neighbours)
    labels, count = execute.run(label_in_order_call(layout, neighbours), (mask,))
    return execute.copied(labels[inside]), count


def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Number the connected parts of what is not zero from 1, in the order that they are first met.

    It returns the labels and their number, or only the number if `output` is an array. Under `jit`
    the number is a 0-d array.
    """
    image = arguments.real_image(input, structure, output)
    mask, is_given = _structure(structure, image.ndim), isinstance(output, (NDArray, np.ndarray))
    if is_given and output.shape != image.shape:
        raise ValueError(f"output has shape {output.shape}, but the input has {image.shape}")
    default = dtypes.INT32 if image.size < NARROW_PIXELS else dtypes.INT64
    out = arguments.as_output(default if output is None else output, image)
    if image.ndim and image.size:
        labels, count = _components(image, mask)
    else:
        labels = (image != 0).astype(default)
        count = labels.sum()
    if not np.can_cast(labels.dtype, dtype := arguments.dtype_of(out)):
        problem = f"insufficient bit-depth in {dtype} for so many labels"
        checks.refuse(count > _most_labels(dtype), problem, RuntimeError)
    result = arguments.deliver(labels.reshape(image.shape), out)
    number = count.copy() if capture.is_on() else int(count)
    return number if is_given else (result, number)


def _most_labels(dtype: dtypes.DType) -> int:
    if dtypes.kind(dtype) in "fc":
        return 2 ** (ml_dtypes.finfo(dtype).nmant + 1)
    return 1 if dtype == dtypes.BOOL else int(np.iinfo(dtype).max)
