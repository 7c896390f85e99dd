"""What a release made public still works, and what it stored still opens."""

import base64
import functools
import inspect
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import numbarray as na
from numbarray._interop.unbound import Unbound

from ..helpers import assert_matches, run_python
from . import snapshot

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/names.json"))
# Every call of these raised a TypeError in that release.
REFUSED = {("e63964f", "na.NDArray"), ("e63964f", "na.ndarray")}
# These only stood in for NumPy's names, which are real now and take NumPy's arguments.
STAND_INS = ("na.cbrt", "na.random.Generator.__getattr__", "na.random.RandomState.__getattr__")
# Its default is now NumPy's None, with which `axisa`, `axisb` and `axisc` are all -1.
SAME_MEANING = {"na.cross: axis=-1 cannot be passed by name"}
# These were other names of one function. Their pickles still give that function.
FORMER_ALIASES = {"na.asanyarray": "na.asarray", "na.cross": "na.linalg.cross"}
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
BY_NAME = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    with na.default_device("cpu"):
        yield request.param


def stored_pickles(release):
    entries = json.loads((release / "pickles.json").read_text())
    return {expression: base64.b64decode(text) for expression, text in entries.items()}


def breaks(old, new):
    """Why a call that fitted the parameters `old` might not fit `new`, or mean something else."""
    named = {name: default for name, kind, default in new if kind in BY_NAME}
    positional = [(name, default) for name, kind, default in new if kind in BY_POSITION]
    for position, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_") and kind not in [kind for _, kind, _ in new]:
            yield f"it no longer takes *{name}"
        is_receiver = position == 0 and name == "self"
        if kind in BY_NAME and not is_receiver and named.get(name, "absent") != default:
            yield f"{name}={default} cannot be passed by name"
        if kind in BY_POSITION:
            found, found_default = (positional[position:] or [(None, "absent")])[0]
            may_be_renamed = is_receiver or kind == "POSITIONAL_ONLY"
            if found_default != default or not (may_be_renamed or found == name):
                yield f"{name}={default} cannot be passed at position {position}"
    required_before, required_now = (
        sum(default is None and not kind.startswith("VAR_") for _, kind, default in parameters)
        for parameters in (old, new)
    )
    if required_now > required_before:
        yield "it requires a new argument"


def test_every_name_and_signature_still_works(release):
    problems = []
    for expression, old in json.loads((release / "names.json").read_text()).items():
        if release.name == "e63964f" and expression.startswith(STAND_INS):
            continue
        try:
            value = snapshot.evaluate(expression)
        except AttributeError:
            problems.append(f"{expression} is gone")
            continue
        if old is not None and (release.name, expression.removesuffix(".__init__")) not in REFUSED:
            new = snapshot.parameters(value)
            reasons = ["it has no signature"] if new is None else breaks(old, new)
            problems += [f"{expression}: {reason}" for reason in reasons]
    assert [problem for problem in problems if problem not in SAME_MEANING] == []


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        (lambda x, /, axis=0, *, out=None, more=1: 0, True),
        (lambda a, axis=0, out=None: 0, True),
        (lambda x, /, axis=1, *, out=None: 0, False),
        (lambda x, /, axes=0, *, out=None: 0, False),
        (lambda x, /, *, axis=0, out=None: 0, False),
        (lambda x, /, axis=0: 0, False),
        (lambda x, /, axis=0, *, out=None, more: 0, False),
    ],
)
def test_a_changed_signature_is_noticed(new, is_compatible):
    def old(x, /, axis=0, *, out=None): ...

    old.__module__ = new.__module__ = "numbarray"
    assert (not list(breaks(*map(snapshot.parameters, (old, new))))) == is_compatible


def assert_same(loaded, expected):
    if isinstance(loaded, functools.partial):  # A ufunc's method, which is made anew.
        assert outcome(loaded, na.arange(1, 5)) == outcome(expected, na.arange(1, 5))
        return
    if inspect.isfunction(expected) or isinstance(expected, (type, Unbound)):
        assert inspect.unwrap(loaded) is inspect.unwrap(expected)  # It may lack the guard.
        return
    if inspect.ismethod(expected):
        assert loaded.__name__ == expected.__name__
        assert loaded.__func__ is expected.__func__
        return
    assert type(loaded) is type(expected)
    if isinstance(expected, na.NDArray):
        assert loaded.device == expected.device
        assert loaded.strides == expected.strides
        assert_matches(loaded, na.asnumpy(expected))
    elif isinstance(expected, na.SyncedArray):
        for name in ("shape", "dtype", "device", "head", "copies"):
            assert getattr(loaded, name) == getattr(expected, name)
        assert_same(loaded.gpu_data(), expected.gpu_data())
        loaded.mutable_cpu_data()[...] = 9
        loaded.async_gpu_push()
        assert (loaded.gpu_data() == 9).all()
    elif isinstance(expected, (na.random.Generator, na.random.RandomState)):
        assert_same(loaded.random(9), expected.random(9))
    elif isinstance(expected, na.flatiter):
        assert list(loaded) == list(expected)
    elif isinstance(expected, tuple):
        for pair in zip(loaded, expected, strict=True):
            assert_same(*pair)
    elif type(expected).__eq__ is not object.__eq__:
        assert loaded == expected


def outcome(method, x):
    """What a ufunc's `reduce`, `accumulate`, `outer` or `at` gives, or the type of its error."""
    arguments = {"outer": (x, x), "at": (x := x.copy(), [0], 2)}
    try:
        result = method(*arguments.get(getattr(method, "func", method).__name__, (x,)))
    except (TypeError, ValueError) as error:
        return type(error)
    return repr(x if result is None else result)


def test_every_pickle_loads(release):
    for expression, content in stored_pickles(release).items():
        try:
            assert_same(
                pickle.loads(content), snapshot.evaluate(FORMER_ALIASES.get(expression, expression))
            )
        except Exception as error:
            error.add_note(f"This is the pickle of {expression}.")
            raise


@pytest.mark.parametrize("expression", ["na.sum", "na.concat", "synced('SYNCED')"])
def test_a_pickle_loads_in_a_process_that_has_not_imported_the_package(release, expression):
    content = stored_pickles(release)[expression]
    printed = run_python(f"import pickle; print(type(pickle.loads({content!r})).__name__)")
    assert printed == type(snapshot.evaluate(expression)).__name__


def test_memory_records_load(release):
    allocation, holder = pickle.loads((release / "memory_records.pickle").read_bytes())
    assert type(allocation) is type(snapshot.memory_trace().allocations[0])
    assert (holder.filename, holder.device, holder.nbytes) == ("program.py", "cpu", 256)


def test_files_load(release):
    values = np.arange(6).reshape(2, 3)
    assert_matches(na.load(release / "bfloat16.npy"), values, dtype="bfloat16")
    with na.load(release / "arrays.npz") as stored:
        assert_matches(stored["narrow"], values, dtype="bfloat16")
        assert_matches(stored["wide"], values, dtype="float64")


def test_new_pickles_name_only_public_modules(release):
    for expression in stored_pickles(release):
        content = pickle.dumps(snapshot.evaluate(expression), protocol=5)
        names = [x for _, x, _ in pickletools.genops(content) if isinstance(x, str)]
        assert [x for x in names if x.startswith("numbarray") and "._" in x] == [], expression
