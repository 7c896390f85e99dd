"""A user's scalar function as plain data: its code, and the present value of all that it reads.

Equal descriptions compute the same, so a description names a kernel. Compilers get a function that
is rebuilt from it, and cannot see anything that it leaves out.
"""

import builtins
import dis
import hashlib
import pickle
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .table import name_of_scipys

LONGEST_TABLE = 1000  # Numba's limit for a tuple.
_WHOLE = ""  # In `Paths`, a use of the value itself.

Description: TypeAlias = (
    "_Constant | _Builtin | TableEntry | _Table | _Attributes | _Function | _Typed"
)
Paths: TypeAlias = dict[str, "Paths"]  # Names, each with the attributes that are read from it.
Prepare: TypeAlias = Callable[[Any], Any]  # Readies what compiled code calls.


class _Constant(NamedTuple):
    pickled: bytes  # Unlike the value, this tells 1 from 1.0 and 0.0 from -0.0.

    def build(self, prepare: Prepare) -> Any:
        return pickle.loads(self.pickled)


class _Builtin(NamedTuple):
    module: str | None
    value: Any

    def build(self, prepare: Prepare) -> Any:
        return prepare(self.value) if isinstance(self.value, np.ufunc) else self.value


class TableEntry(NamedTuple):
    """One of our operations that NumPy has no ufunc for."""

    name: str

    def build(self, prepare: Prepare) -> Any:
        return prepare(self)


class _Table(NamedTuple):
    items: tuple[Description, ...]

    def build(self, prepare: Prepare) -> Any:
        return tuple(item.build(prepare) for item in self.items)


class _Attributes(NamedTuple):
    names: tuple[str, ...]
    values: _Table

    def build(self, prepare: Prepare) -> Any:
        # The one kind of object whose attributes Numba reads. Numba may import its name, which
        # must therefore not be that of a user's module.
        module = ModuleType(__name__)
        vars(module).update(zip(self.names, self.values.build(prepare), strict=True))
        return module


class _Function(NamedTuple):
    code: CodeType
    reads: _Attributes  # Its globals and its closure.
    defaults: _Table

    def build(self, prepare: Prepare) -> Any:
        names = vars(self.reads.build(prepare))
        cells = tuple(CellType(names.get(name)) for name in self.code.co_freevars)
        name = re.sub(r"\W", "_", self.code.co_name)  # Numba writes it into LLVM's text as it is.
        code = self.code.replace(co_name=name, co_qualname=name)
        return prepare(FunctionType(code, names, None, self.defaults.build(prepare), cells))


class _Typed(NamedTuple):
    """A function that converts its arguments and its result, as Numba does for a signature."""

    function: _Function
    result: str
    parameters: tuple[str, ...]

    def build(self, prepare: Prepare) -> Any:
        names = [f"x{number}" for number in range(len(self.parameters))]
        scope = {
            f"to_{x}": np.dtype(kind).type for x, kind in zip(names, self.parameters, strict=True)
        }
        scope |= {"function": self.function.build(prepare), "to_result": np.dtype(self.result).type}
        given = ", ".join(f"to_{name}({name})" for name in names)
        exec(f"def typed({', '.join(names)}): return to_result(function({given}))", scope)
        return prepare(scope["typed"])


def _declared_types(value: Any, name: str) -> tuple[str, tuple[str, ...]] | None:
    """Those of a function of Numba's that was given a signature, and so compiles for no other."""
    if getattr(value, "_can_compile", True):
        return None
    if len(signatures := value.nopython_signatures) != 1:
        raise TypeError(f"{name} has several signatures, and a kernel cannot choose: give it one")
    names = [str(kind) for kind in (signatures[0].return_type, *signatures[0].args)]
    if strange := [x for x in names if not re.fullmatch(r"bool|(u?int|float|complex)\d+", x)]:
        raise TypeError(f"{name} is declared with the type {strange[0]}, which is no number")
    return names[0], tuple(names[1:])


def set_equivalent(function: Any, scalar: Any) -> None:
    """Have compiled code call `scalar` where it names `function`, which works on arrays."""
    function._scalar_equivalent = function, scalar


def compiled_as(value: Any) -> Any:
    if not isinstance(value, FunctionType):
        return getattr(value, "py_func", value)  # Numba's decorators keep the function there.
    owner, scalar = getattr(value, "_scalar_equivalent", (None, None))
    return scalar if owner is value else value  # `functools.wraps` copies attributes.


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


