"""What `fuse` makes one kernel, where it stops, and that neither changes an answer."""

import pickle
import threading
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import arrays, assert_matches, both, counted, run_python, whole_values


def gelu(xp, x):
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def softmax(xp, x):
    weights = xp.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def softmax_in_place(xp, x):
    x = x - xp.max(x, axis=-1)[..., None]
    xp.exp(x, out=x)
    x /= xp.expand_dims(x.sum(-1), -1)
    return x


def layer_norm(xp, x):
    normal = (x - x.mean(-1, keepdims=True)) / xp.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return normal * x[0, 0] + x[0, 1]


def rms_norm(xp, x):
    return x / xp.sqrt((x**2).mean(-1).reshape(*x.shape[:-1], 1) + 1e-6) * x[0, 0]


FORMULAS = [gelu, softmax, softmax_in_place, layer_norm, rms_norm]


@pytest.mark.parametrize("length", [1, 2, 33, 257, 1000, 4099, 70_001])
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_one_kernel(device, formula, length):
    a, x = arrays((2, 3, length))
    result, launches = counted(na.fuse(formula), na, a)
    assert launches == 1
    assert_matches(result, formula(np, x.astype(float)), dtype="float32", ulps=16, atol=4e-6)
    assert type(result) is na.NDArray


def test_numpys_functions_fuse_too(device):
    a, x = arrays((5, 40))
    result, launches = counted(na.fuse(softmax), np, a)
    assert launches == 1
    assert_matches(result, softmax(np, x), ulps=16)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_chain_rounds_exactly_as_its_steps_do(device, dtype):
    def chain(x, y):
        return na.sqrt(x * x - y * y) + na.floor(x * 3.3 + y)

    a, b = (arrays(3000, dtype)[0] for _ in range(2))
    assert_matches(na.fuse(chain)(a, b), na.asnumpy(chain(a, b)))


# A statement on x of (6, 8), row of (8,) and column of (6, 1), and its kernels.
LAUNCHES = {
    "x * row + column - 2": 1,
    "x + 1, x * row, x > 0": 1,
    "x + 1, row * 2": 2,
    "(x * 2).sum()": 1,
    "(x * row).max(axis=0)": 1,
    "(x * row - column).argmin(axis=1)": 1,
    "(x > 0).any(), (x > 0).all()": 1,
    "(x > row).any(), (x > row).all()": 2,
    "x.max(1), x.min(1), x - x.sum(1, keepdims=True)": 1,
    "x * 2 - x.sum()": 1,
    "x.sum(1, keepdims=True) * x.sum(0)": 2,
    "(x - x.max(1, keepdims=True)).sum(0)": 2,
    "x[:, :6] - x[:, :6].sum(1)": 2,
    "(row + 1)[:, None] * (row + 1)": 1,
    "na.where(na.arange(8) <= na.arange(6)[:, None], x, 0).astype('int8').copy()": 1,
    "(x + 1).T * 2": 1,
    "(x + 1) @ (x * 2).T - 3": 3,
    "(x + 1)[:, :6] * (x @ x.T)": 2,
    "(x + 1)[2:] * 2": 1,
    "x * int((row * 2).sum()) + 1": 2,
    "na.cumsum(x * 2, 1) + 1": 3,
    "x[:0] * 2 + 1": 2,
    "(x * 2, x + 1)[0]": 1,
    "(x * 2).shape": 0,
}


@pytest.mark.parametrize("statement", LAUNCHES)
def test_launches(device, statement):
    shapes = {"x": (6, 8), "row": (8,), "column": (6, 1)}
    names = {
        name: arrays(s, "int32", seed=len(name), values=whole_values)[0]
        for name, s in shapes.items()
    }

    def body():
        return eval(statement, {"na": na}, names)

    (fused, launches), plain = counted(na.fuse(body)), body()
    assert launches == LAUNCHES[statement]
    assert na.fuse(body).explain().startswith(f"body: {launches} kernel")
    for found, expected in zip(
        *(x if type(x) is tuple else (x,) for x in (fused, plain)), strict=True
    ):
        if isinstance(expected, na.NDArray):
            assert (found.strides, found.device) == (expected.strides, expected.device)
            assert_matches(found, na.asnumpy(expected))
        else:
            assert found == expected


