"""Planning the kernels that draw random numbers. They are elementwise, over Philox's counters.

A block of Philox has 128 bits, which make four numbers of 32 bits or two of 64: its *lanes*. Side
by side in memory, they could not be stored as vectors. So the result is cut into equal *runs*, one
for each lane, and the block at position k gives element k of each run.

All of this decides which numbers a seed gives, so none of it can be tuned.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from .._logic import dtypes
from .._logic.dtypes import INT64, UINT32, UINT64, DType
from .._logic.expression import Expression, ExpressionBuilder
from .._logic.layout import MEMO_SIZE, Layout, broadcast_strides, dense_strides
from .._logic.plans import ElementwisePlan, Loop, Role
from .._runtime.backend import Launch
from .._runtime.device import Device
from .._scalar.random import RETRY_STEP

RUN_MULTIPLE = 32  # Elements, so that every run starts on a sector of a GPU's memory.
# Every expression's first inputs. Its parameters follow.
POSITION, DRAW, KEY = range(3)
_COUNTER = INT64, UINT64, UINT64


class Distribution(NamedTuple):
    """An expression with an output for each lane, and the values of its last inputs."""

    expression: Expression
    constants: tuple[int, ...] = ()

    def padded(self, size: int) -> int:
        """The elements in all the runs, if `size` are wanted."""
        return size + -size % (RUN_MULTIPLE * len(self.expression.outputs))


def _lanes(builder: ExpressionBuilder, itemsize: int) -> list[int]:
    halves = [
        builder.apply(name, (POSITION, DRAW, KEY), UINT64)
        for name in ("philox_first_half", "philox_second_half")
    ]
    if itemsize == 8:
        return halves
    return [
        word
        for half in halves
        for word in (builder.cast(half, UINT32), builder.apply("upper_word", (half,), UINT32))
    ]


@cache
def bits() -> Distribution:
    """Philox's own output, as uint64."""
    builder = ExpressionBuilder(*_COUNTER)
    return Distribution(builder.finish(*_lanes(builder, 8)))


def _fractions(builder: ExpressionBuilder, dtype: DType) -> list[int]:
    return [builder.apply("fraction", (lane,), dtype) for lane in _lanes(builder, dtype.itemsize)]


def _normals(builder: ExpressionBuilder, dtype: DType) -> list[int]:
    lanes, values = _lanes(builder, dtype.itemsize), []
    for for_radius, for_direction in zip(lanes[::2], lanes[1::2], strict=True):
        # Box and Muller's method. The radius in float32 has a logarithm of its own.
        radius = for_radius
        for name in ("positive_fraction", "log") if dtype == dtypes.FLOAT64 else ():
            radius = builder.apply(name, (radius,), dtype)
        radius = builder.apply("normal_radius", (radius,), dtype)
        for name in ("direction_x", "direction_y"):
            direction = builder.apply(name, (for_direction,), dtype)
            values.append(builder.apply("multiply", (radius, direction), dtype))
    return values


_STANDARD: dict[str, Callable[[ExpressionBuilder, DType], list[int]]] = {
    "uniform": _fractions,
    "normal": _normals,
}


@cache
def standard(name: str, dtype: DType) -> Distribution:
    """The "uniform" distribution on [0, 1), or the standard "normal" one."""
    builder = ExpressionBuilder(*_COUNTER)
    return Distribution(builder.finish(*_STANDARD[name](builder, dtype)))


@cache
def scaled(name: str, dtype: DType) -> Distribution:
    """`shift + scale * standard(name)`, with the parameters `shift` and `scale`."""
    builder, shift, scale = ExpressionBuilder(*_COUNTER, dtype, dtype), KEY + 1, KEY + 2
    outputs = []
    for value in _STANDARD[name](builder, dtype):
        product = builder.apply("multiply", (value, scale), dtype)
        if name == "uniform":
            # This changes nothing, but a GPU would otherwise fuse the sum, and round differently.
            product = builder.apply("copysign", (product, scale), dtype)
        outputs.append(builder.apply("add", (product, shift), dtype))
    return Distribution(builder.finish(*outputs))


def _integer(builder: ExpressionBuilder, position: int, lane: int, word: DType, out: DType) -> int:
    low, largest = KEY + 1, KEY + 2
    step = builder.apply("integer_up_to", (position, DRAW, KEY, lane, largest), word)
    total = builder.apply("add", (builder.cast(step, UINT64), low), UINT64)
    return builder.cast(total, dtypes.raw(out))


@cache
def integers(word: DType, dtype: DType) -> Distribution:
    """From the parameter `low` (modulo 2**64) to `low + largest`, which has the dtype `word`."""
    # Each lane has its own positions for further tries.
    starts = range(0, RETRY_STEP, RETRY_STEP * word.itemsize // 16)
    builder = ExpressionBuilder(*_COUNTER, UINT64, word, *[INT64] * len(starts))
    outputs = [
        _integer(builder, builder.apply("add", (POSITION, start), INT64), lane, word, dtype)
        for start, lane in enumerate(_lanes(builder, word.itemsize), KEY + 3)
    ]
    return Distribution(builder.finish(*outputs), tuple(starts))


@lru_cache(MEMO_SIZE)
def runs_launch(distribution: Distribution, length: int, device: Device) -> Launch:
    """Operands: the address of each run, the first position, then the other inputs as scalars."""
    expression = distribution.expression
    lanes, scalars = len(expression.outputs), len(expression.inputs) - 1
    strides = (*[(dtype.itemsize,) for dtype in expression.output_dtypes], (1,), *[(0,)] * scalars)
    roles: list[Role] = ["array" if k < lanes else "scalar" for k in range(len(strides))]
    roles[lanes + POSITION] = "position"
    plan = ElementwisePlan(expression, tuple(roles), Loop((length,), strides))
    return device._backend.elementwise(device, plan)


@lru_cache(MEMO_SIZE)
def varying_integers_launch(out: Layout, low: Layout, largest: Layout) -> Launch:
    """As `integers`, but the parameters are uint64 arrays, and each element has a whole block."""
    builder = ExpressionBuilder(*_COUNTER, UINT64, UINT64)
    lane = builder.apply("philox_first_half", (POSITION, DRAW, KEY), UINT64)
    expression = builder.finish(_integer(builder, POSITION, lane, UINT64, out.dtype))
    fixed = (0,) * len(out.shape)
    bounds = (broadcast_strides(bound, out.shape) for bound in (low, largest))
    loop = Loop(out.shape, (out.strides, dense_strides(out.shape, 1), fixed, fixed, *bounds))
    roles: tuple[Role, ...] = "array", "position", "scalar", "scalar", "array", "array"
    plan = ElementwisePlan(expression, roles, loop.merged())
    return out.device._backend.elementwise(out.device, plan)
