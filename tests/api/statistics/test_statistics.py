"""NaN-aware reductions, quantiles, histograms, covariance, interpolation and differences."""

import numpy as np
import pytest

import numbarray as na
from numbarray._core import transfer

from ...helpers import assert_matches
from ...statements import assert_as_numpy, assert_refused, lines, refusals, run

EXACT = """
    xp.nansum(n, 1), xp.nanprod(n, 0), xp.nansum(n, where=m, initial=1), xp.nansum(i), xp.nanmean(i)
    xp.nanmax(n, 1), xp.nanmin(n), xp.nanmax(w[[0, 2]]), xp.nanmin(n, 0, out=u), xp.nanmax(i, 0)
    xp.nanmax(n, 1, initial=4, where=m), xp.nanmin(n, 1, keepdims=True), xp.nanmean(n, 1)
    xp.nanargmax(n, 0), xp.nanargmin(n), xp.nancumsum(n)
    xp.nancumprod(n, 1), xp.nanmean(n, where=m)
    xp.nanvar(n, 0), xp.nanstd(n, 0, ddof=1), xp.nanvar(n, 0, correction=2)
    xp.count_nonzero(n) + np.intp(0)  # NumPy 2.2 gives a Python int.
    xp.count_nonzero(m, 1, keepdims=True), xp.ptp(a, 0), xp.ptp(i)
    xp.median(v), xp.median(a), xp.median(t, (0, 2), keepdims=True), xp.median(i, 1), xp.median(s)
    xp.median(n, 1), xp.median(e, 0), xp.median(e, 1), xp.median(a, 0, out=u), xp.median(m)
    xp.nanmedian(n, 1), xp.nanmedian(n), xp.nanmedian(i, 0), xp.nanmedian(w), xp.median(h, 1)
    xp.quantile(v, 0.25), xp.quantile(t, [[0, 1], [0.5, 0.75]], 1), xp.quantile(n, [0.5], 1)
    xp.quantile(f, 0.5), xp.quantile(f, [0.5]), xp.quantile(i, 1), xp.percentile(i, 100)
    xp.percentile(t, [25, 50], (0, 2), keepdims=True), xp.quantile(a, s / 10, 0, out=u)
    xp.nanquantile(n, [0, 0.25, 1], 1), xp.nanpercentile(n, 50, 0), xp.nanquantile(e, 0.5, 0)
    xp.histogram(r), xp.histogram(i, 4), xp.histogram(w, 3, (-2, 2))
    xp.histogram(e), xp.histogram(s)
    xp.histogram(a, [-4, 0, 0, 3]), xp.histogram(a, 2, weights=i), xp.histogram(a, 2, weights=z)
    xp.histogram(f, 4), xp.histogram(a, 4, (-4, 4), density=True), xp.histogram(m, 2)
    [xp.histogram(r, rule) for rule in ("auto", "fd", "doane", "rice", "scott", "sqrt", "sturges")]
    xp.histogram_bin_edges(i, "auto"), xp.histogram_bin_edges(r, "sqrt", (0, 1))
    xp.histogram2d(r[0], r[1], 3), xp.histogram2d(u, k, [2, [0, 1, 2]], weights=u)
    xp.histogram2d(u, k, (2, 4), [(-4, 4), (0, 2)], density=True)
    [xp.digitize(a, x, right) for x in ([-1, 0, 2], [2, 0, -1]) for right in (False, True)]
    xp.average(a), xp.average(a, 1, k), xp.average(t, (2, 1), (a + 5).T, returned=True)
    xp.average(i, weights=m, keepdims=True), xp.average(a, 0, returned=True)
    xp.interp(a, [-2, 0, 2], [1, 5, 4]), xp.interp(w, [-2, 0, 2], u[:3], -7, 7)
    xp.interp(v, [1], [2])
    xp.interp(v, [3, 1], [0, 8], period=4), xp.interp(s, [0, 2, 4, 8], z[0])
    xp.interp(xp.arange(11, device=w.device) / 2, [0, 1, 2, 3, 4], [1, inf, inf, -inf, 2])
    xp.polyval(u, a), xp.polyval([1, 2], k)
    [xp.convolve(x, y, mode) for x, y in [(v, u), (u[:3], v)] for mode in ("full", "same", "valid")]
    [xp.correlate(x, y, mode) for x, y in [(v, u), (u, v)] for mode in ("full", "same", "valid")]
    xp.convolve(k, [1, 2], "same"), xp.convolve(v, 2), xp.correlate(z[0], z[1], "full")
    xp.convolve(v + 9, [1, nan, 1]), xp.convolve(v + 9, [inf, 1, 1], "same")
    xp.diff(v), xp.diff(t, 2, 1), xp.diff(m), xp.diff(u, 9), xp.diff(a, prepend=0, append=b)
    xp.gradient(a), xp.gradient(i, 2, axis=1), xp.gradient(a, 0.5, 2, edge_order=2)
    xp.trapezoid(a), xp.trapezoid(a, k[:3], axis=0), xp.trapezoid(a, b), xp.trapezoid(v, dx=0.5)
    xp.isclose(w[:, None], w), xp.isclose(w, w, equal_nan=True), xp.isclose(i, 1, atol=1)
    xp.isclose(a, a + 1e-6), xp.isclose(inf, w), xp.isclose(w, inf), xp.isclose(a, b, rtol=k)
    xp.isclose(1, 1.0), xp.allclose([1, 2], [1, 2 + 1e-9])
    xp.allclose(a, a + 1e-9), xp.allclose(n, n), xp.allclose(e, 1), xp.allclose(z, z)
    xp.array_equal(n, n), xp.array_equal(n, n, True)
    xp.array_equal(a, u), xp.array_equal(k, [2, 0, 1, 2])
    xp.array_equiv(u, [u, u]), xp.array_equiv(u, v), xp.isposinf(w), xp.isneginf(w)
    xp.nan_to_num(w), xp.nan_to_num(w, nan=inf, posinf=1, neginf=2), xp.nan_to_num(i)
    xp.nan_to_num(n, copy=False) is n, xp.nan_to_num(w * 1j), xp.nan_to_num(w.astype("float16"))
"""
ROUNDED = """
    xp.cov(r), xp.cov(r, rowvar=False, bias=True), xp.cov(r[0], r[1], ddof=2), xp.cov(v), xp.cov(z)
    xp.cov(a, fweights=k), xp.cov(i, fweights=k, aweights=u + 5), xp.cov(v[:1])
    xp.corrcoef(r), xp.corrcoef(r[0], r[1]), xp.corrcoef(v), xp.nanstd(n, 1)
    [xp.gradient(r, [0, 1, 3, 3.5, 6, 7], axis=1, edge_order=order) for order in (1, 2)]
"""
METHODS = """
    linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
    interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased
"""
REFUSED = refusals(
    ValueError="""
        xp.nanargmax(n, 1)
        xp.nanmax(e)
        xp.quantile(a, 1.5)
        xp.percentile(a, [nan])
        xp.quantile(a, 0.5, method="best")
        xp.histogram(w)
        xp.histogram(a, 0)
        xp.histogram(a, [1, 0])
        xp.histogram(a, "best")
        xp.histogram(a, range=(1, 0))
        xp.histogram(a, weights=u)
        xp.digitize(a, [0, 2, 1])
        xp.average(a, 0, u)
        xp.cov(t)
        xp.cov(a, aweights=-k)
        xp.interp(a, u, v)
        xp.interp(a, u[:0], u[:0])
        xp.convolve(a, u)
        xp.convolve(v, [])
        xp.convolve(v, u, "wrap")
        xp.diff(s)
        xp.diff(v, -1)
        xp.gradient(v[:1])
    """,
    TypeError="""
        xp.nanmean(n, dtype=int)
        xp.quantile(z, 0.5)
        xp.quantile(m, 0.5)
        xp.histogram(a, 2.5)
        xp.average(a, weights=u)
        xp.cov(a, fweights=k / 4)
        xp.interp(z, u, u)
        xp.errstate(colour="ignore")
    """,
    ZeroDivisionError="xp.average(a, 1, m)",
    IndexError="xp.quantile(e, 0.5)",
)


