"""Running one piece of source under both libraries, with `xp` for the library."""

import ast
import warnings

import numpy as np
import pytest

import numbarray as na

from . import numpy_backend
from .helpers import assert_matches, random_values, whole_values

NAN, INF = np.nan, np.inf
# Few dtypes, since each costs kernels. Sums of the whole numbers are exact in any order.
INPUTS = {
    "s": np.array(2.5),
    "v": whole_values(7, "float64", 1),
    "u": whole_values(4, "float64", 2),
    "a": whole_values((3, 4), "float64", 3),
    "b": whole_values((3, 4), "float64", 4),
    "t": whole_values((2, 3, 4), "float64", 5),
    "e": np.zeros((0, 3)),
    "r": random_values((5, 6), "float64", 6),
    "f": whole_values((3, 4), "float32", 7),
    "h": whole_values((3, 4), "float16", 8),
    "z": whole_values((3, 4), "complex128", 9),
    "i": whole_values((3, 4), "int64", 10),
    "k": np.array([2, 0, 1, 2]),
    "m": np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 0, 1]], bool),
    "n": np.array([[1, NAN, 4, -2], [NAN, NAN, NAN, NAN], [5, 0, 3, 7]]),
    "w": np.array([NAN, INF, -INF, 0, -1.5, 2]),
}


def _variables(xp, tree, device):
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & INPUTS.keys()
    hosts = {name: INPUTS[name].copy() for name in used}
    return hosts if xp is np else {k: na.asarray(x, device=device) for k, x in hosts.items()}


def run(xp, source, device):
    """Return the value of the last expression, if it ends with one, and the inputs afterwards.

    If the source has inputs, the default device is another, so nothing may be made there.
    """
    tree = ast.parse(source)
    inputs = _variables(xp, tree, device)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    scope = {"xp": xp, "np": np, "nan": NAN, "inf": INF, **inputs}
    with (
        warnings.catch_warnings(),
        na.default_device(numpy_backend.register() if inputs else device),
    ):
        warnings.simplefilter("ignore" if xp is np else "error")
        exec(compile(tree, "<case>", "exec"), scope)
        value = eval(
            compile(ast.fix_missing_locations(ast.Expression(last)), "<case>", "eval"), scope
        )
    return value, list(inputs.values())


def _assert_same(ours, theirs, device, tolerance):
    if isinstance(theirs, tuple | list):
        assert type(ours) is type(theirs)
        for pair in zip(ours, theirs, strict=True):
            _assert_same(*pair, device, tolerance)
    elif isinstance(theirs, np.ndarray | np.generic):
        assert_matches(ours, theirs, signs=False, **tolerance)
        assert ours.device == device
    else:
        assert (type(ours), ours) == (type(theirs), theirs)


def assert_as_numpy(source, device, **tolerance):
    """The value agrees, exactly unless `ulps` or `atol` is given, and so do the inputs after."""
    _assert_same(run(na, source, device), run(np, source, device), device, tolerance)


def assert_refused(source, error, device):
    for xp in (np, na):
        with pytest.raises(error):
            run(xp, source, device)


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def refusals(**by_error):
    """Pairs of a line and the exception that it is listed under."""
    errors = {"AxisError": np.exceptions.AxisError}
    return [
        pytest.param(line, errors.get(name) or eval(name), id=line)
        for name, text in by_error.items()
        for line in lines(text)
    ]
