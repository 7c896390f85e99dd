"""What a trace depends on: arguments, floats, globals, and what is reached from them."""

import collections
import dataclasses
import functools
import inspect
import math
import pickle
import re
import types
import warnings

import numpy as np
import pytest

import numbarray as na
from numbarray._jit import function as functions

from .. import numpy_backend
from ..helpers import assert_matches
from .helpers import body_runs, floats, ints, no_warnings, one_warning

pytestmark = no_warnings
RATE, WEIGHTS, SETTINGS = 2, None, {"shift": [1]}
Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True, slots=True)
class Options:
    scale: float
    bias: object


def test_other_arrays_of_the_signature_are_not_traced(device):
    add = na.jit(lambda a, b: a * 2 + b)
    with body_runs(add) as runs:
        for seed in range(4):
            a, b = ints(5, 3, seed=seed), ints(3, seed=seed + 9)
            assert add(a, b).tolist() == (a * 2 + b).tolist()
    assert len(runs) == 1


@pytest.mark.parametrize(
    "change",
    ["x[:2]", "x.T", "x.astype('int32')", "x[::-1]", "x[0]", "x[:0]", "x.sum()", "x[0, 0, ...]"],
)
def test_another_layout_is_traced(device, change):
    def body(x):
        x += 1
        return x * 2

    compiled = na.jit(body)
    for statement in ("x", change, "x", change):
        outcomes = []
        for function in (compiled, body):
            given = eval(statement, {"x": (x := ints(4, 4))})
            outcomes.append((function(given).tolist(), given.tolist(), x.tolist()))
        assert outcomes[0] == outcomes[1]


def test_equal_numbers_of_different_types_share_no_trace(device):
    scaled = na.jit(lambda x, factor: x * factor)
    x = na.ones(2, "int8")
    for factor in [1, 1.0, True, np.float32(1), np.int64(1), 1 + 0j] * 2:
        assert scaled(x, factor).dtype == (x * factor).dtype


def test_zeros_and_nans_are_told_apart(device):
    signed = na.jit(lambda x, sign: x * math.copysign(1, sign))
    with body_runs(signed) as runs:
        for _ in range(2):
            found = [signed(na.ones(()), float(x)).item() for x in ("0", "-0.0", "nan", "-nan")]
            assert found == [1, -1, 1, -1]
    assert len(runs) == 4


def test_constants_keep_all_their_digits(device):
    scaled = na.jit(lambda x: x * 0.1234567890123456789 + 2**-1070)
    for _ in range(2):
        assert scaled(na.asarray([0.0, 1.0])).tolist() == [2**-1070, 0.1234567890123456789]


def test_nested_arguments_and_results(device):
    @na.jit
    def body(pair, table, *, options, name=None):
        total = pair.first + table["x"][1] * options.scale + options.bias
        return {
            "pair": Pair(total, name),
            "given": [pair.second, table],
            3: Options(1.0, total[1:]),
        }

    with body_runs(body) as runs:
        for seed in range(3):
            a, b, c = (floats(3, seed=seed + i) for i in range(3))
            table = {"x": ["unused", b]}
            result = body(Pair(a, c), table, options=Options(2.0, c * 1), name="n")
            assert result["pair"].first.tolist() == (a + b * 2 + c).tolist()
            assert (result["pair"].second, type(result[3])) == ("n", Options)
            assert result["given"][0] is c and result["given"][1] is table
            assert na.shares_memory(result[3].bias, result["pair"].first)
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("f(x, {1})", "extra is a set"),
        ("f(x, extra=object())", "extra is a object"),
        ("f(x, [0, {'k': iter(())}])", r"extra\[1\]\['k'\]"),
    ],
)
def test_an_argument_that_fits_no_signature_is_named(call, name):
    with pytest.raises(TypeError, match=name):
        eval(call, {"f": na.jit(lambda x, extra: x), "x": na.ones(2)})


