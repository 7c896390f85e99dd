"""DLPack in both directions, with NumPy, PyTorch, CuPy and ourselves."""

import weakref

import numpy as np
import pytest

import numbarray as na

from ..helpers import DTYPES, LAYOUTS, arrays, assert_matches, run_python, stored


class Producer:
    """Offers a capsule that has already been made, as a library from before DLPack 1.0 would."""

    def __init__(self, array, **options):
        self.capsule, self.code = array.__dlpack__(**options), array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.capsule

    def __dlpack_device__(self):
        return self.code


@pytest.fixture
def torch(device):
    module = pytest.importorskip("torch")
    if device != "cpu" and not module.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return module


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("version", [None, (0, 8), (1, 0), (1, 9), (2, 0)])
def test_round_trip(device, dtype, version):
    a, x = arrays((3, 4), dtype, "F")
    producer = Producer(a, max_version=version)
    assert ("versioned" in repr(producer.capsule)) == (version is not None and version >= (1, 0))
    b = na.from_dlpack(producer)
    assert (b.device, b.strides) == (a.device, a.strides)
    assert na.shares_memory(a, b)
    assert_matches(b, x)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 4, 5), (), (1,), (2, 0)])
def test_layouts_to_and_from_numpy(device, shape, layout):
    a, x = arrays(shape, layout=layout)
    np.testing.assert_array_equal(np.from_dlpack(a, device="cpu"), x, strict=True)
    assert_matches(na.from_dlpack(a), x)
    base, view = stored(shape, layout=layout)
    assert_matches(na.from_dlpack(view(base), device=device), x)


def test_numpy_shares_both_ways():
    a, x = na.zeros(3, device="cpu"), np.zeros(3)
    np.from_dlpack(a)[0] = 1
    na.from_dlpack(x)[1] = 2
    assert (a.tolist(), x.tolist()) == ([1, 0, 0], [0, 2, 0])


def test_the_device_code(device):
    a = na.ones(1)
    assert a.__dlpack_device__() == (1 if device == "cpu" else 2, a.device.index)
    with pytest.raises(BufferError, match="10"):
        a.__dlpack__(dl_device=(10, 0))


def test_copy_true_shares_nothing(device):
    a = na.ones(3)
    assert not na.shares_memory(na.from_dlpack(a, copy=True), a)
    assert not na.shares_memory(na.from_dlpack(Producer(a, copy=True)), a)


def test_negative_strides_are_exported_as_a_compact_copy(device):
    a, x = arrays((3, 4), layout="negative")
    b = na.from_dlpack(a)
    assert b.is_compact()
    assert_matches(b, x)
    with pytest.raises(BufferError, match="negative"):
        a.__dlpack__(copy=False)


def test_the_read_only_flag(device):
    a = na.broadcast_to(na.ones(3), (2, 3))
    b = na.from_dlpack(a)
    assert na.shares_memory(a, b)
    assert not b.flags.writeable
    assert not na.shares_memory(na.from_dlpack(Producer(a)), a)
    with pytest.raises(BufferError, match="read-only"):
        a.__dlpack__(copy=False)


def test_the_read_only_flag_with_numpy():
    a = na.from_dlpack(np.frombuffer(bytes(16)))
    assert not a.flags.writeable
    assert not np.from_dlpack(a).flags.writeable


def test_a_capsule_is_consumed_once(device):
    producer = Producer(na.ones(3))
    na.from_dlpack(producer)
    with pytest.raises(BufferError, match="consumed"):
        na.from_dlpack(producer)


def test_an_object_without_dlpack_is_refused():
    with pytest.raises(AttributeError, match="list"):
        na.from_dlpack([1, 2])


def test_unaligned_memory_is_copied_unless_that_is_forbidden():
    source = np.zeros(25, np.uint8)[1:].view(np.float64)
    source[:] = 1, 2, 3
    assert_matches(na.from_dlpack(source), source)
    with pytest.raises(BufferError, match="aligned"):
        na.from_dlpack(source, copy=False)


@pytest.mark.parametrize("version", [None, (1, 0)])
@pytest.mark.parametrize("consumed", [False, True])
def test_an_export_holds_memory_exactly_as_long_as_it_lives(memory, version, consumed):
    start = memory.memory_allocated()
    holder = Producer(na.ones(1000), max_version=version)
    if consumed:
        holder = na.from_dlpack(holder)[5:]
    assert memory.memory_allocated() > start
    memory.synchronize()  # Borrowed memory goes back only when our work is done.
    del holder
    assert memory.memory_allocated() == start


