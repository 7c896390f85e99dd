"""Functions that cannot be replayed: they stay right, and say once what to change."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na
from numbarray._core import capture

from .helpers import body_runs, floats, no_warnings, one_warning

LINES = {
    "y = y if y.sum() > 0 else -y": "a value read (bool)",
    "y = y + float(y[0])": "a value read (float)",
    "y = y[y > 0]": "use where in place of a mask",
    "y = y[: y.argmax()]": "indexing needs",
    "y = y * len(repr(y))": "a value read",
    "y = y + na.asarray(np.asarray(y), device=y.device)": "array",
    "y = y + na.random.get_state()['version']": "generator's state",
    "na.random.seed(3); y = y + na.random.rand(6)": "generator's state",
    "y = na.lib.stride_tricks.as_strided(x[:2], (4,), (8,)) + 1": "reaches beyond",
}


@pytest.mark.parametrize("size", [6, 60_000])
@pytest.mark.parametrize("line", LINES)
def test_a_function_that_reads_values(device, tmp_path, line, size):
    line = line.replace("rand(6)", f"rand({size})"), LINES[line]
    lines = "def body(x):", "y = (x * 2).cumsum()", "x += 1", line[0], "x *= 2", "return y"
    text = "\n    ".join(lines)
    (file := tmp_path / "program.py").write_text(text)
    exec(compile(text, file, "exec"), scope := {"na": na, "np": np})
    compiled = na.jit(scope["body"])
    with one_warning("body is not replayed", line[1], f"program.py:4  {line[0]}", "To replay it"):
        for seed in range(3):
            x, y = floats(size, seed=seed), floats(size, seed=seed)
            assert compiled(x).tolist() == scope["body"](y).tolist()
            assert x.tolist() == y.tolist()
    assert compiled.explain(x).startswith("body: not replayed")
    for _ in range(2):
        with pytest.raises(RuntimeError, match=r"cannot be replayed.*program.py:4"):
            na.jit(strict=True)(scope["body"])(x)


class Clock:
    def __init__(self):
        self.t, self.x, self.log, self.counts = 0.0, na.zeros(2), [], {"calls": 0}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("self.t += dt", "self.t"),
        ("self.x = self.x + dt", "self.x"),
        ("self.log.append(self.x + dt)", "self.log"),
        ("self.counts['calls'] += 1", "self.counts['calls']"),
        ("global steps; steps += 1", "steps"),
    ],
)
def test_a_function_that_changes_watched_state(device, tmp_path, line, name):
    total = "self.x + self.t + len(self.log) + self.counts['calls'] + steps"
    text = f"def tick(self, dt):\n    {line}\n    return {total}\n"
    (file := tmp_path / "program.py").write_text(text)
    functions = []
    for _ in range(3):
        exec(compile(text, file, "exec"), scope := {"steps": 0})
        functions.append(scope["tick"])
    compiled, clocks = na.jit(functions[0]), (Clock(), Clock())
    with one_warning(f"it changes {name}", "program.py:2"):
        for step in range(12):
            assert (
                compiled(clocks[0], step / 2).tolist() == functions[1](clocks[1], step / 2).tolist()
            )
    assert type(clocks[0].t) is float
    with pytest.raises(RuntimeError, match="it changes"):
        na.jit(functions[2], strict=True)(Clock(), 1.0)


def test_state_that_only_the_first_call_sets_up(device):
    class Average:
        total = None

        @na.jit
        def add(self, x):
            if self.total is None:
                self.total = na.zeros_like(x)
            self.total += x

    average = Average()
    with one_warning("it changes self.total"), body_runs(Average.add) as runs:
        for _ in range(5):
            average.add(na.ones(2))
    assert (average.total.tolist(), len(runs)) == ([5, 5], 2)


@no_warnings
def test_the_functions_that_it_calls_still_replay(device):
    halve = na.jit(lambda x: x / 2)

    @na.jit
    def shrink(x):
        while x.max() > 1:
            x = halve(x)
        return x

    with one_warning("shrink is not replayed"), body_runs(halve) as runs:
        assert [shrink(na.full(3, 2.0**n)).tolist() for n in (9, 5)] == [[1, 1, 1]] * 2
    assert len(runs) == 1


def test_numpys_arrays_are_never_baked_in():
    large = np.zeros(10**5)
    with na.default_device("cpu"):
        by_argument, by_global = na.jit(lambda x, a: x + a * 2), na.jit(lambda x: x + large[:2])
        with one_warning("a is an array of NumPy's", "asarray"):
            assert [by_argument(na.ones(2), np.full(2, n))[0].item() for n in range(3)] == [1, 3, 5]
        with one_warning("large is an array of NumPy's"):
            assert [by_global(na.ones(2))[0].item() for large[0] in range(3)] == [1, 2, 3]


def test_an_iterator_is_not_baked_in(device):
    batches = iter([na.full(2, n) for n in range(3)])
    total = na.jit(lambda: next(batches).sum())
    with one_warning("batches is an iterator"):
        assert [total().item() for _ in range(3)] == [0, 2, 4]


def test_a_result_that_cannot_be_made_again(device):
    make = na.jit(lambda x: lambda y=x * 2: y)
    with one_warning("it returns a function"):
        assert [make(na.full((), n))().item() for n in range(3)] == [0, 2, 4]


@pytest.mark.host_fallback
@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
def test_work_that_numpy_does(device):
    invert = na.jit(lambda a: na.linalg.inv(na.apply_along_axis(np.square, 0, a) * 2))
    with one_warning("NumPy computes"):
        assert [invert(na.eye(2) * n)[0, 0].item() for n in (1, 2)] == [0.5, 0.125]
    with pytest.raises(np.linalg.LinAlgError):
        invert(na.zeros((2, 2)))


def test_work_in_another_thread(device):
    with ThreadPoolExecutor(1) as pool:

        @na.jit
        def body(x):
            y = x.cumsum()
            return pool.submit(lambda: y * 2).result() + y

        with one_warning("another thread"):
            assert [body(na.full(2, n)).tolist() for n in (1, 2)] == [[3, 6], [6, 12]]


def test_too_many_commands(device, monkeypatch):
    monkeypatch.setattr(capture, "MOST_COMMANDS", 50)

    @na.jit
    def count(x):
        for _ in range(80):
            x += 1

    x = na.zeros(2)
    with one_warning("over a million commands"):
        count(x), count(x)
    assert x.tolist() == [160, 160]
