"""Planning the kernels that draw random numbers. They are elementwise, over Philox's counters.

A block of Philox has 128 bits, which make four numbers of 32 bits or two of 64: its *lanes*. Side
by side in memory, they could not be stored as vectors. So the result is cut into equal *runs*, one
for each lane, and the block at position k gives element k of each run.

All of this decides which numbers a seed gives, so none of it can be tuned.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial

from .._ir import dtypes
from .._ir.commands import CommandList, Commands, Slot, on, slots
from .._ir.dtypes import FLOAT64, INT64, UINT32, UINT64, DType
from .._ir.expression import Expression, ExpressionBuilder
from .._ir.layout import MEMO_SIZE, Layout, broadcast_strides, dense_strides, strided
from .._ir.plans import ElementwisePlan, Loop, Role
from .._runtime.launching import lower
from .call import Call, Formula, roles_of
from .scalars import packer

RUN_MULTIPLE = 32  # Elements, so that every run starts on a sector of a GPU's memory.
# Every expression's first inputs. Its parameters follow.
POSITION, DRAW, KEY = range(3)
_COUNTER = INT64, UINT64, UINT64


def padded(distribution: Expression, size: int) -> int:
    """The elements in all the runs, if `size` are wanted. There is an output for each lane."""
    return size + -size % (RUN_MULTIPLE * len(distribution.outputs))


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
def words(dtype: DType) -> Expression:
    """Philox's own output, as uint32 or uint64."""
    builder = ExpressionBuilder(*_COUNTER)
    return builder.finish(*_lanes(builder, dtype.itemsize))


def _fractions(builder: ExpressionBuilder, dtype: DType, step: str = "fraction") -> list[int]:
    return [builder.apply(step, (lane,), dtype) for lane in _lanes(builder, dtype.itemsize)]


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
    "open_uniform": partial(_fractions, step="open_fraction"),
    "normal": _normals,
}


@cache
def standard(name: str, dtype: DType) -> Expression:
    """The "uniform" distribution on [0, 1), or "open_uniform", or the standard "normal"."""
    builder = ExpressionBuilder(*_COUNTER)
    return builder.finish(*_STANDARD[name](builder, dtype))


@cache
def scaled(name: str, dtype: DType) -> Expression:
    """`shift + scale * standard(name)`, with the parameters `shift` and `scale`."""
    builder, shift, scale = ExpressionBuilder(*_COUNTER, dtype, dtype), KEY + 1, KEY + 2
    outputs = []
    for value in _STANDARD[name](builder, dtype):
        product = builder.apply("multiply", (value, scale), dtype)
        if name == "uniform":
            # This changes nothing, but a GPU would otherwise fuse the sum, and round differently.
            product = builder.apply("copysign", (product, scale), dtype)
        outputs.append(builder.apply("add", (product, shift), dtype))
    return builder.finish(*outputs)


@lru_cache(MEMO_SIZE)
def runs_call(distribution: Expression, out: Layout) -> Call:
    """Fill a vector of whole runs. Inputs: the first position, then the others as their bytes."""
    lanes, scalars = len(distribution.outputs), len(distribution.inputs) - 1
    steps = [dtype.itemsize for dtype in distribution.output_dtypes] + [1] + [0] * scalars
    roles: list[Role] = ["array" if step else "scalar" for step in steps]
    roles[lanes + POSITION] = "position"
    loop = Loop((out.size // lanes,), tuple((step,) for step in steps))
    plan = ElementwisePlan(distribution, tuple(roles), loop)
    runs = [Slot(0, lane * out.nbytes // lanes) for lane in range(lanes)]

    def commands() -> Commands:
        return on(lower(out.device, "elementwise", plan), *runs, *slots(2 + scalars)[1:])

    inputs = strided(out.shape, (1,), INT64, out.device), *[None] * scalars
    formula = Formula("random", distribution, inputs, plan.roles[lanes:])
    return Call(out, commands, [int] + [_as_packed] * scalars, (), formula)


def _as_packed(data: bytes) -> bytes:
    return data


@lru_cache(MEMO_SIZE)
def integers_call(out: Layout, drawn: Layout, bounds: tuple[Layout, Layout] | None) -> Call:
    """Turn the words `drawn` into integers from `low` (modulo 2**64) to `low + largest`.

    Inputs: the first position, the draw, the key, `drawn`, `low` and `largest`. The last
    two are scalars unless they have layouts. This is a pass of its own, because its loop for the
    rare rejected word would keep Philox from vectorizing.
    """
    builder = ExpressionBuilder(*_COUNTER, drawn.dtype, UINT64, drawn.dtype)
    word, low, largest = range(KEY + 1, KEY + 4)
    step = builder.apply("integer_up_to", (POSITION, DRAW, KEY, word, largest), drawn.dtype)
    total = builder.apply("add", (builder.cast(step, UINT64), low), UINT64)
    expression = builder.finish(builder.cast(total, dtypes.raw(out.dtype)))

    fixed, positions = (0,) * len(out.shape), dense_strides(out.shape, 1)
    varying = [broadcast_strides(bound, out.shape) for bound in bounds] if bounds else [fixed] * 2
    loop = Loop(out.shape, (out.strides, positions, fixed, fixed, drawn.strides, *varying))
    role: Role = "array" if bounds else "scalar"
    roles: tuple[Role, ...] = "array", "position", "scalar", "scalar", "array", role, role
    plan = ElementwisePlan(expression, roles, loop.merged())
    packers = [{"array": None, "position": int, "scalar": _as_packed}[x] for x in roles[1:]]
    return Call(out, partial(lower, out.device, "elementwise", plan), packers)


@lru_cache(MEMO_SIZE)
def rejection_call(name: str, out: Layout, parameters: tuple[Layout | None, ...]) -> Call:
    """Inputs: the first position, the draw, the key, and three float64 arrays or scalars.

    The output is float64 or int64. In either, the CPU first keeps its attempts as float64.
    """
    fixed, counter, given = (0,) * len(out.shape), (POSITION, DRAW, KEY), range(KEY + 1, KEY + 4)
    strides = [out.strides, dense_strides(out.shape, 1), fixed, fixed]
    strides += [broadcast_strides(x, out.shape) if x else fixed for x in parameters]
    roles: tuple[Role, ...] = "array", "position", "scalar", "scalar", *roles_of(parameters)

    def kernel(attempts: bool, finishes: bool) -> Commands:
        """If it only finishes, one more input has the first attempts."""
        more = int(not attempts)
        builder, value = ExpressionBuilder(*_COUNTER, *[FLOAT64] * (3 + more)), given.stop
        if attempts:
            value = builder.apply(f"attempt_{name}", (*counter, *given), FLOAT64)
        if finishes:
            value = builder.apply(f"finish_{name}", (*counter, value, *given), FLOAT64)
            value = builder.cast(value, out.dtype)
        loop = Loop(out.shape, (*strides, *strides[:more])).merged()
        plan = ElementwisePlan(builder.finish(value), roles + roles[:more], loop)
        return on(lower(out.device, "elementwise", plan), *slots(len(roles)), *slots(more))

    def commands() -> Commands:
        if out.device.type != "cpu":
            return kernel(True, True)
        return CommandList((kernel(True, False), kernel(False, True)))  # The first vectorizes.

    packers = [int, _as_packed, _as_packed, *(None if x else packer(FLOAT64) for x in parameters)]
    return Call(
        out, commands if out.size else None, packers, launches=1 + (out.device.type == "cpu")
    )