@pytest.mark.parametrize("wrap", [Producer, lambda x: x])
def test_an_import_holds_its_producer_exactly_as_long_as_it_lives(memory, wrap):
    source = np.ones(5)
    alive = weakref.ref(source)
    view = na.from_dlpack(wrap(source))[1:]
    del source
    assert alive() is not None
    del view
    assert alive() is None


def test_a_capsule_may_die_while_an_exception_is_pending(memory):
    start = memory.memory_allocated()
    with pytest.raises(ZeroDivisionError):
        print(na.ones(3).__dlpack__(), na.from_dlpack(na.ones(3)), 1 / 0)
    memory.synchronize()  # A GPU gives borrowed memory back only once its work is done.
    assert memory.memory_allocated() == start


def test_exports_and_imports_may_outlive_the_interpreter(device):
    run_python(
        f"""
        import numpy as np, numbarray as na
        a = na.empty(3, device="{device}")
        np.kept = a.__dlpack__(), na.from_dlpack(a), na.from_dlpack(np.ones(3))
        """
    )


def test_the_stream_argument(device):
    good, bad = ([None], [1, -1]) if device == "cpu" else ([None, -1, 1, 2], [0, -2])
    for stream in good:
        assert na.from_dlpack(Producer(na.ones(2), stream=stream)).tolist() == [1, 1]
    for stream in bad:
        with pytest.raises(ValueError, match=f"got {stream}"):
            na.ones(2).__dlpack__(stream=stream)


@pytest.mark.integration
def test_pytorch_shares_every_dtype_both_ways(device, torch):
    for dtype in DTYPES:
        a, x = arrays((3, 4), dtype, "F")
        tensor = torch.from_dlpack(a)
        assert (tensor.dtype, tensor.stride()) == (getattr(torch, dtype), (1, 3))
        assert tensor.tolist() == x.tolist()
        for b in (na.from_dlpack(tensor[1:]), na.asarray(tensor[1:])):
            assert na.shares_memory(a, b)
            assert_matches(b, x[1:])


@pytest.mark.integration
def test_pytorch_takes_any_layout(device, torch):
    for layout in LAYOUTS:
        for shape in [(3, 4), (), (0, 2)]:
            a, x = arrays(shape, layout=layout)
            assert torch.from_dlpack(a).tolist() == x.tolist()


@pytest.mark.integration
def test_a_negation_that_pytorch_has_only_noted_is_applied(device, torch):
    tensor = torch.tensor([1j, 2j], device=device).conj().imag
    assert tensor.is_neg()
    assert na.asarray(tensor).tolist() == na.from_dlpack(tensor).tolist() == [-1, -2]
    with pytest.raises(BufferError, match="resolve_neg"):
        na.from_dlpack(tensor, copy=False)


@pytest.mark.integration
@pytest.mark.gpu
def test_work_is_ordered_with_a_pytorch_stream(device, torch):
    a = na.zeros(2**25, "float32")
    with torch.cuda.stream(torch.cuda.Stream(device)):
        torch.from_dlpack(a).add_(0).min().item()  # Loading a kernel would wait for everything.
        for _ in range(100):
            a += 1
        tensor = torch.from_dlpack(a)
        lowest = tensor.min()
        for _ in range(100):
            tensor.add_(1)
        b = na.from_dlpack(tensor)
        assert float(b.min()) == 200
        assert lowest.item() == 100


@pytest.mark.gpu
def test_cupy_shares_both_ways(device):
    cupy = pytest.importorskip("cupy")
    a, x = arrays((3, 4), layout="strided")
    theirs = cupy.from_dlpack(a)
    np.testing.assert_array_equal(theirs.get(), x, strict=True)
    assert na.shares_memory(na.from_dlpack(theirs), a)
    backwards = na.asarray(theirs[::-1])
    assert backwards.strides == a[::-1].strides
    assert_matches(backwards, x[::-1])


@pytest.mark.gpu
def test_leaving_the_gpu_needs_a_copy(device):
    with pytest.raises(BufferError, match="cpu"):
        na.ones(3).__dlpack__(dl_device=(1, 0), copy=False)
