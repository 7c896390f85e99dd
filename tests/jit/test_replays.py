"""What a replay does: its writes, results, draws, checks and memory."""

import gc
import itertools
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na

from ..helpers import arrays, assert_matches, counted, run_python
from .helpers import body_runs, floats, no_warnings

pytestmark = no_warnings


@pytest.mark.simulate
def test_each_call_has_its_own_results(device):
    step = na.jit(lambda x: (x * 2 + 1).cumsum())
    x = na.arange(3)
    results = [step(x), step(step(x)), step(x + 1)]
    assert [y.tolist() for y in results] == [[1, 4, 9], [3, 12, 31], [3, 8, 15]]


def test_writes_reach_aliases_and_arguments_come_back_as_they_are(device):
    @na.jit
    def body(a, b):
        a[1:] += b[:-1] * 2
        return a, a[::2], b.T

    for _ in range(2):
        for make in (lambda x: (x[:4], x[4:]), lambda x: (x[:4], x[:4]), lambda x: (x[2:6], x[:4])):
            x, host = na.arange(8), np.arange(8)
            a, b = make(x)
            same, view, _ = body(a, b)
            body.__wrapped__(*make(host))
            assert x.tolist() == host.tolist()
            view[0] = 99
            assert same is a and a[0] == 99


def test_many_arrays_of_which_two_come_to_overlap(device):
    @na.jit
    def shift(items):
        for first, second in itertools.pairwise(items):
            first += second[::-1]

    for overlaps in (False, False, True, False):
        outcomes = []
        for function, x in [(shift, na.arange(40)), (shift.__wrapped__, np.arange(40))]:
            function([x[4 * i - (overlaps and i == 7) :][:4] for i in range(10)])
            outcomes.append(x.tolist())
        assert outcomes[0] == outcomes[1]


def test_slices_of_one_array_are_not_traced_for_each_offset(device):
    data, dot = floats(64, 4), na.jit(lambda a, b: (a * b).sum())
    with body_runs(dot) as runs:
        for i in range(0, 24, 4):
            a, b = data[i : i + 4], data[60 - i : 64 - i]
            assert dot(a, b) == (a * b).sum()
    assert len(runs) == 1


def test_a_read_only_array_is_refused_after_a_writeable_one(device):
    clear = na.jit(lambda x: x.fill(0))
    clear(na.ones(2))
    (x := na.ones(2)).flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        clear(x)
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("start", range(5))
def test_any_alignment(device, start):
    scaled, (a, x) = na.jit(lambda x: x * 2), arrays(5000)
    for first in (0, start, 0, start):
        assert_matches(scaled(a[first:][:4096]), x[first:][:4096] * 2)


def test_literals_are_the_same_in_every_call(device):
    @na.jit
    def body(x):
        made, scratch = na.asarray([1, 2, 3]), np.zeros(3, int)
        for step in range(2):
            scratch[:] = step
            made += x[[2, 1, 0]] + na.asarray(scratch, device=x.device)
        return made, x * int(na.sqrt(16.0) + na.arange(3).sum())

    for _ in range(3):
        made, scaled = body(na.arange(3))
        assert (made.tolist(), scaled.tolist()) == ([6, 5, 4], [0, 7, 14])
        made[:] = 0


def test_dead_work_is_dropped(device):
    @na.jit
    def body(x):
        unused = na.sort(x @ x)
        unused[0] = 1
        return x + 1

    x = floats(8, 8)
    assert [counted(body, x)[1] for _ in range(2)] == [1, 1]
    assert "Dropped as unused: 3 operations" in body.explain(x)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
def test_every_family_of_kernels(device, threads, dtype):
    def body(x, w):
        product = x @ w
        order = na.argsort(product[:, 0])
        rows = na.nn.softmax(x.reshape(8, -1)).cumsum(1)
        return (
            product[order].T.copy(),
            rows,
            x.sum(),
            x.var(0),
            na.searchsorted(na.sort(x[0]), x[1]),
        )

    compiled = na.jit(body)
    for seed, count in enumerate((1, 2, 2, 3, 1)):
        threads(count)
        x, w = arrays((1024, 1200), dtype, seed=seed)[0], arrays((1200, 256), dtype, seed=9)[0]
        for found, expected in zip(compiled(x, w), na.fuse(body)(x, w), strict=True):
            assert_matches(found, na.asnumpy(expected))


