"""What NumPy's users write: its whole namespace, its rarer arguments, and dtypes that we lack."""

import copy
import importlib
import math
import pickle
import warnings

import numpy as np
import pytest

import numbarray as na

from ..hosting import allowing_fallback

ABOUT_NUMPY = {"core", "f2py", "get_include", "info", "show_config", "show_runtime", "test"}


@pytest.mark.parametrize("module", ["", ".fft", ".lib", ".linalg", ".random", ".testing"])
def test_every_name_resolves(module):
    ours, theirs = (importlib.import_module(name + module) for name in ("numbarray", "numpy"))
    missing = {name for name in theirs.__all__ if name[0] != "_" and not hasattr(ours, name)}
    assert missing <= ABOUT_NUMPY | {"get_bit_generator", "set_bit_generator"}


def test_submodules_can_be_imported():
    import numbarray.ma
    from numbarray.exceptions import AxisError
    from numbarray.polynomial.chebyshev import Chebyshev

    from numbarray.lib import recfunctions

    assert (numbarray.ma, Chebyshev) == (np.ma, np.polynomial.Chebyshev)
    assert (AxisError, recfunctions) == (np.exceptions.AxisError, np.lib.recfunctions)
    assert np.ma.__name__ == np.ma.__spec__.name == "numpy.ma"
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("numbarray.ma.absent")


def test_ufuncs_are_recognized():
    assert all(isinstance(x, na.ufunc) for x in (na.add, na.modf, na.isnat, np.sin))
    assert not isinstance(na.sum, na.ufunc)
    names = [name for name in np.__all__ if isinstance(vars(np).get(name), np.ufunc)]
    members = [name for name in dir(np.ufunc) if name[0] != "_"]
    assert [(x, y) for x in names for y in members if not hasattr(getattr(na, x), y)] == []


def test_compiled_functions_do_not_become_methods(device):
    class Layer:
        activation, make, parse = na.tanh, na.array, na.fromiter

    assert Layer().activation(Layer().make([0.0])).tolist() == [0]
    assert Layer().parse is na.fromiter
    assert pickle.loads(pickle.dumps(na.tanh)) is copy.deepcopy(na.tanh) is na.tanh
    apply = na.jit(lambda function, x: function(x), strict=True)
    for function in (na.negative, na.square, na.negative):
        assert apply(function, na.full(1, 3)) == function(3)


def test_a_draw_owns_its_memory(device):
    drawn = na.random.rand(3)
    assert drawn.base is None
    assert drawn.__array_wrap__(np.ones(2)).device == drawn.device


def test_bit_generators_are_seeds(device):
    def draws(generator):
        return generator.random(3).tolist()

    first, again = (na.random.Generator(na.random.PCG64(5)) for _ in range(2))
    assert draws(first) == draws(again) != draws(na.random.default_rng(na.random.PCG64(6)))
    assert draws(na.random.RandomState(na.random.MT19937(1)))
    state, expected = first.bit_generator.state, draws(first)
    first.bit_generator.state = state
    assert draws(na.random.Generator(first.bit_generator)) == expected != draws(first)
    with pytest.raises(TypeError, match="state"):
        first.bit_generator.state = np.random.PCG64(1).state


def test_error_settings_are_our_own():
    before, ours = np.geterr(), na.geterr()
    with na.errstate(divide="ignore"):
        assert na.seterr(all="raise") == {**ours, "divide": "ignore"}
        assert set(na.geterr().values()) == {"raise"}
        assert np.geterr() == before
    assert na.geterr() == ours
    with pytest.raises(ValueError, match="loudly"):
        na.seterr(over="loudly")


@pytest.mark.host_fallback
@pytest.mark.parametrize(
    "statement",
    [
        *("xp.array(['a', 'bc'])", "xp.array([None, 1])", "xp.zeros(2, object)", "xp.full(2, 'a')"),
        *("xp.zeros(2, [('a', 'f4')])", "xp.arange('2020-01', '2020-03', dtype='M8[M]')"),
        *("xp.ones(2).astype(str)", "xp.zeros_like(xp.ones(2), 'U1')", "xp.ones(2, xp.longdouble)"),
    ],
)
def test_a_dtype_that_we_lack_gives_numpys_array(device, statement):
    with pytest.warns(na.HostFallbackWarning) as caught:
        found = eval(statement, {"xp": na})
    expected = eval(statement, {"xp": np})
    assert (type(found), found.dtype) == (np.ndarray, expected.dtype)
    assert found.tolist() == expected.tolist()
    assert "has no dtype" in str(caught[-1].message)


