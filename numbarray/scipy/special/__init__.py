"""Special functions, which fuse, and can be called in `vectorize`."""

from .. import _fallback
from ._elementwise import (
    betaln,
    digamma,
    entr,
    erf,
    erfc,
    erfinv,
    expit,
    gamma,
    gammainc,
    gammaincc,
    gammaln,
    i0,
    i0e,
    i1,
    i1e,
    j0,
    j1,
    log_ndtr,
    logit,
    ndtr,
    ndtri,
    xlog1py,
    xlogy,
)
from ._logsumexp import log_softmax, logsumexp, softmax

__all__ = [
    "betaln", "digamma", "entr", "erf", "erfc", "erfinv", "expit", "gamma", "gammainc", "gammaincc",
    "gammaln", "i0", "i0e", "i1", "i1e", "j0", "j1", "log_ndtr", "log_softmax", "logit",
    "logsumexp", "ndtr", "ndtri", "psi", "softmax", "xlog1py", "xlogy",
]  # fmt: skip

psi = digamma

_fallback.complete(__name__)
