"""Our arrays in users' Numba kernels."""

import importlib.util
from types import SimpleNamespace

import numpy as np
import pytest

import numbarray as na
from numbarray.cuda._quiet import before_importing_numba_cuda

from ..cuda.test_streams import N, stall  # noqa: F401
from ..cuda.user_kernels import pretend_cards
from ..helpers import LAYOUTS, arrays, assert_matches, run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*Grid size")
needs_numba_cuda = pytest.mark.skipif(
    importlib.util.find_spec("numba_cuda") is None, reason="needs numba-cuda"
)
THEIR_STREAM = 77


def test_an_njit_kernel_works_on_our_memory():
    from numba import njit

    @njit
    def double(values):
        for i in range(values.size):
            values[i] *= 2

    x = na.arange(6.0, device="cpu")
    double(np.asarray(x))
    double(np.asarray(x[::-2]))
    assert x.tolist() == [0, 4, 4, 12, 8, 20]


@needs_numba_cuda
@pytest.mark.parametrize(
    "imports",
    ["import numbarray; from numba import cuda", "from numba import cuda; import numbarray"],
)
def test_a_users_first_compile_works_and_leaves_numpy_alone(imports):
    run_python(
        f"""
        import numpy as np
        before = vars(np).get("row_stack")
        {imports}

        def kernel(values):
            values[0] = 1

        assert ".entry" in cuda.compile_ptx(kernel, "void(float32[:])", cc=(9, 0))[0]
        assert vars(np).get("row_stack") is before
        assert cuda.dispatcher.wrap_arg.__module__.startswith("numbarray")
        assert cuda.dispatcher.__loader__ is cuda.dispatcher.__spec__.loader
        assert "numbarray" not in type(cuda.dispatcher.__loader__).__module__
        """
    )


@needs_numba_cuda
def test_numbas_simulator_is_left_working():
    run_python(
        """
        import numbarray, numpy as np
        from numba import cuda

        @cuda.jit
        def kernel(values):
            values[0] = 1

        kernel[1, 1](values := np.zeros(1))
        assert values[0] == 1
        """,
        NUMBA_ENABLE_CUDASIM=1,
    )


@pytest.fixture
def cuda():
    pytest.importorskip("numba_cuda")
    before_importing_numba_cuda()
    from numba import cuda

    return cuda


@pytest.fixture
def driver(monkeypatch, cuda):
    monkeypatch.setattr(cuda, "get_current_device", lambda: SimpleNamespace(id=0))
    yield from pretend_cards(monkeypatch)


@pytest.fixture
def launch(driver, cuda):
    """Numba's own handling of a launch's arguments, around work on the timeline."""
    from numba.cuda.typing.typeof import typeof

    def run(*values, stream=0):
        kernel = object.__new__(cuda.dispatcher._Kernel)
        kernel.extensions, afterwards, words = [], [], []
        theirs = SimpleNamespace(handle=cuda.cudadrv.driver.binding.CUstream(stream))
        for value in values:
            kernel._prepare_args(typeof(value), value, theirs, afterwards, words)
        driver.enqueue(stream or 1)
        for step in afterwards:
            step()
        return SimpleNamespace(number=driver.last, words=words, types=[*map(typeof, values)])

    return run


@pytest.mark.parametrize(
    ("view", "order"),
    [
        (lambda x: x, "C"),
        (lambda x: x.T, "F"),
        (lambda x: x[::-1, 1::2], "A"),
        (lambda x: x[1, 1, ...], "C"),
        (lambda x: na.broadcast_to(x, (2, 3, 4)), "A"),
    ],
)
def test_numba_gets_any_view_as_it_is(driver, launch, cuda, view, order):
    x = view(na.empty((3, 4), "float32"))
    words = [0, 0, x.size, 4, x._address, *x.shape, *x.strides]
    done = launch(x, (x,), cuda.In(x))
    assert done.words == words * 3
    assert done.number == 0  # Nothing was copied.
    kind = done.types[0]
    assert (str(kind.dtype), kind.ndim, kind.layout) == ("float32", x.ndim, order)
    assert kind.mutable == x.flags.writeable


def test_arrays_that_the_kernel_could_not_read_are_refused(launch):
    with pytest.raises(TypeError, match=r"on cpu: pass x\.to_device"):
        launch(na.empty(3, device="cpu"))
    with pytest.raises(ValueError, match=r"launches on cuda:0.*gpus\[1\]"):
        launch(na.empty(3, device="cuda:1"))


def test_the_default_stream_alone_uses_no_events(driver, launch):
    launch(na.ones(9))
    assert next(driver._handles) == 100


