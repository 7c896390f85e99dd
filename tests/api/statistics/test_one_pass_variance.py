"""var and std where the source is read only once, on data that ruin the textbook's formula."""

import numpy as np
import pytest

import numbarray as na

from ...helpers import arrays, assert_matches, both, random_values, widen


@pytest.mark.parametrize(
    ("dtype", "axis"),
    [("float32", None), ("float32", 0), ("float32", -1), ("float16", 0), ("int16", 0)],
)
def test_shapes_and_options(device, dtype, axis):
    for shape, layout in [((37, 301), "C"), ((5, 3, 64), "padded"), ((301, 70), "F")]:
        a, x = arrays(shape, dtype, layout)
        result = "float64" if dtype == "int16" else dtype
        for name, options in [("var", {"keepdims": True}), ("std", {"ddof": 1})]:
            expected = getattr(widen(x).astype(np.longdouble), name)(axis, **options)
            assert_matches(getattr(a, name)(axis, **options), expected, dtype=result, ulps=8)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_large_mean_and_a_first_element_far_from_it(device, axis):
    values = random_values((700, 900)) + np.float32(100)
    values[0], values[:, 0] = 3000, -5000
    a, x = both(values)
    assert_matches(a.var(axis), x.astype(np.float64).var(axis), dtype="float32", ulps=16)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_constant_and_special_values(device, axis):
    assert_matches(na.full((64, 64), 7, na.float32).std(axis), np.zeros((64, 64), "f").std(axis))
    for special, place in [(np.inf, (0, 0)), (-np.inf, (9, 70)), (np.nan, (0, 5))]:
        values = np.ones((40, 100), np.float32)
        values[place] = special
        assert_matches(na.asarray(values).var(axis), values.var(axis))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_float64_whose_first_quarter_is_far_from_the_rest(device, axis):
    values = 1e-3 * random_values((400, 800), "float64")
    values[:100] += 1
    values[:, :200] += 1
    a, x = both(values)
    assert_matches(a.var(axis), x.astype(np.longdouble).var(axis), dtype="float64", ulps=32)
    assert_matches((a * 1e200).var(axis), (x * 1e200).var(axis))
    assert float(na.full((400, 800), 0.1).std(axis).max()) < 1e-15
