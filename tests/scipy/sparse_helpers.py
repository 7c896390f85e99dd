"""Seeded sparse matrices, and the comparison with SciPy's."""

import numpy as np
import scipy.sparse

import numbarray as na
from numbarray.scipy import sparse

from ..helpers import assert_matches, whole_values

FORMATS = ["csr", "csc", "coo"]


def theirs(shape, dtype="float64", format="csr", seed=0, density=0.3):
    """Small whole numbers, whose sums are exact in any order."""
    is_entry = np.random.default_rng(seed + 1000).random(shape) < density
    return scipy.sparse.coo_array(whole_values(shape, dtype, seed) * is_entry).asformat(format)


def with_lengths(lengths, width, dtype="float64", seed=0):
    """A CSR array whose rows have these numbers of entries."""
    rng = np.random.default_rng(seed)
    indices = np.concatenate([np.sort(rng.choice(width, n, replace=False)) for n in lengths])
    arrays = whole_values(len(indices), dtype, seed), indices, np.cumsum([0, *lengths])
    return scipy.sparse.csr_array(arrays, shape=(len(lengths), width))


def ours(matrix):
    return getattr(sparse, f"{matrix.format}_array")(matrix)


def pair(*arguments, **options):
    expected = theirs(*arguments, **options)
    return ours(expected), expected


def assert_same(actual, expected, format=None):
    """The format, dtype, shape and every stored entry, which must be in canonical order."""
    if not scipy.sparse.issparse(expected):
        return assert_matches(actual, expected, signs=False)
    assert isinstance(actual, sparse.sparray)
    assert actual.format == (format or expected.format)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.device == na.empty(0).device
    is_by_columns = actual.format == "csc" or not actual.has_canonical_format
    wanted = (expected.T if is_by_columns else expected).tocoo(copy=True)
    wanted.has_canonical_format = False
    wanted.sum_duplicates()
    found = actual.get().tocoo()
    np.testing.assert_array_equal(found.coords[:: -1 if is_by_columns else 1], wanted.coords)
    np.testing.assert_array_equal(found.data, wanted.data)