@pytest.mark.parametrize("axis", [0, 1, (0, 2), (1, 2), None])
@pytest.mark.parametrize("shape", [(3, 4, 5), (40, 50, 300)])
def test_reductions_over_any_axes(device, shape, axis):
    a, x = arrays(shape, "int32", values=whole_values)
    result, launches = counted(na.fuse(lambda: (a * 3 + a[0]).sum(axis)))
    assert launches == 1
    assert_matches(result, (x * 3 + x[0]).sum(axis))
    centred = na.fuse(lambda: a * 3 - a.max(axis, keepdims=True))()
    assert_matches(centred, x * 3 - x.max(axis, keepdims=True))


def test_new_shapes_and_scalars_compile_nothing_new(device):
    scaled = na.fuse(lambda x, scale: (softmax(na, x * scale), na.tanh(x[0] * scale + 2)))
    inputs = [
        na.ones((rows, n), "float32") for rows in (2, 7, 300) for n in (2, 5, 64, 255, 301, 9000)
    ]
    # A GPU has one kernel for vectors, and one for single elements. The CPU does not fuse many
    # short rows, and shares large arrays among threads.
    for x in (*inputs[1:3], inputs[-5], inputs[-1]):
        scaled(x, 1.5)
    before = na.kernel_stats()
    for scale, x in enumerate(inputs):
        scaled(x, scale / 7)
    after = na.kernel_stats()
    assert (after["compiled"], after["loaded"]) == (before["compiled"], before["loaded"])


@pytest.mark.parametrize("steps", [40, 1000])
def test_a_long_chain_is_split(device, steps):
    def chain(x):
        for step in range(steps):
            x = x * 3 + step
        return x

    a, x = arrays(50, "int32")
    result, launches = counted(na.fuse(chain), a)
    assert 1 <= launches <= steps // 16 + 1
    assert_matches(result, chain(x))


def test_many_operands_and_results_are_split(device):
    pairs = [arrays(9, "int32", seed=seed) for seed in range(64)]
    results = na.fuse(lambda: [a + 1 for a, _ in pairs])()
    for result, (_, x) in zip(results, pairs, strict=True):
        assert_matches(result, x + 1)


def test_a_long_shared_chain_is_stored_rather_than_repeated(device):
    def body(x):
        for _ in range(6):
            x = x * x + 1
        return x.sum(0), x.sum(1)

    text = na.fuse(body).explain(na.ones((4, 5), "int32"))
    assert text.count("multiply") == 6


def test_the_body_runs_on_every_call(device):
    calls, settings = [], {"scale": 2}

    @na.fuse
    def body(x, *, shift=0):
        """Its own words."""
        calls.append(y := x * settings["scale"])
        return y + shift if y.sum() > 0 else -y

    a = na.arange(3)
    assert body(a, shift=1).tolist() == [1, 3, 5]
    settings["scale"] = -3
    assert body(a).tolist() == [0, 3, 6]
    assert [y.tolist() for y in calls] == [[0, 2, 4], [0, -3, -6]]
    assert (body.__name__, body.__doc__) == ("body", "Its own words.")


@na.fuse
def doubled(x):
    return x + x


def test_it_nests_binds_and_pickles(device):
    class Model:
        @na.fuse
        def forward(self, x):
            return doubled(x) + 1

    result, launches = counted(Model().forward, na.ones(2, "int32"))
    assert (result.tolist(), launches) == ([3, 3], 1)
    assert pickle.loads(pickle.dumps(doubled)) is doubled


WRITES = [
    "x += 1",
    "x[1:] = x[:-1]",
    "x[::-1] *= 2",
    "x.fill(7)",
    "x[x > 0] = 0",
    "x[[0, 2]] = 5",
    "x.flat[1] = 9",
    "x.sort()",
    "na.add(x, 1, out=x)",
    "na.cumsum(x, out=x)",
    "na.matmul(na.ones((4, 4)), x, out=x)",
    "na.add.at(x, [0, 0], 1)",
    "na.copyto(x, 3)",
    "na.random.default_rng(0).random(out=x)",
    "na.random.default_rng(1).shuffle(x)",
    "na.from_dlpack(x)[0] = 8",
    "x[...] = earlier",
    "earlier += 1",
    "earlier[None] += 1",
    "earlier[1:] += earlier[:-1]",
    "view = earlier[:, None]; earlier *= 2; view -= 1; x[...] = view[:, 0]",
    "earlier[...] = 4",
]


