"""Our arrays inside xarray's."""

import numpy as np
import pytest

import numbarray as na

from ..guests import assert_agrees, home, no_downloads  # noqa: F401
from ..helpers import assert_matches, random_values

pytestmark = pytest.mark.integration

# ruff: noqa: F811 (the fixture `home` is imported)

xr = pytest.importorskip("xarray")


def names(convert):
    """`a` is whole, `gappy` has NaNs, and `plain` is an array without labels."""
    values, gappy = random_values((6, 4), "float64"), random_values((6, 4), "float64", seed=1)
    gappy[1, 2] = gappy[4, :2] = gappy[:, 3] = np.nan
    labels = {"time": np.arange(6), "site": [10, 20, 30, 40], "kind": ("time", list("abacba"))}
    a, gappy = (xr.DataArray(convert(x), labels, ("time", "site")) for x in (values, gappy))
    return {"np": np, "xr": xr, "a": a, "gappy": gappy, "plain": convert(values[0])}


@pytest.mark.parametrize(
    "statement",
    [
        *("2 * a - gappy / 3", "a - a.mean('time')", "a.T + a[1:4]", "-a > gappy", "a * plain"),
        *("np.exp(a)", "np.maximum(a, gappy)", "np.add(plain, a)", "plain - a", "np.sum(a)"),
        *("gappy.mean()", "gappy.mean('time')", "gappy.std('site')", "gappy.max('site')"),
        *("gappy.count('time')", "gappy.fillna(0)", "a.where(a > 0)"),
        *("xr.dot(a, a, dim='time')", "a.dot(a.rename(site='other'))", "a @ a"),
        *("xr.concat([a, gappy], 'time')", "xr.concat([a, gappy], 'run')"),
        *("gappy.groupby('kind').mean()", "a.groupby('kind') - a.groupby('kind').sum()"),
        *("a.sel(site=[30, 10])", "a.rolling(time=2).mean()", "a.to_dataset(name='v').sum().v"),
    ],
)
def test_results_are_those_on_numpy_and_stay_ours(home, statement):
    expected = eval(statement, names(np.asarray))
    with no_downloads(home):
        actual = eval(statement, names(lambda x: na.asarray(x, device=home)))
    assert actual.dims == expected.dims
    assert actual.coords.identical(expected.coords)
    assert_agrees(actual.data, expected.data, home)


@pytest.mark.host_fallback
def test_pandas_cannot_hold_our_arrays_so_it_gets_numpys():
    series = pytest.importorskip("pandas").Series([1.0, 2.0])
    x = na.asarray([10.0, 20.0], device="cpu")
    assert (x + series).equals(series * 11)
    assert np.add(x, series).equals(series * 11)
    assert_matches(x @ series, 50.0)
