"""Basic indexing, and the functions that give another view of the same memory."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import LAYOUTS, arrays, assert_matches, significant_strides


def assert_same_view(view, expected, base, expected_base):
    assert_matches(view, expected)
    assert significant_strides(view) == significant_strides(expected)
    assert na.shares_memory(view, base) == np.shares_memory(expected, expected_base)
    assert view.flags.c_contiguous == expected.flags.c_contiguous
    assert view.flags.f_contiguous == expected.flags.f_contiguous
    assert view.flags.writeable == expected.flags.writeable


@pytest.mark.parametrize(
    "key",
    [
        *(1, -1, (), ..., None, np.s_[1:], np.s_[::-1], np.s_[..., 2], np.s_[1, :, -2]),
        *(np.s_[:, None, ::2], np.s_[-2::-2, 1:4, ::-3], np.s_[1, 2, 3, ...], np.s_[2:2]),
        *(np.s_[-100:100], np.s_[100:], np.s_[-100::-1], np.s_[:: 2**70], np.s_[None, ..., None]),
        *(np.int8(2), np.s_[np.uint64(1) : np.int16(3)]),
    ],
    ids=repr,
)
def test_basic_indexing(device, key):
    for layout in ("C", "negative", "broadcast"):
        a, x = arrays((4, 5, 6), layout=layout)
        assert_same_view(a[key], x[key], a, x)


def test_a_single_element_is_a_copy(device):
    a = na.asarray([1, 2])
    a[0], a[1] = a[1], a[0]
    assert a.tolist() == [2, 1]
    assert_matches(a[0], np.int64(2))
    assert not na.shares_memory(a[0], a)


def test_a_0d_integer_array_is_an_index(device):
    a, x = arrays((4, 5))
    two = na.asarray(2)
    assert_matches(a[two, two:], x[2, 2:])
    assert "abc"[two] == "c"


def test_writes_go_through_views(device):
    a, x = arrays((4, 6))
    for array in (a, x):
        array.T[1:, ::-1][::2][0] = 9
        array.reshape(2, 12)[1, 5] = 8
        array[0, 0] += 1
    assert_matches(a, x)


def test_iteration(device):
    a, x = arrays((3, 4), layout="F")
    assert len(a) == 3
    for ours, theirs in zip(reversed(a), reversed(x), strict=True):
        assert_matches(ours, theirs)
    assert [float(item) for item in a[0]] == x[0].tolist()


FUNCTIONS = {
    "T": lambda xp, a: a.T,
    "mT": lambda xp, a: a.mT,
    "transpose": lambda xp, a: a.transpose(1, -1, 0, 2),
    "transpose of None": lambda xp, a: a.transpose(None),
    "permute_dims": lambda xp, a: xp.permute_dims(a, (3, 0, 2, 1)),
    "matrix_transpose": lambda xp, a: xp.matrix_transpose(a),
    "moveaxis": lambda xp, a: xp.moveaxis(a, (0, -1), (2, 0)),
    "flip": lambda xp, a: xp.flip(a),
    "flip of some axes": lambda xp, a: xp.flip(a, (0, -1)),
    "squeeze": lambda xp, a: xp.squeeze(a),
    "squeeze of one axis": lambda xp, a: a.squeeze(-3),
    "expand_dims": lambda xp, a: xp.expand_dims(a, (0, -1)),
    "broadcast_to": lambda xp, a: xp.broadcast_to(a, (2, 3, 5, 4, 6)),
    "flatten": lambda xp, a: a.reshape(-1),
    "split an axis": lambda xp, a: a.reshape(3, 2, 2, 6),
    "merge axes": lambda xp, a: xp.reshape(a, (12, np.int8(6))),
    "reshape in F order": lambda xp, a: a.reshape((6, -1), order="F"),
    "reshape in A order": lambda xp, a: a.reshape((6, -1), order="A"),
    "reshape with a copy": lambda xp, a: a.reshape(a.shape, copy=True),
    "real": lambda xp, a: xp.real(a),
    "imag": lambda xp, a: a.imag,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(device, name):
    for layout in LAYOUTS:
        a, x = arrays((3, 1, 4, 6), "complex64", layout)
        assert_same_view(FUNCTIONS[name](na, a), FUNCTIONS[name](np, x), a, x)


@pytest.mark.parametrize(("old", "new"), [((), (1, 1)), ((1,), ()), ((0, 3), (3, -1, 2))])
def test_reshaping_0d_and_empty_arrays(device, old, new):
    a, x = arrays(old)
    assert_matches(a.reshape(new), x.reshape(new))


def test_parts_can_be_assigned(device):
    a, x = arrays(5, "complex128")
    a.real, a.imag = x.real, x.imag = 1, [1, 2, 3, 4, 5]
    assert_matches(a, x)
    assert not a.real.imag.flags.writeable


def test_broadcast_arrays(device):
    (a, x), (b, y) = arrays((3, 1)), arrays(4)
    assert na.broadcast_shapes((3, 1), 4, ()) == (3, 4)
    for ours, theirs in zip(na.broadcast_arrays(a, b), np.broadcast_arrays(x, y), strict=True):
        assert_matches(ours, theirs)


def test_shares_memory_is_exact(device):
    a = na.zeros(10)
    assert na.shares_memory(a[:5], a[4:])
    assert not na.shares_memory(a[:5], a[5:])
    assert not na.shares_memory(a[::2], a[1::2])
    assert not na.shares_memory(a, a[:0])


def test_attributes(device):
    a, x = arrays((3, 4), "int16", "F")
    for name in ("shape", "strides", "ndim", "size", "itemsize", "nbytes", "dtype"):
        assert getattr(a, name) == getattr(x, name)
    for key in ("C", "F", "C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE", "ALIGNED"):
        assert a.flags[key] == x.flags[key]
    assert type(a) is na.ndarray is na.NDArray


def test_the_writeable_flag(device):
    a = na.zeros(3)
    a += 1
    a.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        a += 1
    with pytest.raises(ValueError, match="read-only"):
        a[1:][0] = 1
    a.flags.writeable = True
    a += 1
    assert a.tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match="broadcast"):
        na.broadcast_to(a, (2, 3)).flags.writeable = True


@pytest.mark.parametrize("order", [None, "c", "f"])
@pytest.mark.parametrize(
    "text",
    [
        *("xp.zeros((2, 3), order=o)", "xp.ones_like(x, order=o)", "xp.array(x, order=o)"),
        *("x.copy(o)", "xp.copy(x, o)", "x.astype('f8', o)", "x.astype('f4', o, copy=False)"),
        *("x.ravel(o)", "x.flatten(o)", "x.reshape(4, 3, order=o)"),
        "xp.unravel_index(xp.asarray([1]), (2, 3), o)[0]",
    ],
)
def test_an_order_may_be_none_or_in_lower_case(device, text, order):
    ours, theirs = (
        eval(text, {"xp": xp, "x": x, "o": order})
        for xp, x in zip((na, np), arrays((3, 4), layout="F"), strict=True)
    )
    assert_matches(ours, theirs)
    assert significant_strides(ours) == significant_strides(theirs)


@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_numpys_other_names_of_flags(device, layout):
    a, x = arrays((3, 4), layout=layout)
    for name in ("contiguous", "fortran", "forc", "fnc"):
        assert getattr(a.flags, name) == a.flags[name.upper()] == getattr(x.flags, name)
    with pytest.raises(KeyError):
        a.flags[1]