DRAWS = [
    "rng.random(5) + rng.standard_normal(5, dtype='float32')",
    "x * (rng.random((64, 4)) > 0.5) + rng.normal(1, 2, (64, 4))",
    "x[rng.integers(0, 64, 7)]",
    "rng.permutation(x)",
    "na.random.rand(3) + na.random.randn(3)",
    "na.random.default_rng(5).random(3) + rng.random(3)",
]


@pytest.mark.parametrize("expression", DRAWS)
def test_generators_advance_as_without_it(device, expression):
    body = eval(f"lambda rng, x: {expression}", {"na": na})
    compiled, outcomes = na.jit(body), []
    for function in (compiled, body):
        outcomes.append(found := [])
        with body_runs(compiled) as runs:
            for seed in (1, 2):
                na.random.seed(seed)
                rng = na.random.default_rng(seed)
                for _ in range(2):
                    found += function(rng, floats(64, 4)).tolist(), rng.random(), na.random.rand()
        assert len(runs) == (1 if function is compiled else 4)
    assert outcomes[0] == outcomes[1]


def test_a_generator_without_a_seed_gives_new_numbers(device):
    noise = na.jit(lambda: na.random.default_rng().random(2))
    assert len({tuple(noise().tolist()) for _ in range(4)}) == 4


@pytest.mark.simulate
@pytest.mark.parametrize(
    "line", ["y = x[i] + 1", "x[i] = 7", "na.add.at(x, i, 1)", "x[i, i % 2] = 7", "x.put(i, 7)"]
)
def test_an_index_out_of_range_raises_and_touches_nothing_else(device, line):
    exec(f"def body(x, i):\n {line}", scope := {"na": na})
    compiled = na.jit(scope["body"])
    for index in (50, 1, 2**40, -4, -41, 3):
        whole = na.zeros((40, 4), int)
        x, indices = whole[18:22, 1:3], na.asarray([0, index])
        if -4 <= index < 4:
            compiled(x, indices)
            scope["body"](expected := na.zeros((4, 2), int), indices)
            assert x.tolist() == expected.tolist()
        else:
            with pytest.raises(IndexError, match="out of bounds"):
                compiled(x, indices)
        x[...] = 0
        assert not whole.any()


def test_cross_entropy_replays(device):
    step = na.jit(na.nn.softmax_cross_entropy_with_grad, strict=True)
    for labels in ([0, 1, 2], [2, -100, 0], [-100] * 3, [1, 1, 1]):
        logits, targets = arrays((3, 4), seed=labels[0] % 5)[0], na.asarray(labels)
        for found, expected in zip(
            step(logits, targets), step.__wrapped__(logits, targets), strict=True
        ):
            assert_matches(found, na.asnumpy(expected), ulps=4, signs=False)
    with pytest.raises(IndexError, match="out of range for 4 classes"):
        step(logits, na.asarray([0, 4, 0]))


def test_compiled_and_fused_functions_call_each_other(device):
    @na.jit
    def inner(x, total):
        total += x
        return total * 2

    def outer(x, total):
        before = total + x
        return inner(x * 3, total) + before

    for decorate in (na.fuse, na.jit):
        function, total = decorate(outer), na.zeros(2)
        assert [function(na.ones(2), total)[0].item() for _ in range(3)] == [7, 16, 25]


def chain(x):
    for _ in range(6):
        x = (x * 0.5).cumsum()
    return x


def peak_of(memory, function, *arguments):
    before = memory.memory_allocated()
    memory.reset_peak_memory_stats()
    function(*arguments)
    return memory.max_memory_allocated() - before


def test_temporaries_are_planned_by_lifetime_and_nothing_is_held(memory):
    x, compiled = na.ones(2**18), na.jit(chain)
    before, eager = memory.memory_allocated(), peak_of(memory, chain, x)
    assert max(peak_of(memory, compiled, x) for _ in range(3)) <= 1.2 * eager
    assert memory.memory_allocated() == before
    references = weakref.ref(x), weakref.ref(result := compiled(x))
    del x, result
    assert [reference() for reference in references] == [None, None]
    memory.empty_cache()
    assert memory.memory_reserved() == memory.memory_allocated()
    assert compiled(na.ones(2**18))[1] == chain(na.ones(2))[1]


