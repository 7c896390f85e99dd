"""The primitives through which threads share memory, for the simulator. No thread is preempted."""

import numpy as np

from numbarray._codegen.source import binary_function

from .stand_ins import TARGET, device_bytes, loader, storer


def swapper(dtype):
    def swap(address, operands):
        found = loader(dtype)(address)
        if found == operands[0]:
            storer(dtype)(address, operands[1])
        return found

    return swap


def updater(dtype, operation):
    combine = binary_function(TARGET, operation, dtype)

    def update(address, value):
        storer(dtype)(address, combine(loader(dtype)(address), value))

    return update


def arrive(address, operands):
    counter = device_bytes(address, 4).view(np.int32)
    found = counter[0]
    assert 0 <= found <= operands[0], "the counter was not zeroed"
    counter[0] = 0 if found == operands[0] else found + 1
    return found


def count_in_shared(array, index):
    array[index] += 1


def tile_state_access(dtype):
    """Blocks run one after another here, so what is not yet published never will be."""
    nbytes = 8 * -(-dtype.itemsize // 4)

    def publish(address, value):
        entry = device_bytes(address, nbytes)
        assert not entry.any(), "the entry was not zeroed, or is published twice"
        entry[: dtype.itemsize], entry[-1] = np.array([value], dtype).view(np.uint8), 1

    def wait_for(address):
        entry = device_bytes(address, nbytes)
        assert entry[-1], "a deadlock"
        return entry[: dtype.itemsize].view(dtype)[0]

    return publish, wait_for
