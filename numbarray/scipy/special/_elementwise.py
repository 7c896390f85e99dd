"""The special functions that are ufuncs."""

from ..._api.math.ufunc_makers import binary, unary
from ..._scalar.table import SPECIAL

digamma = unary(SPECIAL + "digamma", "The derivative of `gammaln`")
entr = unary(SPECIAL + "entr", "-x * log(x), which is 0 at 0 and -inf below")
erf = unary(SPECIAL + "erf", "The error function")
erfc = unary(SPECIAL + "erfc", "1 - erf(x), accurate where that is small")
erfinv = unary(SPECIAL + "erfinv", "The inverse of `erf`")
expit = unary(SPECIAL + "expit", "The logistic function 1 / (1 + exp(-x))")
gamma = unary(SPECIAL + "gamma", "The gamma function")
gammaln = unary(SPECIAL + "gammaln", "log(abs(gamma(x))), without overflow")
i0 = unary(SPECIAL + "i0", "The modified Bessel function of the first kind, of order 0")
i0e = unary(SPECIAL + "i0e", "i0(x) * exp(-abs(x)), without overflow")
i1 = unary(SPECIAL + "i1", "The modified Bessel function of the first kind, of order 1")
i1e = unary(SPECIAL + "i1e", "i1(x) * exp(-abs(x)), without overflow")
j0 = unary(SPECIAL + "j0", "The Bessel function of the first kind, of order 0")
j1 = unary(SPECIAL + "j1", "The Bessel function of the first kind, of order 1")
log_ndtr = unary(SPECIAL + "log_ndtr", "log(ndtr(x)), accurate in both tails")
logit = unary(SPECIAL + "logit", "log(x / (1 - x)), the inverse of `expit`")
ndtr = unary(SPECIAL + "ndtr", "The chance that a standard normal variable is below x")
ndtri = unary(SPECIAL + "ndtri", "The inverse of `ndtr`")

betaln = binary(SPECIAL + "betaln", "log(abs(gamma(x1) * gamma(x2) / gamma(x1 + x2)))")
gammainc = binary(
    SPECIAL + "gammainc", "The regularized lower incomplete gamma function of shape x1, up to x2"
)
gammaincc = binary(SPECIAL + "gammaincc", "1 - gammainc(x1, x2), accurate where that is small")
xlog1py = binary(SPECIAL + "xlog1py", "x1 * log1p(x2), but 0 where x1 is 0 and x2 is not NaN")
xlogy = binary(SPECIAL + "xlogy", "x1 * log(x2), but 0 where x1 is 0 and x2 is not NaN")
