"""One closure's code serves another only where that changes nothing."""

import ctypes
import itertools

import llvmlite.binding as llvm
import numpy as np
import pytest

from numbarray.cpu._kernels import compiler, pipeline, processor

_symbols, _engines = (f"test_{number}" for number in itertools.count()), []


def ours(source, **names):
    """The function `f` of this source, as if the package had defined it."""
    scope = {"__name__": "numbarray.planted", "np": np, **names}
    exec(source, scope)
    return pipeline.inlined(scope["f"])


def run(function, argument):
    symbol = next(_symbols)
    code = compiler.object_file(compiler.optimized_ir(function, symbol, 1))
    _engines.append(
        engine := llvm.create_mcjit_compiler(llvm.parse_assembly(""), processor.target_machine())
    )
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(engine.get_function_address(symbol))(
        argument
    )


@pytest.fixture
def typed(monkeypatch):
    """The functions that Numba's front end has compiled."""
    found, usual = [], pipeline.FrontEnd.compile_extra
    monkeypatch.setattr(
        pipeline.FrontEnd, "compile_extra", lambda self, f: found.append(f) or usual(self, f)
    )
    return found


def test_a_loop_is_typed_once_for_any_helper(typed):
    loop = "def f(n):\n  total = 0\n  for i in range(n):\n    total += term(i)\n  return total"
    for factor in (2, 3, 5):
        assert run(ours(loop, term=ours(f"f = lambda i: {factor} * i - 1")), 4) == 6 * factor - 4
    assert sum(function.__name__ == "f" for function in typed) == 1


def test_a_helper_of_another_type_is_not_linked_in():
    outer = "f = lambda n: np.int64(second(first(n)) * 2)"
    for first, second, expected in [
        ("n + 1", "x", 8),
        ("n + 0.5", "x", 7),
        ("(n, n)", "x[0] + x[1]", 12),
    ]:
        helpers = {
            "first": ours(f"f = lambda n: {first}"),
            "second": ours(f"f = lambda x: {second}"),
        }
        assert run(ours(outer, **helpers), 3) == expected


def test_helpers_may_swap_places_or_be_equal():
    sources = "f = lambda n: 7 * n", "f = lambda n: n + 100"
    for a, b in itertools.product([0, 0, 1], repeat=2):
        function = ours("f = lambda n: a(n) - 2 * b(n)", a=ours(sources[a]), b=ours(sources[b]))
        assert run(function, 1) == (7, 101)[a] - 2 * (7, 101)[b]


def test_constants_that_are_only_equal_are_told_apart():
    sign = "f = lambda n: 1 if n / pair[0] > 0 else -1"
    assert [run(ours(sign, pair=(zero, 1.0)), 1) for zero in (0.0, -0.0)] == [1, -1]
    inverted = "f = lambda n: np.int64(~flag)"
    assert [run(ours(inverted, flag=one), 0) for one in (1, True)] == [-2, 0]
