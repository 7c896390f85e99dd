"""What importing the package does, and which of its parts may import which."""

import ast
import importlib.util
import re
from pathlib import Path

import pytest

import numbarray as na

from .helpers import run_python

PACKAGE = Path(na.__file__).parent
# From the bottom up. Parts on one level do not import each other.
LEVELS = [
    ["_logic"],
    ["_scalar", "_runtime"],
    ["_codegen", "_exchange", "backends"],
    ["cpu", "cuda"],
    ["_dispatch"],
    ["_array"],
    ["_namespace"],
    ["linalg", "fft", "nn", "random", "testing", "lib", "needle", "_integrations"],
    ["__init__"],
    ["_command_line"],
    ["__main__"],
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}
NEVER_IMPORTED = ("torch", "cupy", "tests", "benchmarks")
DYNAMIC_IMPORT = re.compile(r"(?:(?:importlib\.)?import_module|__import__)\('([\w.]+)'")


def imports(file, source):
    """The absolute names of what a file imports, wherever in it that happens."""
    package = ["numbarray", *file.parts[:-1]]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)
        elif isinstance(node, ast.Call) and (found := DYNAMIC_IMPORT.match(ast.unparse(node))):
            yield importlib.util.resolve_name(found[1], ".".join(package)).split(".")


def forbidden_imports(file, source):
    part = file.parts[0].removesuffix(".py")
    for top, *rest in imports(file, source):
        # A name that is no part, such as `NDArray`, comes from the package's own namespace.
        other = rest[0] if rest and rest[0] in LEVEL else "__init__"
        points_up = top == "numbarray" and other != part and LEVEL[other] >= LEVEL[part]
        if points_up or top in NEVER_IMPORTED:
            yield f"{file} imports {'.'.join([top, *rest])}"


def test_imports_point_downwards():
    sources = {file.relative_to(PACKAGE): file.read_bytes() for file in PACKAGE.rglob("*.py")}
    assert [line for item in sources.items() for line in forbidden_imports(*item)] == []


@pytest.mark.parametrize(
    "source",
    [
        "from .._array import NDArray",
        "from .. import _dispatch",
        "from .. import NDArray",
        "from ..cuda import Stream",
        "import numbarray",
        "import numbarray._namespace.creation as creation",
        "def late():\n    from numbarray._array import views",
        "if TYPE_CHECKING:\n    from .._array import NDArray",
        "importlib.import_module('.._array', __package__)",
        "__import__('numbarray.nn')",
        "import torch",
    ],
)
def test_an_import_that_does_not_is_caught(source):
    allowed = "from .._logic import dtypes\nfrom . import _walk\n"
    assert len(list(forbidden_imports(Path("cpu/planted.py"), allowed + source))) == 1


def test_every_part_has_a_level():
    assert {
        file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")
    } == set(LEVEL)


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
