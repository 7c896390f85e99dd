"""What a raw kernel's launch checks, passes and waits for, on cards that keep only a timeline."""

import ctypes
import struct
import weakref

import numpy as np
import pytest

import numbarray as na
from numbarray.cuda._driver import CodeError
from numbarray.cuda._raw import arguments, ptx

from .user_kernels import PTX, PTX_FILE, cubin_of, pretend_cards


@pytest.fixture
def driver(monkeypatch):
    yield from pretend_cards(monkeypatch)


@pytest.fixture
def module(driver):
    return na.cuda.module_from_source(PTX)


class Pair(ctypes.Structure):
    _fields_ = (("a", ctypes.c_double), ("b", ctypes.c_int))


class Theirs:
    def __init__(self, **changes):
        self.__cuda_array_interface__ = {
            **{"version": 3, "shape": (4,), "typestr": "<f4", "data": (2**39, False)},
            **changes,
        }


def encode(declaration, value):
    kernel = ptx.signatures(f".entry k(.param {declaration}) {{}}")["k"]
    return arguments.encode_all(kernel, [value])[0]


@pytest.mark.parametrize(
    ("declaration", "value", "expected"),
    [
        (".u32 x", 2**32 - 1, np.uint32(2**32 - 1)),
        (".u32 x", -(2**31), np.int32(-(2**31))),  # NVCC declares an int in this way.
        (".u32 x", np.int32(-2), np.int32(-2)),
        (".s64 x", -1, np.int64(-1)),
        (".u8 x", True, np.uint8(1)),
        (".u8 x", np.True_, np.uint8(1)),
        (".f32 x", 2, np.float32(2)),
        (".f32 x", 0.1, np.float32(0.1)),
        (".f32 x", -np.inf, np.float32(-np.inf)),
        (".f64 x", 0.1, np.float64(0.1)),
        (".b32 x", 2, np.int32(2)),
        (".b32 x", 2.0, np.float32(2)),
        (".b64 x", 2.0, np.float64(2)),
        (".b16 x", na.bfloat16(2), np.uint16(0x4000)),
        (".u64 x", None, np.uint64(0)),
        (".u64 .ptr x", np.uint64(512), np.uint64(512)),
        (".align 2 .b8 x[2]", np.float16(2), np.float16(2)),
        (".align 8 .b8 x[8]", np.complex64(1j), np.complex64(1j)),
        (".b8 x[2]", b"\1\0", np.uint16(1)),
        (".b8 x[16]", Pair(0, 1), np.array([0, 1])),
        (".b8 x[16]", np.array((2, 1), "i8,i8")[()], np.array([2, 1])),
    ],
)
def test_conversions(declaration, value, expected):
    assert encode(declaration, value) == np.asarray(expected).tobytes()


@pytest.mark.parametrize(
    ("declaration", "value", "error", "named"),
    [
        (".u32 x", 2**32, OverflowError, "does not fit 32 bits"),
        (".u32 x", -(2**31) - 1, OverflowError, "does not fit"),
        (".s32 x", 2**31, OverflowError, "does not fit"),
        (".s32 x", np.uint32(2**31), OverflowError, "does not fit"),
        (".b8 x", 256, OverflowError, "does not fit"),
        (".f32 x", 1e39, OverflowError, "32-bit float"),
        (".f64 x", 10**400, OverflowError, "64-bit float"),
        (".u32 x", 2.0, TypeError, "expected an integer, got the float 2.0"),
        (".u32 x", np.float32(2), TypeError, "expected an integer"),
        (".f32 x", np.int32(2), TypeError, "expected a float"),
        (".u32 x", np.int64(2), TypeError, "expected 4 byte.*int64 of 8"),
        (".f32 x", np.float64(2), TypeError, "expected 4 byte"),
        (".b16 x", 2.0, TypeError, "several formats"),
        (".u64 .ptr x", 100, TypeError, "expected a CUDA array"),
        (".u32 x", None, TypeError, "got None"),
        (".f64 x", None, TypeError, "got None"),
        (".b8 x[16]", 1, TypeError, "ctypes structure"),
        (".b8 x[16]", bytes(12), TypeError, "expected 16 byte"),
        (".u64 x", [1.0], TypeError, "a CUDA array or an integer, got list"),
        (".u64 x", "12345678", TypeError, "got str"),
        (".b64 x", 1j, TypeError, "got complex"),
        (".texref x", 1, TypeError, "cannot be passed"),
    ],
)
def test_refusals(declaration, value, error, named):
    with pytest.raises(error, match=f"argument 0 of k .*{named}"):
        encode(declaration, value)