@pytest.mark.host_fallback
def test_such_an_array_goes_on_through_numpy():
    with na.default_device("cpu"), warnings.catch_warnings(action="error"):
        names, counts = na.unique(np.array(["b", "a", "b"]), return_counts=True)
        assert (names.tolist(), type(counts), counts.tolist()) == (["a", "b"], na.NDArray, [1, 2])
        assert na.sort(np.array([(2,), (1,)], [("a", "i4")]), order="a").tolist() == [(1,), (2,)]
        assert (na.arange(2) + np.array([1, 2], object)).tolist() == [1, 3]
        assert (np.datetime64("2020") + na.arange(2)).tolist()[1].year == 2021
        x = na.array([1, None], float)
        x[0] = "2.5"
        assert x[0] == 2.5 and math.isnan(x[1])


@pytest.mark.parametrize(
    "array", [np.array(["a", "bc"]), np.zeros(2, "i4,M8[s]"), np.array([{}, 1]), np.zeros(2, "V2")]
)
def test_files_of_other_dtypes(device, tmp_path, array):
    na.save(tmp_path / "one", array, allow_pickle=True)
    na.savez(tmp_path / "all", a=array, b=na.ones(2), allow_pickle=True)
    with pytest.warns(na.HostFallbackWarning), na.load(tmp_path / "all.npz", None, True) as archive:
        found = na.load(tmp_path / "one.npy", allow_pickle=True, encoding="latin1"), archive["a"]
        assert isinstance(archive["b"], na.NDArray)
    assert [x.tolist() for x in found] == [array.tolist()] * 2
    if array.dtype.hasobject:
        with pytest.raises(ValueError, match="allow_pickle"):
            na.load(tmp_path / "one.npy")
        with pytest.raises(TypeError, match="allow_pickle"):
            na.save(tmp_path / "other", array)


ON_OUR_KERNELS = [
    *("xp.array(m, subok=True)", "xp.zeros_like(m, None, 'K', False)", "xp.ones(2, like=v)"),
    *("xp.ones(2, like=None)", "xp.broadcast_to(v, (2, 3), subok=False)", "xp.sum(a=m, axis=0)"),
    *("xp.add(m, 1, order='F').strides", "xp.add(m.T, 1, order='C').strides"),
    *("xp.matmul(m, m, axes=[(1, 0), (0, 1), (1, 0)])", "xp.matmul(m, v, axes=[(1, 0), 0, 0])"),
    *(
        "xp.matmul(m, m, dtype=int, casting='unsafe')",
        "xp.einsum('i,j', v, v, order='F').strides",
    ),
    *("xp.einsum('ij->i', m, dtype='f4', casting='same_kind')", "xp.vecdot(m, v, keepdims=True)"),
    *("xp.vecdot(m, v, dtype=complex)", "xp.cross(m, m.T, 0, 1, 0)", "xp.cross(a=m, b=v, axisc=0)"),
    *("xp.histogram_bin_edges(v, 4, weights=v)", "xp.histogram(m**2, 'stone')[0]"),
    *("xp.logspace(0, v, 4, base=v + 1, axis=1)", "xp.geomspace(v, 8, 4, axis=-1)"),
    *("xp.r_['1', m, m]", "xp.r_['0,2', v, v]", "xp.r_['1,2,0', v, 1:4]", "xp.c_['0', v, 5]"),
    *("xp.r_[0 : 1 : np.complex128(3j)]", "xp.convolve(v, v, 1)", "xp.sort(v, kind='merge')"),
    *("xp.delete(m.T, 0, 1).strides", "xp.ones_like(m.T, order='A', shape=(2, 3, 4)).strides"),
    *("xp.digitize([1.0, 2.0], [xp.nan] * 3)", "xp.digitize(v, [1, 1, 2, xp.nan], right=True)"),
    *("xp.digitize(v, [3, 3, 1.5])", "xp.digitize(v, [2, 2])", "v[xp.arange(2).flat]"),
    *("xp.interp([2.0], [-xp.inf, xp.inf], [1.0, 7.0])", "xp.interp(2, [-xp.inf, 3], [1.0, 7.0])"),
    "(t := xp.zeros((7, 2)), xp.fill_diagonal(t, [1, 2, 3], wrap=True))[0]",
    *("xp.vectorize(lambda a: a / 2, otypes=[int])(v)", "xp.vectorize(lambda a: a, 'f')(v)"),
]
THROUGH_NUMPY = [
    *("xp.quantile(v, 0.4, weights=v, method='inverted_cdf')", "xp.add(m, 1, signature='dd->d')"),
    *(
        "xp.add(v, 1, out=np.zeros(3))",
        "xp.pad(v, 1, lambda *_: None)",
        "xp.arange(0, 3 + 3j, 1 + 1j)",
    ),
    *("xp.piecewise(v[1], v[1] > 1, [4, 0])", "xp.vectorize(abs)(-v)", "xp.r_['r', v]"),
    *("xp.vectorize(lambda a: {1: 5}.get(a, 0))(v)", "xp.vectorize(sum, signature='(n)->()')(m)"),
    "xp.vectorize(lambda a, p: a * len(p), excluded={1})(v, 'abc')",
]


