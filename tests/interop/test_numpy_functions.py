"""NumPy's functions take and give our arrays, whether or not there is one of ours behind them."""

import collections
import inspect
import pickle
import warnings

import numpy as np
import pytest

import numbarray as na

from .. import numpy_backend
from ..helpers import assert_matches, both
from ..hosting import on_device, place, through_host  # noqa: F401

# ruff: noqa: F811 (the fixture `place` is imported)

VALUES = np.arange(12.0).reshape(3, 4)


def assert_same(actual, expected, device):
    if isinstance(expected, (tuple, list)):
        assert type(actual) is type(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, device)
    else:
        assert_matches(actual, expected)
        assert actual.device == device


@pytest.mark.parametrize(
    "call",
    [
        *("sum(x, 0)", "sum(a=x, axis=1, keepdims=np._NoValue)", "amax(x)", "transpose(x)"),
        *("concatenate([x, x], axis=1)", "zeros_like(x, None, 'K', True, (2,))", "split(x, 3)"),
        *("moveaxis(x, source=0, destination=1)", "linalg.norm(x, 1)", "fft.fftshift(x)"),
        "lib.stride_tricks.sliding_window_view(x, 2, 1)",
    ],
)
def test_ours_serves_numpys_name(place, call):
    with on_device():
        actual = eval(f"np.{call}", {"np": np, "x": na.array(VALUES)})
    assert_same(actual, eval(f"np.{call}", {"np": np, "x": VALUES}), place)


def test_a_name_that_is_added_later_is_found(device, monkeypatch):
    monkeypatch.setitem(vars(na), "unwrap", lambda x, /, period=None: ("ours", period))
    assert np.unwrap(p=na.ones(3), axis=-1, period=4) == ("ours", 4)


@pytest.mark.parametrize("xp", [np, na], ids=["numpy", "numbarray"])
@pytest.mark.parametrize(
    "call",
    [
        *("apply_along_axis(np.cumsum, 1, x[::-1])", "apply_over_axes(np.sum, a=x, axes=0)"),
        *("piecewise(x[0, ::2], [x[1, ::2] > 0], [np.abs, 7])", "piecewise(x[0, 0], True, [2])"),
    ],
)
def test_what_we_lack_comes_from_numpy(place, xp, call):
    assert call.partition("(")[0] not in vars(na), "choose another function for this test"
    with through_host(place):
        actual = eval(f"xp.{call}", {"xp": xp, "np": np, "x": na.array(VALUES)})
    assert_same(actual, eval(f"np.{call}", {"np": np, "x": VALUES}), place)


def test_an_argument_that_ours_lacks_falls_back(place, monkeypatch):
    x, out = na.array(VALUES), np.empty(4)
    monkeypatch.setitem(vars(na), "mean", lambda x, /: pytest.fail("it has no axis"))
    with through_host(place):
        assert_same(np.mean(x, axis=0), VALUES.mean(0), place)
        assert np.sum(x, 0, out=out) is out
        assert np.zeros_like(x, dtype="U1").dtype == "U1"
        assert_same(np.emath.sqrt(-x), np.emath.sqrt(-VALUES), place)
        with pytest.raises(TypeError, match="integer"):
            np.sum(x, axis=0.5)
    assert np.array_equal(out, VALUES.sum(0))


@pytest.mark.host_fallback
def test_the_warning_points_at_the_caller_and_can_stop_the_call():
    x = na.zeros((2, 2), device=numpy_backend.register())
    for unwrap in (np.unwrap, na.unwrap):
        with pytest.warns(na.HostFallbackWarning, match="numpy.unwrap .* interpreted:0") as caught:
            unwrap(x)
        assert [warning.filename for warning in caught] == [__file__]
    with on_device(), pytest.raises(na.HostFallbackWarning):
        np.place(x, [[True] * 2] * 2, [1])
    assert not x.any()


@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
@pytest.mark.parametrize("xp", [np, na], ids=["numpy", "numbarray"])
@pytest.mark.parametrize(
    "call",
    [
        *("copyto(x[:, ::2], -1, where=x[:, 1::2] > 4)", "copyto(x[1:], x[:-1])"),
        *("copyto(x, np.ones(4))", "fill_diagonal(x.T, -0.0)", "place(x, x > 6, [np.nan, 1])"),
        *("putmask(x, x < 3, 9)", "spacing(x, out=x)", "modf(x / 2, out=(x[::-1], x * 0))"),
        "spacing(x[0], x[1])",
    ],
)
@pytest.mark.host_fallback
def test_writes_reach_the_array(place, xp, call):
    x, host = both(VALUES)
    eval(f"xp.{call}", {"xp": xp, "np": np, "x": x})
    eval(f"np.{call}", {"np": np, "x": host})
    assert_matches(x, host)


@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
@pytest.mark.host_fallback
def test_out_comes_back_and_a_read_only_array_is_not_written(place):
    x = na.ones(3)
    assert na.spacing(x, out=x) is x
    frozen = na.broadcast_to(x, 3)
    with pytest.raises(ValueError, match="read-only"):
        np.place(frozen, [True] * 3, [5])
    assert_matches(x, np.spacing(np.ones(3)))


