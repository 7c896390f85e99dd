"""Integers that record what is done with them, so that planning can be replayed on other values.

A `Symbol` stands for an extent, a stride, an address or an index, and carries the value that it has
in one example call. Arithmetic on it adds an instruction to its `Graph`. A comparison answers for
the example, and adds a guard that the answer is the same next time. Any other use, such as
`range(symbol)`, pins the symbol with a guard that it equals the example. So planning code stays
right without knowing of symbols, and only pays with a narrower class of calls.

The one thing that a symbol cannot notice is `type(x) is int`. Use `type_of` on users' arguments.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import lru_cache, wraps
from typing import Any, NoReturn, TypeAlias, TypeVar, cast

from .instructions import Op

Word: TypeAlias = Any  # An int, or a `Symbol` that acts as one.
Function = TypeVar("Function", bound=Callable[..., Any])

LOWEST, HIGHEST = -(2**63), 2**63 - 1

type_of: Callable[[Any], type] = operator.attrgetter("__class__")


class UntraceableError(Exception):
    """A call does something that no routine can repeat. It is left to Python."""


class _UnhashableError(UntraceableError):
    pass


class Stage(IntEnum):
    """When a value is known."""

    BIND = 0  # Once the layouts and the slices are.
    CALL = 1  # Once the addresses, the indices and the scalars are.
    RUN = 2  # Once an allocation or a launch has happened.


_ARITHMETIC: dict[Op, Callable[..., int]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.FLOOR_DIVIDE: operator.floordiv,
    Op.REMAINDER: operator.mod,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.MINIMUM: min,
    Op.MAXIMUM: max,
}
_COMMUTATIVE = (Op.ADD, Op.MULTIPLY, Op.AND, Op.OR, Op.XOR, Op.MINIMUM, Op.MAXIMUM)
# The second operand that leaves the first as it is.
_NEUTRAL = dict.fromkeys((Op.ADD, Op.SUBTRACT, Op.OR, Op.XOR, Op.SHIFT_LEFT, Op.SHIFT_RIGHT), 0) | {
    Op.MULTIPLY: 1,
    Op.FLOOR_DIVIDE: 1,
}


def _operator(op: Op, is_reflected: bool = False) -> Callable[[Symbol, Any], Any]:
    def operate(self: Symbol, other: Any) -> Any:
        if isinstance(other, int):
            return self.graph.compute(op, *((other, self) if is_reflected else (self, other)))
        return _ARITHMETIC[op](*((other, int(self)) if is_reflected else (int(self), other)))

    return operate


def _comparison(compare: Callable[[Any, Any], Any], by_graph: Callable[..., bool]) -> Any:
    def operate(self: Symbol, other: Any) -> Any:
        if isinstance(other, int):
            return by_graph(self.graph, self, other)
        return compare(int(self), other) if hasattr(other, "__float__") else NotImplemented

    return operate


class Symbol:
    """The result of an instruction, or one of a routine's inputs if `op` is None."""

    __slots__ = ("graph", "op", "operands", "stage", "example", "equal")

    def __init__(
        self, graph: Graph, op: Op | None, operands: Sequence[Word], stage: Stage, example: Any
    ) -> None:
        self.graph, self.op, self.operands, self.stage = graph, op, operands, stage
        self.example = example  # None if it is not known, or differs in every call.
        self.equal: Word = None  # Something simpler that a guard has shown it to equal.

    __class__ = property(lambda self: int)

    def __hash__(self) -> NoReturn:
        raise _UnhashableError("an extent is used as a key")

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise UntraceableError("an integer becomes a NumPy array")

    def __index__(self) -> int:
        if type(known := simplest(self)) is int:
            return known
        if self.example is None or self.stage is Stage.RUN:
            raise UntraceableError("an address or a result is used by Python")
        self.graph.is_equal(self, self.example)
        return self.example

    __int__ = __index__

    def __float__(self) -> float:
        return float(int(self))

    def __bool__(self) -> bool:
        return not self.graph.is_equal(self, 0)

    __eq__ = _comparison(operator.eq, lambda graph, a, b: graph.is_equal(a, b))
    __ne__ = _comparison(operator.ne, lambda graph, a, b: not graph.is_equal(a, b))
    __lt__ = _comparison(operator.lt, lambda graph, a, b: graph.is_less(a, b))
    __gt__ = _comparison(operator.gt, lambda graph, a, b: graph.is_less(b, a))
    __le__ = _comparison(operator.le, lambda graph, a, b: not graph.is_less(b, a))
    __ge__ = _comparison(operator.ge, lambda graph, a, b: not graph.is_less(a, b))

    __add__ = __radd__ = _operator(Op.ADD)
    __mul__ = __rmul__ = _operator(Op.MULTIPLY)
    __and__ = __rand__ = _operator(Op.AND)
    __or__ = __ror__ = _operator(Op.OR)
    __xor__ = __rxor__ = _operator(Op.XOR)
    __sub__, __rsub__ = _operator(Op.SUBTRACT), _operator(Op.SUBTRACT, True)
    __floordiv__, __rfloordiv__ = _operator(Op.FLOOR_DIVIDE), _operator(Op.FLOOR_DIVIDE, True)
    __mod__, __rmod__ = _operator(Op.REMAINDER), _operator(Op.REMAINDER, True)
    __lshift__, __rlshift__ = _operator(Op.SHIFT_LEFT), _operator(Op.SHIFT_LEFT, True)
    __rshift__, __rrshift__ = _operator(Op.SHIFT_RIGHT), _operator(Op.SHIFT_RIGHT, True)

    def __truediv__(self, other: Any) -> float:
        return int(self) / other

    def __rtruediv__(self, other: Any) -> float:
        return other / int(self)

    def __pow__(self, exponent: Any) -> Any:
        return int(self) ** exponent

    def __rpow__(self, base: Any) -> Word:
        return 1 << self if base == 2 else base ** int(self)

    def __neg__(self) -> Word:
        return 0 - self

    def __abs__(self) -> Word:
        return larger(self, -self)

    def bit_length(self) -> Word:
        if type(known := simplest(self)) is int:
            return known.bit_length()
        return self.graph.pure(Op.BIT_LENGTH, known, example=example_of(self).bit_length())


