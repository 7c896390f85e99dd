"""Einstein subscripts, and the order in which to contract their operands."""

import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .layout import MEMO_SIZE
from .shapes import Shape

# A label is a letter's number in LETTERS. The axes under "..." count down from -1, last first.
Labels: TypeAlias = tuple[int, ...]

LETTERS = string.ascii_uppercase + string.ascii_lowercase
MOST_OPERANDS = 64  # The time to choose their order grows with the cube.
MOST_OPERANDS_SEARCHED = 4  # With more, the order is chosen greedily.


class Equation(NamedTuple):
    inputs: tuple[Labels, ...]
    output: Labels
    extents: dict[int, int]
    # Each step takes the operands at these places out of the list, and appends their product.
    order: tuple[tuple[int, ...], ...]


def _letters(text: str, subscripts: str) -> list[int]:
    if wrong := [letter for letter in text if letter not in LETTERS]:
        raise ValueError(f"invalid subscript {wrong[0]!r} in einsum {subscripts!r}")
    return [LETTERS.index(letter) for letter in text]


def _labels(term: str, hidden: int, subscripts: str) -> Labels:
    before, dots, after = term.partition("...")
    middle = range(-hidden, 0) if dots else ()
    return (*_letters(before, subscripts), *middle, *_letters(after, subscripts))


@lru_cache(MEMO_SIZE)
def parse(subscripts: str, shapes: tuple[Shape, ...]) -> Equation:
    if len(shapes) > MOST_OPERANDS:
        raise ValueError(f"einsum takes at most {MOST_OPERANDS} operands, got {len(shapes)}")
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise ValueError(f"einsum {subscripts!r} has {len(terms)} operands, got {len(shapes)}")
    inputs: list[Labels] = []
    extents: dict[int, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        labels = _labels(term, len(shape) - len(term.replace("...", "")), subscripts)
        if len(labels) != len(shape):
            raise ValueError(f"subscripts {term!r} do not match an operand of shape {shape}")
        own: dict[int, int] = {}
        for label, extent in zip(labels, shape, strict=True):
            known = extents.get(label, 1)
            if own.setdefault(label, extent) != extent or (
                known not in (1, extent) and extent != 1
            ):
                name = LETTERS[label] if label >= 0 else "..."
                raise ValueError(f"einsum {subscripts!r}: {name!r} differs in size among {shapes}")
            extents[label] = known if extent == 1 else extent
        inputs.append(labels)

    hidden = sum(label < 0 for label in extents)
    if arrow:
        output = _labels(right, hidden, subscripts)
        if hidden and "..." not in right:
            raise ValueError(f"einsum {subscripts!r} needs '...' in its output too")
        if len(set(output)) < len(output) or not extents.keys() >= set(output):
            raise ValueError(f"einsum {subscripts!r}: an output subscript is repeated or unknown")
    else:
        counts = Counter(label for labels in inputs for label in labels)
        output = tuple(sorted(label for label, count in counts.items() if label < 0 or count == 1))
    return Equation(tuple(inputs), output, extents, _order(inputs, output, extents))


def _order(
    inputs: Sequence[Labels], output: Labels, extents: dict[int, int]
) -> tuple[tuple[int, ...], ...]:
    """Ask NumPy, which looks only at shapes."""
    if len(inputs) <= 2 or len(extents) > len(LETTERS):
        return (tuple(range(len(inputs))),)
    names = dict(zip(extents, LETTERS, strict=False))
    *terms, result = ("".join(names[label] for label in labels) for labels in (*inputs, output))
    outlines = [np.broadcast_to(False, [extents[label] for label in labels]) for labels in inputs]
    search = "optimal" if len(inputs) <= MOST_OPERANDS_SEARCHED else "greedy"
    path, _ = np.einsum_path(f"{','.join(terms)}->{result}", *outlines, optimize=(search, 2**62))
    return tuple(path[1:])


def from_sublists(sublists: Sequence[Sequence[Any]], output: Sequence[Any] | None) -> str:
    """Spell NumPy's other form, in which labels are integers, as a string."""

    def spell(sublist: Sequence[Any]) -> str:
        if wrong := [x for x in sublist if x is not Ellipsis and x not in range(len(LETTERS))]:
            raise ValueError(f"an einsum label is ... or from 0 to 51, got {wrong[0]!r}")
        return "".join("..." if x is Ellipsis else LETTERS[x] for x in sublist)

    return ",".join(map(spell, sublists)) + ("" if output is None else f"->{spell(output)}")
