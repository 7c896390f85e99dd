"""The GPU kernels of distances and of triangular systems compile without a card."""

import itertools

import numbarray as na
from numbarray.scipy import linalg
from numbarray.scipy.spatial.distance import cdist

from ..cuda.compiling import TARGET_CARDS, compiled_for
from ..cuda.offline import specs_of
from ..cuda.test_compile import compiled


def distances():
    cdist(na.empty((99, 3)), na.empty((99, 3)))
    cdist(na.empty((99, 64)), na.empty((99, 64)), "minkowski", p=3, w=na.empty(64))


def factorizations():
    a = na.empty((99, 40, 40), "complex64")
    linalg.lu_solve(linalg.lu_factor(a), a)
    linalg.cho_factor(a)


def test_distances():
    specs = [x for x in specs_of(distances) if x.name == "Distance"]
    assert len(specs) == 2
    for spec, card in itertools.product(specs, TARGET_CARDS):
        assert "fma.rn.f64" in compiled_for(card, spec)[1]


def test_item_functions():
    specs = [x for x in specs_of(factorizations) if x.name == "Batch"]
    assert len({x.function.name for x in specs}) == 5
    for spec in specs:
        assert "st.global" in compiled(spec, (9, 0))[1]
