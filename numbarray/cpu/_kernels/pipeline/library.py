"""A function's LLVM code, which is neither optimized nor linked to that of its callees."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm


class Library:
    """It stands in for Numba's `CodeLibrary`, whose names its methods have."""

    recorded_timings = None

    def __init__(self, codegen: Any) -> None:
        self.codegen = codegen
        self.modules: list[Any] = []
        self.callees: dict[Any, None] = {}  # An ordered set.
        self._reload_init: set[Any] = set()

    def create_ir_module(self, name: str) -> Any:
        return self.codegen._create_empty_module(name)

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(llvm.parse_assembly(str(module)))

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def renamed(self, names: Mapping[str, str], callees: Mapping[Any, Any]) -> "Library":
        """A copy in which some functions have new names, and some callees are others."""
        library = Library(self.codegen)
        library.modules = [module.clone() for module in self.modules]
        library.callees = dict.fromkeys(callees.get(x, x) for x in self.callees)
        for module in library.modules:
            for function in module.functions:
                function.name = names.get(function.name, function.name)
        return library

    def _reached(self, seen: set[Any]) -> Iterator[Any]:
        yield from self.modules
        for callee in self.callees:
            if callee not in seen:
                seen.add(callee)
                is_ours = isinstance(callee, Library)
                yield from callee._reached(seen) if is_ours else [callee._get_module_for_linking()]

    def linked(self) -> Any:
        """A new module that has this function and all that it calls."""
        first, *others = self._reached(set())
        module = first.clone()
        for other in others:
            module.link_in(other, preserve=True)
        return module

    def _ensure_finalized(self) -> None:
        """Numba calls this and the next when a user's function calls one of ours."""

    def _get_module_for_linking(self) -> Any:
        return self._shared

    @cached_property
    def _shared(self) -> Any:
        module = self.linked()
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        return module
