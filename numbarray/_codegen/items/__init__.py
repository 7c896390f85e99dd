"""Item functions, each written once for both backends.

One is called as `item(operands, words, work, lane)`. `operands` are the addresses of one item's
arrays, outputs first, and `words` are integers that all items share. `work` is the item's own
matrix of scratch. The *lanes* of a warp may share an item, and then each calls the function. A
single thread is one lane.
"""

from ..._ir.items import ItemFunction
from ..target import Function
from . import (
    elimination,
    householder,
    jacobi,
    labels,
    ranges,
    sparse,
    spectra,
    splines,
    triangular,
    windows,
)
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
    "window": windows.build,
    "interpolate": splines.build,
    "link_pixels": labels.build_link,
    "join_pixels": labels.build_join,
    "find_label": labels.build_find,
    "label_in_order": labels.build_in_order,
    **sparse.BUILDERS,
    **triangular.BUILDERS,
}


def build(kit: Kit, function: ItemFunction) -> Function:
    return _BUILDERS[function.name](kit, function)
