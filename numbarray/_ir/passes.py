"""Cutting an expression that folds its rows into passes along a row, for either target."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from .expression import FOLDS, Expression


class Pass(NamedTuple):
    """The work on each element in one walk along a row. Numbers are the whole expression's values.

    `expression` takes `uniform`, `loaded` and `recalled`, and gives `results` and then `kept`.
    """

    expression: Expression
    uniform: tuple[int, ...]  # The same all along the row.
    loaded: tuple[int, ...]  # Inputs that are read from memory.
    recalled: tuple[int, ...]  # Kept by earlier passes.
    results: tuple[int, ...]  # What `folds` take or, if there are none, what is stored.
    kept: tuple[int, ...]  # For later passes.
    folds: tuple[int, ...]


def varying_values(expression: Expression, varies: Sequence[bool]) -> set[int]:
    """Those that change along a row, if `varies` says so of each operand, outputs first."""
    found = {number for number, flag in enumerate(varies[len(expression.outputs) :]) if flag}
    for number, step in enumerate(expression.steps, len(expression.inputs)):
        if step.operation not in FOLDS and not found.isdisjoint(step.arguments):
            found.add(number)
    return found


@lru_cache(1024)
def passes(
    expression: Expression, varies: tuple[bool, ...], worth_keeping: Collection[int]
) -> tuple[Pass, ...]:
    """A pass for each round of folds, and then one that stores the outputs that vary, if any do.

    A value that two passes need is computed twice, unless it is worth keeping. Nothing is stored
    before the last pass, so an output may replace an input.
    """
    count, outputs = len(expression.inputs), len(expression.outputs)
    depths = [0] * count  # How many rounds of folds a value waits for.
    rounds: dict[int, list[int]] = {}
    for number, step in enumerate(expression.steps, count):
        depth = max(depths[argument] for argument in step.arguments)
        depths.append(depth + (step.operation in FOLDS))
        if step.operation in FOLDS:
            rounds.setdefault(depth, []).append(number)
    goals = [
        (tuple(expression.steps[fold - count].arguments[0] for fold in folds), tuple(folds))
        for _, folds in sorted(rounds.items())
    ]
    if any(varies[:outputs]):
        stored = zip(expression.outputs, varies, strict=False)
        goals.append((tuple(value for value, flag in stored if flag), ()))

    uniform = set(range(len(depths))) - varying_values(expression, varies)
    at_hand: set[int] = set()
    sketches = []
    for results, _ in goals:
        used = expression.ancestry(results, uniform | at_hand)
        made = used - uniform - at_hand
        sketches.append((sorted(used & uniform), made, sorted(used & at_hand)))
        at_hand |= made.intersection(worth_keeping)
    ever_recalled = {value for _, _, recalled in sketches for value in recalled}

    found = []
    for (results, folds), (given, made, recalled) in zip(goals, sketches, strict=True):
        loaded = sorted(value for value in made if value < count)
        kept = sorted(made & ever_recalled)
        each = expression.part([*given, *loaded, *recalled], [*results, *kept])
        found.append(
            Pass(each, tuple(given), tuple(loaded), tuple(recalled), results, tuple(kept), folds)
        )
    return tuple(found)
