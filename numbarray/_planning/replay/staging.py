"""Copying small arrays into a graph's arena, so that few of its nodes depend on their addresses.

Updating a node takes longer than a small kernel runs. So an array that many launches use is copied
in once, and out again if they write it.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from ..._ir.dtypes import UINT8
from ..._ir.layout import dense
from ..elementwise import copy_call
from .launches import Block, Launch, blocks_of

FEWEST_USES, MOST_BYTES = 32, 1 << 20


def staged(launches: Sequence[Launch], given: Collection[Block]) -> Sequence[Launch]:
    uses = Counter(x for _, operands in launches for x in set(blocks_of(operands)) if x in given)
    written = {x for call, operands in launches for x in blocks_of(operands[: len(call.layouts)])}
    copies = {
        block: Block(block.device, block.nbytes, is_new=True)
        for block, count in uses.items()
        if count >= FEWEST_USES and 0 < block.nbytes <= MOST_BYTES and not block.misalignment
        # The gaps of a view belong to other arrays, which another thread may be writing.
        if not (block.has_gaps and block in written)
    }
    if not copies:
        return launches

    def copy(target: Block, source: Block) -> Launch:
        whole = dense((source.nbytes,), UINT8, source.device)
        return copy_call(whole, whole), ((target, 0), (source, 0))

    middle = [
        (call, tuple([(copies.get(x[0], x[0]), x[1]) if type(x) is tuple else x for x in operands]))
        for call, operands in launches
    ]
    return [
        *(copy(own, block) for block, own in copies.items() if not block.is_new),
        *middle,
        *(copy(block, own) for block, own in copies.items() if block in written),
    ]
