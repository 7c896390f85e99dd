"""The binary search."""

from ..._codegen.ordering import counts_before
from ..._codegen.target import Function
from .memory import loader, stack_allocator, tuple_loader, words_at
from .specs import SearchSpec
from .target import TARGET, kernel

TOGETHER = 16  # Searches that take their steps in turn, so that their loads overlap.


def build(spec: SearchSpec) -> Function:
    load, itemsize, read = loader(spec.dtype), spec.dtype.itemsize, tuple_loader(4)
    counts = counts_before(TARGET, spec.dtype, spec.inclusive)

    allocate_comparisons = stack_allocator(8 * TOGETHER)

    @kernel
    def search(arguments: int, start: int, stop: int) -> int:
        table, out, items, values = read(arguments, 0)
        length, count, per_task = words_at(table)[0], words_at(table)[1], words_at(table)[2]
        found, end = words_at(out), min(stop * per_task, count)
        comparisons = words_at(allocate_comparisons())
        for first in range(start * per_task, end, TOGETHER):
            last, left = min(first + TOGETHER, end), length
            for i in range(first, last):
                found[i] = 0
            while left:
                # The answer is one of the `left + 1` from `found[i]` on.
                half = (left + 1) >> 1
                for i in range(first, last):
                    item = load(items, (found[i] + half - 1) * itemsize)
                    comparisons[i - first] = counts(item, load(values, i * itemsize))
                for i in range(first, last):  # In one loop, LLVM would branch on each comparison.
                    found[i] += half & -comparisons[i - first]
                left >>= 1
        return 0

    return search
