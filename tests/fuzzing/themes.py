"""Themes: a few recipes each, from which many programs are drawn, so that kernels are reused.

A recipe is a kind of line with its operation, dtypes, options and layouts. The themes of one round
hold every operation on every dtype between them.
"""

import random
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

import numbarray as na

from ..helpers import DTYPES, kind
from . import arranging, elementwise, folding, indexing
from .operands import Draw
from .program import Disagreement, Program

THEMES_PER_DTYPE = 8
THEMES_PER_ROUND = THEMES_PER_DTYPE * len(DTYPES)
OPERATIONS_PER_THEME = 840  # So that 100,000 operations are one round.
LINES_PER_PROGRAM = 24
FUSED_LINES, FUSED_RUNS = 10, 3
# These only move bytes, so all dtypes of a size share their kernels.
MOVING = {
    **{arranging.view: 7, arranging.copy: 1, arranging.join: 1},
    **{indexing.gather: 2, indexing.assign: 3, indexing.scatter: 2},
}


class Recipe(NamedTuple):
    write: Callable
    name: str
    dtype: str
    seed: str


class Failure(NamedTuple):
    summary: str
    report: str


def _lines_for(dtype, rng):
    return [
        *((elementwise.operation, name) for name in elementwise.NAMES),
        *((elementwise.operation, name) for name in ("add", "subtract", "multiply", "less")),
        *((elementwise.operation, name) for name in rng.sample(elementwise.DERIVED, 2)),
        *((arranging.cast, target) for target in DTYPES),
        *((folding.reduction, name) for name in folding.REDUCTIONS),
        *((folding.scan, name) for name in folding.SCANS),
        *((folding.sort, name) for name in folding.SORTS),
        *[(folding.matmul, ""), (indexing.assign_cast, "")] * 2,
        *[(indexing.at, "")] * (dtype != "bool"),
    ]


@lru_cache(2)
def _round(seed, number):
    rng, themes = random.Random(f"{seed} {number}"), []
    for dtype in DTYPES:
        lines = _lines_for(dtype, rng)
        rng.shuffle(lines)
        lines.sort(key=lambda line: line[0].__name__)  # Each theme gets its share of costly ones.
        recipes = [Recipe(*line, dtype, f"{rng.random()}") for line in lines]
        themes += [recipes[i::THEMES_PER_DTYPE] for i in range(THEMES_PER_DTYPE)]
    rng.shuffle(themes)
    return themes


def recipes_of(seed, theme):
    return _round(seed, theme // THEMES_PER_ROUND)[theme % THEMES_PER_ROUND]


def _is_fusable(recipe):
    """Whether it gives the same bits inside `fuse`, where a reduction may take another order."""
    if recipe.write is not folding.reduction:
        return recipe.write in (elementwise.operation, arranging.cast)
    is_exact = kind(recipe.dtype) in "biu" and recipe.name not in ("mean", "var", "std")
    return (is_exact and kind(recipe.dtype) != "u") or recipe.name in ("any", "all", "argmax")


def _write(program, recipes, structure, contents, is_fused):
    """Draw lines from the seed `structure`, on arrays whose values come from `contents`."""
    free, seeds, dtype = random.Random(structure), random.Random(contents), recipes[0].dtype
    for _ in range(FUSED_LINES if is_fused else LINES_PER_PROGRAM):
        if free.random() < (0.7 if is_fused else 0.55):
            recipe = free.choice(recipes)
        else:
            (write,) = free.choices(list(MOVING), list(MOVING.values()))
            recipe = Recipe(write, "", dtype, recipes[0].seed)
        draw = Draw(program, random.Random(recipe.seed), free, seeds, is_fused)
        step = recipe.write(draw, recipe.name, dtype)
        program.run(step._replace(is_spoiled=draw.is_spoiled))
        if is_fused and free.random() < 0.3 and (step := indexing.overwrite(draw, step)):
            program.run(step)
        program.trim(free, 6 if is_fused else 10)
    program.finish()
    if is_fused:
        program.replay_fused()
        program.replay_compiled()


def _failure(program, error, title):
    if isinstance(error, Disagreement):
        problem, details = error.args
    else:
        problem, details = (
            f"{type(error).__name__} escapes",
            "".join(traceback.format_exception(error)),
        )
    summary = f"{program.step.family} {program.step.name}: {problem}"
    return Failure(summary, f"{summary}\n{title}\n{details}\n\n{program.listing()}")


def run_recipes(recipes, label, operations, fuses=True):
    """Run programs until so many operations are compared. Return their counts, and the failures."""
    counts, failures, number = Counter(), [], 0
    fusable = list(filter(_is_fusable, recipes)) if fuses else []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", na.HostFallbackWarning)
        while counts.total() < operations and len(failures) < 50:
            program, contents = Program(), f"{label} {number}"
            try:
                if fusable and number < FUSED_RUNS:
                    _write(program, fusable, label, contents, is_fused=True)
                else:
                    _write(program, recipes, contents, contents, is_fused=False)
            except Exception as error:
                failures.append(_failure(program, error, f"{label}, program {number}"))
            counts += program.counts
            number += 1
    return counts, failures


def run_theme(seed, theme, operations=OPERATIONS_PER_THEME):
    label = f"--seed {seed} --theme {theme}"
    return run_recipes(recipes_of(seed, theme), label, operations, fuses=theme % 2 == 0)
