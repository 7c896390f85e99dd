"""A short run of the fuzzer, and checks that it would notice a fault. See `tests.fuzzing`."""

import itertools

import numpy as np
import pytest

import numbarray as na
from numbarray._core import views
from numbarray._ops import indexing
from numbarray._scalar.table import OPERATIONS

from ..fast.paths import learning_at_once, needs_engine, python_path
from ..helpers import DTYPES
from ..manual import text_of
from . import arranging, differences, elementwise, folding
from .themes import THEMES_PER_ROUND, Recipe, recipes_of, run_recipes, run_theme

SEED = 0


@pytest.mark.parametrize("path", [python_path, pytest.param(learning_at_once, marks=needs_engine)])
def test_random_programs_agree_with_numpy(device, path):
    with path():
        counts, failures = run_theme(SEED, theme=0)
    assert not failures, failures[0].report
    assert {"view", "elementwise", "reduction", "scatter"} <= {family for family, _ in counts}


def test_a_round_holds_every_operation_on_every_dtype():
    recipes = [x for theme in range(THEMES_PER_ROUND) for x in recipes_of(SEED, theme)]
    names = {*OPERATIONS, *folding.REDUCTIONS, *folding.SCANS, *folding.SORTS, *DTYPES}
    wanted = set(itertools.product(names - {"real", "imag"}, DTYPES))
    assert wanted <= {(recipe.name, recipe.dtype) for recipe in recipes}


def test_every_exemption_is_a_documented_difference():
    text = " ".join(text_of("docs/differences.md").split())
    assert [quote for quote in differences.QUOTES if quote not in text] == []


def altered(function, change):
    return lambda *arguments, **options: change(function(*arguments, **options))


def one_place_off(array):
    return na.asarray(np.nextafter(na.asnumpy(array), np.inf))


def as_index_error(*_):
    raise IndexError


def assign_to_a_copy(array, key, value):
    copy = array.copy()
    indexing.set_item(copy, key, value)
    array._buffer, array._address, array._layout = copy._buffer, copy._address, copy._layout


FAULTS = {
    "values differ": (na, "negative", altered(na.negative, one_place_off)),
    "the dtype differs": (na, "negative", altered(na.negative, lambda x: x.astype("float64"))),
    "sharing memory differs": (na, "flip", altered(na.flip, na.copy)),
    "writeability differs": (views, "read_only", lambda array: array),
    "ours raises IndexError": (views, "permute", as_index_error),
    "a write shows differently": (na.NDArray, "__setitem__", assign_to_a_copy),
}


@pytest.mark.parametrize("problem", FAULTS)
def test_a_planted_fault_is_found(device, monkeypatch, problem):
    monkeypatch.setattr(*FAULTS[problem])
    recipes = [
        Recipe(write, "negative", "float32", "1")
        for write in (elementwise.operation, arranging.view)
    ]
    _, failures = run_recipes(recipes, "planted", 300, fuses=False)
    report = next(failure.report for failure in failures if problem in failure.summary)

    monkeypatch.undo()
    exec(report[report.index("import numpy") :], {})