def check_write(statement):
    def body(x):
        earlier = x * 10
        before = earlier + x
        exec(statement, {"na": na, "np": np, "x": x, "earlier": earlier})
        return before, earlier, earlier + x, x

    for _ in range(2):  # The second time, every call is memoised.
        results = [f(na.asarray([3.0, -1, 4, 2])) for f in (na.fuse(body), body)]
        assert [a.tolist() for a in results[0]] == [a.tolist() for a in results[1]]


@pytest.mark.parametrize("statement", WRITES)
def test_a_write_keeps_its_place(device, statement):
    check_write(statement)


@pytest.mark.parametrize(
    "statement",
    ["np.asarray(x)[0] = 8", "np.from_dlpack(x)[0] = 8", "x.handle[:] = 0", "np.cbrt(x, out=x)"],
)
@pytest.mark.host_fallback
def test_a_write_through_a_fresh_export_keeps_its_place(statement):
    with na.default_device("cpu"):
        check_write(statement)


def test_a_copy_of_foreign_memory_is_made_at_once(device):
    @na.fuse
    def body(host):
        copies = na.array(host) + 0, na.asarray(host, "float32") + 0
        host[:] = 0
        return copies

    assert [x.tolist() for x in body(np.ones(2))] == [[1, 1], [1, 1]]


def test_a_numpy_operand_may_be_filled_again():
    @na.fuse
    def body(x):
        batch, results = np.empty(2), []
        for step in range(2):
            batch[:] = step
            results += [x * batch, na.add(x, 0, where=batch > 0), na.vectorize(lambda v: v)(batch)]
        return results

    with na.default_device("cpu"):
        assert [y.tolist() for y in body(na.ones(2))] == [[0, 0]] * 3 + [[1, 1]] * 3


@pytest.mark.parametrize(("function", "kernels"), [("sin", 2), ("exp", 1)])
def test_a_costly_operand_is_not_computed_for_every_element_that_shares_it(
    device, function, kernels
):
    (a, x), (b, y) = arrays((200, 200)), arrays(200, seed=1)
    result, launches = counted(na.fuse(lambda: a * getattr(na, function)(b * 2)[:, None]))
    assert launches == kernels
    assert_matches(result, x * getattr(np, function)(y * 2)[:, None], ulps=8)


def test_a_list_of_pending_arrays_is_stacked_on_their_device():
    x = na.ones(2, device=numpy_backend.register())
    stacked = na.fuse(lambda: na.asarray([x + 1, x * 3]))()
    assert (stacked.device, stacked.tolist()) == (x.device, [[2, 2], [3, 3]])


def test_a_0d_result_is_replaced_rather_than_changed(device):
    @na.fuse
    def body(x):
        total = first = x.sum()
        total += 1
        return first, total

    assert [int(x) for x in body(na.arange(4))] == [6, 7]


def test_a_pending_view_shares_memory_afterwards(device):
    base, view = na.fuse(lambda x: ((y := x + 1), y[None]))(na.zeros(3))
    base[0] = 5
    assert view.tolist() == [[5, 1, 1]]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("y + na.ones(5)", ValueError),
        ("y + 1000", OverflowError),
        ("y.astype(float) << 1", TypeError),
        ("y.sum(3)", np.exceptions.AxisError),
        ("y ** (y - 9)", ValueError),
        ("y[y + 9]", IndexError),
        ("y += 0.5", TypeError),
    ],
)
def test_an_error_is_raised_at_its_line(device, line, error):
    scope = {"na": na, "kept": []}
    exec(f"def body(x):\n y = x + 1\n kept.append(y)\n {line}\n kept.clear()", scope)
    x = na.ones(3, "int8")
    for _ in range(2):
        with pytest.raises(error) as raised:
            na.fuse(scope["body"])(x)
        assert [f.lineno for f in traceback.extract_tb(raised.tb) if f.name == "body"] == [4]
    x += 5
    assert scope["kept"][0].tolist() == [2, 2, 2]


def test_no_temporary_is_allocated_and_nothing_is_held(memory):
    x = na.ones((256, 1024), "float32")
    fused = na.fuse(softmax)
    fused(na, x)
    before = memory.memory_allocated()
    memory.reset_peak_memory_stats()
    result = fused(na, x)
    assert memory.max_memory_allocated() - before == x.nbytes
    references = weakref.ref(x), weakref.ref(result)
    del x, result
    assert [reference() for reference in references] == [None, None]