def test_a_launch(driver, module):
    y, x = na.ones(9, "float32"), na.broadcast_to(na.ones(9, "float32"), (1, 9))
    before = na.kernel_stats()["launched"]
    module.get_function("axpy")(y[1:], x, 2, 8, grid=(np.uint32(3), 2), block=np.int8(32), shared=4)
    assert na.kernel_stats()["launched"] == before + 1
    ((*configuration, passed),) = driver.launches
    assert configuration == [0, (3, 2, 1, 32, 1, 1), 4, 1]
    assert b"".join(passed) == struct.pack("QQfI", y._address + 4, x._address, 2, 8)


def test_an_empty_array_is_a_null_pointer(driver, module):
    module.get_function("extents")(na.empty((0, 4))[:, ::2], grid=1, block=1)
    assert driver.launches[0][-1] == [bytes(8)]


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"grid": (np.uint32(100) // 256, 1)}, ValueError, r"grid \(0, 1\) is empty: round up"),
        ({"grid": -1}, ValueError, "negative"),
        ({"grid": 100 / 256}, TypeError, "grid must be an integer"),
        ({"grid": True}, TypeError, "grid must be an integer"),
        ({"grid": ()}, ValueError, "one to three"),
        ({"grid": (1, 1, 1, 1)}, ValueError, "one to three"),
        ({"grid": 2**31}, ValueError, "limit of 2147483647 along x"),
        ({"grid": (1, 2**16)}, ValueError, "limit of 65535 along y"),
        ({"block": 0}, ValueError, "block .* is empty"),
        ({"block": 2048}, ValueError, "card's limit of 1024"),
        ({"block": (1, 1, 65)}, ValueError, "limit of 64 along z"),
        ({"block": (np.uint8(128), np.uint8(16))}, ValueError, "2048 threads.*card's limit"),
        ({"block": 513}, ValueError, "registers is 512"),
        ({"shared": -1}, ValueError, "negative"),
        ({"shared": 1.5}, TypeError, "whole number"),
        ({"shared": 226 * 1024 + 1}, ValueError, "own 1024 bytes.*limit of 232448"),
        ({"stream": 0}, TypeError, "Stream or None"),
    ],
)
def test_bad_configurations(driver, module, options, error, named):
    with pytest.raises(error, match=named):
        module.get_function("extents")(na.empty(6), **{"grid": 1, "block": 1, **options})
    assert not driver.launches


def test_launch_bounds(module):
    module.get_function("bounded")(grid=1, block=128)
    module.get_function("exact")(grid=1, block=[8, 4])
    with pytest.raises(ValueError, match=r"maxntid\) is 128"):
        module.get_function("bounded")(grid=1, block=129)
    with pytest.raises(ValueError, match=r"requires a block of \(8, 4, 1\)"):
        module.get_function("exact")(grid=1, block=32)


@pytest.mark.parametrize(
    ("make", "error", "named"),
    [
        (lambda: np.ones(4), TypeError, "host array"),
        (lambda: na.empty(4, device="cpu"), TypeError, "host array"),
        (lambda: na.empty(4)[::2], ValueError, "not C-contiguous"),
        (lambda: na.empty(4)[::-1], ValueError, "not C-contiguous"),
        (lambda: na.empty((4, 4)).T, ValueError, "not C-contiguous"),
        (lambda: na.broadcast_to(na.empty(1), 4), ValueError, "not C-contiguous"),
        (lambda: na.empty(4, "float32")[1:], ValueError, "no multiple of 8"),
        (lambda: Theirs(strides=(8,)), ValueError, "not C-contiguous"),
        (lambda: Theirs(mask=Theirs()), ValueError, "masked"),
        (lambda: Theirs(stream=0), ValueError, "stream 0"),
    ],
)
def test_bad_arrays(driver, module, make, error, named):
    stream = na.cuda.Stream()
    with pytest.raises(error, match=f"argument 0 of echo .*{named}"):
        module.get_function("echo")(
            make(), 0, 0, bytes(16), 0, 0, 0, grid=1, block=1, stream=stream
        )
    assert not driver.launches
    assert stream.device._backend.current_stream(stream.device) == 1


