"""Making sparse arrays, converting them, and their arithmetic."""

import copy
import gc
import operator
import pickle
import weakref

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import numbarray as na
from numbarray.scipy import sparse

from ..helpers import arrays, run_python, whole_values
from .sparse_helpers import FORMATS, assert_same, ours, pair, theirs

each_format = pytest.mark.parametrize("format", FORMATS)


def classes(format):
    return getattr(sparse, f"{format}_array"), getattr(scipy.sparse, f"{format}_array")


@each_format
def test_triples_are_sorted_and_their_duplicates_added(device, format):
    rng, (kind, their_kind) = np.random.default_rng(0), classes(format)
    data, rows, columns = (
        whole_values(90, "float64"),
        rng.integers(0, 6, 90),
        rng.integers(0, 9, 90),
    )
    for convert in (np.asarray, na.asarray, np.ndarray.tolist):
        for shape in (None, (8, 11)):
            made = kind((convert(data), (convert(rows), convert(columns))), shape)
            assert_same(made, their_kind((data, (rows, columns)), shape))
    assert_same(kind((data, np.array([rows, columns], float))), their_kind((data, (rows, columns))))


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_compressed_arrays_are_made_canonical(device, format):
    kind, their_kind = classes(format)
    given = [1.0, 2.0, 3.0, 4.0, 5.0, 9.0], [2, 0, 2, 1, 0, 99], [0, 3, 3, 5]
    made = kind(given, shape=(3, 3))
    assert_same(made, their_kind(given, shape=(3, 3)))
    assert (made.indices.tolist(), made.indptr.tolist()) == ([0, 2, 0, 1], [0, 2, 2, 4])
    assert made.indices.dtype == made.indptr.dtype == np.int32


@each_format
def test_to_and_from_dense_arrays(device, format):
    kind, their_kind = classes(format)
    for shape, layout in [((5, 7), "C"), ((5, 7), "negative"), ((0, 3), "C"), ((3, 0), "C")]:
        dense, host = arrays(shape, "float64", layout, values=whole_values)
        assert_same(made := kind(dense), their_kind(host))
        assert_same(made.todense(), host)
        assert made.toarray("F").flags.f_contiguous and made.toarray("C").flags.c_contiguous
        out = na.ones(shape)
        assert made.toarray(out=out) is out
        assert_same(out, host)
    assert_same(kind((3, 4)), their_kind((3, 4)))
    assert_same(kind([[0, 2]], dtype=float), their_kind([[0, 2]], dtype=float))


@each_format
def test_conversions(device, format):
    a, expected = pair((6, 9), format=format)
    assert (a.nnz, a.size, a.ndim) == (expected.nnz, expected.nnz, 2)
    assert type(a.get()) is type(expected)
    for other in FORMATS:
        assert_same(getattr(a, f"to{other}")(), expected.asformat(other))
        assert_same(a.T.asformat(other), expected.T.asformat(other))
        assert_same(classes(other)[0](a), expected.asformat(other))
    for other in ("dia", "bsr", "lil", "dok"):
        assert_same(classes(format)[0](expected.asformat(other)).toarray(), expected.toarray())
    assert_same(classes(format)[0](scipy.sparse.csr_matrix(expected)), expected)
    assert_same(a.astype(np.float32), expected.astype(np.float32))
    assert [x.tolist() for x in a.tocoo().coords] == [x.tolist() for x in expected.tocoo().coords]
    assert [x.tolist() for x in a.nonzero()] == [x.tolist() for x in expected.toarray().nonzero()]
    assert sparse.issparse(a) and sparse.issparse(expected) and not sparse.issparse(a.data)


