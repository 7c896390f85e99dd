"""What waits for what across streams, on a driver that only keeps a timeline."""

import itertools
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numbarray as na

from . import offline

_names = (f"timeline{number}" for number in itertools.count())


def new_device():
    name = next(_names)
    na.backends.register(name, offline.load)
    return name, na.backends.get(name)._driver


@pytest.fixture
def timeline():
    name, driver = new_device()
    with na.default_device(name) as device:
        driver.new_stream = lambda: na.cuda.Stream(device)
        yield driver


def test_the_default_stream_alone_uses_no_events(timeline):
    x = na.ones(99)
    (x + x).sum()
    assert next(timeline._handles) == 100


def test_independent_streams_do_not_wait_for_each_other(timeline):
    streams, work_of = [timeline.new_stream(), timeline.new_stream()], [set(), set()]
    for _ in range(3):
        for stream, work in zip(streams, work_of, strict=True):
            first = len(timeline.work)
            with stream:
                na.ones(99) * 2 + 1  # Its temporaries would fit the other stream's too.
            work.update(range(first, len(timeline.work)))
    for work in work_of:
        assert all(timeline.work[number] <= work for number in work)
    assert streams[0].device._pool.misses == 4


def test_a_stream_waits_for_another_when_told_to(timeline):
    first, second = timeline.new_stream(), timeline.new_stream()
    with first:
        kept = na.ones(99)
    second.wait_stream(first)
    with second:
        assert na.ones(99)._address != kept._address
    assert timeline.work == [set(), {0}]


def test_the_current_stream_nests_and_belongs_to_its_thread(timeline):
    outer, inner = timeline.new_stream(), timeline.new_stream()
    current, device = outer.device._backend.current_stream, outer.device
    seen = []
    with outer:
        with inner:
            thread = threading.Thread(target=lambda: seen.append(current(device)))
            thread.start()
            thread.join()
            seen.append(current(device))
        seen.append(current(device))
    assert [*seen, current(device)] == [1, inner.handle, outer.handle, 1]


def test_notes_stop_once_the_streams_are_gone(timeline):
    stream = timeline.new_stream()
    device = stream.device
    with stream:
        x = na.ones(9)
    del stream
    x + x
    assert timeline.work[1] == {0}
    device._backend.synchronize(device)
    assert not device._backend.gpus[0].ordering.is_active
    assert device._pool.choose is None


steps = st.tuples(st.sampled_from(["add", "update", "replace", "close"]), *[st.integers(0, 2)] * 3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(steps, max_size=30))
def test_conflicting_work_on_a_block_is_always_ordered(program):
    name, timeline = new_device()
    accesses = []  # (number of the work, block, whether it writes)

    def note(written, *read):
        number = len(timeline.work) - 1
        accesses.extend((number, x._buffer.address, x is written) for x in (written, *read))
        return written

    with na.default_device(name):
        arrays = [note(na.ones(64)) for _ in range(3)]
        streams = [None, na.cuda.Stream(name), na.cuda.Stream(name)]
        for action, stream, i, j in program:
            with streams[stream] or na.default_device(name):
                if action == "add":
                    arrays[i] = note(arrays[i] + arrays[j], arrays[i], arrays[j])
                elif action == "update":
                    target = arrays[i][8:16]
                    note(na.add(target, arrays[j][32:40], out=target), arrays[j])
                    del target
                elif action == "replace":
                    arrays[i] = note(na.ones(64))
            if action == "close" and stream:
                streams[stream] = na.cuda.Stream(name)

    for (first, block, writes), (second, other, also_writes) in itertools.combinations(accesses, 2):
        if block == other and first != second and (writes or also_writes):
            assert first in timeline.work[second]
