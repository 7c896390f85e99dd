"""What Python code reads from outside, and whose code `jit` looks into."""

import dis
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import PurePath
from types import CodeType
from typing import Any, NamedTuple

from .._core.fusion_report import at_line
from .._scalar.user import codes_in

_ATTRIBUTE_STEPS = "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "STORE_ATTR", "DELETE_ATTR"
_GLOBAL_STEPS = "LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL"
# With one of these, code may read attributes that it does not name.
_REFLECTIVE_GLOBALS = frozenset(["getattr", "setattr", "vars", "attrgetter", "copy", "deepcopy"])
_REFLECTIVE_ATTRIBUTES = frozenset(["__dict__", "attrgetter"])
_OVERLAP_TESTS = frozenset(["id", "shares_memory", "may_share_memory"])


class Names(NamedTuple):
    globals: tuple[str, ...]
    attributes: frozenset[str]
    is_reflective: bool
    tells_arrays_apart: bool  # Whether it may ask if two arrays are one, or overlap.


@lru_cache(4096)
def names_in(code: CodeType) -> Names:
    steps = [step for part in codes_in(code) for step in dis.get_instructions(part)]
    outer = dict.fromkeys(step.argval for step in steps if step.opname in _GLOBAL_STEPS)
    attributes = frozenset(step.argval for step in steps if step.opname in _ATTRIBUTE_STEPS)
    compares = any(
        step.opname == "IS_OP" and before.opname != "LOAD_CONST" for before, step in pairwise(steps)
    )
    return Names(
        tuple(outer),
        attributes,
        bool(_REFLECTIVE_GLOBALS & outer.keys() or _REFLECTIVE_ATTRIBUTES & attributes),
        compares or bool(_OVERLAP_TESTS & (attributes | outer.keys())),
    )


def line_that_uses(name: str, codes: Iterable[CodeType]) -> str:
    """Where a name is assigned to, or else where it is first read."""
    uses = [
        (not step.opname.startswith("STORE"), order, part.co_filename, step.positions.lineno)
        for order, part in enumerate(part for code in codes for part in codes_in(code))
        for step in dis.get_instructions(part)
        if step.positions and step.positions.lineno and isinstance(step.argval, (str, tuple))
        if step.argval == name or (step.opname.startswith("LOAD_FAST") and name in step.argval[:2])
    ]
    return at_line(*min(uses)[2:]) if uses else ""


def package_of(namespace: Mapping[str, Any]) -> str:
    """The top-level package of a module, from its globals."""
    return str(namespace.get("__name__")).partition(".")[0]


def is_library(namespace: Mapping[str, Any]) -> bool:
    """Whether a module is numbarray's, Python's own, or an installed package's."""
    package, file = package_of(namespace), namespace.get("__file__")
    if package == "numbarray" or package in sys.builtin_module_names:
        return True
    return isinstance(file, str) and _is_installed(file)


def may_hold_arrays(kind: type) -> bool:
    """Whether a library's class is one that could keep a model's state in its attributes."""
    package = str(kind.__module__).partition(".")[0]
    return package not in ("numbarray", "numpy", "numba") and package not in sys.stdlib_module_names


@cache
def _is_installed(file: str) -> bool:
    path = PurePath(file)
    is_standard = path.is_relative_to(sysconfig.get_path("stdlib"))
    return is_standard or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
