"""Launching the sort of random words that a permutation is made from."""

from .._ir.commands import Command, CommandList, Commands, Scratch, Slot
from .._ir.plans import Role, SortPlan
from ._kernels.specs import RandomOrderSpec
from ._tasks import tasks_for

LARGEST_BUCKET = 4096  # On average. One of this size is sorted within the first two caches.
COST = 8  # Of a word in either kernel, beside an element of a cheap operation.


def lower(plan: SortPlan) -> Commands:
    length, bucket_bits, position_mask = plan.length, 0, 1
    while length > LARGEST_BUCKET << bucket_bits:
        bucket_bits += 1
    while length > position_mask:
        position_mask = 2 * position_mask + 1
    buckets, table = 1 << bucket_bits, (length, bucket_bits, position_mask)
    roles: tuple[Role, ...] = ("array",) * 4
    operands, work = (Slot(0), Slot(1), Slot(-1), Slot(-2)), COST * length
    deal = Command(RandomOrderSpec(True), roles, (2, 3), tasks_for(1, work), table, operands)
    sort = Command(RandomOrderSpec(False), roles, (0,), tasks_for(buckets, work), table, operands)
    return CommandList((deal, sort), (Scratch(8 * length), Scratch(8 * buckets)))
