"""Bad input raises NumPy's kind of exception, names the offending values and writes nothing."""

import operator

import numpy as np
import pytest
from numpy.exceptions import AxisError

import numbarray as na

from ..helpers import arrays, assert_matches

# Each is run with `xp` as either library, a float32 `a` of shape (3, 4) and an int8 `i` of (4,).
CASES = [
    ("a + xp.ones(5)", ValueError, "(3, 4)", "(5,)"),
    ("a += xp.ones((2, 3, 4))", ValueError, "(3, 4)", "(2, 3, 4)"),
    ("xp.add(a, a, out=a[0])", ValueError, "(4,)", "(3, 4)"),
    ("xp.where(a, a, i[:2])", ValueError, "(2,)"),
    ("xp.exp(a[0], out=i)", TypeError, "float32", "int8"),
    ("xp.exp(a, out=xp.broadcast_to(a, (3, 4)))", ValueError, "read-only"),
    ("a & a", TypeError, "float32"),
    ("-(a > 0)", TypeError, "bool"),
    ("a + 'text'", TypeError, "str"),
    ("a + None", TypeError, "NoneType"),
    ("i += 300", OverflowError, "300", "int8"),
    ("i /= 2", TypeError, "float64", "int8"),
    ("i **= -1", ValueError, "-1"),
    ("i ** xp.asarray([1, 2, -3, 4])", ValueError, "-3"),
    ("a[3]", IndexError, "3", "axis 0"),
    ("a[0, -5] = 1", IndexError, "-5", "axis 1", "4"),
    ("a[2**70]", IndexError, str(2**70)),
    ("a[0, 0, 0]", IndexError, "2-dimensional", "3"),
    ("a[..., ...]", IndexError, "ellipsis"),
    ("a[1.0]", IndexError, "float"),
    ("a['x']", IndexError, "str"),
    ("a[::0]", ValueError, "zero"),
    ("a[0.5:]", TypeError, "slice"),
    ("del a[0]", ValueError, "delete"),
    ("a[...] = xp.ones(3)", ValueError, "(3,)", "(3, 4)"),
    ("a[0] = a", ValueError, "(4,)", "(3, 4)"),
    ("a[0, 0] = [1, 2]", ValueError, "(2,)"),
    ("a[...] = 1j", TypeError, "complex"),
    ("a.fill([1, 2, 3, 4])", ValueError, "(4,)"),
    ("i[...] = 300", OverflowError, "300"),
    ("i[...] = [1, 2, 3, 300]", OverflowError, "300"),
    ("i[0] = float('nan')", ValueError, "NaN"),
    ("a.sum(2)", AxisError, "2"),
    ("a.max((0, -3))", AxisError, "-3"),
    ("a.mean((0, -2))", ValueError, "(0, -2)"),
    ("a.sum(1.0)", TypeError, "float"),
    ("a.argmax((0, 1))", TypeError, "tuple"),
    ("a.argmax(2)", AxisError, "2"),
    ("a.argmax(0, out=a[0])", TypeError, "float32"),
    ("a.sum(1, out=a[0])", ValueError, "(4,)", "(3,)"),
    ("a.var(1, out=a[0])", ValueError, "(4,)", "(3,)"),
    ("xp.std(a, ddof=1, correction=1)", ValueError, "correction"),
    ("a[:0].max(0, out=a[0])", ValueError, "(0, 4)"),
    ("a @ a", ValueError, "(3, 4)"),
    ("a @ 2", ValueError, "()"),
    ("a @= xp.ones((4, 5))", ValueError, "(3, 4)", "(3, 5)"),
    ("xp.ones((2, 3, 3)) @ xp.ones((5, 3, 3))", ValueError, "(2, 3, 3)", "(5, 3, 3)"),
    ("xp.matmul(a[0, :3], a, out=i)", TypeError, "float32", "int8"),
    ("a.reshape(5, 2)", ValueError, "12", "(5, 2)"),
    ("a.reshape(-1, -1)", ValueError, "(-1, -1)"),
    ("a.reshape(0, -1)", ValueError, "(0, -1)"),
    ("a.reshape()", TypeError, "shape"),
    ("a.T.reshape(12, copy=False)", ValueError, "(4, 3)", "(12,)"),
    ("a.transpose(0, 0)", ValueError, "(0, 0)"),
    ("a.transpose(0)", ValueError, "(0,)"),
    ("a.transpose(0, 2)", AxisError, "2"),
    ("i.mT", ValueError, "(4,)"),
    ("a.squeeze(0)", ValueError, "(3, 4)"),
    ("xp.flip(a, 2)", AxisError, "2"),
    ("xp.expand_dims(a, 3)", AxisError, "3"),
    ("xp.moveaxis(a, (0, 1), 0)", ValueError, "(0, 1)"),
    ("xp.broadcast_to(a, (3, 5))", ValueError, "(3, 4)", "(3, 5)"),
    ("xp.broadcast_to(a, (2**62, 3, 4))", ValueError, str(2**62)),
    ("a.copy('X')", ValueError, "'X'"),
    ("a.astype('float33')", TypeError, "float33"),
    ("a.astype('int8', casting='safe')", TypeError, "float32", "int8"),
    ("a.item()", ValueError, "(3, 4)"),
    ("a.item(12)", IndexError, "12"),
    ("a.imag = 1", TypeError, "float32"),
    ("bool(a)", ValueError, "(3, 4)"),
    ("len(xp.asarray(1))", TypeError, "0-d"),
    ("iter(xp.asarray(1))", TypeError, "0-d"),
    ("xp.zeros((2, -1))", ValueError, "-1"),
    ("xp.zeros(2.5)", TypeError, "float"),
    ("xp.zeros((1,) * 65)", ValueError, "65"),
    ("xp.full(3, 300, 'int8')", OverflowError, "300"),
    ("xp.asarray([300], 'int8')", OverflowError, "300"),
    ("xp.asarray([[1], [2, 3]])", ValueError, "shape"),
    ("xp.arange(0, 5, 0)", ZeroDivisionError, "zero"),
    ("xp.arange(float('nan'))", ValueError, "nan"),
    ("xp.linspace(0, 1, -2)", ValueError, "-2"),
    ("xp.eye(-1)", ValueError, "-1"),
]


