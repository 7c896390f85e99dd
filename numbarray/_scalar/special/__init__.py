"""SciPy's special functions of real floats. `table.py` imports them when a kernel needs one.

They have branches, but call nothing that is not inlined, and their loops are unrolled. So a CPU
computes every branch in vectors and selects, while a GPU skips those that no thread of a warp
takes. Tests are written so that NaN takes a branch that passes it on.
"""

from collections.abc import Callable

from ..primitives import Scalar
from . import bessel, error_function, gamma_function, incomplete_gamma, logistic

FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    name: getattr(module, name)
    for module in (bessel, error_function, gamma_function, incomplete_gamma, logistic)
    for name in module.__all__
}
