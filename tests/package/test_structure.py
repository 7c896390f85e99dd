"""Which files may import which, and where each thing is defined."""

import ast
import graphlib
import importlib.util
import inspect
import re
from functools import cache
from pathlib import Path

import pytest

import numbarray as na
from numbarray import _methods
from numbarray._runtime import kernel_cache

PACKAGE = Path(na.__file__).parent
# From the bottom up. Parts on one level do not import each other.
LEVELS = [
    ["_ir"],
    ["_scalar", "_runtime"],
    ["_codegen", "_exchange", "backends"],
    ["cpu", "cuda"],
    ["_planning"],
    ["_core"],
    ["_fast"],
    ["_jit"],
    ["_ops"],
    ["_api"],
    ["_interop"],
    ["_methods"],
    ["linalg", "fft", "nn", "random", "testing", "lib", "needle", "typing"],
    ["scipy"],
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
        "from .._core import NDArray",
        "from .. import _planning",
        "from .. import NDArray",
        "from ..cuda import Stream",
        "import numbarray",
        "import numbarray._api.creation.basic as creation",
        "def late():\n    from numbarray._core import views",
        "if TYPE_CHECKING:\n    from .._core import NDArray",
        "importlib.import_module('.._core', __package__)",
        "__import__('numbarray.nn')",
        "import torch",
    ],
)
def test_an_import_that_does_not_is_caught(source):
    allowed = "from .._ir import dtypes\nfrom . import _walk\n"
    assert len(list(forbidden_imports(Path("cpu/planted.py"), allowed + source))) == 1


def test_every_part_has_a_level():
    assert {
        file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")
    } == set(LEVEL)


def file_of(names):
    """The last file on a dotted path. What follows it are attributes."""
    for length in range(len(names), 0, -1):
        path = PACKAGE.joinpath(*names[1:length])
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return file.relative_to(PACKAGE)
    raise AssertionError(names)


@cache
def import_graph():
    files = [file.relative_to(PACKAGE) for file in PACKAGE.rglob("*.py")]
    return {
        file: {
            file_of(names)
            for names in imports(file, (PACKAGE / file).read_bytes())
            if names[0] == "numbarray"
        }
        - {file}
        for file in files
    }


def test_no_file_is_in_an_import_cycle():
    """Imports inside functions count, and so do those for type checking."""
    graph = import_graph()
    assert Path("_core/array.py") in graph[Path("_core/execute.py")]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "sources", [["cpu/_kernels"], ["cuda/_kernels"], [*kernel_cache.ENGINE_SOURCES, "cpu/_kernels"]]
)
def test_all_that_a_kernel_is_made_from_is_in_the_key_of_the_cache(sources):
    graph = import_graph()
    reached = [file for file in graph if file.is_relative_to(sources[0])]
    for file in reached:
        reached.extend(graph[file] - set(reached))
    hashed = {file.relative_to(PACKAGE) for file in kernel_cache.source_files(*sources)}
    assert Path("_scalar/table.py") in reached
    assert set(reached) - hashed == set()


def test_each_public_function_is_defined_once_in_the_api():
    files_of = {}
    for file in (PACKAGE / "_api").rglob("*.py"):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.FunctionDef) and node.name in na.__all__:
                files_of.setdefault(node.name, set()).add(file)
    assert len(files_of) > 150
    for name, files in files_of.items():
        assert files == {Path(inspect.unwrap(getattr(na, name)).__code__.co_filename)}, name


def test_the_stub_declares_every_attached_method():
    (declared,) = [
        node
        for node in ast.parse((PACKAGE / "_core/array.pyi").read_bytes()).body
        if isinstance(node, ast.ClassDef) and node.name == "NDArray"
    ]
    functions = {x.name: x.args for x in declared.body if isinstance(x, ast.FunctionDef)}
    attributes = {x.target.id for x in declared.body if isinstance(x, ast.AnnAssign)}
    attached = {x for x in vars(_methods._Methods) if vars(na.NDArray).get(x) is not None}
    assert attached - {"__module__", "__doc__", "__weakref__", "__annotations__"} <= {
        *functions,
        *attributes,
    }
    for name, arguments in functions.items():
        member = vars(na.NDArray)[name]
        if inspect.isfunction(member) and not name.startswith("_"):
            named = [x.arg for x in ast.walk(arguments) if isinstance(x, ast.arg)]
            assert set(named[1:]) == set(list(inspect.signature(member).parameters)[1:]), name
