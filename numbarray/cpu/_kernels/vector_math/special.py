"""The special functions, which vectorize as they are written, and their quicker forms."""

from ...._codegen.target import Function
from ...._scalar import special
from ...._scalar.special import bessel, error_function, gamma_function
from ...._scalar.table import SPECIAL

FUNCTIONS = {SPECIAL + name: function for name, function in special.FUNCTIONS.items()}
# Each is a form for usual arguments, and the test for those.
USUAL_FORMS: dict[str, tuple[Function, Function]] = {
    SPECIAL + "betaln": (gamma_function.positive_betaln, gamma_function.are_positive),
    SPECIAL + "gammaln": (gamma_function.positive_gammaln, gamma_function.is_positive),
    SPECIAL + "j0": (bessel.moderate_j0, bessel.is_moderate),
    SPECIAL + "j1": (bessel.moderate_j1, bessel.is_moderate),
    SPECIAL + "ndtri": (error_function.near_ndtri, error_function.is_near_quantile),
}
