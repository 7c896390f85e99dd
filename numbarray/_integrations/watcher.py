"""Importing one module as soon as the program has imported another."""

import importlib
import sys
import warnings
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def import_after(followers: Mapping[str, str]) -> None:
    """Import each value when the module that its key names has been imported, which may be now."""
    sys.meta_path.insert(0, _Watcher(followers))
    for leader, follower in followers.items():
        if sys.modules.get(leader) is not None:
            _follow(leader, follower)


def _follow(leader: str, follower: str) -> None:
    try:
        importlib.import_module(follower)
    except Exception as error:  # A release that we do not know must still be importable.
        warnings.warn(
            f"numbarray could not register its arrays with {leader}: {error!r}",
            RuntimeWarning,
            stacklevel=1,
        )


class _Watcher:
    """A finder that lets the later finders do the work, and wraps the loader that they give."""

    def __init__(self, followers: Mapping[str, str]) -> None:
        self._followers = followers

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        if name not in self._followers:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    loader: Any = _FollowedLoader(spec.loader, self._followers[name])
                    spec.loader = loader
                return spec
        return None


class _FollowedLoader:
    def __init__(self, loader: Any, follower: str) -> None:
        self._loader, self._follower = loader, follower

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # So that no trace of us stays.
        self._loader.exec_module(module)
        _follow(module.__name__, self._follower)