@pytest.mark.parametrize("ours", ["default", "stream"])
@pytest.mark.parametrize("theirs", ["default", "their own", "ours"])
def test_order_both_ways_and_reuse(driver, launch, ours, theirs):
    other = na.cuda.Stream() if theirs == "ours" else None
    stream = other.handle if other else {"default": 0, "their own": THEIR_STREAM}[theirs]
    with na.cuda.Stream() if ours == "stream" else na.default_device(None):
        x, y = na.ones(64), na.ones(64)
        y + 1
        before, address = driver.last, y._address
        kernel = launch(x[::-1], y, stream=stream).number
        driver.destroyed.add(THEIR_STREAM)
        assert driver.follows(kernel, before)
        x + 1
        assert driver.follows(driver.last, kernel)
        del y
    with na.cuda.Stream():
        x.device._pool.choose = None  # Take the block even though it is busy.
        assert na.ones(64)._address == address
        assert driver.follows(driver.last, kernel)


def test_unrelated_work_does_not_wait_for_a_numba_stream(driver, launch):
    x, y, z = na.ones(64), na.ones(64), na.ones(64)
    first = launch(x, stream=THEIR_STREAM).number
    assert not driver.follows(launch(y, stream=THEIR_STREAM + 1).number, first)
    z += 1
    assert not driver.follows(driver.last, first)
    assert driver.follows(launch(x, stream=THEIR_STREAM + 1).number, first)
    na.cuda.synchronize()
    assert not x.device._backend.gpus[0].ordering.is_active


def test_a_launch_that_fails_leaves_no_stream_behind(launch):
    x = na.ones(64)
    with pytest.raises(TypeError):
        launch(x, na.empty(3, device="cpu"), stream=THEIR_STREAM)
    na.cuda.synchronize()
    assert not x.device._backend.gpus[0].ordering.is_active


@pytest.mark.gpu
@pytest.mark.parametrize("signature", ["", "'void(float64[:])'"])
def test_a_kernel_in_a_new_process_whose_own_kernels_are_cached(device, signature):
    program = f"""
        import numpy as np
        import numbarray as na
        from numba import cuda

        before = vars(np).get("row_stack")

        @cuda.jit({signature})
        def double(values):
            values[cuda.threadIdx.x] *= 2

        x = na.ones(3) + 1
        double[1, 3](x)
        assert x.tolist() == [4, 4, 4]
        assert vars(np).get("row_stack") is before
        print(na.kernel_stats()["compiled"])
    """
    (na.ones(3) + 1).tolist()
    assert run_python(program, NUMBARRAY_DEVICE=device) == "0"


@pytest.mark.gpu
def test_a_kernel_reads_and_writes_every_layout_in_place(device, cuda):
    @cuda.jit
    def add_one(target, source):
        i, j = cuda.threadIdx.x, cuda.threadIdx.y
        if i < target.shape[0] and j < target.shape[1]:
            target[i, j] = source[i, j] + 1

    for layout in LAYOUTS:
        a, x = arrays((3, 4), layout=layout)
        target, expected = a if a.flags.writeable else na.empty((3, 4), a.dtype), x + 1
        add_one[1, (4, 4)](target, a)
        assert_matches(target, expected)
    add_one[1, (4, 4)](na.empty((0, 4)), na.empty((0, 4)))
    with pytest.raises(TypeError, match="to_device"):
        add_one[1, (4, 4)](na.empty((3, 4), device="cpu"), na.empty((3, 4)))
    na.cuda.synchronize()


@pytest.mark.gpu
@pytest.mark.parametrize("ours", ["default", "stream"])
@pytest.mark.parametrize("theirs", ["default", "their own", "ours"])
def test_order_on_a_card(device, cuda, stall, ours, theirs):  # noqa: F811
    @cuda.jit
    def slow_add(target, source, naps):
        for _ in range(naps):
            cuda.nanosleep(1_000_000)
        for i in range(cuda.grid(1), target.size, cuda.gridsize(1)):
            target[i] += source[i]

    slow_add[128, 128](na.ones(1, na.float32), na.ones(1, na.float32), 0)
    other = na.cuda.Stream()
    streams = {"default": 0, "their own": cuda.stream(), "ours": cuda.external_stream(other.handle)}
    with na.cuda.Stream() if ours == "stream" else na.default_device(device):
        stall()
        y, x = na.full(N, 1, na.float32), na.full(N, 3, na.float32)
        slow_add[128, 128, streams[theirs]](y, x, 100)
        del x
        others = [na.full(N, 100, na.float32) for _ in range(4)]
        assert (na.asnumpy(y + 1) == 5).all()
        assert all((na.asnumpy(array) == 100).all() for array in others)


@needs_numba_cuda
def test_a_numba_cuda_that_our_wrapper_does_not_fit_is_noticed(cuda):
    from numbarray._interop.numba_kernels import _wrap_arguments

    def without_wrap_arg(kernel, value):
        return value

    dispatcher = SimpleNamespace(_Kernel=SimpleNamespace(_prepare_args=without_wrap_arg))
    assert not _wrap_arguments(dispatcher)
    assert not _wrap_arguments(SimpleNamespace())
