"""Users' PTX and cubins on a real card."""

import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbarray as na

from .test_streams import N, stall  # noqa: F401
from .user_kernels import PTX, PTX_FILE, SAVED_FORMS, cubin_of

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("device")]


def this_gpu():
    device = na.empty(0).device
    return device._backend.gpus[device.index]


@pytest.fixture(params=["ptx", "cubin"])
def module(request, device, tmp_path):
    if request.param == "ptx":
        return na.cuda.module_from_file(PTX_FILE)
    (tmp_path / "kernels.cubin").write_bytes(cubin_of(PTX, this_gpu().capability))
    return na.cuda.module_from_file(tmp_path / "kernels.cubin")


def assert_works(module):
    y, x = na.ones(1000, na.float32), na.arange(1000, dtype=na.float32)
    module.get_function("axpy")(y, x, 2.0, 1000, grid=(np.uint32(4), 1), block=256)
    assert y.tolist() == [1 + 2 * i for i in range(1000)]


def test_a_launch_from_any_thread(module):
    assert_works(module)
    device = na.empty(0).device

    def work():
        with na.default_device(device):
            assert_works(module)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_ptx_however_it_was_saved(form, tmp_path):
    (tmp_path / "größe.ptx").write_bytes(SAVED_FORMS[form])
    assert_works(na.cuda.module_from_file(str(tmp_path / "größe.ptx")))


def test_parameters_of_every_kind_arrive(module):
    out, pair = na.ones(7, na.int64), np.array((5, -6), "i8,i8")[()]
    module.get_function("echo")(out, True, -3, pair, 1.5, 0.1, None, grid=1, block=1)
    assert na.asnumpy(out).tobytes() == struct.pack("4qf4xdq", 1, -3, 5, -6, 1.5, 0.1, 0)


def test_three_dimensions(module):
    out = na.zeros(6, na.uint32)
    module.get_function("extents")(out, grid=(2, 3, 4), block=(5, 6, 7))
    assert out.tolist() == [2, 3, 4, 5, 6, 7]


def test_kernels_without_parameters(module):
    module.get_function("bounded")(grid=1, block=128)
    module.get_function("exact")(grid=1, block=(8, 4))
    module.get_function("_Z7mangledv")(grid=1, block=1024)
    na.cuda.synchronize()


def test_shared_memory_up_to_the_cards_limit(module):
    out, most = na.zeros(1, na.uint32), this_gpu().shared_bytes
    for nbytes in (4, 48 * 1024, 48 * 1024 + 4, most, 64):
        module.get_function("last_word")(out, grid=1, block=1, shared=nbytes)
        assert out.item() == nbytes


def test_the_device_is_usable_after_each_refused_launch(module):
    out = na.zeros(6, na.uint32)
    for name, values, options, named in [
        ("absent", [], {}, "axpy"),
        ("extents", [], {}, "takes 1"),
        ("extents", [np.zeros(6)], {}, "host array"),
        ("extents", [out[::2]], {}, "contiguous"),
        ("extents", [np.int32(1)], {}, "8 byte"),
        ("extents", [out], {"grid": (np.uint32(100) // 256, 1)}, "empty: round up"),
        ("extents", [out], {"block": (64, 32)}, "limit"),
        ("extents", [out], {"shared": this_gpu().shared_bytes + 1}, "limit"),
        ("bounded", [], {"block": 256}, "maxntid"),
        ("exact", [], {"block": 32}, "reqntid"),
    ]:
        with pytest.raises((TypeError, ValueError), match=named):
            module.get_function(name)(*values, **{"grid": 1, "block": 1, **options})
        assert_works(module)


def test_the_device_is_usable_after_each_refused_module():
    other_card = (7, 5) if this_gpu().capability[0] != 7 else (9, 0)
    line = PTX[: PTX.index("fma.rn")].count("\n") + 1
    for source, named in [
        (PTX.replace("fma.rn", "wrong.rn"), rf"line {line}\b"),
        (
            PTX.replace(".version 7.0", ".version 99.0").replace("fma.rn", "novel.rn"),
            "newer than the driver",
        ),
        (cubin_of(PTX, other_card), r"sm_\d+"),
        (cubin_of(PTX, this_gpu().capability)[:-100], "truncated"),
    ]:
        with pytest.raises(ValueError, match=named):
            na.cuda.module_from_source(source)
        assert_works(na.cuda.module_from_source(PTX))


def test_ptx_from_a_compiler_that_may_be_newer_than_the_driver():
    cubin_of(PTX)  # Imports numba-cuda quietly.
    from numba import cuda

    ptx, _ = cuda.compile_ptx(lambda: None, "void()", cc=this_gpu().capability)
    version = next(line for line in ptx.splitlines() if line.startswith(".version"))
    assert_works(na.cuda.module_from_source(PTX.replace(".version 7.0", version)))


def test_a_module_may_die_while_its_kernel_waits(stall):  # noqa: F811
    y = na.ones(256, na.float32)
    axpy = na.cuda.module_from_source(PTX).get_function("axpy")
    stall()
    axpy(y, y, 1, 256, grid=1, block=256)
    del axpy
    assert y.tolist() == [2] * 256


def test_order_across_streams_and_reuse(stall):  # noqa: F811
    axpy, stream = na.cuda.module_from_source(PTX).get_function("axpy"), na.cuda.Stream()
    axpy(None, None, 0, 0, grid=1, block=1)
    stall()
    y, x = na.full(N, 1, na.float32), na.full(N, 3, na.float32)
    with stream:
        stall()
    axpy(y, x, 2, N, grid=N // 256, block=256, stream=stream)
    del x
    others = [na.full(N, 100, na.float32) for _ in range(4)]
    assert (na.asnumpy(y + 1) == 8).all()
    assert all((na.asnumpy(other) == 100).all() for other in others)


def test_cupy_arrays_on_their_own_stream():
    cupy = pytest.importorskip("cupy")
    axpy, size = na.cuda.module_from_source(PTX).get_function("axpy"), 2**25
    x = na.ones(size, na.float32)
    axpy(None, None, 0, 0, grid=1, block=1)
    with cupy.cuda.Stream(non_blocking=True):
        y = cupy.zeros(size, "float32")
        for _ in range(100):
            y += 1
        for _ in range(20):
            axpy(y, x, 1, size, grid=size // 256, block=256)
        y += 1
        assert (y.get() == 121).all()


@pytest.mark.integration
def test_pytorch_tensors(device):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    axpy = na.cuda.module_from_source(PTX).get_function("axpy")
    y = torch.ones(4, device=device)
    axpy(y, y, 2, 4, grid=1, block=4, stream=na.cuda.Stream())
    assert y.tolist() == [3] * 4
    with pytest.raises(TypeError, match="host array"):
        axpy(y, y.cpu(), 2, 4, grid=1, block=4)
