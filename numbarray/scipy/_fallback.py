"""Leaving to SciPy the names, dtypes and options that we lack, with a warning."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, wraps
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from .._core.array import NDArray
from .._fast import entry_points
from .._interop import public_paths
from .._ir.errors import UnsupportedError
from .._ops import downloads, on_host
from .._runtime.device import Device, as_device
from .._scalar.user import compiled_as, set_equivalent

_PREFIX = "numbarray."


class HasCounterpart:
    """An object of ours, other than an array, for which SciPy has a class too."""

    @property
    def device(self) -> Device:
        """The device on which it computes."""
        raise NotImplementedError

    def _to_scipy(self) -> Any:
        raise NotImplementedError


# Each gives our counterpart on a device of what SciPy has returned, or else the value itself.
ADOPTERS: list[Callable[[Any, Device], Any]] = []


def _scipys(module: str, problem: str, error: type[Exception]) -> ModuleType:
    """SciPy's module of the name that ours has."""
    if importlib.util.find_spec("scipy") is None:
        raise error(f"{problem}, and SciPy is not installed to stand in: pip install scipy")
    return importlib.import_module(module.removeprefix(_PREFIX))


def through_scipy(
    name: str,
    function: Callable[..., Any],
    arguments: Sequence[Any],
    options: Mapping[str, Any],
    cause: str | None = None,
) -> Any:
    devices: list[Device] = []

    def for_scipy(value: Any) -> Any:
        if isinstance(value, (NDArray, HasCounterpart)):
            devices.append(value.device)
        return value

    def converted(value: Any) -> Any:
        return value._to_scipy() if isinstance(value, HasCounterpart) else value

    def adopted(value: Any) -> Any:
        for adopt in ADOPTERS:
            value = adopt(value, device)
        return value

    on_host.mapped(for_scipy, (tuple(arguments), dict(options)))
    device = max(devices, key=lambda x: x.type != "cpu") if devices else as_device(None)
    message = f"{name} runs through SciPy on the host{f'. {cause}' * bool(cause)}"
    (downloads.warn if device.type == "cpu" or not devices else downloads.announce)(message)
    given, named = on_host.mapped(converted, (tuple(arguments), dict(options)))
    result = on_host.call(name, function, given, named, device, is_announced=True)
    return on_host.mapped(adopted, result)


class _Hosted:
    """One of SciPy's functions, or an object that is called like one, such as a distribution."""

    def __init__(self, name: str, theirs: Any) -> None:
        self._name, self.__wrapped__ = name, theirs
        self.__name__, self.__doc__ = name.rpartition(".")[2], theirs.__doc__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return through_scipy(self._name, self.__wrapped__, arguments, options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _stand_in(f"{self._name}.{name}", getattr(self.__wrapped__, name))


def _stand_in(name: str, theirs: Any) -> Any:
    """Classes and constants stay SciPy's own."""
    return _Hosted(name, theirs) if callable(theirs) and not isinstance(theirs, type) else theirs


@cache
def missing(module: str, name: str) -> Any:
    """What serves for an attribute that one of our modules lacks."""
    problem = f"module {module!r} has no attribute {name!r}"
    if name.startswith("_"):
        raise AttributeError(problem)
    theirs = _scipys(module, problem, AttributeError)
    if not hasattr(theirs, name):
        raise AttributeError(problem)
    if isinstance(found := getattr(theirs, name), ModuleType):
        return importlib.import_module(f"{module}.{name}")
    return _stand_in(f"{theirs.__name__}.{name}", found)


def _guarded(module: str, name: str, ours: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(ours)
    def guard(*arguments: Any, **options: Any) -> Any:
        try:
            return ours(*arguments, **options)
        except UnsupportedError as error:
            cause = str(error)
        theirs = _scipys(module, cause, UnsupportedError)
        path = f"{theirs.__name__}.{name}"
        return through_scipy(path, getattr(theirs, name), arguments, options, cause)

    return guard


@cache
def _public(module: str, ours: Callable[..., Any]) -> Callable[..., Any]:
    """An alias keeps one identity, and the calls that the fast path serves pay for no guard."""
    function = entry_points.rewrap(ours, partial(_guarded, module, ours.__name__))
    if (scalar := compiled_as(ours)) is not ours:
        set_equivalent(function, scalar)
    return function


def complete(name: str) -> None:
    """Let SciPy serve what the module lacks, and the calls that raise `UnsupportedError`."""
    module = sys.modules[name]
    for public in module.__all__:
        if isinstance(ours := getattr(module, public), FunctionType):
            setattr(module, public, _public(name, ours))
    vars(module)["__getattr__"] = partial(missing, name)
    public_paths.publish(module)


class _MissingModules(Loader):
    """It comes after Python's own finders, so it is asked only for modules that we lack."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{_PREFIX}scipy.") or "._" in name:
            return None
        _scipys("scipy", f"there is no module {name!r}", ModuleNotFoundError)
        theirs = importlib.util.find_spec(name.removeprefix(_PREFIX))
        return theirs and ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        theirs = module.__name__.removeprefix(_PREFIX)
        module.__doc__ = f"`{theirs}` for our arrays. It runs on the host, with a warning."
        vars(module)["__getattr__"] = partial(missing, module.__name__)


def serve_missing_modules() -> None:
    sys.meta_path.append(_MissingModules())
