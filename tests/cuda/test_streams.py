"""Streams, events, hand-offs and transfers on a real card."""

import threading
import weakref

import numpy as np
import pytest

import numbarray as na

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("device")]

N = 2**20


@pytest.fixture
def stall():
    """Keep the current stream busy for a tenth of a second or more."""
    a, out = na.ones((8192, 8192), na.float32), na.empty((8192, 8192), na.float32)

    def enqueue():
        for _ in range(6):
            na.matmul(a, a, out=out)

    # Loading a kernel or getting a block may wait for the device, which would hide a race.
    enqueue()
    warm = [na.full(N, 1, na.float32) + 1 for _ in range(4)]
    (warm[0][5:] + 1).tolist()
    warm[0] += 1
    del warm
    na.cuda.synchronize()
    return enqueue


@pytest.mark.parametrize("key", [np.s_[:], np.s_[5:]])
def test_a_dropped_array_outlasts_slow_work_on_another_stream(stall, key):
    stream = na.cuda.Stream()
    a = na.full(N, 1, na.float32)
    with stream:
        stall()
        b = a[key] + 1
    del a
    others = [na.full(N, 7, na.float32) for _ in range(4)]
    assert not stream.query()
    assert (na.asnumpy(b) == 2).all()
    assert all((na.asnumpy(other) == 7).all() for other in others)


def test_a_view_of_a_small_block_is_ordered_too(stall):
    a = na.full(64, 1, na.float32)
    with na.cuda.Stream():
        stall()
        a[8:] += 1
    assert a.tolist() == [1] * 8 + [2] * 56


def test_an_independent_stream_overtakes_a_busy_one(stall):
    busy, free = na.cuda.Stream(), na.cuda.Stream()
    with free:
        x = na.full(N, 1, na.float32)
        x.tolist()
    with busy:
        stall()
    with free:
        assert x[..., :1].tolist() == [1]
    assert not busy.query()
    busy.synchronize()
    assert busy.query()


def test_events_order_and_time(stall):
    first, second, start = na.cuda.Stream(), na.cuda.Stream(), na.cuda.Event()
    assert start.query()
    with pytest.raises(ValueError, match="recorded"):
        start.elapsed_time(start)
    with first:
        start.record()
        stall()
    end = first.record_event()
    second.wait_event(end)
    after = second.record_event()
    assert not after.query()
    assert 0 < start.elapsed_time(end) <= start.elapsed_time(after)
    assert after.query()


@pytest.mark.integration
def test_an_exported_block_outlasts_the_consumers_stream(stall):
    torch = pytest.importorskip("torch")
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.ones(N, device="cuda") + 1
        torch.cuda._sleep(10)
        a = na.full(N, 1, na.float32)
        shared = torch.from_dlpack(a)
        torch.cuda._sleep(3 * 10**8)
        result = shared + 1
    del a, shared
    others = [na.full(N, 7, na.float32) for _ in range(8)]
    stream.synchronize()
    assert (result == 2).all()
    assert (na.asnumpy(others[0]) == 7).all()


@pytest.mark.integration
def test_borrowed_memory_goes_back_only_after_our_work(stall):
    torch = pytest.importorskip("torch")
    tensor = torch.full((N,), 1.0, device="cuda")
    with na.cuda.Stream():
        a = na.from_dlpack(tensor)
        stall()
        b = a + 1
    del a, tensor
    others = [torch.full((N,), 7.0, device="cuda") for _ in range(4)]
    assert (na.asnumpy(b) == 2).all()
    assert (others[0] == 7).all()


def test_a_producer_is_released_with_no_further_call(stall):
    class Producer:
        def __init__(self):
            self.memory = na.full(N, 1, na.float32)
            self.__cuda_array_interface__ = self.memory.__cuda_array_interface__

    producer, released = Producer(), threading.Event()
    weakref.finalize(producer, released.set)
    borrowed = na.asarray(producer)
    stall()
    borrowed + 1
    del producer, borrowed
    assert not released.is_set()
    assert released.wait(60)


def test_an_asynchronous_push_is_waited_for(stall):
    array, stream = na.SyncedArray(N, na.float32), na.cuda.Stream()
    array.gpu_data()
    array.mutable_cpu_data()[:] = 3
    with stream:
        stall()
    array.async_gpu_push(stream)
    assert not stream.query()
    result = array.gpu_data() + 1
    array.mutable_cpu_data()[:] = 5
    assert (na.asnumpy(result) == 4).all()


@pytest.mark.parametrize("nbytes", [1, 2**21 - 1, 2**21 + 1, 50 * 2**20 + 3])
def test_a_transfer_has_read_its_source_when_it_returns(stall, nbytes):
    host = np.random.default_rng(0).integers(0, 256, nbytes, np.uint8)
    expected = host.copy()
    stall()
    x = na.asarray(host)
    host[:] = 0
    assert np.array_equal(na.asnumpy(x), expected)
