"""The GPU kernels of distances and of triangular systems compile without a card."""

import pytest

import numbarray as na
from numbarray.scipy import linalg
from numbarray.scipy.spatial.distance import cdist

from ..cuda.offline import CARDS, specs_of
from ..cuda.test_compile import compiled


def distances():
    cdist(na.empty((99, 3)), na.empty((99, 3)))
    cdist(na.empty((99, 64)), na.empty((99, 64)), "minkowski", p=3, w=na.empty(64))


def factorizations():
    a = na.empty((99, 40, 40), "complex64")
    linalg.lu_solve(linalg.lu_factor(a), a)
    linalg.cho_factor(a)


@pytest.mark.parametrize("card", ["T4", "H100"])
def test_distances(card):
    specs = [x for x in specs_of(distances, card) if x.name == "Distance"]
    assert len(specs) == 2
    for spec in specs:
        assert "fma.rn.f64" in compiled(spec, CARDS[card].capability)[1]


def test_item_functions():
    specs = [x for x in specs_of(factorizations) if x.name == "Batch"]
    assert len({x.function.name for x in specs}) == 5
    for spec in specs:
        assert "st.global" in compiled(spec, (9, 0))[1]
