"""The special functions as ufuncs: their dtypes and options, and the ways to reach them."""

import pickle

import numpy as np
import pytest
import scipy.special
from scipy.special import _ufuncs as scipys_ufuncs

import numbarray as na
from numbarray._scalar.table import OPERATIONS, SPECIAL
from numbarray.scipy import special

from .. import numpy_backend
from ..helpers import DTYPES, arrays, assert_matches, both, counted, run_python
from ..hosting import allowing_fallback
from .test_special_values import NAMES

REAL_DTYPES = [np.dtype(name) for name in DTYPES if not name.startswith("complex")]


@pytest.mark.skipif(
    not scipy.__version__.startswith("1.17."), reason="other versions order their loops differently"
)
@pytest.mark.parametrize("name", NAMES)
def test_result_dtypes_are_scipys(name):
    theirs, operation = (
        getattr(scipys_ufuncs, name.replace("digamma", "psi")),
        OPERATIONS[SPECIAL + name],
    )
    others = [[]] if theirs.nin == 1 else [[x] for x in (*REAL_DTYPES, int, float)]
    for given in ([first, *rest] for first in [*REAL_DTYPES, int, float] for rest in others):
        examples = [x(1) if isinstance(x, type) else np.ones(1, x) for x in given]
        assert operation.rule(given, None)[-1] == theirs(*examples).dtype, given


@pytest.mark.parametrize(
    ("dtype", "layout"), [("int16", "C"), ("float16", "F"), ("float32", "strided")]
)
def test_dtypes_and_layouts(device, dtype, layout):
    ours, theirs = arrays((5, 33), dtype, layout)
    result = dtype if dtype == "float32" else "float64"
    assert_matches(special.erf(ours), scipy.special.erf(theirs.astype(result)), ulps=4)


def test_lists_numbers_and_empty_arrays(device):
    assert_matches(special.erf([0.5, 2]), scipy.special.erf([0.5, 2]), ulps=4)
    assert_matches(special.erf(0.5), scipy.special.erf(0.5), ulps=4)
    assert_matches(special.xlogy(na.ones((0, 1)), na.ones(3)), np.ones((0, 3)))


def test_options_and_methods(device):
    x, host = both(np.linspace(0.5, 3, 6))
    out = na.full(6, 7.0)
    assert special.erf(x, out=out, where=x > 2) is out
    assert_matches(out, np.where(host > 2, scipy.special.erf(host), 7), ulps=4)
    assert_matches(special.erf(x, dtype="float32"), scipy.special.erf(host), dtype="f4", ulps=4)
    assert_matches(special.xlogy.outer(x, x), scipys_ufuncs.xlogy.outer(host, host), ulps=4)
    assert_matches(special.xlogy.reduce(x[2:]), scipys_ufuncs.xlogy.reduce(host[2:]), ulps=12)
    special.erf.at(x, [0, 0])
    scipys_ufuncs.erf.at(host, [0, 0])
    assert_matches(x, host, ulps=8)
    assert_matches(special.erf(x[::-1], x), scipy.special.erf(host[::-1]), ulps=8)


def test_bad_input_raises_as_in_scipy(device):
    x = na.ones(3)
    for call in (
        lambda: special.gammaln(x.astype(complex)),
        lambda: special.erf(x, dtype="float16"),
        lambda: special.erf(x, out=na.ones(3, int)),
        lambda: special.xlogy(x),
    ):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(ValueError, match="broadcast"):
        special.xlogy(x, na.ones(4))


def likelihood(module, counts, rate):
    return (module.xlogy(counts, rate) - rate - module.gammaln(counts + 1)).sum()


@pytest.mark.parametrize("decorate", [na.fuse, na.jit(strict=True)], ids=["fuse", "jit"])
def test_they_fuse_and_replay(device, decorate):
    function = decorate(lambda counts, rate: likelihood(special, counts, rate))
    for seed in range(4):
        host = np.random.default_rng(seed).uniform(0, 9, (2, 100))
        found, launches = counted(function, *map(na.asarray, host))
        assert_matches(found, likelihood(scipy.special, *host), ulps=20)
        assert launches == 1


@pytest.mark.simulate
def test_they_can_be_called_in_vectorize(device):
    from numbarray.scipy.special import erfc

    @na.vectorize
    def piecewise(x, n):
        return erfc(x) if x < 1 else special.xlogy(n, x) + scipys_ufuncs.psi(n)

    x, n = np.linspace(0, 3, 7), np.arange(7)
    high = scipy.special.xlogy(n, x) + scipy.special.psi(n)
    assert_matches(piecewise(x, n), np.where(x < 1, scipy.special.erfc(x), high), ulps=8)


def test_scipys_ufuncs_reach_our_kernels(device):
    x = na.linspace(0.5, 3, 6)
    assert_matches(scipys_ufuncs.psi(x), na.asnumpy(special.digamma(x)))
    assert_matches(scipys_ufuncs.xlogy(x, x), na.asnumpy(special.xlogy(x, x)))


@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
def test_scipy_serves_what_has_no_kernel(device):
    z = np.array([1 + 2j, 0.5j])
    with allowing_fallback() as names:
        with pytest.warns(na.HostFallbackWarning, match="complex"):
            assert_matches(special.erf(na.asarray(z)), scipy.special.erf(z))
        with pytest.warns(na.HostFallbackWarning, match="complex"):
            assert_matches(special.softmax(na.asarray(z)), scipy.special.softmax(z))
        assert_matches(scipys_ufuncs.erfcx(na.ones(2)), scipy.special.erfcx(np.ones(2)))
        outside = na.ones(2, device=numpy_backend.register())
        for function in special.erf, scipys_ufuncs.erf:
            assert_matches(function(outside), scipy.special.erf(np.ones(2)))
    assert names == [
        "scipy.special.erf",
        "scipy.special.softmax",
        "erfcx",
        "scipy.special.erf",
        "erf",
    ]


def test_names_and_pickles():
    assert special.psi is special.digamma
    for name in special.__all__:
        function = getattr(special, name)
        assert function.__doc__
        assert pickle.loads(pickle.dumps(function)) is function
    assert pickle.loads(pickle.dumps(special.xlogy.outer)) is special.xlogy.outer


def test_nothing_is_imported_before_it_is_needed():
    code = """
        import sys
        import numbarray as na

        print([name for name in sys.modules if "_scalar.special" in name or "scipy" in name])
        sys.modules["scipy"] = None
        print(na.scipy.special.erf(na.zeros(2)).tolist())
    """
    assert run_python(code).splitlines() == ["[]", "[0.0, 0.0]"]


def test_the_fast_path_serves_a_module_that_is_imported_after_it():
    code = """
        import numbarray as na
        from numbarray._fast import entry_points

        entry_points.load()
        from numbarray._ops import ufuncs
        from numbarray.scipy import special

        x, out, calls, call = na.ones(2), na.ones(2), [], ufuncs.call
        ufuncs.call = lambda *arguments: calls.append(0) or call(*arguments)
        for _ in range(100):
            special.erf(x, out)
        print(len(calls))
    """
    assert int(run_python(code, NUMBARRAY_FAST_PATH="eager")) < 10
