"""CUDA graphs: which nodes a call updates, streams, and the driver's calls."""

import gc

import pytest

import numbarray as na

from ..cuda import offline
from ..cuda.graphs import StandInGraph
from ..helpers import arrays, assert_matches
from .helpers import floats, no_warnings

pytestmark = no_warnings


def relax(x, y, steps):
    for _ in range(steps):
        y[1:] = x[:-1] + 1
        x += y
    return x * 2


@pytest.fixture
def card():
    """One that runs nothing."""
    pytest.importorskip("numba.cuda")
    na.backends.register("offline", offline.load)
    with na.default_device("offline"):
        yield
    offline.launched.clear()


def updates_of(call):
    before = StandInGraph.made, StandInGraph.updated
    call()
    return StandInGraph.made - before[0], StandInGraph.updated - before[1]


def test_a_call_updates_only_the_nodes_whose_arrays_have_moved(card):
    compiled, (x, y, z) = na.jit(relax), (na.empty(100) for _ in range(3))
    assert updates_of(lambda: compiled(x, y, 3)) == (1, 0)
    compiled(x, y, 3)
    assert updates_of(lambda: compiled(x, y, 3)) == (0, 0)
    assert updates_of(lambda: compiled(x, z, 3)) == (0, 6)


@pytest.mark.parametrize(("size", "updates", "copies"), [(100, 2, 4), (2**20, 200, 0)])
def test_only_small_arrays_are_copied_for_many_nodes(card, size, updates, copies):
    compiled, (x, y, z) = na.jit(relax), (na.empty(size) for _ in range(3))
    for _ in range(2):
        compiled(x, y, 100)
    offline.launched.clear()
    assert updates_of(lambda: compiled(x, z, 100)) == (0, updates)
    assert len(offline.launched) == 201 + copies


@pytest.mark.simulate
@pytest.mark.parametrize("key", [slice(None), slice(None, None, 2), slice(1, None)])
def test_a_long_replay_on_other_arrays(device, key):
    compiled = na.jit(relax)
    for seed in range(2):
        outcomes = []
        for function in (compiled, relax):
            x, y = floats(8, seed=seed), floats(8, seed=seed + 5)
            outcomes.append([function(x[key], y[key], 16).tolist(), x.tolist(), y.tolist()])
        assert outcomes[0] == outcomes[1]


@pytest.mark.gpu
def test_a_replay_runs_on_the_current_stream_in_order(device):
    def body(x):
        x += 1
        return x.sum(), x.cumsum()[-1]

    compiled, x, size = na.jit(body), na.zeros(2**24), 2**24
    streams, results = [na.cuda.Stream() for _ in range(2)], []
    for step in range(12):
        with streams[step % 3] if step % 3 < 2 else na.default_device(device):
            results.append(compiled(x))
    assert [[y.item() for y in pair] for pair in results] == [[size * n] * 2 for n in range(1, 13)]


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_tensor_maps_follow_their_arrays(device, dtype):
    product = na.jit(lambda a, b: a @ b)
    pairs = [[arrays((1024, 1024), dtype, seed=2 * i + j)[0] for j in range(2)] for i in range(3)]
    for a, b in pairs * 2:
        assert_matches(product(a, b), na.asnumpy(a @ b))


@pytest.mark.gpu
def test_a_graph_may_be_dropped_while_it_runs(device):
    x, y = na.zeros(2**24), na.zeros(2**24)
    compiled = na.jit(lambda: [x.__iadd__(1) for _ in range(50)] and None)
    compiled(), compiled()
    del compiled
    gc.collect()
    y += x
    assert y.min() == y.max() == 100
