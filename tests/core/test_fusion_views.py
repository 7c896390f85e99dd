"""Fusion through views, stores, rolls, gathers and draws."""

import asyncio

import numpy as np
import pytest

import numbarray as na

from ..helpers import arrays, assert_matches, counted, whole_values

# A statement on u and v of (12, 16), a row of 16 and indices i, and its launches.
LAUNCHES = {
    "v[1:-1, 1:-1] = 3 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])": 1,
    "v += 3 * u": 1,
    "v[1:] -= u[1:] - u[:-1]": 1,
    "v[...] = v * 2 + u": 1,
    "na.multiply(u + 1, row, out=v)": 1,
    "v[:, 3] = v[:, 2] * 2 + v[:, 4]": 1,
    "v[::2] = v[1::2] + 1": 1,
    "v[1:] = v[:-1] * 2": 2,
    "v[...] = v.T.reshape(12, 16)[::-1] + 1": 2,
    "v[2] = (u * row).sum(0)": 1,
    "v[2, 3] -= u[0] @ row": 1,
    "t = u * 2; s = t + 1; v[...] = s - t; del s, t": 1,
    "t = v * 2 + 1; v[...] = t; r = t.sum(); del t": 2,
    "t = v * 2; v[0] = 0; r = t + v; del t": 3,
    "r = (u * 2 + row)[1:, ::-2].T * 3": 1,
    "r = (u + v).reshape(-1)[5::7] * 2": 1,
    "r = (u + row).reshape(3, 4, 16).sum(1)": 1,
    "r = (u + row).reshape(-1)[5::7] * 2": 2,
    "d = u[1:] - u[:-1]; r = d[1:] - d[:-1]; del d": 1,
    "r = na.broadcast_to(row * 2, (3, 16)) + 1": 1,
    "r = (u * 2)[3, 4] + 1": 1,
    "r = na.roll(u * 2, 5, 1) + v": 2,
    "r = na.roll(u, 1, 0) + na.roll(u, -1, 0) - 2 * u": 3,
    "v[...] = na.roll(v * 2, 1, 0)": 3,
    "r = na.roll(u, 3, 1).sum(0)": 3,
    # One launch checks the indices.
    "r = u[i] * row + 1": 2,
    "r = (u[:, i] * 2).sum(0)": 2,
    "v[:5] = v[i] + 1": 3,
}


@pytest.mark.simulate
@pytest.mark.parametrize("statement", LAUNCHES)
def test_launches(device, statement):
    shapes = {"u": (12, 16), "v": (12, 16), "row": (16,)}
    pairs = {x: arrays(s, "int32", seed=ord(x[0]), values=whole_values) for x, s in shapes.items()}
    pairs["i"] = na.asarray([3, -1, 0, 3, 7]), np.array([3, -1, 0, 3, 7])
    ours, theirs = ({name: pair[side] for name, pair in pairs.items()} for side in range(2))
    _, launches = counted(na.fuse(exec), statement, {"na": na}, ours)
    exec(statement, {"na": np}, theirs)
    for name, expected in theirs.items():
        assert_matches(ours[name], np.asarray(expected))
    assert launches == LAUNCHES[statement]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("shape", "expected"), [((64, 32), 1), ((1024,), 1), ((5, 7), 2)])
def test_a_draw_fuses_and_keeps_its_numbers(device, dtype, shape, expected):
    def dropout(x):
        return na.where(na.random.default_rng(3).random(shape, dtype) < 0.5, x * 2, 0)

    x = arrays(shape, dtype)[0]
    result, launches = counted(na.fuse(dropout), x)
    assert_matches(result, na.asnumpy(dropout(x)))
    assert launches <= expected


def test_a_view_of_a_pending_result_follows_its_writes(device):
    def body(x):
        base = x * 2
        tail, flipped = base[2:], base[::-1]
        base += flipped
        before = tail + 0
        tail *= 10
        return base, tail, flipped, before

    found, expected = na.fuse(body)(na.arange(5)), body(np.arange(5))
    assert [x.tolist() for x in found] == [x.tolist() for x in expected]
    assert na.shares_memory(found[1], found[2])