def simplest(word: Word) -> Word:
    while type(word) is Symbol and word.equal is not None:
        word = word.equal
    return word if type(word) is Symbol else int(word)


def example_of(word: Word) -> Any:
    return word.example if type(word) is Symbol else word


class Graph:
    """The instructions of one routine, in the order in which planning came upon them."""

    def __init__(self) -> None:
        self.steps: list[Symbol] = []
        self.effects: list[Symbol] = []  # The steps that are needed even if nothing uses them.
        self.objects: list[object] = []  # Those whose addresses are constants of the routine.
        self.is_committed = False  # Whether an argument was written, so that a miss is too late.
        self._known: dict[tuple[Any, ...], Symbol] = {}

    def constant(self, value: object) -> int:
        self.objects.append(value)
        return id(value)

    def add(self, op: Op, operands: Sequence[Word], stage: Stage, example: Any = None) -> Symbol:
        operands = [*map(simplest, operands)]
        if any(type(x) is int and not LOWEST <= x <= HIGHEST for x in (*operands, example)):
            raise UntraceableError("an integer needs more than 64 bits")
        stage = max([stage, *(x.stage for x in operands if type(x) is Symbol)])
        self.steps.append(symbol := Symbol(self, op, operands, stage, example))
        return symbol

    def pure(
        self, op: Op, *operands: Word, example: Any = None, stage: Stage = Stage.BIND
    ) -> Symbol:
        """An instruction whose result depends on nothing but its operands."""
        key = op, *[x if type(x) is int else (id(x),) for x in map(simplest, operands)]
        if key not in self._known:
            self._known[key] = self.add(op, operands, stage, example)
        return self._known[key]

    def effect(self, op: Op, *operands: Word, example: Any = None) -> Symbol:
        self.effects.append(symbol := self.add(op, operands, Stage.RUN, example))
        return symbol

    def guard(self, op: Op, *operands: Word, stage: Stage = Stage.BIND) -> None:
        count = len(self.steps)
        symbol = self.pure(op, *operands, stage=stage)
        if len(self.steps) > count:
            if symbol.stage is Stage.RUN and self.is_committed:
                raise UntraceableError("a decision follows a write to an argument")
            self.effects.append(symbol)

    def compute(self, op: Op, a: Word, b: Word) -> Word:
        a, b = simplest(a), simplest(b)
        if type(a) is int:
            if type(b) is int:
                return _ARITHMETIC[op](a, b)
            if op in _COMMUTATIVE:
                a, b = b, a
        if type(b) is int:
            if b == _NEUTRAL.get(op):
                return a
            if (op, b) in ((Op.MULTIPLY, 0), (Op.AND, 0), (Op.REMAINDER, 1)):
                return 0
            if op in (Op.FLOOR_DIVIDE, Op.REMAINDER) and b > 0 and b.bit_count() == 1:
                is_quotient = op is Op.FLOOR_DIVIDE
                op, b = (Op.SHIFT_RIGHT, b.bit_length() - 1) if is_quotient else (Op.AND, b - 1)
        elif a is b and op in (Op.SUBTRACT, Op.MINIMUM, Op.MAXIMUM):
            return 0 if op is Op.SUBTRACT else a
        examples = example_of(a), example_of(b)
        return self.pure(op, a, b, example=None if None in examples else _ARITHMETIC[op](*examples))

    def is_equal(self, a: Word, b: Word) -> bool:
        a, b = simplest(a), simplest(b)
        answer = a is b or operator.eq(*_examples(a, b))
        if _is_open(a, b):
            self.guard(Op.EQUAL if answer else Op.NOT_EQUAL, a, b)
            if answer:
                simpler, other = sorted((a, b), key=_complexity)
                other.equal = simpler
        return answer

    def is_less(self, a: Word, b: Word) -> bool:
        a, b = simplest(a), simplest(b)
        answer = a is not b and operator.lt(*_examples(a, b))
        if _is_open(a, b):
            self.guard(*((Op.LESS, a, b) if answer else (Op.LESS_EQUAL, b, a)))
        return answer

    def block(self, words: Sequence[Word], stage: Stage = Stage.CALL) -> Symbol:
        """The address of these words, side by side. It is valid until the end of `stage`."""
        wrapped = [x - 2**64 if type(x) is int and x > HIGHEST else x for x in words]
        return self.add(Op.ADDRESS, wrapped, stage)

    def require_setting(self, read: Callable[[], object], value: object) -> None:
        self.guard(Op.RETURNS, self.constant(read), self.constant(value), stage=Stage.CALL)

    def call_c(self, function: int, arguments: Sequence[Word], releases_gil: bool) -> Symbol:
        padding = [0] * (4 - len(arguments))
        return self.effect(Op.CALL_C, function, *arguments, *padding, releases_gil)

    def call_python(self, function: Callable[[int], object], word: Word, only_if: Word = 1) -> None:
        self.effect(Op.CALL_PYTHON_IF, only_if, self.constant(function), word)

    def close(self) -> None:
        """Memoised plans may outlive the graph, and must not keep all of it alive."""
        for symbol in self.steps:
            symbol.operands = ()
        self.steps, self.effects, self.objects, self._known = [], [], [], {}


