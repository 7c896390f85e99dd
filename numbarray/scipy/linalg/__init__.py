"""Linear algebra on dense matrices, and on stacks of them."""

from numpy.linalg import LinAlgError

from .. import _fallback
from ._cholesky import cho_factor, cho_solve, cholesky
from ._decompositions import eig, eigh, eigvals, eigvalsh, qr, svd, svdvals
from ._exponential import expm
from ._lu import LinAlgWarning, lu, lu_factor, lu_solve
from ._systems import det, inv, lstsq, norm, pinv, solve
from ._triangular import solve_triangular

__all__ = [
    "LinAlgError", "LinAlgWarning", "cho_factor", "cho_solve", "cholesky", "det", "eig", "eigh",
    "eigvals", "eigvalsh", "expm", "inv", "lstsq", "lu", "lu_factor", "lu_solve", "norm", "pinv",
    "qr", "solve", "solve_triangular", "svd", "svdvals",
]  # fmt: skip

_fallback.complete(__name__)
