"""Our arrays in einops, by its backends and by the array API standard."""

import numpy as np
import pytest

import numbarray as na

from ..guests import assert_agrees, home, no_downloads  # noqa: F401
from ..helpers import random_values

pytestmark = pytest.mark.integration

# ruff: noqa: F811 (the fixture `home` is imported)

einops = pytest.importorskip("einops")

VALUES = random_values((2, 4, 6), "float64")


@pytest.mark.parametrize("module", ["einops", "einops.array_api"])
@pytest.mark.parametrize(
    "statement",
    [
        "rearrange(x, 'a b (c d) -> c (b a) d', d=2)",
        "rearrange([x, -x], 'n a b c -> (n c) b a')",
        "reduce(x, 'a b (c 2) -> a c', 'max')",
        "reduce(x, 'a b c -> c 1 a', 'mean')",
        "repeat(x, 'a b c -> a (b 2) c 3')",
        "pack([x, x[:, 0]], 'a * c')[0]",
        "unpack(x, [[], [3]], 'a * c')[1]",
    ],
)
def test_results_are_those_on_numpy_and_stay_ours(home, module, statement):
    functions = vars(pytest.importorskip(module))
    with no_downloads(home):
        actual = eval(statement, functions | {"x": na.asarray(VALUES, device=home)})
    assert_agrees(actual, eval(statement, functions | {"x": VALUES}), home)


def test_einsum_and_asnumpy(home):
    x, pattern = na.asarray(VALUES, device=home), "batch i k, batch j k -> batch i j"
    assert_agrees(einops.einsum(x, x, pattern), einops.einsum(VALUES, VALUES, pattern), home)
    np.testing.assert_array_equal(einops.asnumpy(x), VALUES, strict=True)


def test_only_floats_have_a_mean(device):
    assert einops.reduce(na.ones((2, 3), na.bfloat16), "a b -> a", "mean").tolist() == [1, 1]
    with pytest.raises(NotImplementedError, match="non-floating"):
        einops.reduce(na.ones((2, 3), na.int64), "a b -> a", "mean")