def adding(n):
    return lambda x: x + n


def test_functions_dtypes_slices_and_modules_as_arguments(device):
    apply = na.jit(lambda xp, f, x, dtype, key: f(xp.asarray(x[key], dtype)))
    with body_runs(apply) as runs:
        for n in (1, 1, 2, 2):
            found = apply(na, adding(n), na.arange(4), na.int8, slice(n, None))
            assert (found.tolist(), found.dtype) == (list(range(2 * n, 4 + n)), na.int8)
    assert len(runs) == 2


@pytest.mark.simulate
@pytest.mark.parametrize("kind", [float, np.float64, np.float32])
def test_a_changing_float_becomes_a_run_time_value(device, kind):
    def body(x, dt, t):
        x[0] = dt
        return na.maximum(x * (dt / 2 + 1) - t**2, -dt), t + dt, np.sqrt(dt)

    compiled = na.jit(body)
    with body_runs(compiled) as runs:
        for step in range(1, 12):
            outcomes = [f(floats(5), kind(step / 4), kind(step)) for f in (compiled, body)]
            assert outcomes[0][0].tolist() == outcomes[1][0].tolist()
            assert [(type(x), x) for x in outcomes[0][1:]] == [
                (type(x), x) for x in outcomes[1][1:]
            ]
    assert len(runs) == 2 + 11


@pytest.mark.parametrize(
    "expression",
    [
        *("x ** p", "p ** x", "na.where(x > p, x, p)", "na.full(3, p, x.dtype)", "x.clip(-p, p)"),
        *("np.float64(2) * p * x", "x * (p * 1j)", "na.sqrt(p) * x", "np.add(x, p)", "x < p"),
    ],
)
def test_uses_of_a_run_time_float(device, expression):
    body = eval(f"lambda x, p: {expression}", {"na": na, "np": np})
    compiled, x = na.jit(body), na.asarray([-0.0, 1.5, 4.0], "float32")
    for p in (0.25, 1.25, 2.0, 0.5, *np.arange(3.1, 14).tolist()):
        assert_matches(compiled(x, p), na.asnumpy(body(x, p)), ulps=2)


@pytest.mark.parametrize(
    "expression",
    [
        *(
            "x * math.sqrt(p)",
            "x * (2 if p > 3 else 1)",
            "x[: int(p)]",
            "x * round(p * 2, 1)",
            "x[: int(na.ceil(p))]",
        ),
        *("na.linspace(0, p, 3, dtype='float32')", "na.full(2, p, 'int8')", "na.asarray([p, 1])"),
        *(
            "x * len(f'{p:.0f}')",
            "x.astype(np.result_type(x, p))",
            "na.pad(x, 1, constant_values=p)",
        ),
    ],
)
def test_any_other_use_of_a_float_is_right_too(device, expression):
    body = eval(f"lambda x, p: {expression}", {"na": na, "np": np, "math": math})
    compiled, x = na.jit(body), na.arange(8, dtype="float32")
    for p in (1.5, 2.5, 10.5, 2.5, 1.5):
        assert_matches(compiled(x, p), na.asnumpy(body(x, p)), ulps=2)


@pytest.mark.host_fallback
def test_every_function_takes_a_run_time_float_as_it_takes_a_float():
    names = [
        x
        for x in na.__all__
        if inspect.isroutine(getattr(na, x)) or (x in vars(np) and x.islower())
    ]
    skipped = re.compile("set_|save|load|empty|print|default_device|track|fromfile|jit|fuse")
    patterns = (
        "p",
        "x, p",
        "p, x",
        "p, p",
        "x, p, p",
        "p, p, 3",
        "x > 1, p, x",
        "x, x, p",
        "x, 0, p",
        "2, p",
    )
    calls = [f"na.{x}({given})" for x in names if not skipped.search(x) for given in patterns]
    compared = 0
    with na.default_device(numpy_backend.register()), warnings.catch_warnings(action="ignore"):
        for call in calls:
            body = eval(f"lambda x, p: {call}", {"na": na})
            try:
                expected = [
                    repr(body(na.arange(3, dtype="float32"), p)) for p in (0.25, 0.75, 0.125)
                ]
            except Exception:
                continue
            compiled, compared = na.jit(body), compared + 1
            found = [repr(compiled(na.arange(3, dtype="float32"), p)) for p in (0.25, 0.75, 0.125)]
            assert found == expected or " at 0x" in expected[0], call
    assert compared > 500