@pytest.mark.host_fallback
def test_host_data_gives_arrays_on_the_default_device(place):
    with through_host(place):
        assert_same(na.fromiter([5, 2], int), np.fromiter([5, 2], int), place)
        assert_same(na.spacing([1.0, 2.0]), np.spacing([1.0, 2.0]), place)
        assert_same(na.r_[1:3, na.ones(2)], np.r_[1:3, 1.0, 1.0], place)
        assert_same(na.mgrid[:2, :3], np.mgrid[:2, :3], place)
    with on_device():
        assert na.base_repr(5) == "101"
        assert na.fromiter([5, 2], int, device="cpu").device == "cpu"


@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
@pytest.mark.parametrize(
    "call",
    [
        *("asarray([1, 2]", "array(host", "asanyarray(ours", "ascontiguousarray(host.T"),
        *("zeros(3", "full((2,), 7", "arange(1, 5", "eye(2", "tri(2", "fromiter(range(3), float"),
    ],
)
@pytest.mark.host_fallback
def test_like_names_the_device(place, call):
    like, names = na.empty(0), {"np": np, "host": VALUES}
    with na.default_device("cpu"):
        actual = eval(f"np.{call}, like=like)", names | {"ours": na.array(VALUES), "like": like})
    assert_same(actual, eval(f"np.{call})", names | {"ours": VALUES}), place)


@pytest.mark.parametrize(
    "call", ["empty_like(x, pair)", "zeros_like(x, dtype=pair)", "full_like(x, 0, pair)"]
)
def test_no_array_of_records_is_like_ours(place, call):
    with on_device(), pytest.raises(TypeError, match="records"):
        eval(f"np.{call}", {"np": np, "x": na.ones(3), "pair": [("a", int), ("b", float)]})


def test_questions_about_shape_and_dtype_copy_nothing(place):
    x = na.broadcast_to(na.ones(1, na.complex64), (2**20, 2**20))
    with on_device():
        for xp in (np, na):
            assert (xp.shape(x), xp.ndim(x), xp.size(x, 0)) == (x.shape, 2, 2**20)
            assert xp.iscomplexobj(x)
            assert xp.common_type(x) == xp.result_type(x, 1.0) == na.complex64


@pytest.mark.host_fallback
def test_arrays_of_two_devices_are_refused():
    here, there = na.ones(3, device="cpu"), na.ones(3, device=numpy_backend.register())
    with pytest.raises(ValueError, match="two devices"):
        np.polyadd(here, there)


def test_another_library_gets_its_turn(device):
    class Other:
        def __array_function__(self, *details):
            return "other"

    assert np.concatenate([na.ones(2), Other()]) == "other"


@pytest.mark.host_fallback
def test_arrays_in_an_unusual_container_do_not_recurse(device):
    with warnings.catch_warnings(action="ignore", category=na.HostFallbackWarning):
        counts, _ = np.histogramdd(collections.deque([na.arange(4.0)]), 2)
    assert counts.tolist() == [2, 2]


def test_the_package_admits_only_to_what_works():
    absent = ["core", "test", "get_include", "_globals", "__wrapped__", "no_such_name"]
    assert [name for name in absent if hasattr(na, name)] == []
    assert na.exceptions.AxisError is np.exceptions.AxisError
    assert inspect.signature(na.piecewise) == inspect.signature(np.piecewise)
    assert pickle.loads(pickle.dumps(na.piecewise)) is na.piecewise
    names = {}
    exec("from numbarray import *", names)
    assert "piecewise" not in {*names, *dir(na)}
    with pytest.raises(AttributeError, match=r"use numpy\.get_include"):
        _ = na.get_include


@pytest.mark.host_fallback
@pytest.mark.parametrize("call", [np.sum, np.exp, np.add.reduce, lambda x: np.sum(a=x, axis=0)])
def test_a_bug_of_ours_is_not_hidden_by_numpys_answer(device, monkeypatch, call):
    def broken(*arguments):
        raise TypeError("a bug")

    x = na.ones((7, 13, 3))  # No other test has planned for this shape.
    monkeypatch.setattr("numbarray._planning.call.Call.__init__", broken)
    with pytest.raises(TypeError, match="a bug"):
        call(x)


def test_a_fallback_that_a_test_has_not_asked_for_fails_it(device):
    with pytest.raises(pytest.fail.Exception, match=r"numpy\.piecewise fell back to NumPy"):
        np.piecewise(na.ones(3), True, [1])


@pytest.mark.parametrize(
    "call",
    [
        *("roll(x, 2.0)", "repeat(x, 2.0)", "tril(x, 1.0)", "rot90(x, 1.0)", "isin(x, {1, 2})"),
        "sum(x, dtype='longdouble').astype(float)",
    ],
)
def test_arguments_that_only_numpy_takes_are_left_to_it(device, call):
    with through_host(device):
        actual = eval(f"np.{call}", {"np": np, "x": na.array(VALUES)})
    assert np.array_equal(np.asarray(actual), eval(f"np.{call}", {"np": np, "x": VALUES}))
