"""What the array API standard lets a consumer ask, and the names of types."""

import ml_dtypes
import numpy as np
import pytest

import numbarray as na

from ...helpers import COMPLEXES, DTYPES, FLOATS, INTEGERS

KINDS = [
    "bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating",
    "numeric", ("bool", np.float32),
]  # fmt: skip


def test_an_array_names_its_namespace(device):
    x = na.empty(1)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is na
    assert x.__array_namespace__(api_version=na.__array_api_version__) is na
    with pytest.raises(ValueError, match=r"2020\.10"):
        x.__array_namespace__(api_version="2020.10")


def test_namespace_info(device):
    ours, theirs = na.__array_namespace_info__(), np.__array_namespace_info__()
    assert ours.default_device() == device
    assert ours.default_device() in ours.devices()
    assert ours.capabilities() == theirs.capabilities() | {"max dimensions": 32}
    assert ours.default_dtypes(device=device) == theirs.default_dtypes()
    for kind in (None, *KINDS[:-1], ("bool", "integral")):
        assert ours.dtypes(kind=kind) == theirs.dtypes(kind=kind)
    with pytest.raises(ValueError, match="abacus"):
        ours.dtypes(device="abacus")


@pytest.mark.parametrize("name", DTYPES)
def test_kinds_of_dtype(name):
    ours, theirs = np.dtype(name), np.dtype(name.replace("bfloat", "float"))
    for kind in KINDS:
        assert na.isdtype(ours, kind) is na.isdtype(ours.type, kind) is np.isdtype(theirs, kind)
    for family in (na.floating, na.integer, na.inexact, na.number, na.complexfloating, na.intp):
        assert na.issubdtype(ours, family) == np.issubdtype(theirs, family)


def test_limits_are_python_numbers(device):
    for name in (*FLOATS, *COMPLEXES, *INTEGERS):
        is_integer = name in INTEGERS
        ours = (na.iinfo if is_integer else na.finfo)(na.empty(1, name))
        theirs = (np.iinfo if is_integer else ml_dtypes.finfo)(name)
        for field, value in vars(ours).items():
            assert value == getattr(theirs, field)
            assert field == "dtype" or type(value) in (int, float)
    assert na.finfo(float) == na.finfo(1.0) == na.finfo(na.float64)


def test_wrong_kinds_are_refused():
    for function, dtype in [(na.finfo, "int8"), (na.iinfo, "float32"), (na.iinfo, "bool")]:
        with pytest.raises(ValueError, match=dtype):
            function(dtype)
    with pytest.raises(ValueError, match="whole"):
        na.isdtype(na.int8, "whole")
    with pytest.raises(TypeError, match="int8"):
        na.isdtype("int8", "integral")