def test_arithmetic_on_a_run_time_float_still_raises(device):
    scaled = na.jit(lambda x, dt: (x * (1 / dt), dt**0.5))
    assert [scaled(na.ones(()), dt)[0].item() for dt in (1.0, 2.0, 4.0)] == [1, 0.5, 0.25]
    assert scaled(na.ones(()), -4.0)[1] == (-4.0) ** 0.5
    with pytest.raises(ZeroDivisionError):
        scaled(na.ones(()), 0.0)


def test_the_ninth_trace_warns_and_names_the_cause(device):
    scaled = na.jit(lambda x, dt: x * math.sqrt(dt))
    for dt in range(8):
        scaled(na.ones(2), dt + 0.5)
    with one_warning("ninth", "dt was", "more than arithmetic"):
        for dt in range(8, 20):
            assert scaled(na.ones(2), float(dt**2)).tolist() == [dt, dt]


def test_traces_are_bounded_in_number_and_bytes(memory, monkeypatch):
    shifted = na.jit(lambda x, n: x + na.asarray([n, n]))
    x = na.arange(2)
    with one_warning("n was 7, and is 8"):
        for n in range(200):
            shifted(x, n)
    assert f"with {functions.MOST_TRACES} kept" in shifted.explain(x, 199)
    held = memory.memory_allocated()
    monkeypatch.setattr(functions, "MOST_BYTES", 1)
    assert "with 1 kept" in shifted.explain(x, -1)
    assert memory.memory_allocated() < held


class Layer:
    GAIN = 1

    def __init__(self, seed):
        self.weight, self.rate, self.history = floats(3, seed=seed), 0.5, []
        self.inner = types.SimpleNamespace(shifts=(1.0, 2.0))

    @property
    def shift(self):
        return self.inner.shifts[1] * self.GAIN

    def __call__(self, x):
        return x * self.weight + self.shift

    @na.jit
    def step(self, x):
        self.weight -= self.rate * x
        return self(x)


@pytest.mark.parametrize(
    ("change", "traces"),
    [
        ("layer.history.append(n)", 1),
        ("layer.weight = layer.weight + n", 1),
        ("layer.weight[0] = n", 1),
        ("layer.rate = n / 8", 2),
        ("layer.inner.shifts = (0.0, n / 2)", 2),
        ("layer.GAIN = n", 4),
        ("type(layer).GAIN = n", 4),
        ("layer.weight = layer.weight[:1]", 1),
    ],
)
def test_a_method_sees_its_changed_object(device, monkeypatch, change, traces):
    monkeypatch.setattr(Layer, "GAIN", 1)
    step, layers = na.jit(Layer.step.__wrapped__), (Layer(0), Layer(0))
    with body_runs(step) as runs:
        for n in range(2, 6):
            for layer in layers:
                exec(change, {"layer": layer, "n": n})
            x = floats(*layers[0].weight.shape, seed=n)
            assert step(layers[0], x).tolist() == Layer.step.__wrapped__(layers[1], x).tolist()
            assert layers[0].weight.tolist() == layers[1].weight.tolist()
            assert {type(layers[0].rate), *map(type, layers[0].inner.shifts)} == {float}
    assert len(runs) == traces + 4