def test_the_count_and_order_of_arguments(module):
    axpy, x = module.get_function("axpy"), na.empty(4)
    with pytest.raises(TypeError, match=r"axpy\(.param .u64 y, .*takes 4 argument\(s\), got 3"):
        axpy(x, x, 1, grid=1, block=1)
    with pytest.raises(TypeError, match=r"argument 3 .*expected an integer, got an array"):
        axpy(x, x, 1, x, grid=1, block=1)


def test_an_unknown_name_lists_those_that_exist(module):
    with pytest.raises(ValueError, match=r"'helper'. It has: _Z7mangledv, axpy, .*last_word$"):
        module.get_function("helper")
    with pytest.raises(ValueError, match='extern "C"'):
        module.get_function("mangled")


@pytest.mark.parametrize("spell", [str, bytes, lambda path: path])
def test_paths(driver, spell):
    module = na.cuda.module_from_file(spell(PTX_FILE))
    assert [*driver.modules.values()] == [(0, PTX.encode())]
    assert "kernels.ptx" in repr(module)


def test_a_module_is_loaded_where_it_runs_until_its_last_kernel_dies(driver):
    extents = na.cuda.module_from_source(PTX).get_function("extents")
    for name in ("cuda:1", "cuda:0", "cuda:1"):
        extents(na.empty(6, device=name), grid=1, block=1)
    extents(None, grid=1, block=1, stream=na.cuda.Stream(1))
    assert [launch[0] for launch in driver.launches] == [1, 0, 1, 1]
    assert len(driver.modules) == 2
    del extents
    assert not driver.modules


def test_two_gpus_in_one_launch(module):
    axpy, here, there = module.get_function("axpy"), na.empty(4), na.empty(4, device="cuda:1")
    for first in (here, Theirs()):
        with pytest.raises(ValueError, match=r"0 is on \w+:0 and argument 1 is on \w+:1"):
            axpy(first, there, 1, 4, grid=1, block=1)
    with pytest.raises(ValueError, match="the stream is on"):
        axpy(here, here, 1, 4, grid=1, block=1, stream=na.cuda.Stream(1))


def test_ptx_that_is_newer_than_the_driver_is_linked_first(driver, monkeypatch):
    expected, load = cubin_of(PTX), driver.load_module

    def load_only_cubins(index, image):
        if not image.startswith(b"\x7fELF"):
            raise CodeError("the driver's log", is_too_new=True)
        return load(index, image)

    monkeypatch.setattr(driver, "load_module", load_only_cubins)
    axpy = na.cuda.module_from_source(PTX).get_function("axpy")
    assert [*driver.modules.values()] == [(0, expected)]
    axpy(None, None, 2, 0, grid=1, block=1)
    assert driver.launches[0][-1][2] == struct.pack("f", 2)  # It keeps the types of the PTX.
    later = PTX.replace("7.0", "99.0")
    na.cuda.module_from_source(later)  # The linker knows all of its instructions.
    with pytest.raises(ValueError, match=r"(?s)newer than the driver.*13\.0.*driver's log"):
        na.cuda.module_from_source(later.replace("fma.rn", "novel.rn"))


@pytest.mark.parametrize("is_current", [False, True])
def test_every_array_is_ordered_as_if_written(driver, module, is_current):
    axpy, stream = module.get_function("axpy"), na.cuda.Stream()
    y, x = na.ones(64), na.ones(64)
    x + 1
    read = driver.last
    with stream if is_current else na.default_device(None):
        axpy(y, x[8:], 1, 8, grid=1, block=1, stream=None if is_current else stream)
    kernel = driver.last
    assert driver.launches[0][3] == stream.handle
    assert driver.follows(kernel, read)
    x + 1
    assert driver.follows(driver.last, kernel)


@pytest.mark.parametrize("named", [77, None])
def test_another_librarys_array_is_ordered_both_ways_and_kept(driver, module, monkeypatch, named):
    stream, theirs = na.cuda.Stream(), Theirs(stream=named)
    monkeypatch.setattr(stream.device._backend._deferred_release[0], "_has_waiter", True)
    alive = weakref.ref(theirs)
    driver.enqueue(named or 1)
    module.get_function("extents")(theirs, grid=1, block=1, stream=stream)
    driver.enqueue(named or 1)
    assert driver.follows(1, 0)
    assert driver.follows(2, 1)
    del theirs
    assert alive() is not None
    na.cuda.synchronize()
    assert alive() is None
