"""Partitions, the largest few, and ranks, which need no sort."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import arrays, assert_matches, both, kind, special_values, whole_values, widen

pytestmark = pytest.mark.usefixtures("device")


def mixed(shape, dtype, seed=0):
    """Random values, many ties and every special value."""
    rng, host = np.random.default_rng(seed), arrays(shape, dtype)[1]
    ties = rng.choice(special_values(dtype), shape)
    return np.where(rng.random(shape) < 0.3, ties, host).astype(dtype)


def ordered(host, descending=False, axis=-1):
    host = widen(host)
    opposite = (lambda x: -x) if kind(host.dtype) in "fc" else np.invert
    return opposite(np.sort(opposite(host), axis)) if descending else np.sort(host, axis)


def check_partition(host, kth, descending):
    x, expected = na.array(host), ordered(host, descending)
    order = na.asnumpy(na.argpartition(x, kth, descending=descending))
    assert (np.sort(order) == np.arange(host.shape[-1])).all()
    values = na.asnumpy(na.partition(x, kth, descending=descending))
    for found in (values, np.take_along_axis(host, order, -1)):
        for k in np.atleast_1d(kth):
            for side in (slice(k), slice(k, k + 1), slice(k + 1, None)):
                np.testing.assert_array_equal(
                    ordered(found[..., side], descending), expected[..., side]
                )
    assert_matches(x, host)


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "float16", "bfloat16", "float32", "uint64", "float64"]
)
def test_every_size_of_key(dtype):
    host = mixed((3, 5001), dtype)
    for kth, descending in ((0, False), (1700, True), (5000, True), ([9, 3000], False)):
        check_partition(host, kth, descending)
    ranks = np.array([0, 1250, 2500, 3750])
    x, host = both(np.where(host == host, host, host.dtype.type(0)))
    found = na.quantile(x, ranks / 5000, -1, method="nearest")
    assert_matches(found, ordered(host)[:, ranks].T, dtype=dtype, signs=False)


@pytest.mark.simulate
def test_one_short_row():
    check_partition(mixed((600,), "int8"), 200, True)
    x, host = arrays(600, "float16")
    assert_matches(na.median(x), np.median(host))


@pytest.mark.parametrize("shape", [(1,), (7, 33), (300, 512), (2, 4097), (1_000_003,)])
@pytest.mark.parametrize("mode", ["largest", "smallest"])
def test_top_k(shape, mode):
    x, host = both(mixed(shape, "float32"))
    for k in {0, 1, min(10, shape[-1]), shape[-1]}:
        expected = ordered(host, mode == "largest")[..., :k]
        for is_sorted in (True, False):
            values, indices = map(na.asnumpy, na.top_k(x, k, mode=mode, sorted=is_sorted))
            np.testing.assert_array_equal(np.take_along_axis(host, indices, -1), values)
            found = values if is_sorted else ordered(values, mode == "largest")
            np.testing.assert_array_equal(found, expected, strict=True)
            assert (np.diff(np.sort(indices)) > 0).all()


def test_top_k_along_any_axis():
    x, host = arrays((700, 3, 2), "float32", "negative")
    assert_matches(na.top_k(x, 4, axis=0)[0], ordered(host, True, 0)[:4])
    assert_matches(na.top_k(x, 4, axis=None)[1], np.argsort(-host, None)[:4])
    assert na.top_k([1j, 2, 1], 2)[0].tolist() == [2, 1]
    for k, options in ((-1, {}), (3, {}), (1, {"mode": "most"})):
        with pytest.raises(ValueError, match="must be"):
            na.top_k(x, k, **options)


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.parametrize("length", [1000, 70_001])
def test_medians_and_quantiles_of_long_rows(length):
    host = whole_values((5, length), "float32") + arrays((5, length))[1].round(2)
    host[1, ::3], host[2] = np.nan, np.nan
    x = na.array(host)
    for name, given in (("median", ()), ("quantile", ([0, 0.3, 1],)), ("percentile", (range(99),))):
        for function in (name, f"nan{name}"):
            expected = getattr(np, function)(host, *given, axis=1)
            assert_matches(
                getattr(na, function)(x, *given, axis=1), expected, atol=1e-6, signs=False
            )


def test_selection_replays():
    compiled = na.jit(lambda x: na.top_k(x, 3)[0] - na.median(x), strict=True)
    for seed in range(4):
        x, host = arrays(9999, seed=seed)
        assert_matches(compiled(x), ordered(host, True)[:3] - np.median(host))
