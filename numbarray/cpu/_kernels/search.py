"""The binary search, and the guess that replaces it among evenly spaced items."""

from typing import Any

from numpy import float64, int32

from ..._codegen.ordering import counts_before
from ..._codegen.target import Function
from .memory import loader, stack_allocator, tuple_loader, words_at
from .specs import SearchSpec
from .target import TARGET, inlined, kernel

TOGETHER = 16  # Searches that take their steps in turn, so that their loads overlap.
GUESSED_TOGETHER = 512
FEWEST_ITEMS, FEWEST_VALUES = 4, 64  # With fewer, a guess does not repay the look at the items.
SAMPLES = 8


def _guesser(spec: SearchSpec) -> Function:
    """Return `guess(out, items, length, values, start, stop)`, which says whether it searched.

    Each guess is checked against the items, so the spacing decides only how long it takes.
    """
    if spec.dtype.kind not in "iuf":
        return inlined(lambda out, items, length, values, start, stop: False)
    load, itemsize = loader(spec.dtype), spec.dtype.itemsize
    # Evenly spaced items hold no NaN, so one comparison is enough to put a NaN after them.
    if spec.inclusive:
        counts = inlined(lambda item, value: not value < item)
    else:
        counts = inlined(lambda item, value: not value <= item)
    # A value that equals an item then falls on its own side of it, in spite of rounding.
    shift = 1 + 2.0**-20 if spec.inclusive else 1 - 2.0**-20

    @inlined
    def outwards(items: int, length: int, value: Any, guess: int) -> int:
        """Widen a range around a wrong guess until it holds the answer, and then halve it."""
        low, high, step = guess, guess, 1
        while low > 0 and not counts(load(items, (low - 1) * itemsize), value):
            low, high, step = max(low - step, 0), low - 1, 2 * step
        while high < length and counts(load(items, high * itemsize), value):
            low, high, step = high + 1, min(high + step, length), 2 * step
        while low < high:
            middle = (low + high) >> 1
            if counts(load(items, middle * itemsize), value):
                low = middle + 1
            else:
                high = middle
        return low

    @inlined
    def guess(out: int, items: int, length: int, values: int, start: int, stop: int) -> bool:
        if not FEWEST_ITEMS <= length < 2**31:
            return False
        found, last, origin = words_at(out), length - 1, float64(load(items, 0))
        scale = last / (float64(load(items, last * itemsize)) - origin)
        for sample in range(1, SAMPLES + 1):
            place = last * sample // SAMPLES
            if not abs((float64(load(items, place * itemsize)) - origin) * scale - place) < 0.05:
                return False
        for first in range(start, stop, GUESSED_TOGETHER):
            end = min(first + GUESSED_TOGETHER, stop)
            for i in range(first, end):
                position = (float64(load(values, i * itemsize)) - origin) * scale + shift
                position = position if position < last else float64(last)  # NaN comes last.
                found[i] = int32(position if position > 1.0 else 1.0)
            for i in range(first, end):
                place, value = found[i], load(values, i * itemsize)
                lower = counts(load(items, (place - 1) * itemsize), value)
                upper = counts(load(items, place * itemsize), value)
                answer = place - 1 + lower + upper
                # One test for all the cases, since only this one is easy to predict.
                if (answer - place) * answer * (length - answer):
                    answer = outwards(items, length, value, answer)
                found[i] = answer
        return True

    return guess


def build(spec: SearchSpec) -> Function:
    load, itemsize, read = loader(spec.dtype), spec.dtype.itemsize, tuple_loader(4)
    counts = counts_before(TARGET, spec.dtype, spec.inclusive)

    allocate_comparisons, guess = stack_allocator(8 * TOGETHER), _guesser(spec)

    @kernel
    def search(arguments: int, start: int, stop: int) -> int:
        table, out, items, values = read(arguments, 0)
        length, count, per_task = words_at(table)[0], words_at(table)[1], words_at(table)[2]
        found, end = words_at(out), min(stop * per_task, count)
        if count >= FEWEST_VALUES and guess(out, items, length, values, start * per_task, end):
            return 0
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