BAD_ARGUMENTS = {
    "pointers out of order": (([1.0, 2.0], [0, 1], [0, 2, 1, 2]), (3, 3)),
    "a pointer past the end": (([1.0, 2.0], [0, 1], [0, 1, 2, 3]), (3, 3)),
    "a negative pointer": (([1.0, 2.0], [0, 1], [0, -1, 2, 2]), (3, 3)),
    "a first pointer that is not 0": (([1.0, 2.0], [0, 1], [1, 1, 2, 2]), (3, 3)),
    "too few pointers": (([1.0, 2.0], [0, 1], [0, 2]), (3, 3)),
    "no pointers": (([], [], []), (3, 3)),
    "a large index": (([1.0], [3], [0, 1, 1, 1]), (3, 3)),
    "a negative index": (([1.0], [-1], [0, 1, 1, 1]), (3, 3)),
    "an index that would wrap": (([1.0], [2**32 + 1], [0, 1, 1, 1]), (3, 3)),
    "an unsigned index": (([1.0], (np.array([2**64 - 1], np.uint64), [0])), (3, 3)),
    "a fraction": (([1.0], ([0.5], [0])), (3, 3)),
    "a NaN": (([1.0], ([np.nan], [0])), (3, 3)),
    "fewer indices than values": (([1.0, 2.0], [0], [0, 1, 1, 1]), (3, 3)),
    "a large row": (([1.0], ([3], [0])), (3, 3)),
    "a negative column": (([1.0], ([0], [-1])), None),
    "triples of two lengths": (([1.0, 2.0], ([0, 1], [0])), None),
    "nothing to infer a shape from": (([], ([], [])), None),
    "values of two dimensions": (([[1.0]], ([0], [0])), None),
    "a negative extent": ((-1, 3), None),
    "another shape": ([[1.0]], (2, 2)),
    "half precision": (np.ones((2, 2), np.float16), None),
    "a scalar": (1.0, None),
}


@pytest.mark.parametrize("arguments", BAD_ARGUMENTS.values(), ids=BAD_ARGUMENTS)
def test_bad_arguments_are_refused_on_entry(device, arguments):
    for kind in (sparse.csr_array, sparse.csc_array):
        with pytest.raises(ValueError):
            kind(*arguments)


def test_nothing_that_a_user_holds_can_change_the_structure(device):
    indices, indptr = na.asarray([0, 2, 1], na.int32), na.asarray([0, 2, 3], na.int32)
    a = sparse.csr_array(([1.0, 2.0, 3.0], indices, indptr))
    indices[:], indptr[:] = 2**30, 2**30
    for shown in (a.indices, a.indptr, *a.tocoo().coords):
        with pytest.raises(ValueError, match="read-only"):
            shown[0] = 2**30
        shown.flags.writeable = True
        shown[...] = 2**30
    a.__reduce__()[1][0][1][...] = 2**30
    with pytest.raises(AttributeError):
        a.indices = indices
    assert (a @ na.ones(3)).tolist() == [3, 3]
    with pytest.raises(ValueError, match="3 values"):
        a.data = [1.0]
    b = a.copy()
    b.data.resize(1, refcheck=False)
    with pytest.raises(ValueError, match="resized"):
        b @ na.ones(3)


def test_values_are_shared_as_in_scipy(device):
    data = na.asarray([1.0, 2.0])
    a, apart = (sparse.csr_array((data, [1, 0], [0, 1, 2]), copy=x) for x in (False, True))
    flipped, own, part, ones = a.T, a.copy(), a[:1], na.ones(2)
    assert (flipped @ ones).tolist() == [2, 1]
    a *= 3
    a.data[0] = 5
    assert data.tolist() == [5, 6] and (flipped @ ones).tolist() == [6, 5]
    assert own.data.tolist() == apart.data.tolist() == [1, 2] and part.data.tolist() == [1]
    a.data = [0.0, 7.0]
    a.eliminate_zeros()
    assert (a.nnz, a.indptr.tolist(), own.nnz) == (1, [0, 0, 1], 2)


def test_an_array_is_freed_without_the_cycle_collector(device, memory):
    a, _ = pair((5, 5))
    a.T @ na.ones(5), a.indices
    references = [weakref.ref(x) for x in (a, a._pattern, a.data)]
    del a
    assert not gc.isenabled() and not any(reference() is not None for reference in references)


@each_format
@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
def test_elementwise_operations(device, format, operation):
    a, first = pair((8, 11), format=format)
    for other, density in [("csr", 0.5), ("csc", 0.5), ("coo", 0)]:
        b, second = pair((8, 11), format=other, seed=1, density=density)
        assert_same(operation(a, b), operation(first, second))
        assert_same(operation(b, first), operation(second, first))
    assert_same(operation(a, a), operation(first, first))
    for shape in [(8, 11), (11,), (8, 1)]:
        dense, host = arrays(shape, "float64", values=whole_values)
        assert_same(operation(a, dense), operation(first, host))
        for left in (dense, host):
            assert_same(operation(left, a), operation(host, first))
    for other in (pair((8, 12))[0], na.ones(12)):
        with pytest.raises(ValueError):
            operation(a, other)


