"""Every public name has a docstring of its own, and nothing private shows among them."""

import functools
import importlib
import inspect
from pathlib import Path

import pytest

import numbarray as na
from numbarray._api.array.flags import Flags
from numbarray._api.array.flat import Flat
from numbarray._api.io.files import Archive
from numbarray._api.synced import Head
from numbarray._runtime.memory_tracking import Allocation, Holder, MemoryTrace
from numbarray.cuda._raw.module import Function, Module

PACKAGE = Path(na.__file__).parent
MODULES = sorted(
    ".".join(["numbarray", *parts])
    for file in PACKAGE.rglob("*.py")
    for parts in [[x for x in file.relative_to(PACKAGE).with_suffix("").parts if x != "__init__"]]
    if not any(part.startswith("_") for part in parts)
)
# No module names these classes, but public functions return their objects.
RETURNED = [
    *(Allocation, Archive, Flags, Flat, Function, Head, Holder, MemoryTrace, Module),
    *(type(na.finfo(float)), type(na.iinfo(int)), na.__array_namespace_info__),
    *(
        inspect.signature(function).return_annotation
        for function in (na.unique_all, na.unique_counts, na.unique_inverse)
    ),
]


def is_ours(value):
    owner = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    return owner.partition(".")[0] == "numbarray"


def public(owner):
    return {name: getattr(owner, name) for name in vars(owner) if not name.startswith("_")}


def has_own_docstring(value):
    text = (value.__doc__ or "").strip()
    if inspect.isclass(value):  # Named tuples and dataclasses make one up from their fields.
        return bool(text) and not text.startswith(f"{value.__name__}(")
    # An object that wraps a function, such as a `partial`, shows the docstring of its class.
    return bool(text) and value.__doc__ != type(value).__doc__


def undocumented(name, value):
    """The names that lack a docstring, among `value` and its own methods and properties."""
    if not has_own_docstring(value):
        yield name
    if inspect.ismodule(value):
        return
    owners = filter(is_ours, value.__mro__) if inspect.isclass(value) else [value]
    for owner in owners:
        for member, item in public(owner).items() if hasattr(owner, "__dict__") else ():
            if callable(item) or isinstance(item, property | functools.cached_property):
                yield from undocumented(f"{name}.{member}", item)


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_has_a_docstring(name):
    module = importlib.import_module(name)
    for member in getattr(module, "__all__", ()):
        getattr(module, member)  # Some are imported only when they are first used.
    ours = {key: value for key, value in public(module).items() if is_ours(value)}
    assert ours and module.__doc__
    assert [x for key, value in ours.items() for x in undocumented(key, value)] == []


def test_so_has_a_module_that_scipy_serves():
    assert "scipy.integrate" in importlib.import_module("numbarray.scipy.integrate").__doc__


@pytest.mark.parametrize("kind", RETURNED, ids=lambda kind: kind.__name__)
def test_so_has_what_public_functions_return(kind):
    assert list(undocumented(kind.__name__, kind)) == []
