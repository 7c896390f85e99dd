"""Importing NumPy's submodules that have no counterpart here, under this package's name."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

ALIASED = (
    *("char", "ctypeslib", "dtypes", "exceptions", "ma", "matlib", "polynomial", "rec", "strings"),
    *("lib.array_utils", "lib.format", "lib.mixins", "lib.npyio", "lib.recfunctions"),
    "lib.scimath",
)
_PREFIXES = tuple(f"numbarray.{name}." for name in ALIASED)


class _Aliases(Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if f"{name}.".startswith(_PREFIXES) and importlib.util.find_spec(_numpys(name)):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_numpys(module.__name__))


def _numpys(name: str) -> str:
    return "numpy" + name.removeprefix("numbarray")


def install() -> None:
    # It goes first, or Python would load a second copy of a module of `numpy.polynomial`.
    sys.meta_path.insert(0, _Aliases())
