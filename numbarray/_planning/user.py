"""Planning calls of users' scalar functions."""

from functools import lru_cache

from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.expression import ExpressionBuilder, UserOperation
from .._ir.layout import MEMO_SIZE, Layout
from .._runtime import kernel_cache
from .._runtime.device import Device
from .._scalar.user import Description, digest
from .call import Call
from .elementwise import Operand, expression_call, layout_of_result
from .scalars import promotable


@lru_cache(MEMO_SIZE)
def _operation(description: Description) -> UserOperation:
    operation = UserOperation(digest(description))
    operation.build = description.build
    return operation


@lru_cache(MEMO_SIZE)
def _returned_dtype(name: str, operation: UserOperation, given: tuple[DType, ...]) -> DType:
    def infer() -> DType:
        from ..cpu._kernels.user import returned_dtype

        return returned_dtype(name, operation, given)

    return kernel_cache.run_compiler(infer)


def _seen_as(dtype: DType) -> DType:
    """Numba would widen an unsigned integer to uint64, in which 1 - 2 is huge."""
    return dtypes.INT64 if dtype.kind == "u" and dtype.itemsize < 8 else dtypes.widened(dtype)


def _result_dtype(returned: DType, common: DType) -> DType:
    """Numba computes in float64 once it meets a constant. The result has the inputs' precision."""
    if returned.kind not in "fc" or dtypes.kind(common) not in "fc":
        return returned
    return dtypes.component(common) if returned.kind == "f" else dtypes.promote(common, complex)


@lru_cache(MEMO_SIZE)
def user_call(
    name: str,
    description: Description,
    operands: tuple[Operand, ...],
    device: Device,
    dtype: DType | None,
    out: Layout | None,
) -> Call:
    given = [x.dtype if isinstance(x, Layout) else promotable(x) for x in operands]
    common = dtypes.promote(*given)
    # Python's floats take the arrays' precision. Its integers stay whole, to count loops with.
    real = dtypes.widened(dtypes.component(dtypes.promote(common, float)))
    weak = {int: dtypes.INT64, float: real, complex: dtypes.promote(real, complex)}
    inputs = [weak[x] if isinstance(x, type) else x for x in given]
    computed, operation = tuple(map(_seen_as, inputs)), _operation(description)
    returned = _returned_dtype(name, operation, computed)
    result = dtype or _result_dtype(returned, common)

    arrays = [x if isinstance(x, Layout) else None for x in operands]
    out = layout_of_result(name, arrays, result, device, "same_kind", out)
    builder = ExpressionBuilder(*inputs)
    arguments = tuple(map(builder.cast, range(len(inputs)), computed))
    value = builder.cast(builder.apply(operation, arguments, returned), result, out.dtype)
    return expression_call(name, builder.finish(value), out, arrays)
