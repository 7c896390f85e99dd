"""The registry, and a third backend that the package knows nothing about."""

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import LAYOUTS, arrays, assert_matches, run_python, whole_values


@pytest.fixture
def third():
    with na.default_device(numpy_backend.register()) as device:
        yield device


def test_it_is_listed_and_loaded_once(third):
    assert {"cpu", "interpreted"} <= set(na.backends.available())
    assert isinstance(na.backends.get("interpreted"), numpy_backend.NumpyBackend)
    assert na.backends.get("interpreted") is na.backends.get("interpreted")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_family_computes_on_it(third, layout):
    def program(xp, x):
        y = xp.where(x > 0, x, 0.5 * x) @ x.mT + xp.arange(9, dtype="float32")
        y[0, ::2] = 1
        y += y.mT
        return y.sum(axis=(0, 2)), y.argmax(), y.var(axis=0), y.astype("int16").T, x @ x[0, 0]

    a, x = arrays((2, 9, 5), layout=layout, values=whole_values)
    for ours, theirs in zip(program(na, a), program(np, x), strict=True):
        assert ours.device is third
        assert_matches(ours, theirs, signs=False)


def test_its_arrays_print_their_ends(third):
    a, x = arrays((40, 50), "int64")
    assert str(a) == str(x)
    assert repr(a).endswith("device='interpreted:0')")
    shape = (10**6, 1, 10**6, 50)
    assert str(na.broadcast_to(a[0, ::-1], shape)) == str(np.broadcast_to(x[0, ::-1], shape))


def test_a_full_device_frees_its_cache_and_then_cycles(third):
    most = numpy_backend.NumpyBackend.capacity * 5 // 8
    na.empty(most, "uint8")
    cycle = [na.empty(most + 2**20, "uint8")]
    cycle.append(cycle)
    with pytest.raises(na.OutOfMemoryError, match=r"10\.00 MiB on interpreted:0"):
        na.empty(most, "uint8")
    del cycle
    assert na.empty(most, "uint8").size == most


def test_an_entry_point_adds_a_backend(tmp_path):
    metadata = tmp_path / "plugin-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[numbarray.backends]\n"
        "plugged = tests.numpy_backend:NumpyBackend\n"
        "broken = a_missing_module:Backend\n"
    )
    printed = run_python(
        f"""
        import sys
        sys.path.append({str(tmp_path)!r})
        import numbarray as na
        print(repr(na.arange(4, device="plugged:1").sum()))
        print([name for name in na.backends.available() if name != "cuda"])
        """
    )
    assert printed.splitlines() == ["array(6, device='plugged:1')", "['cpu', 'plugged']"]


def test_a_backend_that_cannot_load_says_why():
    def loader():
        raise RuntimeError("the accelerator is unplugged")

    na.backends.register("unplugged", loader)
    assert "unplugged" not in na.backends.available()
    with pytest.raises(RuntimeError, match="the accelerator is unplugged"):
        na.ones(1, device="unplugged")


@pytest.mark.parametrize(
    ("name", "loader", "error"),
    [("cpu", dict, ValueError), ("a:b", dict, ValueError), ("fine", None, TypeError)],
)
def test_bad_registrations(name, loader, error):
    with pytest.raises(error, match=name):
        na.backends.register(name, loader)
