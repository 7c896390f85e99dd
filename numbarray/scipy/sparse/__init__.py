"""Sparse arrays of two dimensions, in the formats CSR, CSC and COO."""

from .. import _fallback
from . import _formats, linalg
from ._building import diags_array, eye_array, hstack, kron, vstack
from ._files import load_npz, save_npz
from ._formats import coo_array, csc_array, csr_array, issparse, sparray

__all__ = [
    "coo_array", "csc_array", "csr_array", "diags_array", "eye_array", "hstack", "issparse", "kron",
    "linalg", "load_npz", "save_npz", "sparray", "vstack",
]  # fmt: skip

_fallback.ADOPTERS.append(_formats.adopted)
_fallback.complete(__name__)
