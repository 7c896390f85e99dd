"""Selection networks: fixed sequences of comparisons that find the value of one rank."""

from collections.abc import Iterator, Sequence
from functools import cache

Pair = tuple[int, int]


def _merging(first: Sequence[int], second: Sequence[int], pairs: list[Pair]) -> list[int]:
    """Batcher's odd-even merge of two sorted runs of wires. Return the wires in their new order."""
    if not (first and second):
        return [*first, *second]
    if len(first) == len(second) == 1:
        pairs.append((first[0], second[0]))
        return [first[0], second[0]]
    even, odd = _merging(first[::2], second[::2], pairs), _merging(first[1::2], second[1::2], pairs)
    neighbours = list(zip(odd, even[1:], strict=False))
    pairs += neighbours
    paired = (wire for pair in neighbours for wire in pair)
    return [even[0], *paired, *odd[len(neighbours) :], *even[1 + len(neighbours) :]]


def _sorting(wires: Sequence[int], pairs: list[Pair]) -> list[int]:
    if len(wires) < 2:
        return list(wires)
    half = len(wires) // 2
    return _merging(_sorting(wires[:half], pairs), _sorting(wires[half:], pairs), pairs)


@cache
def selection(count: int, rank: int) -> tuple[list[tuple[int, int, bool, bool]], int]:
    """The comparisons, and the wire that ends with the result.

    Each is the wire that gets the smaller value, the one that gets the larger, and whether each of
    the two is needed.
    """
    pairs: list[Pair] = []
    result = _sorting(range(count), pairs)[rank]

    def needed_backwards() -> Iterator[tuple[int, int, bool, bool]]:
        live = {result}
        for low, high in reversed(pairs):
            if live & {low, high}:
                yield low, high, low in live, high in live
                live |= {low, high}

    return list(needed_backwards())[::-1], result
