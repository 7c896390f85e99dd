"""Connected components, as a forest in which each pixel's parent is an earlier pixel.

The mask is flat, and each axis begins with a false element, so no neighbour needs a test. The
background's parent is 0. The words are how far back each neighbour lies, nearest first. The option
is how many there are. Most pixels need only to be linked to their nearest neighbour.
"""

from typing import Any

from ..._ir import dtypes
from ..._ir.items import ItemFunction
from ..target import Function
from .kit import Kit

LONGEST_LINK = 16  # In neighbours. Longer links make shorter paths along a run of pixels.


def _finder(kit: Kit, function: ItemFunction) -> Function:
    """It halves the path as it goes. A parent that is out of date is still an ancestor."""
    load, store, size = (
        kit.reloader(function.dtype),
        kit.storer(function.dtype),
        function.dtype.itemsize,
    )

    def find(parents: Any, pixel: Any) -> Any:
        parent = load(parents, pixel * size)
        while parent != pixel:
            above = load(parents, parent * size)
            if above == parent:
                return parent
            store(parents, pixel * size, above)
            pixel, parent = above, load(parents, above * size)
        return parent

    return kit.target.jit(find)


def _joiner(kit: Kit, function: ItemFunction, claim: Function) -> Function:
    """`claim(parents, root, parent)` gives a root a parent, and returns the one that it had."""
    is_set, find, typed = kit.loader(dtypes.BOOL), _finder(kit, function), function.dtype.type
    count = function.option

    def join(parents: Any, mask: Any, words: Any, pixel: int) -> None:
        nearest = pixel - words[0]
        for k in range(1, count):
            other = pixel - words[k]
            if not is_set(mask, other):
                continue
            # Then the two are joined by way of the nearest neighbour of each.
            if is_set(mask, nearest) and is_set(mask, nearest - words[k]):
                continue
            a, b = find(parents, typed(pixel)), find(parents, typed(other))
            while a != b:
                later, a = max(a, b), min(a, b)
                found = claim(parents, later, a)
                b = a if found == later else find(parents, found)

    return kit.target.jit(join)


def build_link(kit: Kit, function: ItemFunction) -> Function:
    """Operands: the parents, the mask, and the pixel's number."""
    is_set, store, size = (
        kit.loader(dtypes.BOOL),
        kit.storer(function.dtype),
        function.dtype.itemsize,
    )
    typed, longest = function.dtype.type, LONGEST_LINK if function.option else 0

    def link_pixels(operands: Any, words: Any, work: Any, lane: int) -> None:
        parents, mask, pixel = operands[0], operands[1], operands[2]
        parent = 0
        if is_set(mask, pixel):
            parent = pixel
            for _ in range(longest):
                if not is_set(mask, parent - words[0]):
                    break
                parent -= words[0]
        store(parents, pixel * size, typed(parent))

    return kit.target.jit(link_pixels)


def build_join(kit: Kit, function: ItemFunction) -> Function:
    """The operands are those of `build_link`."""
    assert kit.swapper
    swap, size, is_set = (
        kit.swapper(function.dtype),
        function.dtype.itemsize,
        kit.loader(dtypes.BOOL),
    )
    claim = kit.target.jit(lambda parents, root, new: swap(parents + root * size, (root, new)))
    join = _joiner(kit, function, claim)

    def join_pixels(operands: Any, words: Any, work: Any, lane: int) -> None:
        if is_set(operands[1], operands[2]):
            join(operands[0], operands[1], words, operands[2])

    return kit.target.jit(join_pixels)


def build_find(kit: Kit, function: ItemFunction) -> Function:
    """Operands: one label, the parents, each root's label, and a pixel's number less word 0."""
    load, store, size = (
        kit.reloader(function.dtype),
        kit.storer(function.dtype),
        function.dtype.itemsize,
    )
    find, typed = _finder(kit, function), function.dtype.type

    def find_label(operands: Any, words: Any, work: Any, lane: int) -> None:
        root = find(operands[1], load(operands[1], typed(operands[3] + words[0]) * size))
        store(operands[0], 0, load(operands[2], root * size))

    return kit.target.jit(find_label)


def build_in_order(kit: Kit, function: ItemFunction) -> Function:
    """One thread does it all, and leaves the labels in place of the parents.

    Operands: the parents, the number of labels, and the mask. One more word is its size.
    """
    load, store = kit.reloader(function.dtype), kit.storer(function.dtype)
    is_set, size, typed = kit.loader(dtypes.BOOL), function.dtype.itemsize, function.dtype.type
    last, has_neighbours = function.option, function.option > 0

    def claim(parents: Any, root: Any, new: Any) -> Any:
        store(parents, root * size, new)
        return root

    join = _joiner(kit, function, kit.target.jit(claim))

    def label_in_order(operands: Any, words: Any, work: Any, lane: int) -> None:
        parents, mask, count = operands[0], operands[2], 0
        for pixel in range(words[last]):
            if is_set(mask, pixel):
                parent = load(parents, (pixel - words[0]) * size) if has_neighbours else 0
                store(parents, pixel * size, typed(parent if parent else pixel))
                join(parents, mask, words, pixel)
            else:
                store(parents, pixel * size, typed(0))
        for pixel in range(1, words[last]):
            parent = load(parents, pixel * size)
            count += parent == pixel
            inherited = load(parents, parent * size)
            store(parents, pixel * size, typed(count if parent == pixel else inherited))
        store(operands[1], 0, typed(count))

    return kit.target.jit(label_in_order)
