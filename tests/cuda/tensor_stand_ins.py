"""The tensor core instructions for the simulator, as NVIDIA's PTX manual describes them.

A copy by `cp.async` lands only when its thread waits for it, so a missing wait gives wrong sums.
"""

import collections
import struct
from types import SimpleNamespace

import numpy as np

from numbarray._ir import dtypes

from .scheduler import own, thread_number, wait_until, warp_exchange
from .stand_ins import device_bytes

FIRST_SHARED = 128  # Not a multiple of 1024, which a card does not promise either.
shared = np.empty(0, np.uint8)
maps = b""


def start_launch(shared_bytes, tensor_map_bytes):
    global shared, maps
    shared, maps = np.full(FIRST_SHARED + shared_bytes, 0xFF, np.uint8), tensor_map_bytes


def dynamic_shared():
    return np.int32(FIRST_SHARED)


def _shared_bytes(address, count):
    assert FIRST_SHARED <= address <= len(shared) - count
    assert address % min(count, 1024) == 0
    return shared[address : address + count]


def pair_packer(dtype):
    return lambda first, second: np.array([first, second]).astype(dtype).view(np.int32)[0]


def _copies():
    return own("copies", lambda: SimpleNamespace(open=[], groups=collections.deque()))


def copy_chunk(operands):
    target, source, nbytes = operands
    chunk = np.zeros(16, np.uint8)
    if nbytes:
        assert source % 16 == 0
        chunk[:nbytes] = device_bytes(source, int(nbytes))
    _shared_bytes(target, 16)[:] = 0xFF
    _copies().open.append((target, chunk))


def commit_copies(_):
    _copies().groups.append(_copies().open)
    _copies().open = []


def copy_waiter(pending):
    def wait(_):
        while len(_copies().groups) > pending:
            for target, chunk in _copies().groups.popleft():
                _shared_bytes(target, 16)[:] = chunk

    return wait


def load_double(operands):
    return _shared_bytes(operands[0], 8).view(np.float64)[0]


def matrix_loader(transposed):
    def load(operands):
        rows = warp_exchange(_shared_bytes(operands[0], 16).view(np.uint16).copy())
        matrices = np.reshape(rows, (4, 8, 8))
        row, pair = divmod(thread_number() % 32, 4)
        mine = (matrices.mT if transposed else matrices)[:, row, 2 * pair : 2 * pair + 2]
        return tuple(mine.copy().view(np.int32)[:, 0])

    return load


def _add_to_block(block, product):
    """Add a lane's share of 16 rows by 8 columns."""
    row, pair = divmod(thread_number() % 32, 4)
    return tuple(np.array(block) + product[row::8, 2 * pair : 2 * pair + 2].ravel())


def warp_multiplier(element, half, has_tall_doubles):
    def multiply(block, a, b):
        lanes = np.array(warp_exchange((a, b))).view(element).astype(block[0].dtype)
        if element == dtypes.FLOAT64:
            left, right = lanes.reshape(8, 4, 2, 2).transpose(2, 3, 0, 1).reshape(2, 16, 4)
        else:
            left, right = lanes.reshape(8, 4, 2, 2, 2, 2).transpose(2, 0, 1, 3, 4, 5)
            left = left.transpose(3, 0, 2, 1, 4).reshape(16, 16)
            right = right.transpose(2, 0, 3, 1, 4).reshape(16, 16)
        return _add_to_block(block, left @ right[8 * half : 8 * half + 8].T)

    return multiply


class _Barrier:
    def __init__(self, count):
        self.count = self.missing = count
        self.nbytes = self.phase = 0

    def update(self, arrivals, nbytes):
        self.missing, self.nbytes = self.missing - arrivals, self.nbytes + int(nbytes)
        assert self.missing >= 0
        if not (self.missing or self.nbytes):
            self.missing, self.phase = self.count, self.phase ^ 1


_barriers = {}


def start_barrier(operands):
    _shared_bytes(operands[0], 8)
    _barriers[operands[0]] = _Barrier(operands[1])


def publish_barriers(_):
    pass


def arrive(operands):
    _barriers[operands[0]].update(1, 0)


def expect_bytes(operands):
    _barriers[operands[0]].update(1, operands[1])


def wait_for_phase(operands):
    barrier, phase = _barriers[operands[0]], operands[1]
    wait_until(lambda: barrier.phase != phase)


_MAP = struct.Struct("7q72x")


def encode_map(extents, steps, box, address):
    assert box == (64, min(box[1], 64), 1)
    assert not any(number % 16 for number in (address, *steps))
    assert 2 * extents[0] <= steps[0]
    assert extents[1] * steps[0] <= steps[1]
    return _MAP.pack(address, *extents, *steps, box[1])


def tensor_maps(_):
    return 0


def _swizzled(addresses):
    return addresses ^ ((addresses >> 3) & 0x70)


def copy_box(operands):
    target, tensor_map, inner, outer, matrix, barrier = map(int, operands)
    address, length, rows, matrices, pitch, matrix_step, lines = _MAP.unpack_from(maps, tensor_map)
    assert 0 <= matrix < matrices
    box, nbytes = np.zeros((lines, 128), np.uint8), 2 * min(64, length - inner)
    for row in range(outer, min(outer + lines, rows) if nbytes > 0 else 0):
        start = address + matrix * matrix_step + row * pitch + 2 * inner
        box[row - outer, :nbytes] = device_bytes(start, nbytes)
    _shared_bytes(target, 64 * 128)[_swizzled(np.arange(box.size))] = box.ravel()
    _barriers[barrier].update(0, -box.size)


def group_multiplier(element, columns, along_depth, offsets, accumulates):
    def read(address, lines, along):
        line, k = lines[:, None], np.arange(16)
        at = 128 * line + 2 * k if along else line // 64 * 8192 + 128 * k + line % 64 * 2
        return shared.view(element)[_swizzled(address + at) // 2].astype(np.float32)

    def start(strip, left, right):
        rows = 16 * (thread_number() // 32 % 4) + np.arange(16)
        product = sum(
            read(left + a, rows, along_depth[0])
            @ read(right + b, np.arange(columns), along_depth[1]).T
            for a, b in offsets
        )
        kept = strip if accumulates else np.zeros_like(strip)
        return tuple(_add_to_block(x, product[:, 8 * j : 8 * j + 8]) for j, x in enumerate(kept))

    return start


def group_waiter(pending):
    def wait(strip):
        warp_exchange(None)  # A warp's lanes finish together.
        return strip

    return wait
