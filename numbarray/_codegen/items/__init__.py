"""Item functions, each written once for both backends.

One is called as `item(operands, words, work, lane)`. `operands` are the addresses of one item's
arrays, outputs first, and `words` are integers that all items share. `work` is the item's own
matrix of scratch. The *lanes* of a warp may share an item, and then each calls the function. A
single thread is one lane.
"""

from ..._ir.items import ItemFunction
from ..target import Function
from . import elimination, householder, jacobi, ranges, sparse, spectra, triangular
from .kit import Kit

_BUILDERS = {
    "solve": elimination.build_solve,
    "inv": elimination.build_solve,
    "det": elimination.build_determinant,
    "slogdet": elimination.build_determinant,
    "cholesky": elimination.build_cholesky,
    "qr": householder.build_qr,
    "eigh": jacobi.build_eigh,
    "eigvalsh": jacobi.build_eigh,
    "svd": jacobi.build_svd,
    "svdvals": jacobi.build_svd,
    "fold_range": ranges.build,
    "hermitian_part": spectra.build,
    **sparse.BUILDERS,
    **triangular.BUILDERS,
}


def build(kit: Kit, function: ItemFunction) -> Function:
    return _BUILDERS[function.name](kit, function)
