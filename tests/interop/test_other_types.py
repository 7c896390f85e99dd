"""Operands of other libraries keep their units, masks and labels, as they do with NumPy."""

import operator

import numpy as np
import pytest

import numbarray as na

from ..guests import home  # noqa: F401

# ruff: noqa: F811 (the fixture `home` is imported)

pytestmark = [
    pytest.mark.integration,
    pytest.mark.host_fallback,
    pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning"),
    pytest.mark.filterwarnings("ignore::PendingDeprecationWarning"),
]
PLAIN = np.array([[1.0, 2.0], [3.0, 5.0]])
VALUES = np.array([[4.0, 9.0], [16.0, 25.0]])


class Tagged(np.ndarray):
    def __array_finalize__(self, source):
        self.tag = getattr(source, "tag", "kept")


MAKERS = {
    "pandas": lambda: pytest.importorskip("pandas").DataFrame(VALUES, ["a", "b"], ["c", "d"]),
    "xarray": lambda: pytest.importorskip("xarray").DataArray(VALUES, dims=("y", "x")),
    "astropy": lambda: VALUES * pytest.importorskip("astropy.units").m,
    "pint": lambda: pytest.importorskip("pint").get_application_registry().Quantity(VALUES, "m"),
    "masked": lambda: np.ma.array(VALUES, mask=[[0, 1], [0, 0]]),
    "matrix": lambda: np.matrix(VALUES),
    "subclass": lambda: VALUES.view(Tagged),
}


def outline(value):
    """All that must agree: the class, the labels, the unit, the mask and the values."""
    if isinstance(value, na.NDArray):
        value = na.asnumpy(value)
    if isinstance(value, np.generic):
        value = np.asarray(value)
    notes = [str(getattr(value, x, "")) for x in ("unit", "units", "dims", "columns", "_mask")]
    bare = getattr(value, "magnitude", value)
    return type(value), notes, np.asarray(bare).round(10).tolist()


@pytest.mark.parametrize(
    "statement",
    [
        *("x * other", "other * x", "x / other", "other / x", "xp.sqrt(other)", "xp.mean(other)"),
        *("xp.multiply(x, other)", "xp.divide(other, x)", "np.multiply(x, other)"),
        *("xp.sum(other, axis=0)", "xp.squeeze(other)", "xp.cumsum(other, axis=1)"),
        *("xp.concatenate([other, other])", "xp.round(other, 1)", "xp.max(other)"),
    ],
)
@pytest.mark.parametrize("kind", MAKERS)
def test_the_result_is_numpys(device, kind, statement):
    if kind in ("xarray", "pint") and device != "cpu" and " x" in f" {statement}".replace("xp", ""):
        pytest.skip("it holds our array, which is on another device than its own")
    other = MAKERS[kind]()
    expected = eval(statement, {"xp": np, "np": np, "x": PLAIN, "other": other})
    found = eval(statement, {"xp": na, "np": np, "x": na.array(PLAIN), "other": other})
    assert outline(found) == outline(expected)


def test_pandas_skips_what_is_missing(device):
    series = pytest.importorskip("pandas").Series([1, None, 3.0], ["a", "b", "c"])
    assert na.mean(series) == 2.0
    assert (na.ones(3) + series).index.tolist() == ["a", "b", "c"]
    assert (na.ones(3) < series).tolist() == [False, False, True]


def test_a_ufuncs_methods_and_the_matrix_product_hand_over(device):
    metres = pytest.importorskip("astropy.units").m
    assert na.add.reduce(VALUES * metres).unit == metres
    assert na.multiply.outer(na.ones(2), [1, 2] * metres).unit == metres
    assert (na.array(PLAIN) @ (VALUES * metres)).unit == metres
    assert na.block([[VALUES * metres, VALUES * metres]]).unit == metres
    assert type(na.r_[na.ones(2), np.ma.array([1.0])]) is np.ma.MaskedArray


def test_nothing_is_dropped_in_place(device):
    x, units = na.ones((2, 2)), pytest.importorskip("astropy.units")
    with pytest.raises(units.UnitTypeError):
        x *= VALUES * units.m
    for write in (operator.iadd, lambda x, masked: operator.setitem(x, ..., masked)):
        with pytest.raises(TypeError, match="mask"):
            write(x, MAKERS["masked"]())
    assert x.tolist() == [[1, 1], [1, 1]]
    x[...] = np.ma.array(VALUES, mask=False)
    assert x.tolist() == VALUES.tolist()


def test_conversions_convert(device):
    matrix = np.matrix(VALUES)
    assert type(na.asarray(matrix)) is type(na.array(matrix)) is na.NDArray
    assert na.asanyarray(matrix) is matrix
    assert type(na.array(matrix, subok=True)) is type(na.zeros_like(matrix)) is np.matrix


def test_what_only_we_offer_converts(device):
    series = pytest.importorskip("pandas").Series([1.0, 3.0])
    assert na.astype(series, "int8").tolist() == [1, 3]
    assert na.where(series > 1, series, 0, out=na.empty(2)).tolist() == [0, 3]


def test_dask_stays_lazy(device):
    lazy = pytest.importorskip("dask.array").ones(4, chunks=2)
    assert type(na.sqrt(lazy)) is type(na.sum(lazy)) is type(lazy)


def test_a_class_that_knows_only_numpys_arrays_gets_those(home):
    class Strict:
        def __array_ufunc__(self, ufunc, method, *inputs, **options):
            return "taken" if type(inputs[0]) is np.ndarray else NotImplemented

    assert na.add(na.ones(2, device=home), Strict()) == "taken"


def test_plain_arrays_are_still_operands():
    torch = pytest.importorskip("torch")
    assert type(na.add(na.ones(2, device="cpu"), torch.ones(2))) is na.NDArray
    assert torch.asarray(na.arange(3.0, device="cpu")).tolist() == [0, 1, 2]


def test_a_class_whose_array_is_ours(device):
    class Swapped:
        def __array__(self, dtype=None, copy=None):
            return na.arange(3)

    assert na.sum(Swapped()) == 3
    assert na.add(Swapped(), 1).tolist() == [1, 2, 3]