@pytest.mark.parametrize("dtype", ["float32", "int64", "complex128"])
def test_scaling(device, dtype):
    a, expected = pair((4, 5), dtype)
    for factor in (2, np.float64(0.5)):
        assert_same(factor * a, factor * expected)
        assert_same(a / factor, expected / factor)
    assert_same(a.multiply(na.asarray(2.0)), expected * np.float64(2))
    for function in (operator.neg, lambda x: x.conj(), lambda x: x.imag, lambda x: 0 - x + 0):
        assert_same(function(a), function(expected))
    with pytest.raises(NotImplementedError):
        a + 1


@each_format
def test_sums_and_diagonals(device, format):
    for shape in [(4, 8), (0, 3)]:
        a, expected = pair(shape, format=format, density=0.6)
        for axis in (None, 0, 1, -1):
            assert_same(a.sum(axis), expected.sum(axis))
        for k in (0, 2, -1, 7, 8, -9):
            assert_same(a.diagonal(k), expected.toarray().diagonal(k))
    a, expected = pair((4, 8), format=format)
    assert_same(a.mean(1), expected.mean(1))
    assert_same(a.trace(1), expected.trace(1))
    assert_same(np.abs(a) ** 2, abs(expected) ** 2)
    with pytest.raises(ValueError):
        a.sum(2)


def test_the_dtypes_of_sums(device):
    assert_same(sparse.csr_array(np.full((1, 3), 100, np.int8)).sum(1), np.array([300]))
    endless = np.array([[complex(np.inf, 1), 1j]])
    assert_same(sparse.csr_array(endless).sum(1), endless.sum(1))


@each_format
def test_slices(device, format):
    a, expected = pair((9, 7), format=format, density=0.5)
    whole, mask = expected.tocsr(), np.arange(9) % 2 == 0
    rows = [np.s_[2:6], np.s_[:], np.s_[5:2], np.s_[::-2], np.s_[-3:99], [8, 0, -1, 3], [], mask]
    columns = [np.s_[1:4, 2:5], np.s_[:, ::2], np.s_[3:, [6, 0, 0]], np.s_[[1, 0], 4:2]]
    for key in rows + columns:
        assert_same(a[key], whole[key], format)
    assert_same(a[na.asarray(mask), :], whole[mask], format)
    assert [[float(a[i, j]) for j in (0, 3, -1)] for i in range(9)] == whole.toarray()[
        :, [0, 3, -1]
    ].tolist()
    for key in ([9], [-10], (9, 0), (0, -8), mask[1:], [0.5]):
        with pytest.raises(IndexError):
            a[key]


@each_format
def test_eye_and_diagonals(device, format):
    for shape, k in [((4, 4), 0), ((3, 5), 1), ((5, 3), -3), ((0, 0), 0), ((3, 3), 3)]:
        expected = scipy.sparse.coo_array(np.eye(*shape, k)).asformat(format)
        assert_same(sparse.eye_array(*shape, k=k, format=format), expected)
    for diagonals, options in [
        ([1.0, 0.0, 3.0], {}),
        ([1.0, 2.0], {"offsets": -2}),
        ([[1.0, 2.0, 3.0], [4.0, 5.0], [6.0]], {"offsets": [0, -1, 2]}),
        ([1, -2, 1], {"offsets": [1, 0, -1], "shape": (4, 6), "dtype": float}),
        ([1, 2], {"dtype": None}),
    ]:
        expected = scipy.sparse.diags_array(diagonals, format=format, **options)
        assert_same(sparse.diags_array(diagonals, format=format, **options), expected)
    assert sparse.diags_array([1, 2]).dtype == np.float64
    for offsets in ([0], [0, 0], [0, 9], [1, 0]):
        with pytest.raises(ValueError):
            sparse.diags_array([[1.0, 2.0, 3.0], [1.0, 2.0]], offsets=offsets, shape=(3, 3))


