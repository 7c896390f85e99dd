"""NUMBARRAY_BOUNDS_CHECK=1, which checks each access of a kernel against its handle."""

import pytest

from ..helpers import run_python
from . import offline
from .test_compile import PROGRAMS, compiled

pytest.importorskip("numba_cuda")


@pytest.mark.parametrize(
    "name", ["odd rows", "tiled", "sum along", "held rows", "bincount", "scan", "large matmul"]
)
def test_checked_kernels_compile(name):
    program, family, _ = PROGRAMS[name]
    spec = [spec for spec in offline.specs_of(program) if type(spec).__name__ == family][-1]
    plain, checked = (compiled(spec, (9, 0), passing)[1] for passing in ("handle", "checked"))
    assert checked.count("st.global.u64") > plain.count("st.global.u64")  # These are the reports.


def test_a_checked_kernel_compiles_after_a_plain_one():
    run_python(
        """
        from numbarray.cuda._kernels.compiler import compile_to_ptx
        from tests.cuda.test_compile import PROGRAMS, specs_of

        spec = specs_of(PROGRAMS["odd rows"][0])[-1]
        for passing in ("handle", "checked"):
            compile_to_ptx(spec, (9, 0), passing)
        """
    )


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("NUMBARRAY_BOUNDS_CHECK", "yes")
    with pytest.raises(ValueError, match="NUMBARRAY_BOUNDS_CHECK must be 0 or 1, got 'yes'"):
        offline.load()


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("statement", "kernel"),
    [
        ("x + 1", "Elementwise"),
        ("x[...] = 1", "Elementwise"),
        ("x.T.compact()", "Tiled"),
        ("x.sum(1)", "Reduce"),
        ("x @ x", "Matmul"),
    ],
)
def test_an_access_outside_the_handle_names_the_kernel(device, statement, kernel):
    """The handle is made to look one row shorter than its array."""
    printed = run_python(
        f"""
        import numbarray as na

        x = na.zeros((256, 256), "float32")
        {statement}
        x[-1] = 7
        x._buffer.nbytes -= 1024
        try:
            {statement}
        except RuntimeError as error:
            print(error)
        x._buffer.nbytes += 1024
        assert x[-1].tolist() == [7] * 256
        """,
        NUMBARRAY_DEVICE=device,
        NUMBARRAY_BOUNDS_CHECK=1,
    )
    assert printed.startswith(f"the {kernel} kernel went out of bounds")
    assert "whose handle has 261120 bytes" in printed
