"""Short cuts for plain elementwise calls, which find their plan by their operands' layouts.

They repeat `execute.run` and `Trace.add` inline: for small arrays, calls are most of the cost.
"""

from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any

from .._core import convert, execute, recording, storage
from .._core.array import NDArray
from .._core.trace import PendingArray, traces
from .._ir.layout import MEMO_SIZE, ScalarLayout
from .._planning.call import Call
from .._planning.elementwise import operation_call
from .._runtime.kernel_cache import counters
from . import deferring, elementwise

_new, _trace_of = object.__new__, traces.get


def _remember(calls: dict[Any, Call], name: str, values: Sequence[Any], key: Any, out: Any) -> None:
    """Store the plan of a call that has just succeeded, if its operands needed no conversion."""
    arrays = [value for value in values if isinstance(value, NDArray)]
    scalars = [value for value in values if type(value) in convert.SCALAR_TYPES]
    devices = {array._layout.device for array in arrays}
    if len(devices) == 1 and len(arrays) + len(scalars) == len(values):
        if len(calls) >= MEMO_SIZE:
            calls.clear()
        operands = tuple(map(elementwise.operand_of, values))
        call = operation_call(name, operands, devices.pop(), None, "same_kind", out)
        if call.formula:  # So that whatever is found here can be recorded.
            calls[key] = call


def _repeats(count: Any, items: Any) -> bool:
    """Whether `count * items` repeats a list, as it would for an integer of NumPy's."""
    is_scalar = type(getattr(count, "_layout", None)) is ScalarLayout
    return is_scalar and count.dtype.kind in "iu" and isinstance(items, (list, tuple))


def unary(name: str) -> Callable[[Any], NDArray]:
    calls: dict[Any, Call] = {}

    def operate(x: Any) -> NDArray:
        call = calls.get(x._layout) if isinstance(x, NDArray) else None
        if call is None:
            result = elementwise.apply(name, (x,))
            _remember(calls, name, (x,), elementwise.operand_of(x), None)
            return result
        if traces and (trace := _trace_of(get_ident())):
            is_ours = type(x) is not NDArray and x._trace is trace
            pending = trace.add((call, x._number if is_ours else trace.number_of(x)), call.layout)
            return execute.run(call, (x,)) if pending is None else pending
        result = _new(NDArray)
        result._buffer = buffer = call.take()
        result._address = buffer._address
        result._layout = call.layout
        result._writeable = True
        call.launch(result, x)
        counters.launched += 1
        return result

    return operate


def binary(
    name: str, is_operator: bool = False, is_general_power: bool = False
) -> Callable[[Any, Any], NDArray]:
    calls: dict[Any, Call] = {}
    # Otherwise a power's kernel, and whether it is refused, depend on the exponent's value.
    remembers = name != "pow" or is_general_power

    def plan_and_run(a: Any, b: Any) -> Any:
        if is_operator and any(map(deferring.is_left_to, (a, b))):
            return NotImplemented
        if is_operator and name == "multiply" and (_repeats(a, b) or _repeats(b, a)):
            return NotImplemented
        result = elementwise.apply(name, (a, b))
        if remembers:
            _remember(calls, name, (a, b), tuple(map(elementwise.operand_of, (a, b))), None)
        return result

    def operate(a: Any, b: Any) -> NDArray:
        if traces and (trace := _trace_of(get_ident())):
            left, right = type(a), type(b)
            first = second = None
            if left is PendingArray and a._trace is trace:
                first, left = a._number, a._layout
            elif left is NDArray:
                first, left = trace.numbers.get(id(a)) or trace.number_of(a), a._layout
            if right is PendingArray and b._trace is trace:
                second, right = b._number, b._layout
            elif right is NDArray:
                second, right = trace.numbers.get(id(b)) or trace.number_of(b), b._layout
            try:
                call = calls[left, right]
                if first is None:
                    trace.operands.append(call.packers[0](a))
                    first = -len(trace.operands)
                elif second is None:
                    trace.operands.append(call.packers[1](b))
                    second = -len(trace.operands)
            except (KeyError, OverflowError):
                pass
            else:
                result = PendingArray()
                result._trace = trace
                result._number = number = len(trace.entries)
                result._layout = call.layout
                result._writeable = True
                trace.entries.append((call, first, second))
                trace.results.append(result)
                if number < trace.limit:
                    return result
                del result
            return plan_and_run(a, b)
        try:
            if type(a) is not NDArray:
                call = calls[type(a), b._layout]
                first, second = call.packers[0](a), b
            elif type(b) is NDArray:
                call = calls[a._layout, b._layout]
                first, second = a, b
            else:
                call = calls[a._layout, type(b)]
                first, second = a, call.packers[1](b)
        except (KeyError, AttributeError, OverflowError):
            first = None
        if first is None:
            return plan_and_run(a, b)
        result = _new(NDArray)
        result._buffer = buffer = call.take()
        result._address = buffer._address
        result._layout = call.layout
        result._writeable = True
        call.launch(result, first, second)
        counters.launched += 1
        return result

    return operate


def ternary(name: str) -> Callable[[Any, Any, Any], NDArray]:
    calls: dict[Any, Call] = {}

    def operate(a: Any, b: Any, c: Any) -> NDArray:
        key = (
            a._layout if isinstance(a, NDArray) else type(a),
            b._layout if isinstance(b, NDArray) else type(b),
            c._layout if isinstance(c, NDArray) else type(c),
        )
        if call := calls.get(key):
            return execute.run(call, (a, b, c))
        result = elementwise.apply(name, (a, b, c))
        _remember(calls, name, (a, b, c), key, None)
        return result

    return operate


def with_simple_powers(general: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    simple = {exponent: unary(name) for exponent, name in elementwise.POWERS.items()}
    by_scalar = binary("pow", is_general_power=True)

    def operate(self: NDArray, exponent: Any) -> Any:
        if type(exponent) in (int, float) and self._layout.dtype.kind == "f":
            return simple[exponent](self) if exponent in simple else by_scalar(self, exponent)
        return general(self, exponent)

    return operate


def reflected(
    forward: Callable[[Any, Any], NDArray],
) -> Callable[[Any, Any], NDArray]:
    return lambda self, other: forward(other, self)


def in_place(name: str) -> Callable[[Any, Any], NDArray]:
    calls: dict[Any, Call] = {}

    def operate(self: NDArray, other: Any) -> Any:
        layout, is_array = storage.prepare_write(self), isinstance(other, NDArray)
        key = layout, other._layout if is_array else type(other)
        call = calls.get(key)
        if call and traces and recording.capture_write(call, (self, other), self):
            return self
        if call is None or (is_array and execute.overlaps(call, (self, other), self)):
            if type(layout) is ScalarLayout or deferring.defers_to(other):
                return NotImplemented  # Python then uses the plain operator.
            elementwise.apply(name, (self, other), self)
            if name != "pow":
                _remember(calls, name, (self, other), key, layout)
            return self
        call.launch(self, self, other if is_array else call.packers[1](other))
        counters.launched += 1
        if traces:
            recording.note_launches(1)
        return self

    return operate
