"""Linear operators, and iterative solvers that wait for the device once in an iteration."""

from ... import _fallback
from ._gmres import gmres
from ._gradients import bicgstab, cg
from ._lsqr import lsqr
from ._operators import LinearOperator
from ._systems import aslinearoperator

__all__ = ["LinearOperator", "aslinearoperator", "bicgstab", "cg", "gmres", "lsqr"]

_fallback.complete(__name__)
