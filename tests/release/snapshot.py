"""Describe a release's public names, and store what it pickles and saves.

To pin a release, run this with its package first on the path, and commit the folder that it fills:

    PYTHONPATH=<checkout of the release> python tests/release/snapshot.py tests/release/<commit>
"""

import base64
import importlib
import inspect
import json
import pickle
import sys
from pathlib import Path

import numpy as np

import numbarray as na

MODULES = (
    *("", ".backends", ".cpu", ".cuda", ".fft", ".lib", ".lib.stride_tricks", ".linalg"),
    *(".needle", ".needle.cpu", ".needle.cuda", ".nn", ".random", ".testing"),
)
# No module names the classes of these objects, but public functions return them.
RETURNED = (
    *("na.finfo('f4')", "na.iinfo('i2')", "na.__array_namespace_info__()", "na.ones(2).flags"),
    *("na.ones(2).flat", "na.unique_all([1, 1])", "na.unique_counts([1, 1])"),
    *("na.unique_inverse([1, 1])", "na.SyncedArray.SYNCED", "memory_trace()", "na.mgrid", "na.r_"),
    *("memory_trace().allocations[0]", "memory_trace().live()[0]", "na.cbrt"),
)
# Each is evaluated again when its pickle is loaded, and the two must agree.
VALUES = (
    *(f"na.arange(6).reshape(2, 3).astype('{name}')" for name in ("?", "i1", "u8", "f2", "c16")),
    *("na.arange(6.0).astype(na.bfloat16)", "na.arange(24).reshape(2, 3, 4).transpose(1, 2, 0)"),
    *("na.asarray(2.5)", "na.ones((0, 3))", "na.Device('cpu')", "na.unwrap", "na.cuda.Event()"),
    *(f"synced('{head}')" for head in ("UNINITIALIZED", "HEAD_AT_CPU", "HEAD_AT_GPU", "SYNCED")),
    *("used(na.random.default_rng(7))", "used(na.random.RandomState(7))"),
    *("na.errstate(all='ignore')", "na.OutOfMemoryError('full')", "na.needle.cpu.Array(0)"),
    "na.backends.SortPlan(na.dtype('f4'), 2, 3, True)",
    "na.backends.Step('add', (0, 1), na.dtype('f4'))",
)
_kept = []


def memory_trace():
    with na.track_memory() as trace:
        _kept.append(na.ones(3))
    return trace


def synced(head):
    array = na.SyncedArray((2, 3), na.float32, "cpu")
    if head == "HEAD_AT_GPU":
        array.mutable_gpu_data()[...] = 2
    elif head != "UNINITIALIZED":
        array.mutable_cpu_data()[...] = 3
    if head == "SYNCED":
        array.gpu_data()
    return array


def used(generator):
    generator.random(5)
    return generator


def evaluate(expression):
    return eval(expression, globals())


def is_ours(value):
    return str(getattr(value, "__module__", "")).partition(".")[0] == "numbarray"


def _members(value):
    """Public names, and the special methods that the package itself defines."""
    classes = value.__mro__ if inspect.isclass(value) else type(value).__mro__
    names = {name for owner in classes if is_ours(owner) for name in vars(owner)}
    special = {name for name in names if name.startswith("__") and callable(getattr(value, name))}
    names |= set(getattr(value, "__dict__", ()))
    special -= {"__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__del__"}
    return sorted({name for name in names if not name.startswith("_")} | special)


def public_expressions():
    """An expression for every public object, and for each of its members."""
    found = []
    for suffix in MODULES:
        module = importlib.import_module(f"numbarray{suffix}")
        names = [name for name in vars(module) if not name.startswith("_")]
        found += [f"na{suffix}.{name}" for name in sorted(names)]
    found += ["na.__version__", "na.__array_api_version__", "na.__array_namespace_info__"]
    found += RETURNED
    return found + [
        f"{owner}.{name}"
        for owner in found
        if is_ours(value := evaluate(owner))
        for name in _members(value)
    ]


def parameters(value):
    """The name, kind and default of each parameter, or None if there is no signature of ours."""
    if not (callable(value) and is_ours(getattr(value, "func", value))):
        return None
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in found]


def _pickles(expressions):
    """Special methods are left out, since no program passes one around by itself."""
    found = {}
    for expression in expressions:
        value = evaluate(expression)
        if is_ours(getattr(value, "func", value)) and not expression.endswith("__"):
            try:
                found[expression] = base64.b64encode(pickle.dumps(value, 4)).decode()
            except (pickle.PicklingError, AttributeError, TypeError):
                continue
    return found


def _write(path, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(folder):
    expressions = public_expressions()
    _write(folder / "names.json", {x: parameters(evaluate(x)) for x in expressions})
    # A trace's lines hold the path of this file, and the shared generator has a random seed.
    stable = [x for x in expressions if not x.startswith("memory_trace")]
    pickles = _pickles([*stable, *VALUES])
    trace = memory_trace()
    records = [x._replace(filename="program.py") for x in (trace.allocations[0], trace.live()[0])]
    (folder / "memory_records.pickle").write_bytes(pickle.dumps(records))
    _write(folder / "pickles.json", pickles)
    values = na.asarray(np.arange(6).reshape(2, 3), na.bfloat16)
    na.save(folder / "bfloat16.npy", values)
    na.savez(folder / "arrays.npz", narrow=values, wide=values.astype(na.float64))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
