"""Choosing which recorded values are stored, and which kernel stores each.

A value that comes from reductions has their iteration domain. A chain that stays in one domain is
one kernel. Where it leaves, the value is stored, and its readers run on a later level. A value that
comes from no reduction has no domain, and is recomputed wherever it is needed, unless that costs
too much.
"""

import math
from collections import Counter
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from ..._ir.expression import CHEAP_OPERATIONS
from ..matmul import PRODUCT
from ..rows import SMALL
from .graph import Domain, Node, Placement, ancestry

MOST_REPEATED = 8  # Operations that several kernels may repeat; a longer chain is stored.
MOST_NESTING = 2  # Of stencils in one kernel. The work multiplies with each.
MOST_BROADCAST_COST = 16  # In cheap operations, which hide behind the wait for memory.
QUICK_FUNCTIONS = "exp", "log", "reciprocal", "sqrt", "tanh"


class Group(NamedTuple):
    """The values that one kernel stores."""

    domain: Domain
    roots: list[int]


class _Iteration(NamedTuple):
    """An iteration domain, and the axes of it that a value runs along."""

    domain: Domain
    placement: Placement


def schedule(
    nodes: Sequence[Node],
    wanted: Collection[int],
    stored: Collection[int],
    apart: Container[Domain],
    last: int | None,
    forced: Container[int],
) -> list[Group]:
    """The kernels that store `wanted`, in order. The one that stores `last` comes last.

    Each reduction over a domain that is `apart` ends its kernel, and so does each value that is
    `forced`.
    """
    levels, roots = _levels(nodes, ancestry(nodes, wanted, stored), stored, apart, forced)
    roots.update(wanted)
    if last is not None:
        levels[last] = max(levels.values())
    while True:
        groups = _groups(nodes, roots, levels, stored, apart, last)
        groups.sort(key=lambda group: last in group.roots)
        repeated = _costly_repeat(nodes, groups, stored) if len(groups) > 1 else None
        if repeated is None or repeated in roots:
            return groups
        roots.add(repeated)


def _levels(
    nodes: Sequence[Node],
    needed: Sequence[int],
    stored: Collection[int],
    apart: Container[Domain],
    forced: Container[int],
) -> tuple[dict[int, int], set[int]]:
    """The earliest level of each value, and the values that must be stored for a reader."""
    iterations: dict[int, _Iteration] = {}
    levels: dict[int, int] = {}
    leaving: set[int] = set()
    readings = Counter(
        source
        for node in map(nodes.__getitem__, needed)
        for position, source in enumerate(node.inputs)
        if not node.is_in_step(position)
    )
    nesting: dict[int, int] = {}  # The most values on one path that are read in several places.
    for number in needed:
        node, level, nesting[number] = nodes[number], 0, 0
        iteration = _iteration_of(node, iterations, apart, forced)
        is_open = (
            iteration and not iteration.domain.is_arg_reduction and iteration.domain not in apart
        )
        placements = node.placements(iteration.placement if iteration else node.domain.whole)
        for position, source in enumerate(node.inputs):
            if source not in levels:
                continue
            depth = nesting[source] + (readings[source] > 1)
            if source in forced or node.formula.roles[position] == "table" or depth > MOST_NESTING:
                leaves = True
            elif source in iterations:
                own = iteration and (iteration.domain, placements[position])
                leaves = not (is_open and node.is_in_step(position) and iterations[source] == own)
            else:
                leaves = _is_too_costly_to_broadcast(nodes, source, node, {*stored, *leaving})
            if leaves:
                leaving.add(source)
            else:
                nesting[number] = max(nesting[number], depth)
            level = max(level, levels[source] + leaves)
        levels[number] = level
        if iteration:
            iterations[number] = iteration
    return levels, leaving


def _is_too_costly_to_broadcast(
    nodes: Sequence[Node], source: int, reader: Node, stored: Container[int]
) -> bool:
    """Inside its reader's loop, a value is computed again for each element that shares it."""
    size = math.prod(reader.domain.shape)
    if size <= nodes[source].layout.size:
        return False
    if reader.formula.name == PRODUCT and not reader.domain.device._backend.bytes_per_launch:
        return True  # The CPU has kernels for plain products.
    if size <= SMALL:
        return False
    formulas = [nodes[number].formula for number in ancestry(nodes, [source], stored)]
    names = [step.operation for formula in formulas for step in formula.expression.steps]
    costs = [1 if x in CHEAP_OPERATIONS else 4 if x in QUICK_FUNCTIONS else math.inf for x in names]
    return sum(costs) > MOST_BROADCAST_COST


def _iteration_of(
    node: Node, iterations: dict[int, _Iteration], apart: Container[Domain], forced: Container[int]
) -> _Iteration | None:
    if node.formula.fold:
        return _Iteration(node.domain, node.domain.kept)
    for position, source in enumerate(node.inputs):
        if source not in iterations or source in forced or not node.is_in_step(position):
            continue
        domain, placement = iterations[source]
        for own in (
            () if domain.is_arg_reduction or domain in apart else (domain.whole, domain.kept)
        ):
            fits = node.shape == tuple(domain.shape[axis] for axis in own)
            if fits and node.placements(own)[position] == placement:
                return _Iteration(domain, own)
    return None


def _groups(
    nodes: Sequence[Node],
    roots: set[int],
    levels: dict[int, int],
    stored: Collection[int],
    apart: Container[Domain],
    last: int | None,
) -> list[Group]:
    groups: list[Group] = []
    earlier = set(stored)
    for level in sorted({levels[root] for root in roots}):
        here = sorted(root for root in roots if levels[root] == level)
        folding: dict[Domain, list[int]] = {}
        plain: dict[Domain, list[int]] = {}
        alone = []
        for root in here:
            folds = [nodes[x] for x in ancestry(nodes, [root], earlier) if nodes[x].formula.fold]
            if not folds and (root == last or nodes[root].is_piecewise):
                alone.append(Group(nodes[root].domain, [root]))
            elif not folds:
                plain.setdefault(nodes[root].domain, []).append(root)
            elif folds[0].domain.is_arg_reduction or folds[0].domain in apart:
                alone.append(Group(folds[0].domain, [root]))
            else:
                folding.setdefault(folds[0].domain, []).append(root)
        for domain, members in folding.items():
            members += plain.pop(Domain(domain.device, domain.shape), [])
        together = [Group(*item) for item in (*plain.items(), *folding.items())]
        pieces = [group for group in alone if nodes[group.roots[0]].is_piecewise]
        groups += pieces + together + [group for group in alone if group not in pieces]
        earlier.update(here)
    return groups


def _costly_repeat(
    nodes: Sequence[Node], groups: Sequence[Group], stored: Collection[int]
) -> int | None:
    """The latest value that several kernels would compute, by a long chain."""
    earlier, uses = set(stored), Counter[int]()
    for group in groups:
        uses.update(ancestry(nodes, group.roots, earlier))
        earlier.update(group.roots)
    shared = sorted((x for x, count in uses.items() if count > 1), reverse=True)
    return next((x for x in shared if len(ancestry(nodes, [x], earlier)) > MOST_REPEATED), None)
