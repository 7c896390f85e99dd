"""The default device, moves between devices, and operands on two of them."""

import threading

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import LAYOUTS, arrays, assert_matches, run_python


@pytest.fixture
def other(device):
    """A second device: the CPU beside a GPU, and the test suite's own backend beside the CPU."""
    return numpy_backend.register() if device == "cpu" else "cpu"


def test_creation_uses_the_default_device_unless_told(device, other):
    makers = [
        lambda **where: na.asarray(np.ones(2), **where),
        lambda **where: na.full(2, 1, **where),
        lambda **where: na.arange(2, **where),
        lambda **where: na.arange(5, **where),
        lambda **where: na.linspace(0, 1, **where),
        lambda **where: na.eye(2, **where),
        lambda **where: na.zeros_like(na.ones(2), **where),
        lambda **where: na.astype(na.ones(2), "int8", **where),
    ]
    for make in makers:
        assert make().device == device
        assert make(device=other).device == other


def test_an_array_stays_where_it_is(device, other):
    a = na.ones(3, device=other)
    for result in (na.asarray(a), na.array(a), na.ones_like(a), a + [1, 2, 3], a.sum(), -a[0]):  # noqa: RUF005
        assert result.device == other


def test_default_device_nests_and_belongs_to_its_thread(device, other):
    seen = []
    with pytest.raises(KeyError), na.default_device(other):
        assert na.empty(1).device == other
        raise KeyError
    assert na.empty(1).device == device
    with na.default_device(numpy_backend.register() + ":1"):
        thread = threading.Thread(target=lambda: seen.append(na.empty(1).device))
        thread.start()
        thread.join()
    assert seen != ["interpreted:1"]


def test_the_environment_and_set_default_device():
    code = """
        import numbarray as na
        from tests import numpy_backend
        numpy_backend.register()
        print(na.empty(1).device)
        na.set_default_device("interpreted")
        print(na.empty(1).device)
        """
    assert run_python(code).split() == ["cpu", "interpreted:0"]
    assert run_python(code, NUMBARRAY_DEVICE="interpreted:1").split()[0] == "interpreted:1"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_moves(device, other, layout):
    for shape in [(3, 4, 5), (), (0, 2)]:
        a, x = arrays(shape, "bfloat16", layout)
        assert a.to_device(device) is a
        moved = a.to_device(other)
        assert moved.device == other
        assert not na.shares_memory(moved, a)
        assert_matches(moved, x)
        assert_matches(moved.to_device(a.device), x)


def test_a_move_between_two_devices_that_are_not_the_cpu(device):
    a, x = arrays((3, 4), layout="F")
    name = numpy_backend.register()
    assert_matches(a.to_device(name).to_device(f"{name}:1"), x)


@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: a + b,
        lambda a, b: a.__iadd__(b),
        lambda a, b: a @ b,
        lambda a, b: na.where(a, 1, b),
        lambda a, b: na.exp(b, out=a),
        lambda a, b: b.sum(0, out=a[0]),
        lambda a, b: b.var(0, out=a[0]),
        lambda a, b: b.round(1, out=a),
        lambda a, b: na.matmul(b, b, out=a),
    ],
)
def test_two_devices_in_one_call(device, other, call):
    a, b = na.zeros((2, 2)), na.ones((2, 2), device=other)
    with pytest.raises(ValueError, match="to_device") as caught:
        call(a, b)
    assert device in str(caught.value)
    assert other in str(caught.value)
    assert_matches(a, np.zeros((2, 2)))


def test_what_the_host_may_give_to_another_device(device, other):
    a = na.zeros(3, device=other if device == "cpu" else device)
    with na.default_device("cpu"), pytest.raises(ValueError, match=r"cpu.*to_device"):
        a + np.ones(3)
    with pytest.raises(ValueError, match="to_device"):
        na.zeros(3, device="cpu")[...] = a
    a[...] = np.arange(3)
    a[:1] = na.ones(1, device="cpu")
    assert_matches(a * np.array(2.0) + na.ones((), device="cpu"), [3.0, 3.0, 5.0])


def test_a_device_equals_its_names(device):
    assert na.Device(device) is na.empty(0).device
    found = na.empty(1).device
    assert found == str(found)
    assert found == f"{found.type}:{found.index}"
    assert found != "elsewhere"
    assert na.empty(1, device=found).device is found


@pytest.mark.parametrize(
    ("name", "error"),
    [("tpu", ValueError), ("cpu:1", ValueError), ("cpu:x", ValueError), (1.5, TypeError)],
)
def test_bad_devices(name, error):
    with pytest.raises(error, match=str(name)):
        na.ones(1, device=name)


def test_a_missing_gpu_says_why():
    printed = run_python(
        """
        import numbarray as na
        print(na.cuda.is_available(), na.cuda.device_count(), na.backends.available())
        try:
            na.ones(1, device="cuda")
        except RuntimeError as error:
            print(error)
        """,
        CUDA_VISIBLE_DEVICES="",
    )
    assert printed.startswith("False 0 ['cpu']\nCUDA is not available: ")
    assert "driver" in printed


def test_cpu_and_cuda_have_the_same_controls():
    assert {name for name in dir(na.cpu) if not name.startswith("_")} <= set(dir(na.cuda))
    assert na.cpu.is_available()
    assert na.cpu.device_count() == 1