def _examples(*words: Word) -> list[int]:
    examples = [*map(example_of, words)]
    if None in examples:
        raise UntraceableError("a decision depends on a value that only a real run has")
    return examples


def _is_open(a: Word, b: Word) -> bool:
    """Whether a comparison can come out otherwise in another call."""
    numbers = [x for x in (a, b) if type(x) is int]
    return a is not b and len(numbers) < 2 and all(LOWEST <= x <= HIGHEST for x in numbers)


def _complexity(word: Word) -> tuple[int, bool]:
    return (word.stage, word.op is not None) if type(word) is Symbol else (-1, False)


# What follows takes plain integers too. On symbols, it makes one routine serve more calls.


def _chooser(op: Op) -> Callable[[Word, Word], Word]:
    plain = _ARITHMETIC[op]

    def choose(a: Word, b: Word) -> Word:
        if type(a) is Symbol or type(b) is Symbol:
            return (a if type(a) is Symbol else b).graph.compute(op, a, b)
        return plain(a, b)

    return choose


smaller, larger = _chooser(Op.MINIMUM), _chooser(Op.MAXIMUM)


def is_between(low: Word, value: Word, high: Word) -> bool:
    """`low < value < high`, whichever of the two comparisons fails."""
    return smaller(value - low, high - value) > 0


def as_index(value: Any) -> Word:
    """`operator.index`, without pinning a symbol or what stands for one."""
    if type(value) is int or type(value) is Symbol:
        return value
    method = getattr(type(value), "_as_symbol", None)
    return operator.index(value) if method is None else method(value)


def memoized(size: int) -> Callable[[Function], Function]:
    """`lru_cache`, for a function whose arguments may hold symbols. Those calls are not kept."""

    def decorate(function: Function) -> Function:
        cached = lru_cache(size)(function)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            try:
                return cached(*arguments)
            except _UnhashableError:
                pass
            return function(*arguments)

        return cast(Function, call)

    return decorate
