"""Packs: explicit vectors of any length, for loops that LLVM would not vectorize across."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from ..._codegen.lowering import value_type
from ..._codegen.target import Function
from ..._ir.dtypes import DType
from .memory import WORD, pointer_to
from .vectors import broadcast


class Pack(types.Type):
    def __init__(self, dtype: DType, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Pack({dtype}, {lanes})")


@register_model(Pack)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: Pack) -> None:
        element = manager.lookup(value_type(pack.dtype)).get_value_type()
        super().__init__(manager, pack, ir.VectorType(element, pack.lanes))


def _address(context: Any, builder: Any, pack: Pack, base: Any, index: Any) -> Any:
    offset = builder.mul(index, index.type(pack.dtype.itemsize))
    return pointer_to(builder, context.get_value_type(pack), base, offset)


@cache
def pack_loader(pack: Pack) -> Function:
    """Return `load(base, index)`. The index is in elements."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, pack, *arguments), align=1)

    return intrinsic(lambda _, base, index: (pack(WORD, WORD), lower))


@cache
def pack_storer(pack: Pack) -> Function:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, pack, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return intrinsic(lambda _, base, index, values: (types.void(WORD, WORD, pack), lower))


@cache
def spreader(pack: Pack) -> Function:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return broadcast(builder, arguments[0], pack.lanes)

    return intrinsic(lambda _, value: (pack(value_type(pack.dtype)), lower))


@cache
def pack_operation(pack: Pack, name: str) -> Function:
    """Arithmetic, "minimum" or "maximum", in which NaN wins, or "less", which gives 0 or 1."""
    kind = pack.dtype.kind

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = arguments
        if name in ("add", "subtract", "multiply"):
            return getattr(builder, "f" * (kind == "f") + name[:3])(a, b)
        compare = {"f": builder.fcmp_ordered, "i": builder.icmp_signed, "u": builder.icmp_unsigned}
        wins = compare[kind](">" if name == "maximum" else "<", a, b)
        if name == "less":
            return builder.zext(wins, a.type)
        chosen = builder.select(wins, a, b)
        return (
            builder.select(builder.fcmp_unordered("uno", a, a), a, chosen)
            if kind == "f"
            else chosen
        )

    return intrinsic(lambda _, a, b: (pack(pack, pack), lower))
