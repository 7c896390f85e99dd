"""Version 3 of `__cuda_array_interface__`, in both directions."""

import weakref

import numpy as np
import pytest

import numbarray as na

from ..helpers import LAYOUTS, arrays, assert_matches


class Described:
    """Has the interface and nothing else, so that DLPack cannot be used instead."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **changes}


def test_a_cpu_array_has_none():
    assert not hasattr(na.empty(3, device="cpu"), "__cuda_array_interface__")


@pytest.mark.gpu
def test_the_description(device):
    a = na.ones((3, 4), "float32")
    interface = a.__cuda_array_interface__
    address, read_only = interface["data"]
    assert (interface["version"], interface["shape"], interface["typestr"]) == (3, (3, 4), "<f4")
    assert (interface["strides"], read_only) == (None, False)
    assert interface["stream"] not in (0, None)
    assert a[1:].T.__cuda_array_interface__["data"] == (address + 16, False)
    assert a.T.__cuda_array_interface__["strides"] == (4, 16)
    assert a[:0].__cuda_array_interface__["data"][0] == 0
    assert na.broadcast_to(a, (2, 3, 4)).__cuda_array_interface__["data"] == (address, True)


@pytest.mark.gpu
@pytest.mark.parametrize("layout", LAYOUTS)
def test_round_trip(device, layout):
    for shape in [(3, 4), (), (0, 2)]:
        a, x = arrays(shape, layout=layout)
        b = na.asarray(Described(a))
        assert (b.device, b.flags.writeable) == (a.device, a.flags.writeable)
        assert na.shares_memory(a, b) == bool(a.size)
        assert_matches(b, x)


@pytest.mark.gpu
def test_an_import_holds_its_producer_exactly_as_long_as_it_lives(memory):
    producer = Described(na.ones(5))
    alive = weakref.ref(producer)
    view = na.asarray(producer)[1:]
    del producer
    assert alive() is not None
    memory.synchronize()  # Borrowed memory goes back only when our work is done.
    del view
    assert alive() is None


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("changes", "error", "named"),
    [
        ({"stream": 0}, ValueError, "stream 0"),
        ({"mask": object()}, ValueError, "mask"),
        ({"typestr": ">f8"}, TypeError, ">f8"),
        ({"typestr": "<U2"}, TypeError, "U2"),
        ({"shape": (2,), "strides": (12,)}, BufferError, "aligned"),
    ],
)
def test_what_cannot_be_shared(device, changes, error, named):
    with pytest.raises(error, match=named):
        na.asarray(Described(na.ones(4), **changes))


@pytest.mark.gpu
def test_cupy_shares_both_ways(device):
    cupy = pytest.importorskip("cupy")
    a, x = arrays((3, 4), layout="negative")
    theirs = cupy.asarray(a)
    np.testing.assert_array_equal(theirs.get(), x, strict=True)
    na.asarray(Described(theirs))[...] = 5
    assert_matches(a, np.full_like(x, 5))


@pytest.mark.gpu
def test_an_import_waits_for_the_stream_of_its_producer(device):
    cupy = pytest.importorskip("cupy")
    na.zeros(2**25, "float32").min().item()  # Loading a kernel would wait for everything.
    with cupy.cuda.Stream(non_blocking=True):
        theirs = cupy.zeros(2**25, "float32")
        for _ in range(100):
            theirs += 1
        assert float(na.asarray(Described(theirs)).min()) == 100


@pytest.mark.integration
@pytest.mark.gpu
def test_pytorch_shares_both_ways(device):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    a = na.zeros(4, "float32")
    tensor = torch.as_tensor(Described(a), device=device)
    tensor += 2
    assert a.tolist() == [2] * 4
    assert na.shares_memory(na.asarray(Described(tensor)), a)


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore:.*Grid size")
def test_a_users_numba_kernel_takes_our_arrays_and_we_take_numbas(device):
    from numba import cuda

    @cuda.jit
    def double(values):
        values[cuda.threadIdx.x] *= 2

    a = na.arange(6.0)
    double[1, 3](a[::2])
    assert a.tolist() == [0, 1, 4, 3, 8, 5]
    theirs = cuda.to_device(np.ones(3))
    na.asarray(theirs)[1] = 9
    assert theirs.copy_to_host().tolist() == [1, 9, 1]