def test_a_costly_value_is_stored_rather_than_computed_for_each_view(device):
    def body(x):
        y = na.sin(x) ** 2.5 + na.cos(x)
        return y[2:] + y[1:-1] + y[:-2] + y[::-1][2:]

    text = na.fuse(body).explain(na.ones(2**23))
    assert (text.count("sin"), text.count("elementwise")) == (1, 2)


def test_a_long_chain_of_stencils(device):
    def body(x):
        for _ in range(30):
            x = x[2:] - x[1:-1] + x[:-2]
        return x

    a, x = arrays(100, "int32", values=whole_values)
    assert_matches(na.fuse(body)(a), body(x))


WAYS = {
    "assignment": "y = x * 2; y[...] = buf",
    "copy": "y = na.copy(buf) + 0",
    "copyto": "y = x * 2; na.copyto(y, buf)",
    "round": "y = na.round(buf, 1)",
    "isclose": "y = na.isclose(buf, x)",
    "outer": "y = na.outer(x, buf)",
    "einsum": "y = na.einsum('i,i->i', x, buf)",
    "where": "y = na.add(x, 1, where=flags)",
    "layer_norm": "y = na.nn.layer_norm(na.arange(len(x)) * 1.0, buf)",
    "broadcast": "y = x * np.broadcast_to(buf, (2, len(x)))",
    "wrapped": "y = x * wrapped[::-1]",
    "memmap": "y = x * mapped",
    "tensor": "y = x * na.asarray(torch.from_numpy(buf))",
}


@pytest.mark.parametrize("size", [3, 20_000])
@pytest.mark.parametrize(
    "way", [pytest.param(x, marks=[pytest.mark.integration] * (x == "tensor")) for x in WAYS]
)
def test_memory_that_numpy_fills_again_is_read_at_once(tmp_path, way, size):
    def body(x):
        buf, flags, results = np.empty(size), np.empty(size, bool), []
        mapped, wrapped = np.memmap(tmp_path / "m", float, "w+", shape=size), na.asarray(buf)
        scope = {"na": na, "np": np, **locals()}
        if way == "tensor":
            scope["torch"] = pytest.importorskip("torch")
        for step in range(3):
            buf[:], flags[:], mapped[:] = step, step % 2, step
            exec(WAYS[way].replace("outer(x", "outer(x[:2]"), scope)
            results.append(scope["y"])
        return results

    with na.default_device("cpu"):
        for found, expected in zip(na.fuse(body)(na.ones(size)), body(na.ones(size)), strict=True):
            assert_matches(found, na.asnumpy(expected), ulps=4)


def test_small_views_do_not_keep_large_arrays(memory):
    x = na.ones(2**20)
    body = na.fuse(lambda: [x.cumsum()[-4:].sum() for _ in range(60)])
    before = memory.memory_allocated()
    memory.reset_peak_memory_stats()
    assert body()[-1] == 2**22 - 6
    assert memory.max_memory_allocated() - before < 2.2 * x.nbytes


def test_generators_and_async_functions_are_fused_between_their_suspensions(device):
    @na.fuse
    def powers(x):
        try:
            while True:
                x = x * 2 + (yield x + 1 - 1)
        except KeyError:
            return x + 0

    steps = powers(na.ones(()))
    assert [(y.item(), n) for y, n in (counted(steps.send, x) for x in (None, 1))] == [
        (1, 1),
        (3, 1),
    ]
    with pytest.raises(StopIteration) as stop:
        steps.throw(KeyError())
    assert stop.value.value == 3

    @na.fuse
    async def twice(x):
        await asyncio.sleep(0)
        return x * 2 + 0

    @na.fuse
    async def stream(x):
        for step in range(2):
            yield await twice(x) + step

    async def collect(x):
        return [y.item() async for y in stream(x)]

    assert counted(asyncio.run, collect(na.ones(())))[0] == [2, 3]
    assert counted(asyncio.run, twice(na.ones(())))[1] == 1
