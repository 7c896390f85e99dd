"""What importing the package does."""

import pytest

from ..helpers import run_python


def test_importing_compiles_nothing_and_starts_nothing(tmp_path):
    run_python(
        """
        import pathlib, sys, threading
        import numbarray as na

        assert na.kernel_stats() == {"compiled": 0, "loaded": 0, "launched": 0}
        assert not {"numba", "numba_cuda", "llvmlite", "cuda.bindings"} & set(sys.modules)
        guests = {"torch", "cupy", "scipy", "sklearn", "xarray", "einops", "dask", "needle"}
        assert not guests & set(sys.modules)
        assert threading.active_count() == 1
        maps = pathlib.Path("/proc/self/maps")
        assert not maps.exists() or "libcuda" not in maps.read_text()
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
        NUMBARRAY_DEVICE="cuda",
    )
    assert not list(tmp_path.iterdir())


def test_without_numba_cuda_the_cpu_works_and_the_gpu_says_what_to_install():
    printed = run_python(
        """
        import sys
        sys.modules["numba_cuda"] = None
        import numbarray as na

        assert float(na.ones(3).sum()) == 3
        try:
            na.ones(3, device="cuda")
        except RuntimeError as error:
            print(error)
        """
    )
    assert "install 'numbarray[cu1" in printed


def test_the_first_kernel_compiles_with_warnings_as_errors(device, tmp_path):
    run_python(
        """
        import warnings
        warnings.simplefilter("error")
        import numbarray as na

        assert na.ones(3).tolist() == [1, 1, 1]
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
        NUMBARRAY_DEVICE=device,
    )


def test_the_first_kernel_does_not_wait_for_scipy_and_numba_still_finds_it(device, tmp_path):
    run_python(
        """
        import sys
        import numbarray as na, numpy as np

        assert na.ones(3).tolist() == [1, 1, 1] and na.kernel_stats()["compiled"]
        assert "scipy.linalg" not in sys.modules
        import numba

        assert numba.njit(lambda x: np.correlate(x, x))(np.ones(3)) == 3
        assert "scipy.linalg" in sys.modules
        """,
        NUMBARRAY_CACHE_DIR=tmp_path,
        NUMBARRAY_DEVICE=device,
    )


@pytest.mark.integration
@pytest.mark.parametrize(
    "order", ["numbarray, einops, dask.array", "einops, dask.array, numbarray"]
)
def test_libraries_learn_of_our_arrays_in_either_order_of_imports(order):
    pytest.importorskip("einops")
    pytest.importorskip("dask.array")
    run_python(
        f"""
        import {order}
        from dask.array.chunk_types import is_valid_array_chunk
        from dask.sizeof import sizeof

        x = numbarray.empty((2, 3))
        assert einops.rearrange(x, "a b -> b a").shape == (3, 2)
        assert is_valid_array_chunk(x) and sizeof(x) == 48
        assert type(einops.__loader__) is type(einops.__spec__.loader) is type(dask.__loader__)
        """
    )


def test_a_library_that_refuses_our_registration_still_imports(tmp_path):
    (tmp_path / "einops.py").write_text("release = 'unknown'")
    printed = run_python(
        f"""
        import sys, warnings
        import numbarray

        sys.path.insert(0, {str(tmp_path)!r})
        with warnings.catch_warnings(record=True) as caught:
            import einops
        print(einops.release, caught[0].message)
        """
    )
    assert printed.startswith("unknown numbarray could not register its arrays with einops")