@pytest.mark.parametrize("source", lines(EXACT))
def test_as_numpy(device, source):
    assert_as_numpy(source, device)


@pytest.mark.parametrize(("source", "error"), REFUSED)
def test_what_numpy_refuses(device, source, error):
    assert_refused(source, error, device)


@pytest.mark.parametrize("source", lines(ROUNDED))
def test_within_rounding(device, source):
    # The terms are near 1 and cancel, so the error does not shrink with the result.
    assert_as_numpy(source, device, ulps=4, atol=4 * np.finfo(float).eps)


@pytest.mark.parametrize("method", METHODS.split())
def test_methods_of_quantile(device, method):
    call = f"np.arange(25) / 24, 1, method={method!r}"
    assert_as_numpy(f"xp.quantile(r, {call}), xp.nanquantile(n, {call})", device, ulps=2)


def test_bfloat16_acts_as_float16(device):
    values = np.array([1, np.nan, 4, 2, 8], na.bfloat16)
    for name in ("nanmean", "nanmedian", "nanmax", "nan_to_num"):
        expected = getattr(np, name)(values.astype(np.float32))
        assert_matches(getattr(na, name)(values), expected, dtype=na.bfloat16)


def test_errstate_has_no_effect(device):
    before = np.geterr()
    with na.errstate(divide="raise"):
        assert np.geterr() == before
        assert float(na.ones(()) / 0) == np.inf
    assert na.errstate(all="ignore")(abs)(-1) == 1


@pytest.mark.parametrize(
    "source",
    lines("""
        xp.median(n, 1), xp.nanmedian(n), xp.nanpercentile(n, [5, 95], 0), xp.partition(v, 2)
        xp.nanmax(n), xp.nanstd(n, ddof=1), xp.isclose(a, b), xp.nan_to_num(w), xp.corrcoef(r)
        xp.interp(a, u, u), xp.convolve(v, u), xp.pad(a, 2, "linear_ramp"), xp.roll(a, 1)
    """),
)
def test_no_value_is_read_on_the_host(device, source, monkeypatch):
    monkeypatch.setattr(transfer, "to_numpy", lambda array: pytest.fail("an array was read"))
    run(na, source, device)
