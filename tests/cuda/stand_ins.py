"""The device primitives on host memory, for the simulator.

Unlike a GPU, they notice every access that is misaligned, outside its handle or in a freed block.
"""

import ctypes
import functools
import operator
from dataclasses import dataclass

import numpy as np

from numbarray._codegen.target import Target
from numbarray._ir import dtypes
from numbarray._scalar import primitives

from .scheduler import cuda as cuda
from .scheduler import thread_number, warp_exchange

blocks = {}  # The simulated device's memory, by address.


def device(function):
    return function


TARGET = Target(device, {primitives.like: primitives.like})


@dataclass(slots=True)
class Pointer:
    """Like the bounds check's pointer, it allows no arithmetic but the addition of an offset."""

    address: int
    handle: range  # The addresses of its bytes.

    def __add__(self, offset):
        return Pointer(self.address + operator.index(offset), self.handle)


def pointers(operands):
    def pointer(handle, offset):
        return Pointer(handle.start + int(offset), handle)

    return tuple(
        pointer(*x) if isinstance(x, tuple) and type(x[0]) is range else x for x in operands
    )


def address_of(pointer):
    return np.int64(pointer.address if isinstance(pointer, Pointer) else pointer)


def accessed(pointer, nbytes):
    if isinstance(pointer, Pointer) and nbytes:
        last = pointer.address + int(nbytes) - 1
        assert pointer.address in pointer.handle, "an access starts outside its handle"
        assert last in pointer.handle, "an access ends outside its handle"
    return address_of(pointer)


def device_bytes(pointer, nbytes):
    address = int(accessed(pointer, nbytes))
    for start, (size, _) in reversed(blocks.items()):  # The newest are the likeliest.
        if start <= address and address + nbytes <= start + size:
            return np.frombuffer((ctypes.c_char * nbytes).from_address(address), np.uint8)
    raise AssertionError(f"access outside device memory at {address:#x}")


def _elements(pointer, dtype, count):
    nbytes, address = count * dtype.itemsize, address_of(pointer)
    alignment = nbytes if count > 1 else dtypes.component(dtype).itemsize
    assert address % alignment == 0, f"misaligned access of {nbytes} bytes at {address:#x}"
    return device_bytes(pointer, nbytes).view(dtypes.storage(dtype))


def loader(dtype, width=None):
    if width is None:
        return lambda address: _elements(address, dtype, 1)[0]
    return lambda address: tuple(_elements(address, dtype, width))


TARGET.loader = lambda dtype: lambda table, offset: loader(dtype)(table + offset)


def guarded_loader(dtype):
    load, zero = loader(dtype), dtypes.storage(dtype).type(0)
    return lambda address, wanted: load(address) if wanted else zero


def guarded_storer(dtype):
    store = storer(dtype)
    return lambda address, wanted, value: store(address, value) if wanted else None


def storer(dtype, width=None):
    def store(address, value):
        _elements(address, dtype, width or 1)[:] = value

    return store


def scalar_reader(dtype):
    return lambda words: np.array(words, np.int64).view(dtypes.storage(dtype))[0]


def multiply_high(a, b, shift):
    bits = 8 * a.itemsize
    return type(a)((int(a) % 2**bits * (int(b) % 2**bits)) >> bits >> int(shift))


def unrolled(function, count, deals_last=False):
    numbers = list(np.arange(count, dtype=np.int32))
    if deals_last:
        return lambda given: tuple([function(k, *given[:-1], given[-1][k]) for k in numbers])
    return lambda given: tuple([function(k, *given) for k in numbers])


def _map_nests(function, *nests):
    if not isinstance(nests[0], tuple):
        return function(*nests)
    return tuple(_map_nests(function, *items) for items in zip(*nests, strict=True))


def _leaves(nest):
    return [x for item in nest for x in _leaves(item)] if isinstance(nest, tuple) else [nest]


def over_leaves(function):
    def each(shared, nests):
        results = _map_nests(lambda *leaves: list(function(*shared, *leaves)), *nests)
        count = len(_leaves(results)[0])
        return tuple(_map_nests(operator.itemgetter(i), results) for i in range(count))

    return each


def float_extreme(name):
    return np.maximum if name == "max" else np.minimum


def tree_of_leaves(fold):
    return lambda nest: functools.reduce(fold, _leaves(nest))


def shared_allocator(dtype, count):
    array = np.full(count * dtype.itemsize, 0x55, np.uint8).view(dtypes.storage(dtype))
    return lambda: array  # Blocks run one after another, so they can share it.


def register_allocator(dtype, count):
    return lambda: np.full(count, np.nan, dtype)


def shared_loader(dtype, width):
    def load(array, index):
        assert index % width == 0
        assert 0 <= index <= len(array) - width
        return tuple(array[index : index + width])

    return load


def shared_storer(dtype):
    def store(array, index, value):
        assert index >= 0
        array[index] = value

    return store


def shuffler(dtype):
    return lambda value, bit: warp_exchange(value)[thread_number() % 32 ^ int(bit)]


def lane_reader(dtype):
    return lambda value, lane: warp_exchange(value)[lane % 32]


def prefetch(address):
    device_bytes(address, 1)


def ballot(is_set):
    return np.uint32(sum(int(vote) << lane for lane, vote in enumerate(warp_exchange(is_set))))


def lanes_with_same_byte(byte):
    return np.uint32(sum(int(x == byte) << lane for lane, x in enumerate(warp_exchange(byte))))


def count_bits(bits):
    return np.int32(int(bits).bit_count())


def sync_warp():
    warp_exchange(None)