@lru_cache(1024)
def _paths(code: CodeType) -> Paths:
    """What a function reads from outside."""
    found: Paths = {}
    for part in codes_in(code):
        path = None
        for step in dis.get_instructions(part):
            if step.opname == "RAISE_VARARGS":
                raise TypeError(
                    f"{code.co_name} has a raise or an assert, which a kernel cannot do"
                )
            if step.opname == "PUSH_EXC_INFO":
                raise TypeError(
                    f"{code.co_name} has a try or a with, but nothing in a kernel raises: a "
                    "division of integers by zero gives 0 there. Test for the case with an if"
                )
            is_free = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
            if path is not None and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                path = path.setdefault(step.argval, {})
            elif step.opname != "EXTENDED_ARG":
                if path is not None:
                    path[_WHOLE] = {}
                is_outer = is_free or step.opname == "LOAD_GLOBAL"
                path = found.setdefault(step.argval, {}) if is_outer else None
    return found


def _look_up(function: FunctionType, name: str) -> Any:
    free = function.__code__.co_freevars
    try:
        if name in free and function.__closure__:
            return function.__closure__[free.index(name)].cell_contents
        return (function.__globals__ if name in function.__globals__ else vars(builtins))[name]
    except (KeyError, ValueError):
        raise NameError(f"name {name!r} is not defined, and {function.__name__} uses it") from None


def describe(value: Any, name: str, paths: Paths, callers: tuple[Any, ...] = ()) -> Description:
    """`name` is how the code refers to `value`, and `paths` are the attributes that it reads."""
    if value is None or isinstance(value, (int, float, complex, np.number, np.bool_, str)):
        return _Constant(pickle.dumps(value))
    if attributes := paths.keys() - {_WHOLE}:
        if _WHOLE in paths:
            raise TypeError(
                f"a vectorized function cannot use both {name} and {name}.{min(attributes)}. "
                "It sees an array as nested tuples, so write len(x) and x[i][j]"
            )
        items = paths.items()
        found = [describe(getattr(value, x), f"{name}.{x}", rest, callers) for x, rest in items]
        return _Attributes(tuple(paths), _Table(tuple(found)))
    if isinstance(value, (tuple, list, np.ndarray)):
        return _describe_table(value, name, callers)
    value = compiled_as(value) if isinstance(value, FunctionType) else value  # One of ours.
    if isinstance(value, np.ufunc) and (entry := name_of_scipys(value)):
        value = TableEntry(entry)
    if isinstance(value, TableEntry):
        return value
    declared, value = _declared_types(value, name), getattr(value, "py_func", value)
    if isinstance(value, FunctionType):
        described = _describe_function(value, callers)
        return _Typed(described, *declared) if declared else described
    module = getattr(value, "__module__", None)
    is_known_type = isinstance(value, type) and module in ("builtins", "numpy")
    # A method, such as random.random, has a state.
    is_pure = isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType)
    if is_known_type or isinstance(value, np.ufunc) or (is_pure and value is not print):
        return _Builtin(module, value)
    raise TypeError(
        f"a vectorized function cannot use {name}, which is a {type(value).__name__}: it may read "
        "numbers, tuples or lists of them, and scalar functions. Pass an array as an argument"
    )


def _describe_table(items: Any, name: str, callers: tuple[Any, ...]) -> Description:
    if getattr(items, "ndim", 1) == 0:
        return describe(items[()], name, {})
    if len(items) > LONGEST_TABLE:
        raise ValueError(f"{name} has {len(items)} items; a kernel holds at most {LONGEST_TABLE}")
    if isinstance(items, list) and set(map(type, items)) == {int, float}:
        items = map(float, items)  # Numba loops only over items of one type.
    return _Table(tuple([describe(item, name, {}, callers) for item in items]))


def _describe_function(function: FunctionType, callers: tuple[Any, ...]) -> _Function:
    if function in callers:
        raise TypeError(f"{function.__name__} calls itself, which a kernel cannot do: use a loop")
    if function.__code__.co_kwonlyargcount:
        raise TypeError(f"{function.__name__} has keyword-only parameters, which Numba cannot call")
    callers, paths = (*callers, function), _paths(function.__code__)
    values = [describe(_look_up(function, x), x, rest, callers) for x, rest in paths.items()]
    defaults = [describe(value, "a default", {}, callers) for value in function.__defaults__ or ()]
    reads = _Attributes(tuple(paths), _Table(tuple(values)))
    return _Function(function.__code__, reads, _Table(tuple(defaults)))


def _lasting(value: Any) -> Any:
    """The same in every process, and wherever in a file the function stands."""
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
        return value.co_code, value.co_exceptiontable, names, counts, _lasting(value.co_consts)
    if isinstance(value, tuple):
        return type(value).__name__, *map(_lasting, value)
    return value


def digest(description: Description) -> str:
    return hashlib.sha256(repr(_lasting(description)).encode()).hexdigest()
