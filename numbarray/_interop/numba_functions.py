"""Letting users' `njit` functions take our CPU arrays. It is imported once Numba is."""

from typing import Any

from numba.core import types
from numba.core.boxing import unbox_array
from numba.extending import lower_cast, models, register_model, typeof_impl, unbox
from numba.np.numpy_support import from_dtype

from .._core.array import NDArray


class ArrayType(types.Array):
    """Compiled code sees an ordinary array. Only the way from the Python object differs."""

    def __init__(self, dtype: Any, ndim: int, layout: Any, readonly: bool = False) -> None:
        name = f"{'readonly ' * readonly}numbarray({dtype}, {ndim}d, {layout})"
        super().__init__(dtype, ndim, layout, readonly, name)

    def unify(self, context: Any, other: Any) -> Any:
        return self.copy().unify(context, other)


register_model(ArrayType)(models.ArrayModel)


@lower_cast(ArrayType, types.Array)
def _cast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value  # Typing has checked the layouts, and the two types have one representation.


@typeof_impl.register(NDArray)
def _typeof(array: NDArray, context: Any) -> Any:
    if array.device.type != "cpu":
        raise TypeError(f"an njit function cannot take an array on {array.device}: use asnumpy")
    element, layout = from_dtype(array.dtype), array._layout
    if not array.ndim and array.dtype.kind != "c":  # It stands for one of NumPy's scalars.
        return element
    order = "C" if layout.c_contiguous else "F" if layout.f_contiguous else "A"
    return ArrayType(element, array.ndim, order, readonly=not array._writeable)


@unbox(ArrayType)
def _unbox(kind: ArrayType, array: Any, c: Any) -> Any:
    view = c.pyapi.call_method(array, "__array__")
    native = unbox_array(kind, view, c)
    c.pyapi.decref(view)  # The compiled array holds a reference of its own.
    return native
