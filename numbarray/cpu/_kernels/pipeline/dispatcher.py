"""A function that compiled code calls, and the reuse of one closure's code for another.

Kernels are closures over their helpers. Where two differ only in which helpers they call, and those
return the same types, the code of the first serves the second with its calls renamed. So a loop
is typed once, whatever expression is linked into it.
"""

import copy
import itertools
from collections import OrderedDict
from typing import Any

import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.core.registry import CPUDispatcher

from ...._codegen.front_end import WithoutLiterals

MOST_TEMPLATES = 1024

# By what a function is, apart from its helpers: the first such function's helpers, and its code.
_templates: OrderedDict[Any, tuple[list["Dispatcher"], Any]] = OrderedDict()
_serial_numbers = itertools.count()


class _Same:
    """A key that equals only another for the very same object."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def _key(value: Any) -> Any:
    """Equality would take 1 for True, and 0.0 for -0.0."""
    if isinstance(value, tuple):
        return type(value), *map(_key, value)
    is_number = type(value) in (bool, int, float, complex) or isinstance(value, np.generic)
    return (type(value), repr(value)) if is_number else _Same(value)


class Dispatcher(WithoutLiterals, CPUDispatcher):
    @global_compiler_lock
    def compile(self, arguments: tuple[Any, ...], returns: Any = None) -> Any:
        """Return the result for these types of arguments."""
        if arguments not in self.overloads:
            helpers, outline = self._outline()
            key = outline, arguments, returns
            result = key in _templates and _adapted(*_templates[key], helpers)
            if not result:
                result = self._compiler.compile(arguments, returns)
                _templates[key] = helpers, result
                if len(_templates) > MOST_TEMPLATES:
                    _templates.popitem(last=False)
            # Numba knows a callee by its entry point, and ours have no machine code.
            result = self.overloads[arguments] = result._replace(entry_point=object())
            self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return self.overloads[arguments]

    def _outline(self) -> tuple[list["Dispatcher"], Any]:
        """The helpers that it refers to, and a key for all else that shapes its code."""
        function = self.py_func
        values = [cell.cell_contents for cell in function.__closure__ or ()]
        values += [function.__globals__.get(name) for name in function.__code__.co_names]
        helpers = list(dict.fromkeys(x for x in values if isinstance(x, Dispatcher)))
        keys = (helpers.index(x) if isinstance(x, Dispatcher) else _key(x) for x in values)
        is_inlined = "forceinline" in self.targetoptions
        return helpers, (function.__code__, _key(function.__defaults__), is_inlined, *keys)


def _adapted(old_helpers: list[Dispatcher], template: Any, helpers: list[Dispatcher]) -> Any:
    """The template with calls of these helpers, or None if one of them returns another type."""
    names, libraries = {}, {}
    called = {
        old.library: (old, helper)
        for old_helper, helper in zip(old_helpers, helpers, strict=True)
        for old in old_helper.overloads.values()
    }
    # In the order of the calls, since what one returns may be given to the next.
    for old, helper in (called[x] for x in template.library.callees if x in called):
        if any(isinstance(x, types.Dispatcher) for x in old.signature.args):
            return None  # That would be one of the template's own helpers.
        try:
            new = helper.compile(old.signature.args)
        except NumbaError:
            return None
        if new.signature != old.signature:
            return None
        names[old.fndesc.mangled_name], libraries[old.library] = (
            new.fndesc.mangled_name,
            new.library,
        )
    if len(libraries) < sum(
        x.library in libraries for old in old_helpers for x in old.overloads.values()
    ):
        return None  # Two of its helpers share their code, so their calls cannot be told apart.
    if all(old is new for old, new in libraries.items()):
        return template
    old_names = {x.name for module in template.library.modules for x in module.functions}
    changed = [new for old, new in names.items() if new != old]
    if old_names.intersection(changed) or len(set(changed)) < len(changed):
        return None  # LLVM would not merge two declarations of one name.
    description = copy.copy(template.fndesc)
    description.mangled_name += f".{next(_serial_numbers)}"
    names[template.fndesc.mangled_name] = description.mangled_name
    return template._replace(fndesc=description, library=template.library.renamed(names, libraries))
