"""`track_memory`."""

import pytest

import numbarray as na
from numbarray._runtime import pool

MIB = 2**20


def test_it_names_the_lines_that_hold_memory(memory, device):
    with na.track_memory(device) as trace:
        weights = na.zeros(4 * MIB, na.uint8)
        history = [weights[:MIB] + 1 for _ in range(3)]
        (weights + 1).copy()
    first, second = trace.live()
    assert (first.filename, first.nbytes, first.blocks) == (__file__, 4 * MIB, 1)
    assert (first.source, first.device) == ("weights = na.zeros(4 * MIB, na.uint8)", device)
    assert (second.lineno, second.nbytes, second.blocks) == (first.lineno + 1, 3 * MIB, 3)
    assert len(trace.allocations) == 6
    assert "7.00 MiB is still alive" in str(trace)
    assert second.source in str(trace)

    (points,) = trace.timeline().values()
    assert [size // MIB for _, size in points] == [0, 4, 5, 6, 7, 11, 15, 11, 7]
    history.clear()
    assert trace.live() == [first]


def test_traces_nest_and_leave_nothing_behind(memory):
    before = memory.memory_allocated()
    with pytest.raises(KeyError), na.track_memory() as outer:
        na.empty(10)
        with na.track_memory() as inner:
            na.empty(10)
            raise KeyError
    na.empty(10)
    assert (len(outer.allocations), len(inner.allocations)) == (2, 1)
    assert memory.memory_allocated() == before
    assert not pool.observers


@pytest.mark.integration
def test_plot(device):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    with na.track_memory() as trace:
        na.empty(2 * MIB, na.uint8)
    (line,) = trace.plot(figure.subplots()).get_lines()
    assert list(line.get_ydata()) == [0, 2, 0, 0]