@each_format
def test_kron_and_stacks(device, format):
    (a, first), (b, second) = pair((3, 4), format=format, density=0.6), pair((3, 4), seed=1)
    assert_same(sparse.kron(a, b, format), scipy.sparse.kron(first, second, format))
    assert_same(sparse.kron(a, np.eye(2)), scipy.sparse.kron(first, np.eye(2), "coo"))
    assert_same(sparse.kron(a, sparse.csr_array((0, 2))), scipy.sparse.coo_array((0, 8)))
    for name in ("hstack", "vstack"):
        stack, their_stack = getattr(sparse, name), getattr(scipy.sparse, name)
        assert_same(stack([a, a, a]), their_stack([first] * 3, format))
        mixed = stack([a, second, na.ones((3, 4))], format, np.float32)
        assert_same(mixed, their_stack([first, second, np.ones((3, 4))], format, np.float32))
        for blocks in ([a, b.T], []):
            with pytest.raises(ValueError):
                stack(blocks)


def test_the_size_of_a_result_picks_its_index_type(device):
    last = 2**31 - 2
    wide = sparse.csr_array(([1.0], ([0], [last])))
    assert wide.indices.dtype == np.int32
    assert sparse.hstack([wide, wide]).indices.tolist() == [last, 2 * last + 1]
    assert sparse.vstack([wide.T, wide.T]).indices.tolist() == [last, 2 * last + 1]
    assert sparse.kron(wide, wide).col.tolist() == [(last + 1) ** 2 - 1]
    huge = sparse.coo_array(([1.0, 2.0], ([2**50, 3], [7, 2**55])))
    assert (2 * huge.T).col.tolist() == [3, 2**50]


@each_format
def test_pickles(device, format):
    a, expected = pair((4, 6), format=format)
    for again in (pickle.loads(pickle.dumps(a)), copy.deepcopy(a), copy.copy(a)):
        assert_same(again, expected)
    assert_same(pickle.loads(pickle.dumps(a.T)), expected.T)
    assert f"cnumbarray.scipy.sparse\n{format}_array\n".encode() in pickle.dumps(a, 0)
    assert b"sparse._" not in pickle.dumps(a, 0)


@pytest.mark.host_fallback
def test_what_we_lack_runs_through_scipy(device):
    a, expected = pair((5, 5), density=0.6)
    calls = [
        lambda x: x.sign(),
        lambda x: x > 1,
        lambda x: x.reshape(1, 25),
        lambda x: x.multiply(x[:1]),
    ]
    for call in calls:
        with pytest.warns(na.HostFallbackWarning, match="SciPy"):
            assert_same(call(a), call(expected))
    with pytest.warns(na.HostFallbackWarning):
        a.setdiag(20.0)
        a[0, 1] = 7
        solution = sparse.linalg.spsolve(a, na.ones(5))
        assert type(a.tolil()) is scipy.sparse.lil_array
        assert sparse.eye_array(2, format="dia").format == "dia"
        assert isinstance(sparse.triu(a, format="csr"), sparse.csr_array)
        assert a[0].toarray().tolist() == a.toarray()[0].tolist()
    expected.setdiag(20.0)
    expected[0, 1] = 7
    assert_same(a, expected)
    assert_same(solution, scipy.sparse.linalg.spsolve(expected, np.ones(5)))
    assert not hasattr(a, "no_such_method")


def test_scipy_is_not_needed(device):
    code = """
        import sys
        import numbarray as na
        from numbarray.scipy import sparse
        sys.modules["scipy.sparse"] = None
        a = sparse.diags_array([[2.0, 4.0]], offsets=[0])
        print(sparse.linalg.cg(a @ a, [4.0, 32.0])[0].round(6).tolist(), sparse.issparse(1))
    """
    assert run_python(code, NUMBARRAY_DEVICE=device) == "[1.0, 2.0] False"


@pytest.mark.gpu
def test_operands_on_two_devices(device):
    a = ours(theirs((3, 3)))
    with pytest.raises(ValueError, match="two devices"):
        a + a.to_device("cpu")
    with pytest.raises(ValueError, match="two devices"):
        a.to_device("cpu") @ na.ones(3)
