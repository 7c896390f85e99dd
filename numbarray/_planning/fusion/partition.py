"""Dividing a graph into kernels: what must be stored, and what is cheaper to store."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..matmul import PRODUCT
from ..rows import SMALL
from . import costs
from .graph import Domain, Node, ancestry
from .merging import Merged, MustStoreError
from .schedule import schedule

MOST_TRIALS = 24  # Of storing one more value. Each plans all of the kernels again.
TOO_LARGE = "one kernel would be too large"
ELSEWHERE = "a reduction's result is used in another loop than its own"
REUSED = "its result is broadcast, shared or rearranged, and costs too much to compute again"
UNRELATED = "its results differ from the next kernel's in shape, axes or device"
PRODUCT_ALONE = "a product with a vector is faster by itself"


class Bounded(NamedTuple):
    kernel: Merged
    boundary: str  # Why the next kernel is another one.


def partition(
    nodes: Sequence[Node], wanted: Collection[int], last: int | None, early: Collection[int]
) -> list[Bounded]:
    """The kernels that store `wanted`. The one that stores `last` comes last.

    Each value in `early` is stored before its readers run.
    """
    forced = set(early)
    best = _kernels(nodes, wanted, (), last, forced)
    doubtful = [kernel for kernel, _ in best if not costs.is_plain(kernel)]
    candidates = {number for kernel in doubtful for number in kernel.members} - {last}
    if not candidates:
        return best

    def is_urgent(number: int) -> bool:
        repeats = (part.evaluations[number] > 1 for kernel in doubtful for part in kernel.parts)
        return nodes[number].is_piecewise or any(repeats)

    lowest = sum(costs.cost(kernel) for kernel, _ in best)
    ordered = sorted(candidates, key=lambda number: (is_urgent(number), number), reverse=True)
    for more in [*({number} for number in ordered[:MOST_TRIALS]), candidates]:
        trial = _kernels(nodes, wanted, (), last, forced | more)
        if (cost := sum(costs.cost(kernel) for kernel, _ in trial)) < lowest:
            best, lowest, forced = trial, cost, forced | more
    return best


def _kernels(
    nodes: Sequence[Node],
    wanted: Collection[int],
    stored: Collection[int],
    last: int | None,
    forced: set[int],
) -> list[Bounded]:
    """Readers of a value that is `forced` find it in memory."""
    apart: dict[Domain, str] = {}
    while True:
        kernels, earlier = [], set(stored)
        try:
            for group in schedule(nodes, wanted, stored, apart, last, forced):
                kernels.append(Merged(nodes, group, frozenset(earlier)))
                earlier.update(group.roots)
        except MustStoreError as error:
            assert error.number not in forced
            forced = forced | {error.number}
            continue
        obstacles = {k.domain: why for k in kernels if k.folds_rows and (why := _obstacle(k))}
        if not obstacles:
            break
        apart |= obstacles

    needed = ancestry(nodes, wanted, stored)
    if len(needed) > 1 and any(kernel.is_too_large for kernel in kernels):
        early, late = set(needed[: len(needed) // 2]), needed[len(needed) // 2 :]
        crossing = early & {*wanted, *(x for number in late for x in nodes[number].inputs)}
        *first, (ending, _) = _kernels(nodes, crossing, stored, None, forced)
        rest = _kernels(nodes, set(wanted) - early, {*stored, *crossing}, last, forced)
        return [*first, Bounded(ending, TOO_LARGE), *rest]

    read = {operand.source for kernel in kernels for operand in kernel.inputs}
    return [
        Bounded(k, apart.get(k.domain) or _boundary(k, not read.isdisjoint(k.roots)))
        for k in kernels
    ]


def _obstacle(kernel: Merged) -> str | None:
    rows = kernel.parts[0].rows
    is_product = any(kernel.nodes[number].formula.name == PRODUCT for number in kernel.members)
    waits_on_launches = rows.device._backend.bytes_per_launch and kernel.parts[0].loop.size <= SMALL
    if is_product and rows.rows.size > 1 and not waits_on_launches:
        return PRODUCT_ALONE
    return rows.obstacle()


def _boundary(kernel: Merged, is_read: bool) -> str:
    if not is_read:
        return UNRELATED
    return ELSEWHERE if kernel.folds_rows or kernel.final_fold else REUSED
