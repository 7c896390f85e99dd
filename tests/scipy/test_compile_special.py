"""The special functions compile for a GPU, with no card."""

import numbarray as na
from numbarray.scipy import special

from ..cuda.offline import specs_of
from ..cuda.test_compile import compiled
from .test_special_values import BINARY, NAMES

# These need float64, for all arguments or for some.
WIDER = "betaln", "gammainc", "gammaincc", "j0", "j1"


def ptx_of(names, dtype, capability):
    """One kernel has them all, since each kernel takes a second to compile."""

    @na.fuse
    def total(x):
        return sum(getattr(special, name)(*[x] * (1 + (name in BINARY))) for name in names)

    (spec,) = specs_of(lambda: total(na.empty(999, dtype)))
    _, ptx, cubin = compiled(spec, capability)
    assert cubin.startswith(b"\x7fELF")
    return ptx


def test_float32_is_computed_in_float32():
    ptx = ptx_of([name for name in NAMES if name not in WIDER], "float32", (7, 5))
    assert "fma.rn.f32" in ptx
    assert ".f64" not in ptx


def test_those_that_need_float64_compile():
    assert "fma.rn.f64" in ptx_of(WIDER, "float32", (9, 0))
