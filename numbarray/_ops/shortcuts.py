"""Short cuts for plain elementwise calls, which find their plan by their operands' layouts.

They serve where the compiled fast path does not: before it is loaded, beside other CUDA streams,
and in a fused function. There, recording is most of the cost, so `binary` repeats `Trace.add`.
"""

from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any

import numpy as np

from .._core import convert, execute, recording, storage
from .._core.array import NDArray
from .._core.recording import volatile
from .._core.trace import PendingArray, traces
from .._ir.errors import UnsupportedError
from .._ir.layout import MEMO_SIZE, ScalarLayout
from .._ir.symbols import type_of
from .._ir.variables import equals
from .._planning.call import Call
from .._planning.elementwise import operation_call
from .._runtime import dry_runs
from . import deferring, elementwise

_trace_of = traces.get


def _key(value: Any) -> Any:
    return value._layout if isinstance(value, NDArray) else type(value)


def _remember(calls: dict[Any, Call], name: str, values: Sequence[Any], key: Any, out: Any) -> None:
    """Store the plan of a call that has just succeeded, if its operands needed no conversion."""
    arrays = [value for value in values if isinstance(value, NDArray)]
    scalars = [value for value in values if type(value) in convert.SCALAR_TYPES]
    devices = {array._layout.device for array in arrays}
    if not dry_runs.running and len(devices) == 1 and len(arrays) + len(scalars) == len(values):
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
        if traces and not volatile and (trace := _trace_of(get_ident())):
            is_ours = type(x) is not NDArray and x._trace is trace
            pending = trace.add((call, x._number if is_ours else trace.number_of(x)), call.layout)
            return execute.run(call, (x,)) if pending is None else pending
        return execute.run(call, (x,))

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
        if is_operator and any(map(deferring.needs_numpy, (a, b))):
            return deferring.through_numpy(name, a, b)
        try:
            result = elementwise.apply(name, (a, b))
        except UnsupportedError:
            if not is_operator:
                raise
            return deferring.through_numpy(name, a, b)
        if remembers:
            _remember(calls, name, (a, b), tuple(map(elementwise.operand_of, (a, b))), None)
        return result

    def operate(a: Any, b: Any) -> NDArray:
        if traces and not volatile and (trace := _trace_of(get_ident())):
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
        if known := calls.get((_key(a), _key(b))):
            try:
                return execute.run(known, (a, b))
            except OverflowError:  # A comparison takes integers that its dtype does not.
                pass
        return plan_and_run(a, b)

    return operate


def ternary(name: str) -> Callable[[Any, Any, Any], NDArray]:
    calls: dict[Any, Call] = {}

    def operate(a: Any, b: Any, c: Any) -> NDArray:
        key = _key(a), _key(b), _key(c)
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
        if type_of(exponent) not in (int, float) or self._layout.dtype.kind != "f":
            return general(self, exponent)
        for power, function in simple.items():
            if equals(exponent, power):
                return function(self)
        return by_scalar(self, exponent)

    return operate


def reflected(
    forward: Callable[[Any, Any], NDArray],
) -> Callable[[Any, Any], NDArray]:
    return lambda self, other: forward(other, self)


def in_place(name: str, forward: Callable[[Any, Any], Any]) -> Callable[[Any, Any], NDArray]:
    calls: dict[Any, Call] = {}

    def operate(self: NDArray, other: Any) -> Any:
        layout, is_array = storage.prepare_write(self), isinstance(other, NDArray)
        if type(layout) is ScalarLayout:  # It is replaced, as a scalar of NumPy's would be.
            return forward(self, other)
        key = layout, other._layout if is_array else type(other)
        call = calls.get(key)
        if call and traces and recording.capture_write(call, (self, other), self):
            return self
        if call is None or (is_array and execute.overlaps(call, (self, other), self)):
            if deferring.defers_to(other):
                return NotImplemented  # Python then uses the plain operator.
            if isinstance(other, np.ndarray) and deferring.needs_numpy(other):
                return deferring.through_numpy(name, self, other, is_in_place=True)
            elementwise.apply(name, (self, other), self)
            if name != "pow":
                _remember(calls, name, (self, other), key, layout)
            return self
        execute.launch(call, self, self, other if is_array else call.packers[1](other))
        return self

    return operate
