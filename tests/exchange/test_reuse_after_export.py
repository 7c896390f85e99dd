"""A block that was exported is not reused while the consumer's queued work may touch it."""

import gc

import numpy as np
import pytest

import numbarray as na
from numbarray._runtime.pool import MOST_HELD_BLOCKS

from ..cuda.user_kernels import pretend_cards

SIZE = 2**20
ROUNDS = MOST_HELD_BLOCKS + 2  # Enough for held blocks to come back into use.
EXPORTS = {
    "array interface": lambda x: x.__cuda_array_interface__,
    "array interface of a view": lambda x: x[3:].__cuda_array_interface__,
    "DLPack": lambda x: x.__dlpack__(stream=1),
    "DLPack without a stream": lambda x: x.__dlpack__(stream=-1),
    "handle": lambda x: x.handle,
}
THEIR_STREAM = 77


@pytest.fixture
def driver(monkeypatch):
    yield from pretend_cards(monkeypatch)


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("ours", ["default", "stream"])
def test_whoever_gets_the_block_next_follows_the_consumer(driver, name, ours):
    consumers, reuses = {}, 0
    with na.cuda.Stream() if ours == "stream" else na.default_device(None):
        for _ in range(2 * ROUNDS):
            x = na.ones(64)
            if x._address in consumers:
                assert driver.follows(driver.last, consumers[x._address])
                reuses += 1
            EXPORTS[name](x)
            x *= 1
            driver.enqueue(THEIR_STREAM)  # No export says which stream the consumer moves to.
            consumers[x._address] = driver.last
            del x
    assert reuses
    assert len(consumers) <= ROUNDS


def test_the_exported_stream_lives_as_long_as_the_array(driver):
    x = na.ones(64)
    with na.cuda.Stream():
        stream = x.__cuda_array_interface__["stream"]
    na.cuda.synchronize()
    gc.collect()
    assert stream not in driver.destroyed
    del x
    assert stream in driver.destroyed


@pytest.mark.gpu
def test_numba_can_use_the_exported_stream_later(device):
    from numba import cuda

    x = na.arange(5.0)
    with na.cuda.Stream():
        theirs = cuda.as_cuda_array(x)
    gc.collect()
    assert theirs.copy_to_host().tolist() == [0, 1, 2, 3, 4]


def assert_old_values_are_read(share, stall, read):
    """The consumer reads after slow work, by when we have dropped the array and made others."""
    stream = na.cuda.Stream()
    for _ in range(ROUNDS):
        with stream:
            x = na.full(SIZE, 7, na.float32)
        theirs = share(x, stream)
        stall()
        result = theirs + 0
        del x, theirs
        with stream:
            others = [na.full(SIZE, -5, na.float32) for _ in range(3)]
        assert (read(result) == 7).all()
        del others


@pytest.mark.gpu
@pytest.mark.parametrize("theirs", ["default", "non-blocking"])
def test_cupy_reads_the_old_values(device, theirs):
    cupy = pytest.importorskip("cupy")

    def share(x, stream):
        with stream:
            return cupy.asarray(x)

    def stall():
        for _ in range(100):
            cupy.negative(busy, out=busy)

    with cupy.cuda.Stream.null if theirs == "default" else cupy.cuda.Stream(non_blocking=True):
        busy = cupy.zeros(2**26, "float32")
        assert_old_values_are_read(share, stall, cupy.ndarray.get)


@pytest.mark.integration
@pytest.mark.gpu
def test_pytorch_reads_the_old_values_though_our_last_use_came_later(device):
    torch = pytest.importorskip("torch")
    busy = torch.zeros(2**26, device=device)

    def share(x, stream):
        tensor = torch.from_dlpack(x)
        with stream:
            x *= 1
        return tensor

    def stall():
        for _ in range(100):
            busy.neg_()

    assert_old_values_are_read(share, stall, lambda tensor: np.asarray(tensor.cpu()))