def test_a_loop_over_batches_does_not_keep_them_all(memory):
    @na.fuse
    def body():
        return sum(na.full(2**22, i, "int32").max() for i in range(40))

    before = memory.memory_allocated()
    memory.reset_peak_memory_stats()
    assert int(body()) == sum(range(40))
    assert memory.max_memory_allocated() - before < 8 * 2**24


def test_many_operands_of_many_axes(device):
    pairs = [arrays((2,) * 12, "int32", seed=seed) for seed in range(30)]
    axes = tuple(range(0, 12, 2))
    found = na.fuse(lambda: sum(a for a, _ in pairs).max(axes))()
    assert_matches(found, sum(x for _, x in pairs).max(axes))


def test_running_out_of_memory(memory):
    x, kept = na.ones(2**20, "float32"), []

    @na.fuse
    def body(recovers):
        kept.append(x + 1)
        with pytest.raises(na.OutOfMemoryError):
            kept[-1].max().item()
        if recovers:
            memory.set_per_process_memory_fraction(1.0)

    try:
        for recovers in (True, False):
            memory.set_memory_limit(memory.memory_allocated() + 2**20)
            if recovers:
                body(recovers)
            else:
                with pytest.raises(na.OutOfMemoryError):
                    body(recovers)
    finally:
        memory.set_per_process_memory_fraction(1.0)
    assert float(kept[0].min()) == 2
    with pytest.raises(RuntimeError, match="no value"):
        kept[1] + 1
    assert float(doubled(x).min()) == 2


def test_the_bodys_own_error_is_not_replaced(memory):
    @na.fuse
    def body(x):
        outer = x[:, None] * x
        raise KeyError(outer.shape)

    with pytest.raises(KeyError):
        body(na.ones(2**22, "float32"))


def test_other_threads_may_read_and_write_meanwhile(device):
    @na.fuse
    def body(x, pool):
        early, late = x + 1, x * 3
        read = pool.submit(lambda: (early * 2).tolist()).result()
        late = late + x
        pool.submit(x.fill, 0).result()
        return read, (late + x).tolist()

    with ThreadPoolExecutor(1) as pool:
        assert body(na.arange(3), pool) == ([2, 4, 6], [0, 4, 8])


def test_threads_fuse_at_once_while_another_keeps_computing_their_traces(device):
    (a, x), is_over = both(np.arange(64)), threading.Event()

    def chain(value, step):
        return (value + step) * 2 - value

    def work(step):
        fused = na.fuse(chain)
        return all(fused(a, step).tolist() == chain(x, step).tolist() for _ in range(500))

    def disturb():
        while not is_over.is_set():
            a[...] += 0

    with ThreadPoolExecutor(5) as pool:
        disturber = pool.submit(disturb)
        try:
            assert all(pool.map(work, range(4)))
        finally:
            is_over.set()
        disturber.result()


def test_explain(device):
    @na.fuse
    def body(x, w):
        hidden = na.tanh(x * 2) @ w
        x += hidden.std()
        if (x * x).sum() > 0:
            return (hidden - hidden.max(1, keepdims=True)).sum(0)

    text = body.explain(na.ones((4, 4), "float32"), na.ones((4, 4), "float32"))
    expected = [
        *("body: 6 kernels", "1. elementwise over (4, 4)", "multiply, tanh", "matmul cannot fuse"),
        *("test_fusion.py:", "hidden = na.tanh(x * 2) @ w", "2. not fused: matmul", "mean, std"),
        *("a write", "x += hidden.std()", "a value read (bool)", "reducing axis 1"),
        *("used in another loop", "6. reduction over (4, 4), reducing axis 0", "function returns"),
    ]
    place = 0
    for words in expected:
        place = text.index(words, place)
    assert repr(text) == text


def test_explain_in_a_script(device):
    code = """
        import numbarray as na
        print(na.fuse(lambda x: (x + 1) @ x).explain(na.ones((2, 2))))
        """
    assert "matmul cannot fuse" in run_python(code, NUMBARRAY_DEVICE=device)


def test_what_fuse_refuses():
    with pytest.raises(TypeError, match="takes a function"):
        na.fuse(3)
    with pytest.raises(RuntimeError, match="inside a fused"):
        na.fuse(lambda: doubled.explain(1))()
