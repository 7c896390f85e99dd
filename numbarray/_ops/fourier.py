"""Fourier transforms, as steps that are planned once: NumPy's on the CPU, and cuFFT's on a GPU."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core import execute, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.layout import Layout, dense, memory_order
from .._planning.batches import hermitian_call
from .._planning.libraries import fourier_call, numpy_call
from . import elementwise

Step: TypeAlias = Callable[[NDArray], NDArray]
MOST_AXES = 3  # In one of cuFFT's plans.


class Pass(NamedTuple):
    """A transform of `length` along one axis. `name` is fft, ifft, rfft or irfft."""

    name: str
    axis: int
    length: int

    @property
    def taken(self) -> int:
        return self.length // 2 + 1 if self.name == "irfft" else self.length

    def result(self, source: Layout) -> Layout:
        given = self.length // 2 + 1 if self.name == "rfft" else self.length
        shape = (*source.shape[: self.axis], given, *source.shape[self.axis + 1 :])
        dtype = dtypes.promote(source.dtype, complex)
        if self.name == "irfft":
            dtype = dtypes.promote(dtypes.component(source.dtype), float)
        return dense(shape, dtype, source.device, memory_order(source.shape, [source.strides]))


def steps_for(source: Layout, passes: Sequence[Pass], norm: str) -> list[Step]:
    if not passes:
        return []
    layouts = [source]
    for each in passes:
        layouts.append(each.result(layouts[-1]))
    if not (source.size and layouts[-1].size):
        return [lambda _: execute.fill(storage.empty(layouts[-1]), 0)]
    if source.device.type == "cpu":
        return [_by_numpy(x, norm, *layouts[i : i + 2]) for i, x in enumerate(passes)]
    if len(passes) > MOST_AXES or len({x.axis for x in passes}) < len(passes):
        cut = MOST_AXES if len({x.axis for x in passes}) == len(passes) else 1
        groups = range(0, len(passes), cut)
        ends = [min(start + cut, len(passes)) for start in groups]
        return [
            partial(_by_cufft, passes[start:end], norm, layouts[end].dtype)
            for start, end in zip(groups, ends, strict=True)
        ]
    (name, axis, length), *others = passes
    is_plain = not others and axis == len(source.shape) - 1 and length == source.shape[-1] > 1
    is_ready = source.c_contiguous and source.dtype.char in {"rfft": "fd", "irfft": ""}.get(
        name, "FD"
    )
    if is_plain and is_ready and _scale(passes, norm) == 1:
        call = fourier_call(_KINDS[name], source, (length,), False)
        return [lambda x: execute.run(call, (x,))]
    return [partial(_by_cufft, passes, norm, layouts[-1].dtype)]


def _by_numpy(each: Pass, norm: str, source: Layout, result: Layout) -> Step:
    function, (_, axis, length) = getattr(np.fft, each.name)._implementation, each
    call = numpy_call(lambda out, x: function(x, length, axis, norm, out), [result], [source])
    return lambda x: execute.run(call, (x,))


_KINDS = {"fft": "forward", "ifft": "inverse", "rfft": "from_real", "irfft": "to_real"}


def _scale(passes: Sequence[Pass], norm: str) -> float:
    size = math.prod(x.length for x in passes)
    if norm == "ortho":
        return 1 / math.sqrt(size)
    return 1 / size if (norm == "backward") == passes[0].name.startswith("i") else 1


def _arranged(x: NDArray, shape: tuple[int, ...], dtype: DType, scale: float | None) -> NDArray:
    """Dense, and cut or padded with zeros to `shape`. With a `scale`, it is always a new array."""
    if scale is None and x.shape == shape and x.dtype == dtype and x.is_compact():
        return x
    common = tuple(map(slice, map(min, x.shape, shape)))
    part, result = x[common], storage.empty(dense(shape, dtype, x.device))
    if part.shape != shape:
        execute.fill(result, 0)
    elif scale in (None, 1):
        return execute.copied(part, dtype, "C")
    elementwise.apply("multiply", (part, scale or 1), result[common], dtype)
    return result


def _by_cufft(passes: Sequence[Pass], norm: str, result_dtype: DType, x: NDArray) -> NDArray:
    real = next((each for each in passes if "r" in each.name), None)
    name, scale = (real or passes[0]).name, _scale(passes, norm)
    dtype, shape = dtypes.promote(x.dtype, complex), list(x.shape)
    for each in passes:
        shape[each.axis] = each.taken
    # cuFFT takes the real axis last. It has nothing to do along an axis of one element.
    lengths = {each.axis: each.length for each in passes if each.length > 1 and each is not real}
    order = memory_order(x.shape, [x.strides])
    axes = [axis for axis in order if axis in lengths]
    if real and real.length > 1:
        axes, lengths[real.axis] = [*axes, real.axis], real.length
    elif real:
        name = name.replace("r", "")
    others = [axis for axis in order if axis not in axes]
    is_interleaved = "r" not in name and bool(others) and list(order) == axes + others
    order = (*axes, *others) if is_interleaved else (*others, *axes)
    x = _arranged(
        views.permute(x, order),
        tuple(shape[axis] for axis in order),
        dtypes.component(dtype) if name == "rfft" else dtype,
        scale if name == "irfft" or not axes else None,  # cuFFT overwrites the input of that one.
    )
    if axes:
        sizes = tuple(lengths[axis] for axis in axes)
        if name == "irfft":  # Otherwise what cuFFT makes of such input depends on its size.
            execute.run(hermitian_call(x._layout, sizes), (0,), x)
        x = execute.run(fourier_call(_KINDS[name], x._layout, sizes, is_interleaved), (x,))
        if scale != 1 and name != "irfft":
            x *= scale
    if x.dtype != result_dtype:
        x = execute.copied(x.real, result_dtype)
    return views.move_axes(x, tuple(range(x.ndim)), order)
