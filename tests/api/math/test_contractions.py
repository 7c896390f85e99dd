"""dot, vecdot, tensordot, outer and einsum. Small integers multiply exactly in any order."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import numbarray as na

pytestmark = pytest.mark.usefixtures("device")


def hosts(*shapes, dtype=np.float32):
    rng = np.random.default_rng(0)
    return [np.asarray(rng.integers(-3, 4, shape), dtype) for shape in shapes]


def agree(call, operands):
    got, expected = call(na, *map(na.asarray, operands)), np.asarray(call(np, *operands))
    np.testing.assert_array_equal(na.asnumpy(got), expected, strict=True)


@pytest.mark.parametrize(
    "shapes",
    [
        ((), (3,)),
        ((4,), (4,)),
        ((9, 4), (4,)),
        ((2, 9, 4), (4, 9)),
        ((4,), (3, 4, 2)),
        ((2, 3, 4), (5, 4, 6)),
        ((2, 0), (3, 0, 2)),
    ],
)
def test_dot_and_outer(shapes):
    agree(lambda xp, a, b: xp.dot(a, b), hosts(*shapes))
    agree(lambda xp, a, b: a.dot(b), hosts(*shapes))
    agree(lambda xp, a, b: xp.outer(a, b), hosts(*shapes))


@pytest.mark.parametrize(
    ("shapes", "axis"), [(((5,), (5,)), -1), (((3, 1, 5), (4, 5)), -1), (((5, 3), (5, 1)), 0)]
)
def test_vecdot_conjugates_its_first_operand(shapes, axis):
    agree(lambda xp, a, b: xp.vecdot(a, b, axis=axis), hosts(*shapes))
    agree(lambda xp, a, b: xp.vecdot(a * (1 + 2j), b * 1j, axis=axis), hosts(*shapes))


@pytest.mark.parametrize(
    ("shapes", "axes"),
    [
        (((2, 3, 4), (3, 4, 5)), 2),
        (((2, 3), (4,)), 0),
        (((3, 4, 5), (4, 3, 2)), ([1, 0], [0, 1])),
        (((3, 1, 4), (4, 1)), ((-1, 1), (0, -1))),
        (((3, 4), (3, 4)), (0, 0)),
    ],
)
def test_tensordot(shapes, axes):
    agree(lambda xp, a, b: xp.tensordot(a, b, axes), hosts(*shapes))


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("ii", [(4, 4)]),
        ("ba", [(2, 3)]),
        ("i j, jK", [(9, 4), (4, 9)]),
        ("...ij,...jk->...ik", [(2, 1, 9, 4), (3, 4, 9)]),
        ("i...,i...", [(3, 2), (3, 4, 1)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 9, 4), (2, 3, 8, 4)]),
        ("ij,jk,kl,lm,m->i", [(3, 4), (4, 5), (5, 2), (2, 6), (6,)]),
        (",ij->j", [(), (2, 3)]),
    ],
)
def test_einsum(text, shapes):
    agree(lambda xp, *operands: xp.einsum(text, *operands), hosts(*shapes))


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text("abcd", max_size=3), min_size=1, max_size=4), st.data())
def test_random_equations(terms, data):
    extents = {letter: data.draw(st.integers(0, 3)) for letter in "abcd"}
    used = data.draw(st.permutations(sorted(set("".join(terms)))))
    text = ",".join(terms) + "->" + "".join(used[: data.draw(st.integers(0, len(used)))])
    shapes = []
    for term in terms:
        own = extents | dict.fromkeys(data.draw(st.text("abcd", max_size=1)), 1)
        shapes.append([own[letter] for letter in term])
    agree(lambda xp, *operands: xp.einsum(text, *operands), hosts(*shapes))


def test_einsum_computes_in_the_common_dtype():
    narrow = np.full((3, 3), 100, np.int8)
    agree(lambda xp, a, b: xp.einsum("ij,jk,l->i", a, a, b), [narrow, np.ones(2)])
    agree(lambda xp, a: xp.einsum("ij,jk", a, a, dtype=xp.int64), [narrow])
    agree(lambda xp, a: xp.einsum("ij->", a), [narrow])


def test_einsum_takes_sublists_and_out_and_gives_views():
    agree(lambda xp, a, b: xp.einsum(a, [0, 1], b, [..., 1], [..., 0]), hosts((2, 3), (4, 3)))
    agree(lambda xp, a: xp.einsum("ij,jk->ki", a, a, out=a * 0), hosts((3, 3)))
    x = na.zeros((2, 2))
    na.einsum("ii->i", x)[...] = 1
    assert x.tolist() == [[1, 0], [0, 1]]


def test_einsum_avoids_a_large_intermediate(memory):
    column, row = na.ones((2000, 2), na.float32), na.ones((2, 2000), na.float32)
    memory.reset_peak_memory_stats()
    before = memory.memory_allocated()
    assert na.einsum("ij,jk,k->i", column, row, row[0]).min().item() == 4000
    assert memory.max_memory_allocated() - before < 2**20


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda a: na.dot(a, a), r"\(2, 3\) and \(2, 3\)"),
        (lambda a: na.tensordot(a, a, 1), r"\(2, 3\) and \(2, 3\)"),
        (lambda a: na.tensordot(a, a, 3), "3 axes"),
        (lambda a: na.vecdot(a, a.T), r"\(2, 3\) and \(3, 2\)"),
        (lambda a: na.einsum("ij,jk", a, a), "'j' differs"),
        (lambda a: na.einsum("ii", a), "'i' differs"),
        (lambda a: na.einsum("ijk", a), r"\(2, 3\)"),
        (lambda a: na.einsum("i$", a), r"'\$'"),
        (lambda a: na.einsum("ij,jk", a), "2 operands"),
        (lambda a: na.einsum("ij->ik", a), "unknown"),
        (lambda a: na.einsum("...j->j", a), "output"),
        (lambda a: na.einsum(a, [0, 99]), "99"),
        (lambda a: na.einsum("ij->i", a, out=a), "out has shape"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(na.ones((2, 3)))