def test_two_objects_share_a_trace_but_not_their_arrays(device):
    first, second, x = Layer(1), Layer(2), na.ones(3)
    expected = (second.weight - 0.5).tolist()
    first.step(x)
    with body_runs(Layer.step) as runs:
        second.step(x)
    assert (second.weight.tolist(), runs) == (expected, [])


def helper(x, power=1):
    return x**power * RATE + SETTINGS["shift"][0] + WEIGHTS


@na.jit
def with_globals(x):
    return functools.reduce(lambda total, _: helper(total), range(1), x)


def test_globals_are_watched_in_the_functions_that_it_calls(device, monkeypatch):
    scope, x = globals(), na.asarray([1, 2])
    monkeypatch.setitem(scope, "WEIGHTS", na.zeros(2, int))
    changes = [
        lambda: None,
        lambda: WEIGHTS.fill(7),
        lambda: monkeypatch.setitem(scope, "WEIGHTS", na.ones(2, int)),
        lambda: monkeypatch.setitem(scope, "WEIGHTS", x),
        lambda: monkeypatch.setitem(scope, "RATE", 5),
        lambda: monkeypatch.setitem(SETTINGS, "shift", [9]),
        lambda: monkeypatch.setattr(helper, "__defaults__", (2,)),
        lambda: monkeypatch.setitem(scope, "helper", lambda x: -x),
    ]
    for change in changes:
        change()
        assert with_globals(x).tolist() == with_globals(x).tolist() == helper(x).tolist()
    assert pickle.loads(pickle.dumps(with_globals)) is with_globals


def test_closures_modules_partials_and_vectorized_functions_are_watched(device):
    total, gain, config = na.zeros(2), 1, types.ModuleType("config")
    config.shift = 0
    scaled = functools.partial(na.vectorize(lambda v, w: v * gain + w), w=1.0)

    @na.jit
    def add(x):
        total[...] += scaled(x) + config.shift

    for gain, config.shift in [(1, 0), (1, 0), (3, 0), (3, 10)]:  # noqa: B007
        add(na.ones(2))
    assert total.tolist() == [2 + 2 + 4 + 14] * 2


@pytest.mark.integration
def test_an_object_of_an_installed_library_is_watched(device):
    holder = pytest.importorskip("sklearn.preprocessing").Binarizer()
    shifted = na.jit(lambda holder: holder.get_params()["threshold"] + 1)
    for step in range(3):
        holder.threshold = na.full(2, step)
        assert shifted(holder).tolist() == [step + 1] * 2


def test_a_small_numpy_global_is_watched_by_its_contents(device):
    table = np.arange(3.0)
    shifted = na.jit(lambda x: x + na.asarray(table * 2, device=x.device))
    with body_runs(shifted) as runs:
        for first in (0, 0, 5, 5):
            table[0] = first
            assert shifted(na.zeros(3)).tolist() == [2 * first, 2, 4]
    assert len(runs) == 2


def test_a_long_list_of_numbers_is_watched():
    weights = list(range(1000))
    scaled = na.jit(lambda x: x * weights[500])
    for weights[500] in (2, 2, 2.0, 3):
        assert repr(scaled(na.ones((), int)).item()) == repr(weights[500])


def test_the_default_device_is_watched():
    ones = na.jit(lambda: na.ones(2) + 1)
    for name in ("cpu", numpy_backend.register()) * 2:
        with na.default_device(name):
            assert (ones().device, ones().tolist()) == (name, [2, 2])


def test_code_that_compares_arrays_by_identity(device):
    same = na.jit(lambda a, b: a * (a is b))
    x, y = na.ones(2), na.ones(2)
    assert [same(*pair)[0].item() for pair in [(x, y), (x, x)] * 2] == [0, 1, 0, 1]


def test_what_jit_refuses():
    async def waiting():
        pass

    for function in (3, waiting, lambda: (yield)):
        with pytest.raises(TypeError, match=r"takes a function|generator or an async"):
            na.jit(function)