def test_the_first_call_keeps_no_array(memory):
    x = na.ones(4)
    reference, compiled = weakref.ref(x), na.jit(lambda x, dt: (x * dt).sum())
    compiled(x, 1.0), compiled(x, 2.0)
    del x
    assert reference() is None


def test_a_replay_counts_against_the_limit(memory):
    x, compiled = na.ones(2**18), na.jit(lambda x: chain(x).sum())
    expected = compiled(x).item()
    try:
        memory.set_memory_limit(memory.memory_allocated() + x.nbytes)
        with pytest.raises(na.OutOfMemoryError):
            compiled(x)
    finally:
        memory.set_memory_limit(None)
    assert compiled(x).item() == expected


def test_an_exception_while_tracing_leaves_nothing_behind(memory):
    @na.jit
    def body(x, fails):
        x += chain(x)[0]
        if fails:
            raise KeyError
        return x

    x = na.ones(2**16)
    before = memory.memory_allocated()
    for expected in (1 + 2**-6, (1 + 2**-6) ** 2):
        try:
            body(x, True)
        except KeyError:
            assert x[5] == expected
    gc.collect()
    assert memory.memory_allocated() == before
    assert "Traced 1 time," in body.explain(x, False)
    assert counted(lambda: x + 1)[1] == 1


def test_threads_call_one_function_at_once(device):
    @na.jit
    def step(x, weights, shift):
        x += (x * weights).cumsum() % 7 + shift
        return x.sum()

    weights, barrier = floats(300), threading.Barrier(4)
    host_weights = np.array(weights.tolist())

    def work(seed):
        x, host = floats(300, seed=seed), na.asnumpy(floats(300, seed=seed)).copy()
        barrier.wait()
        for n in range(200):
            expected = step.__wrapped__(host, host_weights, float(n + seed))
            assert step(x, weights, float(n + seed)).item() == expected

    def on_the_device(seed):
        with na.default_device(device):
            work(seed)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(on_the_device, range(4)))


def test_it_replays_in_a_forked_child():
    code = """
        import os
        import numbarray as na
        na.set_num_threads(2)
        double, x = na.jit(lambda x: (x * 2).sum()), na.ones(2**22)
        double(x), double(x)
        if not os.fork():
            print(double(x).item(), flush=True)
            os._exit(0)
        os.wait()
        """
    assert run_python(code, NUMBARRAY_DEVICE="cpu", PYTHONWARNINGS="ignore").strip() == str(2.0**23)


def test_kernels_are_compiled_in_other_processes(tmp_path):
    code = """
        import numbarray as na
        na.set_num_threads(2)
        dtypes = "i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8".split()
        results = na.jit(lambda: [na.arange(3 + i).astype(x) * 3 for i, x in enumerate(dtypes)])()
        assert all(x[2] == 6 for x in results)
        stats = na.kernel_stats()
        print(stats["compiled"] >= len(dtypes), stats["loaded"] >= len(dtypes))
        """
    found = run_python(code, NUMBARRAY_DEVICE="cpu", NUMBARRAY_CACHE_DIR=str(tmp_path))
    assert found.split() == ["True", "True"]


def test_explain(device):
    @na.jit
    def smooth(u, v, steps):
        for _ in range(steps):
            v[1:-1] = 0.5 * (u[2:] + u[:-2])
            u, v = v, u
        return u.cumsum()

    u, v = floats(100), floats(100)
    smooth(u, v, 1)
    text, place = smooth.explain(u, v, 10), 0
    for words in [
        *("smooth: 11 kernels, replayed", "10 x add, multiply, copy", "elementwise over (98,)"),
        *("test_replays.py:", "v[1:-1] = 0.5", "1 x cumsum", "Memory: 800 bytes of results"),
        *("Traced 2 times", "steps was 1, and is 10"),
    ]:
        place = text.index(words, place)
    assert repr(text) == text
