"""The order that sorts uniformly random words, in time that is linear in their number.

One kernel deals the words into buckets by their first bits. The other sorts a bucket while it is in
the cache: by counting its next bits, and then by insertion, which has little left to move. Any
words come out right, but only evenly spread ones come out quickly.

A word's position takes the place of its last bits, so that one store moves both.
"""

from numpy import int64, uint32, uint64

from ..._codegen.target import Function
from ..._ir import dtypes
from .memory import loader, stack_allocator, storer, tuple_loader, words_at
from .specs import RandomOrderSpec
from .target import inlined, kernel

MOST_COUNTED_BITS = 13

_read_operands, _read_table = tuple_loader(5), tuple_loader(3)
_load, _store = loader(dtypes.UINT64, "words"), storer(dtypes.UINT64, "words")
_load_count, _store_count = loader(dtypes.UINT32, "counts"), storer(dtypes.UINT32, "counts")


@inlined
def _first_bits(word: int, count: int) -> int64:
    return int64(word >> uint64(1) >> uint64(63 - count))  # A shift by 64 is not defined.


def _dealer() -> Function:
    @kernel
    def deal(arguments: int, start: int, stop: int) -> int:
        table, _, keys, dealt, bounds = _read_operands(arguments, 0)
        length, bucket_bits, position_mask = _read_table(table, 0)
        ends = words_at(bounds)
        for bucket in range(1 << bucket_bits):
            ends[bucket] = 0
        for i in range(length):
            ends[_first_bits(_load(keys, 8 * i), bucket_bits)] += 1
        total = 0
        for bucket in range(1 << bucket_bits):
            total, ends[bucket] = total + ends[bucket], total
        for i in range(length):
            key = _load(keys, 8 * i)
            bucket = _first_bits(key, bucket_bits)
            place = ends[bucket]
            ends[bucket] = place + 1
            _store(
                dealt, 8 * place, key << uint64(bucket_bits) & uint64(~position_mask) | uint64(i)
            )
        return 0

    return deal


@inlined
def _sort_roughly(out: int, words: int, length: int, counts: int) -> None:
    bits = 1
    while bits < MOST_COUNTED_BITS and 1 << bits < length:
        bits += 1
    for digit in range(1 << bits):
        _store_count(counts, 4 * digit, uint32(0))
    for i in range(length):
        at = 4 * _first_bits(_load(words, 8 * i), bits)
        _store_count(counts, at, uint32(_load_count(counts, at) + 1))
    total = uint32(0)
    for digit in range(1 << bits):
        count = _load_count(counts, 4 * digit)
        _store_count(counts, 4 * digit, total)
        total = uint32(total + count)
    for i in range(length):
        word = _load(words, 8 * i)
        at = 4 * _first_bits(word, bits)
        place = _load_count(counts, at)
        _store_count(counts, at, uint32(place + 1))
        _store(out, 8 * int64(place), word)


@inlined
def _sort_by_insertion(words: int, length: int) -> None:
    """The three largest so far stay in registers, so a short move needs no branch."""
    third = second = first = uint64(0)
    for i in range(length):
        word = _load(words, 8 * i)
        first, word = max(first, word), min(first, word)
        second, word = max(second, word), min(second, word)
        third, word = max(third, word), min(third, word)
        if i >= 3:
            place = i - 3
            while place and _load(words, 8 * (place - 1)) > word:
                _store(words, 8 * place, _load(words, 8 * (place - 1)))
                place -= 1
            _store(words, 8 * place, word)
    for back, word in enumerate((first, second, third)):
        if back < length:
            _store(words, 8 * (length - 1 - back), word)


@inlined
def _keep_positions(words: int, length: int, mask: int, keys: int) -> None:
    """Neighbours that differ only in their positions are ordered by their whole keys."""
    previous = ~_load(words, 0)
    for i in range(length):
        word, place = _load(words, 8 * i), i
        if word ^ previous <= mask:
            key = _load(keys, 8 * int64(word & mask))
            while place and _load(keys, 8 * int64(_load(words, 8 * (place - 1)))) > key:
                _store(words, 8 * place, _load(words, 8 * (place - 1)))
                place -= 1
        _store(words, 8 * place, word & mask)
        previous = word


def _bucket_sorter() -> Function:
    allocate_counts = stack_allocator(4 << MOST_COUNTED_BITS)

    @kernel
    def sort_buckets(arguments: int, start: int, stop: int) -> int:
        table, out, keys, dealt, bounds = _read_operands(arguments, 0)
        ends, counts, position_mask = words_at(bounds), allocate_counts(), words_at(table)[2]
        for bucket in range(start, stop):
            first = ends[bucket - 1] if bucket else 0
            length = ends[bucket] - first
            if length:
                _sort_roughly(out + 8 * first, dealt + 8 * first, length, counts)
                _sort_by_insertion(out + 8 * first, length)
                _keep_positions(out + 8 * first, length, uint64(position_mask), keys)
        return 0

    return sort_buckets


def build(spec: RandomOrderSpec) -> Function:
    return _dealer() if spec.deals else _bucket_sorter()
