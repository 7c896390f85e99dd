"""NumPy's arrays beside a default device that is not the CPU, and finding implicit downloads."""

import threading
import warnings

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import run_python


@pytest.fixture
def far(device):
    """The default device, which is not the CPU."""
    with na.default_device(numpy_backend.register() if device == "cpu" else device) as chosen:
        yield chosen


@pytest.mark.parametrize(
    "statement",
    [
        *("x + a", "a * x", "a @ x", "xp.where(a > 1, x, a)", "xp.concatenate([a, x])"),
        *("xp.exp(a) * x", "np.maximum(a, x)", "xp.dot(x, a)", "x.__iadd__(a)"),
    ],
)
def test_a_numpy_operand_joins_the_default_device(far, statement):
    a = np.arange(3.0)
    found = eval(statement, {"xp": na, "np": np, "a": a, "x": na.ones(3)})
    assert found.device == far
    expected = eval(statement, {"xp": np, "np": np, "a": a, "x": np.ones(3)})
    np.testing.assert_allclose(na.asnumpy(found), expected)


def test_it_joins_no_other_device(far):
    x, here = na.ones(3), na.ones(3, device="cpu")
    assert (here + np.ones(3)).device == "cpu"
    with pytest.raises(ValueError, match="two devices"):
        x + here
    with na.default_device("cpu"), pytest.raises(ValueError, match="two devices"):
        x + np.ones(3)


@pytest.mark.host_fallback
def test_a_numpy_array_is_written_on_the_host(far):
    a = np.ones(3)
    with pytest.warns(na.HostFallbackWarning):
        a += na.arange(3.0)
    assert type(a) is np.ndarray
    assert a.tolist() == [1, 2, 3]


def test_a_compiled_function_takes_a_numpy_operand(far):
    a = np.arange(3.0)
    shifted = na.jit(lambda x: x * 2 + a)
    for _ in range(3):
        a += 1
        assert shifted(na.ones(3)).tolist() == (a + 2).tolist()


@pytest.mark.parametrize("convert", [np.asarray, np.array, lambda x: x.to_numpy()])
def test_an_implicit_download_names_its_line(far, convert):
    x = na.ones(3)
    with warnings.catch_warnings(action="error"):
        convert(x)
    with na.implicit_downloads("warn"), pytest.warns(na.HostFallbackWarning) as caught:
        assert convert(x).tolist() == [1, 1, 1]
    assert caught[0].filename == __file__
    with na.implicit_downloads("raise"), pytest.raises(RuntimeError, match=rf"{__file__}:\d+"):
        convert(x)


@pytest.mark.host_fallback
def test_only_what_was_asked_for_is_allowed(far):
    x = na.ones(3)
    with na.implicit_downloads("raise"):
        assert na.asnumpy(x).sum() == x.get().sum() == float(x.sum()) == sum(x.tolist())
        assert np.asarray(x.to_device("cpu")).size == 3
        assert repr(x)
        with pytest.raises(RuntimeError, match="apply_along_axis runs on the host"):
            na.apply_along_axis(sum, 0, x)
        elsewhere = []
        thread = threading.Thread(target=lambda: elsewhere.append(np.asarray(x)))
        thread.start()
        thread.join()
        assert elsewhere


def test_the_setting_of_the_process(far, monkeypatch):
    na.set_implicit_downloads("raise")
    try:
        with pytest.raises(RuntimeError, match="Implicit downloads"):
            np.asarray(na.ones(3))
    finally:
        na.set_implicit_downloads("allow")
    with pytest.raises(ValueError, match="'allow', 'warn' or 'raise'"):
        na.set_implicit_downloads("error")
    monkeypatch.setenv("NUMBARRAY_IMPLICIT_DOWNLOADS", "warn")
    run_python("from numbarray._ops import downloads\nassert downloads._mode() == 'warn'")