@pytest.mark.parametrize("case", CASES, ids=operator.itemgetter(0))
def test_what_numpy_refuses(device, case):
    statement, error, *named = case
    (a, x), (i, j) = arrays((3, 4)), arrays(4, "int8")
    with pytest.raises(error):
        exec(statement, {"xp": np, "a": x.copy(), "i": j.copy()})
    with pytest.raises(error) as caught:
        exec(statement, {"xp": na, "a": a, "i": i})
    for text in named:
        assert text in str(caught.value)
    assert_matches(a, x)
    assert_matches(i, j)


@pytest.mark.host_fallback
@pytest.mark.filterwarnings("ignore::numbarray.HostFallbackWarning")
@pytest.mark.parametrize(
    "statement",
    ["xp.add(a, a, out=[0])", "xp.add(a, 'text', a)", "xp.sum(['1'])", "a.sum(dtype='V2')"],
)
def test_what_is_left_to_numpy_may_be_refused_there(device, statement):
    a, x = arrays((3, 4))
    for names in ({"xp": np, "a": x}, {"xp": na, "a": a}):
        with pytest.raises(TypeError):
            exec(statement, names)
    assert_matches(a, x)


@pytest.mark.parametrize("value", ["text", [1, None], 2**70, np.zeros(2, "M8[s]")], ids=repr)
def test_a_function_that_numpy_lacks_names_the_dtype(device, value):
    with pytest.raises(TypeError) as caught:
        na.nn.relu(value if isinstance(value, np.ndarray) else np.asarray(value))
    assert str(np.asarray(value).dtype) in str(caught.value)


def test_a_memoised_plan_still_checks_its_scalar(device):
    a = na.ones(3, "int8")
    a += 1
    assert (a + 1).tolist() == [3, 3, 3]
    for function in (operator.add, operator.iadd):
        with pytest.raises(OverflowError, match="300"):
            function(a, 300)
    assert a.tolist() == [2, 2, 2]


def test_more_than_32_dimensions(device):
    with pytest.raises(ValueError, match="33"):
        na.ones((1,) * 32)[None]


def test_the_class_takes_a_shape_and_not_values():
    with pytest.raises(TypeError, match="integer"):
        na.NDArray([1.5, 2.5])


@pytest.mark.parametrize("convert", [na.asarray, na.array, na.sum, lambda x: na.ones(1) + x])
@pytest.mark.parametrize("siblings", ["none", "itself", "an array"])
def test_a_list_that_holds_itself(device, convert, siblings):
    endless = []
    endless += {"none": [], "itself": [endless], "an array": [na.ones(2)]}[siblings] + [endless]
    with pytest.raises(ValueError, match=r"dimensions|inhomogeneous|itself"):
        convert(endless)