def assert_as_in_numpy(statement):
    found, expected = (
        eval(
            statement,
            {"xp": xp, "np": np, "v": xp.arange(1.0, 4), "m": xp.arange(9.0).reshape(3, 3)},
        )
        for xp in (na, np)
    )
    np.testing.assert_allclose(na.asnumpy(found), np.asarray(expected), 1e-12, strict=True)


@pytest.mark.parametrize("statement", ON_OUR_KERNELS)
def test_arguments_on_our_kernels(device, statement):
    assert_as_in_numpy(statement)


@pytest.mark.filterwarnings(
    "ignore::numbarray.HostFallbackWarning", "ignore::PendingDeprecationWarning"
)
@pytest.mark.parametrize("statement", THROUGH_NUMPY)
def test_arguments_that_numpy_serves(device, statement):
    with allowing_fallback() as names:
        assert_as_in_numpy(statement)
    assert names


def test_vectors_in_the_plane(device):
    assert na.cross([1, 2], [3, 4]) == -2
    assert na.cross([[1, 2]], [3, 4, 5]).tolist() == [[10, -5, -2]]


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        *[("na.sum(v, axes=0)", TypeError), ("na.add(v, v, ordr='C')", TypeError)],
        *[("na.delete(v, [True])", ValueError), ("na.insert(v, na.zeros(0), [])", IndexError)],
        *[("na.digitize(v, [1j])", TypeError), ("na.digitize(v, [1, 3, 2])", ValueError)],
        *[("na.pad(v, 0, 'maximum', stat_length=0)", ValueError), ("na.r_['x', v]", ValueError)],
        *[("na.matmul(v, v, dtype=int)", TypeError), ("na.geomspace(v - 1, 4)", ValueError)],
        ("v.view(type('Mine', (na.ndarray,), {}))", TypeError),
    ],
)
def test_bad_input(device, statement, kind):
    with pytest.raises(kind):
        eval(statement, {"na": na, "v": na.arange(1.0, 4)})


def test_a_producer_on_an_unknown_device_is_asked_for_a_host_copy(device):
    class Metal:
        def __dlpack_device__(self):
            return 8, 0

        def __dlpack__(self, *, dl_device, **options):
            assert dl_device == (1, 0)
            return np.arange(3.0).__dlpack__(**options)

    assert na.from_dlpack(Metal(), device=device).tolist() == [0, 1, 2]
    for options in ({}, {"device": "cpu", "copy": False}):
        with pytest.raises(BufferError, match="device type 8"):
            na.from_dlpack(Metal(), **options)
