"""Acting when another package's module is imported, without importing it ourselves."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeAlias

# Given the module, a context that is entered before its code runs, and left afterwards.
Hook: TypeAlias = Callable[[ModuleType], AbstractContextManager[None]]


def around_imports(hooks: dict[str, Hook]) -> None:
    """Run each hook around the import of the module of that name, or now if it is imported."""
    waiting = {}
    for name, hook in hooks.items():
        if module := sys.modules.get(name):
            with hook(module):
                pass
        else:
            waiting[name] = hook
    if waiting:
        sys.meta_path.insert(0, _Finder(waiting))


class _Finder:
    def __init__(self, hooks: dict[str, Hook]) -> None:
        self._hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                loader: Any = spec.loader and _Loader(spec, self._hooks[name])
                spec.loader = loader
                return spec
        return None


class _Loader:
    def __init__(self, spec: ModuleSpec, hook: Hook) -> None:
        self._spec, self._hook = spec, hook
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        with self._hook(module):
            self._loader.exec_module(module)
